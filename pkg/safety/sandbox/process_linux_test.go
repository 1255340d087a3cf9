package sandbox

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/palyra/palyra/pkg/dev/palyratest/asuser"
	"github.com/palyra/palyra/pkg/store/config"
)

// stubbornTree starts a child and a setsid'd orphan that ignore SIGTERM. Each
// holds the FIFO "alive" open, which shows their end from any PID namespace.
const stubbornTree = `exec 3>alive; trap '' TERM; sleep 600 & (env -i /usr/bin/setsid /bin/sh -c ': >ready; sleep 600' &); until [ -e ready ]; do sleep 0.01; done; echo started`

// watchTree returns a test of whether any of stubbornTree still runs.
func (f *fixture) watchTree() func() bool {
	f.check(unix.Mkfifo(f.abs("alive"), 0o600))
	fd, err := unix.Open(f.abs("alive"), unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	f.check(err)
	f.t.Cleanup(func() { unix.Close(fd) })
	return func() bool {
		_, err := unix.Read(fd, make([]byte, 1))
		return errors.Is(err, unix.EAGAIN)
	}
}

// Pitfall 19.
func TestAGrandchildThatHoldsThePipeNeitherHangsNorSurvives(t *testing.T) {
	atLevels(t, func(t *testing.T, f *fixture) {
		alive := f.watchTree()
		out, exit := f.run("cat; " + stubbornTree + "; echo err >&2; exit 3")
		if out != "started\nerr\n" || exit.Code != 3 || !exit.Leftovers || exit.Level != f.level || alive() {
			t.Errorf("got %q, %+v and alive=%v", out, exit, alive())
		}
		if _, exit := f.run("kill -9 $$"); exit.Code != 137 || exit.Leftovers {
			t.Errorf("got %+v, want the code 137 and no leftovers", exit)
		}
	}, None, Basic, Full)
}

// Pitfall 19.
func TestAbortEndsTheWholeTreeAndNoOtherCommand(t *testing.T) {
	atLevels(t, func(t *testing.T, f *fixture) {
		alive := f.watchTree()
		ctx, abort := context.WithCancel(t.Context())
		defer abort()
		_, p := f.start(ctx, stubbornTree+"; wait")
		_, other := f.start(t.Context(), `(setsid sh -c 'until [ -e go ]; do sleep 0.01; done; : >done' &); echo; until [ -e done ]; do sleep 0.01; done`)
		if _, exit := f.run("true"); exit.Leftovers || !alive() {
			t.Fatal("another command's end took the tree along")
		}
		abort()
		if _, err := p.Wait(); !errors.Is(err, context.Canceled) || alive() {
			t.Errorf("got %v and alive=%v", err, alive())
		}
		f.write("go", "")
		eventually(t, "the other command's orphan has done its work", func() bool { return exists(f.abs("done")) })
		if exit, err := other.Wait(); err != nil || exit.Code != 0 {
			t.Errorf("the other command got %+v, %v", exit, err)
		}
	}, None, Basic, Full)
}

// standInDaemon deletes its own binary, and then runs stubbornTree until it is killed.
func standInDaemon(level, base, work string) error {
	if err := os.Remove(os.Args[0]); err != nil {
		return err
	}
	enabled, namespaces := level != "none", level == "full"
	s := New(Config{Dir: base + "/cache", Home: base + "/home", Settings: func() config.Sandbox {
		return config.Sandbox{Enabled: &enabled, Namespaces: &namespaces}
	}})
	_, err := s.Run(context.Background(), Command{Line: stubbornTree + " ${PALYRA_SANDBOX:-none} >out; cat out; wait", Roots: []string{work}}, os.Stdout)
	return err
}

func TestKillingTheDaemonEndsItsCommands(t *testing.T) {
	atLevels(t, func(t *testing.T, f *fixture) {
		alive := f.watchTree()
		exe, _ := os.Executable()
		asuser.Copy(t, exe, f.base+"/daemon")
		daemon := exec.CommandContext(t.Context(), f.base+"/daemon", "probe", "daemon", f.level.String(), f.base, f.work)
		out, err := daemon.StdoutPipe()
		f.check(err)
		f.check(daemon.Start())
		if line, _ := bufio.NewReader(out).ReadString('\n'); line != "started "+f.level.String()+"\n" || !alive() {
			t.Errorf("got %q and alive=%v", line, alive())
		}
		f.check(daemon.Process.Kill())
		_ = daemon.Wait()
		eventually(t, "the tree has ended", func() bool { return !alive() })
	}, None, Basic, Full)
}

func (f *fixture) launcher() *launcher {
	if f.level == Full {
		return &f.namespaced
	}
	return &f.plain
}

func TestADeadOrIdleHelperIsReplaced(t *testing.T) {
	atLevels(t, func(t *testing.T, f *fixture) {
		_, p := f.start(t.Context(), "echo; sleep 600")
		h := f.launcher().helper
		f.launcher().stopIfIdle() // it is not
		f.check(h.process.Kill())
		if _, err := p.Wait(); err == nil || !strings.Contains(err.Error(), "helper ended") {
			t.Errorf("got %v, want to hear that the helper ended", err)
		}
		<-h.exited
		f.works("echo again", "again")
		h = f.launcher().helper
		f.launcher().idle.Reset(0)
		select {
		case <-h.exited:
		case <-time.After(helperIdle / 2):
			t.Fatal("the idle helper still runs")
		}
		f.works("echo again", "again")
	}, Basic, Full)
}

func TestCloseEndsCommandsAndRefusesMore(t *testing.T) {
	atLevels(t, func(t *testing.T, f *fixture) {
		alive := f.watchTree()
		_, p := f.start(t.Context(), stubbornTree+"; wait")
		f.Close()
		if exit, err := p.Wait(); alive() || err == nil && exit.Code == 0 {
			t.Errorf("got %+v, %v and alive=%v", exit, err, alive())
		}
		if _, err := f.Run(t.Context(), f.command("true"), io.Discard); !errors.Is(err, ErrClosed) {
			t.Errorf("got %v, want ErrClosed", err)
		}
	}, None, Full)
}

func TestManyCommandsAtOnceKeepTheirOwnOutput(t *testing.T) {
	atLevels(t, func(t *testing.T, f *fixture) {
		var all sync.WaitGroup
		for i := range 2 * maxViews {
			name := strings.Repeat("w", i+1)
			f.write(name+"/name", name)
			all.Go(func() {
				var out strings.Builder
				exit, err := f.Run(t.Context(), f.command("cat name", func(c *Command) { c.Roots = []string{f.abs(name)} }), &out)
				if err != nil || exit.Leftovers || out.String() != name {
					t.Errorf("got %q, %+v, %v; want %q", &out, exit, err, name)
				}
			})
		}
		all.Wait()
	}, Basic, Full)
}

// stalledWriter takes its first write only once the command has ended.
type stalledWriter struct {
	f *fixture
	n int
}

func (w *stalledWriter) Write(p []byte) (int, error) {
	if w.n == 0 {
		w.f.write("go", "")
		eventually(w.f.t, "the command has written all", func() bool { return exists(w.f.abs("done")) })
		w.f.run("true")
	}
	w.n += len(p)
	return len(p), nil
}

func TestASlowReaderLosesNoOutput(t *testing.T) {
	atLevels(t, func(t *testing.T, f *fixture) {
		w := &stalledWriter{f: f}
		_, err := f.Run(t.Context(), f.command("echo; until [ -e go ]; do sleep 0.01; done; head -c 4000 /dev/zero; : >done"), w)
		if err != nil || w.n != 4001 {
			t.Errorf("got %d bytes and %v, want 4001", w.n, err)
		}
	}, Full)
}

func BenchmarkSandboxedEcho4ms(b *testing.B) {
	for _, level := range []Level{None, Basic, Full} {
		b.Run(level.String(), func(b *testing.B) {
			f := newFixture(b, level)
			f.write(".git/config", "")
			f.write(".env", canary)
			f.works("echo hi", "hi")
			for b.Loop() {
				f.works("echo hi", "hi")
			}
		})
	}
	b.Run("bash-alone", func(b *testing.B) {
		for b.Loop() {
			if _, err := exec.Command(shellPath(), "-c", "echo hi").Output(); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func TestAPreparedCommandRunsOnlyIfItIsStarted(t *testing.T) {
	atLevels(t, func(t *testing.T, f *fixture) {
		ctx, drop := context.WithCancel(t.Context())
		dropped, err := f.Prepare(ctx, Command{Line: ": >dropped", Roots: []string{f.work}, Path: f.path})
		f.check(err)
		kept, err := f.Prepare(t.Context(), Command{Line: ": >kept", Roots: []string{f.work}, Path: f.path})
		f.check(err)
		if out, _ := f.run("ls"); out != "README\n" {
			t.Errorf("before either was started, the workspace held %q", out)
		}
		drop()
		if _, err := dropped.Start(t.Context(), io.Discard); err == nil {
			t.Error("a dropped command was started")
		}
		p, err := kept.Start(t.Context(), io.Discard)
		f.check(err)
		_, err = p.Wait()
		f.check(err)
		if out, _ := f.run("ls"); strings.Contains(out, "dropped") || !strings.Contains(out, "kept") {
			t.Errorf("afterwards it held %q", out)
		}
	}, None, Basic, Full)
}
