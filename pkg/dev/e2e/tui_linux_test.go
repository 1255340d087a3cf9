package e2e

import (
	"bytes"
	"fmt"
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

// pseudoTerminal returns the two ends of a terminal of 120×40.
func pseudoTerminal(tb testing.TB) (outside, inside *os.File) {
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		tb.Fatal(err)
	}
	_ = unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0)
	_ = unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Col: 120, Row: 40})
	number, _ := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	if inside, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0); err != nil {
		tb.Fatal(err)
	}
	return os.NewFile(uintptr(fd), "ptmx"), inside
}

// openTUI starts the chat, and returns once it has drawn a text.
func openTUI(tb testing.TB, h *palyratest.Home, text string, args ...string) (pid int, stop func()) {
	outside, inside := pseudoTerminal(tb)
	cmd := h.Command(append([]string{"tui"}, args...)...)
	cmd.Env = append(cmd.Env, "TERM=xterm-256color")
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = inside, inside, inside, &unix.SysProcAttr{Setsid: true, Setctty: true}
	if err := cmd.Start(); err != nil {
		tb.Fatal(err)
	}
	stop = func() { _, _, _, _ = cmd.Process.Kill(), cmd.Wait(), inside.Close(), outside.Close() }
	_ = outside.SetReadDeadline(time.Now().Add(palyratest.Patience))
	for drawn, part := []byte(nil), make([]byte, 1<<16); !bytes.Contains(drawn, []byte(text)); {
		n, err := outside.Read(part)
		if drawn = append(drawn, part[:n]...); err != nil {
			stop()
			tb.Fatalf("%v after %q", err, drawn)
		}
	}
	return cmd.Process.Pid, stop
}

// The target is 50 ms from the process's start, with a warm daemon.
func BenchmarkTUIFirstFrame(b *testing.B) {
	h, _ := palyratest.WithModel(b, modeltest.ByStep(palyratest.Say("Welcome-back")))
	h.OK("agent", "run", "hello")
	for name, wanted := range map[string][]string{"new": {"commands"}, "continued": {"Welcome-back", "--continue"}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, stop := openTUI(b, h, wanted[0], wanted[1:]...)
				b.StopTimer()
				stop()
				b.StartTimer()
			}
		})
	}
}

// The target is no CPU at all.
func BenchmarkTUIIdle(b *testing.B) {
	h, _ := palyratest.WithModel(b, modeltest.ByStep(palyratest.Say("Welcome-back")))
	h.OK("agent", "run", "hello")
	pid, stop := openTUI(b, h, "Welcome-back", "--continue")
	defer stop()
	used := func() time.Duration {
		var t unix.Timespec
		if err := unix.ClockGettime(int32(^pid<<3|2), &t); err != nil { // that process's CPU clock
			b.Fatal(err)
		}
		return time.Duration(t.Nano())
	}
	time.Sleep(time.Second) // for the header's answers
	before := used()
	for b.Loop() {
		time.Sleep(time.Second)
	}
	b.ReportMetric(float64((used()-before).Microseconds())/b.Elapsed().Seconds(), "cpu-µs/s")
}
