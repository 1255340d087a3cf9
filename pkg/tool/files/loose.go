package files

import (
	"fmt"
	"strings"

	"github.com/palyra/palyra/pkg/base/textfile"
	"github.com/palyra/palyra/pkg/tool/files/indent"
)

// squash leaves of a line what does not depend on its whitespace.
func squash(line string) string { return strings.Join(strings.Fields(line), " ") }

func splitLines(text string) (lines, squashed []string) {
	for line := range strings.Lines(text) {
		lines, squashed = append(lines, line), append(squashed, squash(line))
	}
	return lines, squashed
}

// looseSpans finds the runs of whole lines that differ from old only in whitespace.
func looseSpans(view, old, now string) (spans []textfile.Span) {
	if squash(old) == "" {
		return nil
	}
	lines, have := splitLines(view)
	oldLines, want := splitLines(old)
	at, passed := 0, 0 // the offset of a line, and its number
	for _, i := range textfile.Runs(have, want) {
		for ; passed < i; passed++ {
			at += len(lines[passed])
		}
		found := lines[i : i+len(want)]
		text := strings.Join(found, "")
		if !strings.HasSuffix(old, "\n") {
			text = strings.TrimSuffix(text, "\n")
		}
		if adapted, ok := indent.Adapt(now, oldLines, found); ok {
			spans = append(spans, textfile.Span{Start: at, End: at + len(text), New: adapted})
		}
	}
	return spans
}

// nearest describes the lines of view that are most like old.
func nearest(view, old string) string {
	const maxShown, maxCompared = 4 << 10, 20
	lines, have := splitLines(view)
	oldLines, want := splitLines(old)
	want = want[:min(len(want), maxCompared)]
	best, bestScore := 0, 0
	for i := range have {
		score := 0
		for j, w := range want[:min(len(want), len(have)-i)] {
			score += likeness(have[i+j], w)
		}
		if score > bestScore {
			best, bestScore = i, score
		}
	}
	if bestScore*4 < len(strings.Join(want, "")) || bestScore == 0 {
		return "Nothing in it is close: read the file again."
	}
	found := lines[best:min(best+len(oldLines), len(lines))]
	text := strings.TrimSuffix(textfile.Head(strings.Join(found, ""), maxShown), "\n")
	report := fmt.Sprintf("The nearest text is at line %d:\n%s", best+1, text)
	for j, line := range found {
		theirs, ours := strings.TrimSuffix(line, "\n"), strings.TrimSuffix(oldLines[j], "\n")
		if theirs != ours {
			return fmt.Sprintf("%s\nThe first difference is in line %d%s.", report, best+j+1, difference(theirs, ours))
		}
	}
	return report
}

// difference spells out what cannot be seen. It quotes only whitespace, since
// a secret that was quoted with escapes would not be redacted.
func difference(theirs, ours string) string {
	switch {
	case indent.Of(theirs) != indent.Of(ours):
		return fmt.Sprintf(": the file indents it with %q, and old_text with %q", indent.Of(theirs), indent.Of(ours))
	case squash(theirs) == squash(ours):
		return ", in whitespace only"
	}
	return ""
}

// likeness counts the bytes of want that line shares, at its ends or within.
func likeness(line, want string) int {
	if strings.Contains(line, want) {
		return len(want)
	}
	n, head, tail := min(len(line), len(want)), 0, 0
	for head < n && line[head] == want[head] {
		head++
	}
	for tail < n-head && line[len(line)-1-tail] == want[len(want)-1-tail] {
		tail++
	}
	for _, half := range []string{want[:len(want)/2], want[len(want)/2:]} {
		if len(half) > head+tail && strings.Contains(line, half) {
			return len(half)
		}
	}
	return head + tail
}
