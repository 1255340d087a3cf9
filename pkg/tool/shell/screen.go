package shell

import (
	"bytes"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// longestLine is how much of an unfinished line a screen holds back.
const longestLine = 16 << 10

// A screen turns what a program writes for a terminal into the text that would stay on one: no
// colours, and of a progress bar only its last state. It holds each line back until that is finished.
type screen struct {
	line []byte
	// overwritten counts the texts that a carriage return took away.
	overwritten int
}

// write passes on the lines that output finishes. Plain text costs no allocation.
func (s *screen) write(output []byte, to io.Writer) {
	if end := bytes.LastIndexByte(output, '\n') + 1; end > 0 {
		s.line = append(s.line, output[:end]...)
		s.flush(to)
		output = output[end:]
	}
	s.line = append(s.line, output...)
	if len(s.line) <= longestLine {
		return
	}
	if last := bytes.LastIndexByte(s.line, '\r'); last > 0 && len(s.line)-last < longestLine/2 {
		s.line = append([]byte(s.clean(string(s.line[:last]))), s.line[last:]...) // a bar that is still being drawn
	}
	if len(s.line) > longestLine {
		s.flush(to)
	}
}

// flush passes on what is held back, such as a prompt.
func (s *screen) flush(to io.Writer) {
	if hasControls(s.line) {
		_, _ = io.WriteString(to, s.clean(string(s.line))) // a feed never fails
	} else {
		_, _ = to.Write(s.line)
	}
	s.line = s.line[:0]
}

// peek returns what flush would pass on.
func (s *screen) peek() string { return new(screen).clean(string(s.line)) }

// redrawn reports whether the unfinished line has been written over, as a progress bar is and a prompt is not.
func (s *screen) redrawn() bool {
	var trial screen
	trial.clean(string(s.line))
	return trial.overwritten > 0
}

// escapes matches the control sequences of ECMA-48, and the bell.
var escapes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\x1b\[[0-?]*[ -/]*[@-~]|\x1b[\]P_^][^\a\x1b\n]*(\a|\x1b\\)|\x1b[ -/]*[0-~]|\a`)
})

// toFirstColumn is the sequence that many progress bars write in place of a carriage return.
var toFirstColumn = sync.OnceValue(func() *strings.Replacer { return strings.NewReplacer("\x1b[G", "\r", "\x1b[0G", "\r", "\x1b[1G", "\r") })

func (s *screen) clean(text string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		body, finished := strings.CutSuffix(line, "\n")
		if strings.ContainsAny(body, "\x1b\a") {
			body = escapes().ReplaceAllString(toFirstColumn().Replace(body), "")
		}
		b.WriteString(backspaced(s.lastWritten(body)))
		if finished {
			b.WriteByte('\n')
		}
	}
	return b.String()
}

// hasControls is quick, since it sees every byte of every command's output.
func hasControls(text []byte) bool {
	return slices.ContainsFunc([]byte("\x1b\r\b\a"), func(c byte) bool { return bytes.IndexByte(text, c) >= 0 })
}

// lastWritten returns the last text that a line had, between its carriage returns.
func (s *screen) lastWritten(line string) (last string) {
	if !strings.Contains(line, "\r") {
		return line
	}
	for piece := range strings.SplitSeq(line, "\r") {
		if strings.TrimSpace(piece) == "" {
			continue
		}
		if last != "" {
			s.overwritten++
		}
		last = piece
	}
	return last
}

func backspaced(line string) string {
	if !strings.Contains(line, "\b") {
		return line
	}
	var kept []byte
	for i := range len(line) {
		if line[i] != '\b' {
			kept = append(kept, line[i])
			continue
		}
		_, size := utf8.DecodeLastRune(kept)
		kept = kept[:len(kept)-size]
	}
	return string(kept)
}
