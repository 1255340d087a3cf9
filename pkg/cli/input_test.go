package cli

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"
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
