package worktree

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// The lines around a conflict that is left for the agent.
const (
	markUser  = "<<<<<<< the user's"
	markBase  = "||||||| before both"
	markSplit = "======="
	markAgent = ">>>>>>> yours"
)

func hasMarkers(data []byte) bool {
	return bytes.Contains(data, []byte(markUser)) || bytes.Contains(data, []byte(markAgent))
}

// A hunk is one side's edit of whole lines of the base.
type hunk struct {
	udiff.Edit
	side int
}

// mergeLines makes both sides' changes to base, and counts the places where they disagree. Those get
// markers. As in git, changes to neighbouring lines disagree too.
func mergeLines(base, user, agent string) (merged string, conflicts int) {
	var hunks []hunk
	for side, text := range []string{user, agent} {
		for _, edit := range udiff.Lines(base, text) {
			hunks = append(hunks, hunk{edit, side})
		}
	}
	slices.SortStableFunc(hunks, func(a, b hunk) int { return cmp.Compare(a.Start, b.Start) })
	var out strings.Builder
	done := 0
	for len(hunks) > 0 {
		start, end, n := hunks[0].Start, hunks[0].End, 1
		for ; n < len(hunks) && hunks[n].Start <= end; n++ {
			end = max(end, hunks[n].End)
		}
		was := base[start:end]
		users, agents := edited(base, start, end, hunks[:n], 0), edited(base, start, end, hunks[:n], 1)
		out.WriteString(base[done:start])
		switch {
		case users == was || users == agents:
			out.WriteString(agents)
		case agents == was:
			out.WriteString(users)
		default:
			conflicts++
			out.WriteString(marked(was, users, agents))
		}
		done = end
		hunks = hunks[n:]
	}
	out.WriteString(base[done:])
	return out.String(), conflicts
}

// edited returns a stretch of base with one side's hunks made.
func edited(base string, start, end int, hunks []hunk, side int) string {
	var out strings.Builder
	for _, h := range hunks {
		if h.side == side {
			out.WriteString(base[start:h.Start])
			out.WriteString(h.New)
			start = h.End
		}
	}
	return out.String() + base[start:end]
}

func marked(was, users, agents string) string {
	eol := "\n"
	if strings.Contains(was+users, "\r\n") {
		eol = "\r\n"
	}
	whole := func(lines string) string {
		if lines != "" && !strings.HasSuffix(lines, "\n") {
			return lines + eol
		}
		return lines
	}
	return markUser + eol + whole(users) + markBase + eol + whole(was) + markSplit + eol + whole(agents) + markAgent + eol
}
