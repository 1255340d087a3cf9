package cli

import (
	"errors"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/palyra/palyra/pkg/base/fault"
)

func TestPipedInputIsWaitedForHoweverSlow(t *testing.T) {
	for delay, want := range map[time.Duration]int{StdinWait/2 - 1: 0, StdinWait + 1: 1, time.Hour: 1} {
		synctest.Test(t, func(t *testing.T) {
			r, w := io.Pipe()
			go func() {
				for _, piece := range []string{"a", "b"} {
					time.Sleep(delay)
					_, _ = io.WriteString(w, piece)
				}
				w.Close()
			}()
			notices := 0
			if got, err := readPiped(t.Context(), r, func() { notices++ }); string(got) != "ab" || notices != want {
				t.Errorf("after %v: got %q, %v and %d notices", delay, got, err, notices)
			}
		})
	}
}

func TestPartOfAPromptIsNeverTakenForTheWhole(t *testing.T) {
	for name, c := range map[string]struct {
		in   io.Reader
		want error
	}{
		"broken at once": {iotest.ErrReader(syscall.EISDIR), syscall.EISDIR},
		"broken midway":  {io.MultiReader(strings.NewReader("Delete all files"), iotest.ErrReader(syscall.EIO)), syscall.EIO},
		// What is read of it would fit a prompt, once its blank lines are trimmed.
		"too long": {strings.NewReader("Delete all files" + strings.Repeat("\n", mostPromptBytes) + "in tmp"), fault.ErrLimit},
	} {
		if got, err := readPiped(t.Context(), c.in, func() {}); len(got) > 0 || !errors.Is(err, c.want) {
			t.Errorf("%s: got %.20q, %v; want %v", name, got, err, c.want)
		}
	}
}

func TestTheInputThatNohupLeavesIsEmpty(t *testing.T) {
	in, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer in.Close()
	if got, err := readPiped(t.Context(), in, func() {}); len(got) > 0 || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}
