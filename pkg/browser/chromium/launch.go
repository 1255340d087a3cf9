// Package chromium finds the user's browser, starts it, and speaks the DevTools
// protocol to it over a pipe, so that no debugging port is ever open.
//
// Of rod it uses only the protocol's types. Its launcher would download a
// browser and weaken this one, and its client reads flags from os.Args at start.
package chromium

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/go-rod/rod/lib/proto"

	"github.com/palyra/palyra/pkg/browser/child"
	"github.com/palyra/palyra/pkg/fault"
	"github.com/palyra/palyra/pkg/home"
	"github.com/palyra/palyra/pkg/text"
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
	b := &Browser{out: out, pending: map[int]chan message{}}
	cmd := exec.Command(executable, arguments(dir, proxy)...)
	cmd.ExtraFiles, cmd.Stderr, cmd.Env = []*os.File{theirIn, theirOut}, log, child.Environ()
	// Crash dumps hold pages, and would go among those of the user's own browser.
	cmd.Env = append(cmd.Env, "BREAKPAD_DUMP_LOCATION="+filepath.Join(dir, "crashes"))
	err := errors.Join(err1, err2, err3)
	if err == nil {
		b.Process, err = child.Start(cmd)
	}
	if _ = errors.Join(theirIn.Close(), theirOut.Close(), log.Close()); err != nil {
		_ = errors.Join(in.Close(), out.Close())
		return nil, fault.State("start %s: %w", executable, err)
	}
	go b.read(in, onEvent)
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
	select {
	case <-b.Done:
	case <-time.After(closeTimeout):
		b.Kill()
	}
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
