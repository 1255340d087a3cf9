package cli

import (
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/palyra/palyra/pkg/fault"
)

func TestPipedInputMustBeginInTime(t *testing.T) {
	for delay, want := range map[time.Duration]string{StdinWait - 1: "ab", StdinWait + 1: ""} {
		synctest.Test(t, func(t *testing.T) {
			r, w := io.Pipe()
			go func() {
				for _, piece := range []string{"a", "b"} {
					time.Sleep(delay)
					_, _ = io.WriteString(w, piece)
				}
				w.Close()
			}()
			if got, err := readPiped(t.Context(), r, time.After(StdinWait)); string(got) != want || errors.Is(err, errSilent) != (want == "") {
				t.Errorf("after %v: got %q, %v", delay, got, err)
			}
			time.Sleep(3 * delay) // for the writer to end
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
		if got, err := readPiped(t.Context(), c.in, nil); len(got) > 0 || !errors.Is(err, c.want) {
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
	if got, err := readPiped(t.Context(), in, nil); len(got) > 0 || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func FuzzOnlyAPlainYesAllows(f *testing.F) {
	for _, seed := range []string{"Yes.", "a bad idea", "no, use make", "yess", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		word := strings.ToLower(strings.TrimRight(line, ",:. "))
		if got := parseAnswer(line); got.GetAllow() && !slices.Contains([]string{"y", "yes", "s", "session", "a", "always"}, word) || !utf8.ValidString(got.GetReason()) {
			t.Errorf("%q gave %v", line, got)
		}
	})
}
