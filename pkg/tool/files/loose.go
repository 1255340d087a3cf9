package files

import (
	"fmt"
	"slices"
	"strings"

	"github.com/palyra/palyra/pkg/textfile"
)

// squash leaves of a line what does not depend on its whitespace.
func squash(line string) string { return strings.Join(strings.Fields(line), " ") }

func splitLines(text string) (lines, squashed []string) {
	for line := range strings.Lines(text) {
		lines, squashed = append(lines, line), append(squashed, squash(line))
	}
	return lines, squashed
}

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

// looseSpans finds the runs of whole lines that differ from old only in whitespace.
func looseSpans(view, old, now string) (spans []textfile.Span) {
	if squash(old) == "" {
		return nil
	}
	lines, have := splitLines(view)
	oldLines, want := splitLines(old)
	for i, at := 0, 0; i+len(want) <= len(have); i, at = i+1, at+len(lines[i]) {
		if !slices.Equal(have[i:i+len(want)], want) || len(spans) > 0 && at < spans[len(spans)-1].End {
			continue
		}
		found := lines[i : i+len(want)]
		text := strings.Join(found, "")
		if !strings.HasSuffix(old, "\n") {
			text = strings.TrimSuffix(text, "\n")
		}
		if adapted, ok := adapt(now, oldLines, found); ok {
			spans = append(spans, textfile.Span{Start: at, End: at + len(text), New: adapted})
		}
	}
	return spans
}

// adapt rewrites now in the file's whitespace, given that the file has found
// where the model wrote old. It fails if the two disagree about nesting, as a
// guess there could change what the code means.
func adapt(now string, old, found []string) (string, bool) {
	indents := map[string]string{}
	kept := map[string][]string{}
	for i, line := range old {
		body := strings.TrimSuffix(line, "\n")
		kept[body] = append(kept[body], strings.TrimSuffix(found[i], "\n"))
		if squash(line) == "" {
			continue
		}
		if to, seen := indents[indentOf(line)]; seen && to != indentOf(found[i]) {
			return "", false
		}
		indents[indentOf(line)] = indentOf(found[i])
	}
	lines := strings.Split(now, "\n")
	for i, line := range lines {
		if same := kept[line]; len(same) > 0 && (line != "" || i < len(lines)-1) {
			lines[i], kept[line] = same[0], same[1:]
		} else if squash(line) != "" {
			indent, ok := reindent(indentOf(line), indents)
			if !ok {
				return "", false
			}
			lines[i] = indent + strings.TrimLeft(line, " \t")
		}
	}
	return strings.Join(lines, "\n"), true
}

// reindent translates an indent by the known ones. A new depth is reached by
// the one rule that explains them all: a constant shift, or a change of unit.
func reindent(indent string, known map[string]string) (string, bool) {
	if to, ok := known[indent]; ok {
		return to, true
	}
	var from, to string // the deepest known pair
	for f, t := range known {
		if len(f) >= len(from) {
			from, to = f, t
		}
	}
	shifted, scaled := to == "" || strings.Trim(from+indent, to[:1]) == "", from != "" && to != ""
	for f, t := range known {
		shifted = shifted && len(t)-len(f) == len(to)-len(from)
		scaled = scaled && len(t)*len(from) == len(f)*len(to)
	}
	switch width := len(indent) + len(to) - len(from); {
	case shifted && width >= 0:
		return strings.Repeat((to + from + indent)[:1], width), true
	case scaled && len(indent)*len(to)%len(from) == 0:
		return strings.Repeat(to[:1], len(indent)*len(to)/len(from)), true
	}
	return "", false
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
	case indentOf(theirs) != indentOf(ours):
		return fmt.Sprintf(": the file indents it with %q, and old_text with %q", indentOf(theirs), indentOf(ours))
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
