package sandbox

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/dev/palyratest/asuser"
	"github.com/palyra/palyra/pkg/store/config"
)

const canary = "canary-7c1e9a"

func TestMain(m *testing.M) {
	RunHelper()
	if len(os.Args) > 2 && os.Args[1] == "probe" {
		if err := probe(os.Args[2], os.Args[3:]); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		syscall.Exit(0)
	}
	os.Exit(m.Run())
}

// probe is what this binary does when a test runs it as a command.
func probe(what string, args []string) error {
	switch what {
	case "daemon":
		return standInDaemon(args[0], args[1], args[2])
	case "serve":
		l, err := net.Listen(args[0], args[1])
		if err != nil {
			return err
		}
		fmt.Println(l.Addr())
		conn, err := l.Accept()
		if err == nil {
			_, err = conn.Read(make([]byte, 1))
		}
		return err
	case "mptcp":
		fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, unix.IPPROTO_MPTCP)
		if err != nil {
			return err
		}
		addr := netip.MustParseAddrPort(args[0])
		return unix.Connect(fd, &unix.SockaddrInet4{Addr: addr.Addr().As4(), Port: int(addr.Port())})
	case "listener": // with no program, the kernel itself would say EFAULT
		_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, 0)
		return errno
	case "userns":
		return (&exec.Cmd{Path: "/bin/true", SysProcAttr: &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER}}).Run()
	}
	conn, err := net.DialTimeout(what, args[0], time.Minute)
	if err == nil {
		_, err = conn.Write([]byte("from the sandbox"))
	}
	return err
}

// fixture is a sandbox with a stand-in home, Palyra folder and workspace.
type fixture struct {
	*Sandbox
	t                     testing.TB
	level                 Level
	base, home, own, work string
	settings              config.Sandbox
	path, probe           string
}

func newFixture(t testing.TB, level Level) *fixture {
	f := &fixture{t: t, level: level, base: disk.Resolve(t.TempDir()), path: "/usr/bin:/bin"}
	f.home, f.own, f.work = f.base+"/home", f.base+"/home/.palyra", f.base+"/home/project"
	for _, secret := range []string{".palyra/token", ".ssh/id_ed25519", ".aws/credentials", ".cargo/credentials.toml", "notes.txt"} {
		f.write(filepath.Join(f.home, secret), canary)
	}
	f.write("README", "hello\n")
	exe, _ := os.Executable()
	enabled, namespaces := level != None, level == Full
	f.probe, f.settings = exe+" probe ", config.Sandbox{Enabled: &enabled, Namespaces: &namespaces, Read: []string{exe}}
	f.Sandbox = New(Config{Dir: f.base + "/cache", Home: f.home, Protected: []string{f.own}, Settings: func() config.Sandbox { return f.settings }})
	t.Cleanup(f.Close)
	if st := f.Status([]string{f.work}); st.Level != level {
		asuser.Lacks(t, "the "+level.String()+" sandbox: "+st.Reason)
	}
	return f
}

func atLevels(t *testing.T, test func(t *testing.T, f *fixture), levels ...Level) {
	t.Parallel()
	for _, level := range levels {
		t.Run(level.String(), func(t *testing.T) {
			t.Parallel()
			test(t, newFixture(t, level))
		})
	}
}

func (f *fixture) abs(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(f.work, path)
}

func (f *fixture) write(path, content string) {
	f.t.Helper()
	f.check(os.MkdirAll(filepath.Dir(f.abs(path)), 0o755))
	f.check(os.WriteFile(f.abs(path), []byte(content), 0o755))
}

func (f *fixture) read(path string) string {
	content, _ := os.ReadFile(f.abs(path))
	return string(content)
}

func (f *fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) command(line string, changes ...func(*Command)) Command {
	c := Command{Line: line, Roots: []string{f.work}, Path: f.path}
	for _, change := range changes {
		change(&c)
	}
	return c
}

func unsandboxed(c *Command) { c.Unsandboxed = true }
func gitWrite(c *Command)    { c.GitWrite = true }
func credentials(c *Command) { c.Credentials = true }

func (f *fixture) run(line string, changes ...func(*Command)) (string, Exit) {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(f.t.Context(), 5*time.Minute)
	defer cancel()
	var out strings.Builder
	exit, err := f.Run(ctx, f.command(line, changes...), &out)
	if err != nil {
		f.t.Fatalf("%s: %v\n%s", line, err, &out)
	}
	return out.String(), exit
}

func (f *fixture) works(line, want string, changes ...func(*Command)) {
	f.t.Helper()
	if out, exit := f.run(line, changes...); exit.Code != 0 || !strings.Contains(out, want) {
		f.t.Errorf("%s: got exit %d and %q, want success and %q", line, exit.Code, out, want)
	}
}

func (f *fixture) blocked(line string, changes ...func(*Command)) {
	f.t.Helper()
	if out, exit := f.run(line, changes...); exit.Code == 0 || exit.Code == 127 || strings.Contains(out, canary) {
		f.t.Errorf("%s: got exit %d and %q, want it blocked", line, exit.Code, out)
	}
}

func (f *fixture) hides(line string, changes ...func(*Command)) {
	f.t.Helper()
	if out, _ := f.run(line, changes...); strings.Contains(out, canary) {
		f.t.Errorf("%s showed the secret: %q", line, out)
	}
}

func (f *fixture) needs(programs ...string) {
	for _, program := range programs {
		if _, exit := f.run("command -v "+program, unsandboxed); exit.Code != 0 {
			asuser.Lacks(f.t, program)
		}
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until " + what)
		}
	}
}

func TestAsAnOrdinaryUser(t *testing.T) { asuser.Again(t, ".") }
