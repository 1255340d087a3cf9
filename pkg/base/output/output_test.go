package output

import (
	"errors"
	"io"
	"strings"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
)

func TestContentIsExactInAFileAndInertAtATerminal(t *testing.T) {
	const content = "a\r\n\x1b[2J"
	for terminal, want := range map[bool]string{false: content, true: "a\n␛[2J"} {
		var got strings.Builder
		(&Stream{Raw: &got, Terminal: terminal}).Content(content)
		if got.String() != want {
			t.Errorf("at a terminal %v: got %q, want %q", terminal, &got, want)
		}
	}
}

func TestContentThatCannotBeWrittenIsAnError(t *testing.T) {
	r, w := io.Pipe()
	r.Close()
	s := &Stream{Raw: w}
	if s.Content("secret"); !errors.Is(s.Err(), io.ErrClosedPipe) {
		t.Errorf("got %v", s.Err())
	}
}

func TestAChangeIsOneLineWhateverItsName(t *testing.T) {
	got := Changed(&v1.FileChange{FromPath: "a\nb", Path: "c\ndelete d"}, strings.ToUpper)
	if want := "A␊B to C␊DELETE D"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
