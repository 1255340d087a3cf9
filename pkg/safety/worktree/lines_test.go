package worktree

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestLinesMergeAsInGit(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ base, user, agent, want string }{
		{"a\nb\nc\n", "A\nb\nc\n", "a\nb\nC\n", "A\nb\nC\n"},
		{"a\nb\nc", "A\nb\nc", "a\nb\nc\nd", "A\nb\nc\nd"},
		{"a\nb\nc\n", "a\nB\nc\n", "a\nB\nc\n", "a\nB\nc\n"},
		{"a\nb\nc\n", "b\nc\n", "a\nb\n", "b\n"},
		{"\xff\nb\nc\n", "\xfe\nb\nc\n", "\xff\nb\n\xe9\n", "\xfe\nb\n\xe9\n"},
		{"a\nb\n", "A\nb\n", "a\nB\n", ""},
		{"a\n", "a\nuser\n", "a\nagent\n", ""},
		{"a\nb\nc\n", "a\nc\n", "a\nB\nc\n", ""},
	} {
		got, conflicts := mergeLines(c.base, c.user, c.agent)
		if (conflicts > 0) != (c.want == "") || conflicts == 0 && got != c.want || hasMarkers([]byte(got)) != (conflicts > 0) {
			t.Errorf("%q: got %q with %d conflicts", c, got, conflicts)
		}
	}
	if got, _ := mergeLines("a\r\n", "b\r\n", "c"); strings.Count(got, "\n") != strings.Count(got, "\r\n") {
		t.Errorf("the markers mix line endings: %q", got)
	}
}

// Code repeats its lines, so a diff has a choice of alignments. Whichever it takes, what each side wrote is there once.
func TestAMergeKeepsEveryNewLineOnce(t *testing.T) {
	t.Parallel()
	clean := 0
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 1))
		var base []string
		for i := range 5 + random.IntN(60) {
			base = append(base, []string{"}\n", "\n", fmt.Sprintln("line", i), fmt.Sprintln("line", i)}[random.IntN(4)])
		}
		var added, removed []string
		edit := func(side string) string {
			var out strings.Builder
			for i, line := range base {
				if random.IntN(25) == 0 {
					added = append(added, fmt.Sprintln(side, i))
					out.WriteString(added[len(added)-1])
				}
				if random.IntN(25) > 0 {
					out.WriteString(line)
				} else if len(line) > 2 {
					removed = append(removed, line)
				}
			}
			return out.String()
		}
		got, conflicts := mergeLines(strings.Join(base, ""), edit("user"), edit("agent"))
		for _, line := range added {
			if strings.Count(got, line) != 1 {
				t.Fatalf("seed %d: %q is not once in %q", seed, line, got)
			}
		}
		if conflicts > 0 {
			continue
		}
		clean++
		for _, line := range base {
			gone := strings.Contains(strings.Join(removed, ""), line)
			if n := strings.Count(got, line); len(line) > 2 && (n > 1 || gone != (n == 0)) {
				t.Fatalf("seed %d: %q is %d times in %q", seed, line, n, got)
			}
		}
	}
	if clean < 500 {
		t.Errorf("only %d merges were clean", clean)
	}
}

func FuzzMergeLines(f *testing.F) {
	f.Add("a\nb\nc\n", "a\nB\nc", "\xff\r\n")
	f.Fuzz(func(t *testing.T, base, one, other string) {
		for _, sides := range [][2]string{{one, base}, {base, one}, {one, one}} {
			if got, conflicts := mergeLines(base, sides[0], sides[1]); got != one || conflicts > 0 {
				t.Errorf("%q gave %q", sides, got)
			}
		}
		got, conflicts := mergeLines(base, one, other)
		if back, again := mergeLines(base, other, one); again != conflicts || conflicts == 0 && back != got {
			t.Errorf("one order gives %q, and the other %q", got, back)
		}
	})
}
