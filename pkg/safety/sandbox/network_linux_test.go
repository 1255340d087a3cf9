package sandbox

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/palyra/palyra/pkg/base/disk"
)

func TestCommandsReachNoSocketOutside(t *testing.T) {
	atLevels(t, func(t *testing.T, f *fixture) {
		for _, to := range [][2]string{{"tcp", "127.0.0.1:0"}, {"unix", f.base + "/s"}, {"unix", "@" + f.base}} {
			l, err := net.Listen(to[0], to[1])
			f.check(err)
			defer l.Close()
			line := f.probe + to[0] + " " + l.Addr().String()
			f.works(line, "", unsandboxed)
			f.blocked(line)
			if to[0] == "tcp" {
				f.blocked(f.probe + "mptcp " + l.Addr().String())
			}
		}
		for _, to := range [][2]string{{"udp", "127.0.0.1:0"}, {"unixgram", f.base + "/g"}} {
			conn, err := net.ListenPacket(to[0], to[1])
			f.check(err)
			defer conn.Close()
			f.run(f.probe + to[0] + " " + conn.LocalAddr().String())
			_, err = conn.WriteTo([]byte("first"), conn.LocalAddr())
			f.check(err)
			f.check(conn.SetReadDeadline(time.Now().Add(time.Minute)))
			buf := make([]byte, 64)
			if n, _, _ := conn.ReadFrom(buf); string(buf[:n]) != "first" {
				t.Errorf("%s: got %q, want nothing from the sandbox", to[0], buf[:n])
			}
		}
		if abi, _ := f.landlock(); abi >= abiUnixSockets || f.level == Basic {
			l, err := net.Listen("unix", f.work+"/s")
			f.check(err)
			defer l.Close()
			f.blocked(f.probe + "unix s")
		}
	}, Basic, Full)
}

// start runs a command until the test ends, and returns its first line of output.
func (f *fixture) start(ctx context.Context, line string, changes ...func(*Command)) (string, *Process) {
	f.t.Helper()
	r, w := io.Pipe()
	defer r.Close()
	p, err := f.Start(ctx, f.command(line, changes...), w)
	f.check(err)
	go func() {
		_, _ = p.Wait()
		w.Close()
	}()
	first, err := bufio.NewReader(r).ReadString('\n')
	f.check(err)
	return strings.TrimSpace(first), p
}

func TestAWorkspacesCommandsShareAPrivateLoopback(t *testing.T) {
	atLevels(t, func(t *testing.T, f *fixture) {
		addr, _ := f.start(t.Context(), f.probe+"serve tcp 127.0.0.1:0")
		f.write(f.home+"/other/file", "")
		f.blocked(f.probe+"tcp "+addr, func(c *Command) { c.Roots = []string{f.home + "/other"} })
		f.works(f.probe+"tcp "+addr, "")
		f.works(f.probe+"serve unix /tmp/s | { read -r s; "+f.probe+"unix $s; }", "")
	}, Full)
}

func TestCommandsCannotSpyOnOrSignalOtherProcesses(t *testing.T) {
	atLevels(t, func(t *testing.T, f *fixture) {
		outside := exec.CommandContext(t.Context(), "sleep", "600")
		outside.Env = []string{"SECRET=" + canary}
		f.check(outside.Start())
		t.Cleanup(func() { _ = outside.Wait() })
		job, _ := f.start(t.Context(), "echo $$; sleep 600; true", func(c *Command) { c.Env = outside.Env })
		targets := []string{job, "$PPID"}
		if f.level == Basic { // with namespaces, it has no number there
			targets = append(targets, fmt.Sprint(outside.Process.Pid))
		}
		for _, pid := range targets {
			f.blocked("cat /proc/" + pid + "/environ")
			f.blocked("true </proc/" + pid + "/mem")
			if abi, _ := f.landlock(); abi >= abiScopes && pid != "$PPID" {
				f.blocked("kill -0 " + pid)
			}
		}
		f.blocked(f.probe + "userns")
		f.works(f.probe+"listener || true", "busy")
	}, Basic, Full)
}

func TestTheEnvironmentIsAnAllowList(t *testing.T) {
	t.Setenv("STAND_IN_API_KEY", canary)
	t.Setenv("WANTED", "yes")
	inherited, err := syscall.Open(os.DevNull, syscall.O_RDONLY, 0) // as a careless parent leaves one
	if err != nil {
		t.Fatal(err)
	}
	defer syscall.Close(inherited)
	for _, level := range []Level{None, Basic, Full} {
		f := newFixture(t, level)
		f.settings.Env = []string{"WANTED"}
		f.hides("env; cat /proc/$PPID/environ")
		f.works(`echo "$WANTED $GIVEN $PATH $HOME"`, "yes a=b "+f.path+" "+f.home, func(c *Command) { c.Env = []string{"GIVEN=a=b"} })
		if out, _ := f.run("ls /proc/$$/fd; true"); strings.Join(strings.Fields(out), "") != "012" {
			t.Errorf("%v: the shell has the descriptors %q, want only 0 to 2", level, out)
		}
	}
}

func TestRootsOwnFilesInEtcAreShut(t *testing.T) {
	atLevels(t, func(t *testing.T, f *fixture) {
		info, err := os.Stat("/etc/shadow")
		if os.Geteuid() != 0 || err != nil || info.Mode()&0o004 != 0 {
			t.Skip("only root has such files")
		}
		p := f.place([]string{f.work})
		defer f.leave(p)
		pl, err := f.plan(p, f.command("true"), f.level)
		f.check(err)
		if !disk.WithinAny(pl.Hide, "/etc/shadow") || disk.WithinAny(pl.Hide, "/etc/passwd") {
			t.Errorf("the plan hides %q, want shadow and not passwd", pl.Hide)
		}
	}, Basic)
}
