// Package chromium finds the user's browser, starts it, and speaks the DevTools
// protocol to it over a pipe, so that no debugging port is ever open.
//
// The protocol's client is rod's. Its launcher is not used: it would download a
// browser, open a debugging port and turn site isolation off.
package chromium

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-rod/rod/lib/proto"

	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/base/tether"
	"github.com/palyra/palyra/pkg/base/text"
)

const (
	startTimeout = time.Minute
	closeTimeout = 3 * time.Second
)

// Find returns the configured browser, or else one on PATH or in a usual place.
func Find(configured string) (string, error) {
	if configured != "" {
		path, err := exec.LookPath(home.ExpandTilde(configured))
		if err != nil {
			return "", fault.State("browser.executable is %q, which cannot be run; install Chromium or Chrome there, or change the setting", configured)
		}
		return path, nil
	}
	const chrome, chromium = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome", "/Applications/Chromium.app/Contents/MacOS/Chromium"
	for _, name := range []string{
		"chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome",
		"/usr/bin/chromium", "/usr/bin/chromium-browser", "/opt/google/chrome/chrome", "/snap/bin/chromium", chrome, chromium, "~" + chrome, "~" + chromium,
	} {
		if path, err := exec.LookPath(home.ExpandTilde(name)); err == nil {
			return path, nil
		}
	}
	return "", fault.State("no browser is installed; get one with `apt install chromium` or `brew install --cask google-chrome`, or name yours with `palyra config set browser.executable PATH`")
}

// maxTempDirBytes leaves room for the path of a socket, without which Chromium does not start.
const maxTempDirBytes = 56

// Environ returns what a browser needs of the environment, which includes no keys.
func Environ() []string {
	wanted := []string{
		"PATH=", "HOME=", "USER=", "TZ=", "LANG", "LC_", "XDG_", "FONTCONFIG_", "LD_LIBRARY_PATH=", "CHROME_DEVEL_SANDBOX=",
	}
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		if dir, is := strings.CutPrefix(entry, "TMPDIR="); is {
			return len(dir) > maxTempDirBytes
		}
		return !slices.ContainsFunc(wanted, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
	})
}

// Bypass makes loopback go through a proxy too.
const Bypass = "<-loopback>"

func arguments(dir, proxy string) []string {
	args := []string{
		"--headless", "--remote-debugging-pipe", "--user-data-dir=" + dir, "--no-startup-window", "--window-size=1280,900",
		"--no-first-run", "--no-default-browser-check", "--disable-gpu", "--mute-audio", "--disable-extensions", "--disable-default-apps",
		"--disable-component-extensions-with-background-pages", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--disable-breakpad", "--disable-dev-shm-usage", "--password-store=basic", "--use-mock-keychain", "--disable-auto-reload", "--disable-popup-blocking",
		"--disable-background-timer-throttling", "--disable-renderer-backgrounding", "--disable-backgrounding-occluded-windows",
		"--disable-back-forward-cache", "--allow-pre-commit-input",
		"--disable-features=HttpsUpgrades,Translate,MediaRouter,OptimizationHints,AutofillServerCommunication,PaintHolding,WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI",
		// Nothing may go around the proxy: no UDP, and no look-ups of its own.
		"--disable-quic", "--force-webrtc-ip-handling-policy=disable_non_proxied_udp", "--webrtc-ip-handling-policy=disable_non_proxied_udp",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
	}
	if proxy != "" {
		args = append(args, "--proxy-server="+proxy, "--proxy-bypass-list="+Bypass)
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // it refuses to start as root otherwise
	}
	return args
}

// Launch starts a browser on the profile in dir. proxy, if set, serves its
// default context. onEvent gets events in order, and must not wait for the browser.
func Launch(executable, dir, proxy string, onEvent func(*Browser, Event)) (*Browser, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	theirIn, out, err1 := os.Pipe()
	in, theirOut, err2 := os.Pipe()
	log, err3 := os.OpenFile(filepath.Join(dir, "stderr.log"), os.O_CREATE|os.O_TRUNC|os.O_WRONLY, 0o600)
	cmd := exec.Command(executable, arguments(dir, proxy)...)
	cmd.ExtraFiles, cmd.Stderr, cmd.Env = []*os.File{theirIn, theirOut}, log, Environ()
	// Crash dumps hold pages, and would go among those of the user's own browser.
	cmd.Env = append(cmd.Env, "BREAKPAD_DUMP_LOCATION="+filepath.Join(dir, "crashes"))
	err := errors.Join(err1, err2, err3)
	var process *tether.Process
	if err == nil {
		process, err = tether.Spawn(cmd)
	}
	_ = errors.Join(theirIn.Close(), theirOut.Close(), log.Close())
	if err != nil {
		_ = errors.Join(in.Close(), out.Close())
		return nil, fault.State("start %s: %w", executable, err)
	}
	b := connect(process, in, out, onEvent)
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	if err := AutoAttach().Call(b.On(ctx, "")); err != nil {
		b.Kill()
		said, _ := os.ReadFile(log.Name())
		return nil, fault.State("%s did not start; check that it runs, or set browser.executable. It said: %s", executable, fmt.Sprintf("%q", text.Tail(string(said), 600)))
	}
	return b, nil
}

// AutoAttach asks for each new page, frame and worker, paused until it is set up.
func AutoAttach() proto.TargetSetAutoAttach {
	return proto.TargetSetAutoAttach{AutoAttach: true, WaitForDebuggerOnStart: true, Flatten: true}
}

// Close lets the browser save its profile, and then ends it.
func (b *Browser) Close() {
	b.Post("", proto.BrowserClose{})
	b.awaitEnd()
}

// Alive reports whether the browser still runs.
func (b *Browser) Alive() bool {
	select {
	case <-b.Done:
		return false
	default:
		return true
	}
}

// KillIfHung ends a browser that does not answer in time.
func (b *Browser) KillIfHung(patience time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if _, err := (proto.BrowserGetVersion{}).Call(b.On(ctx, "")); err != nil {
		b.Kill()
	}
}
