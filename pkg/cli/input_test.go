package cli

import (
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"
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
