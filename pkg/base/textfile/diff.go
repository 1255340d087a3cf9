package textfile

import (
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// Diff is the difference between two texts.
type Diff struct {
	// Unified is in unified format, and cut if it is very long.
	Unified        string
	Added, Removed int
}

// Compare returns the difference between two views of the file called name.
// An absent side is nil.
func Compare(name string, before, after *File) Diff {
	return CompareUpTo(MaxDiffBytes, name, before, after)
}

// CompareUpTo is Compare for a diff that is cut at another size.
func CompareUpTo(most int, name string, before, after *File) Diff {
	from, old := side("a/"+name, before)
	to, now := side("b/"+name, after)
	edits := udiff.Lines(old, now)
	var d Diff
	for _, e := range edits {
		d.Removed += CountLines(old[e.Start:e.End])
		d.Added += CountLines(e.New)
	}
	// The only error is for edits that do not fit the text, and these were made from it.
	d.Unified, _ = udiff.ToUnified(from, to, old, edits, udiff.DefaultContextLines)
	if len(d.Unified) > most {
		whole := d.Unified[:strings.LastIndexByte(d.Unified[:most], '\n')+1]
		d.Unified = whole + "\\ The rest of this diff is too long to show\n"
	}
	return d
}

func side(label string, f *File) (string, string) {
	if f == nil {
		return "/dev/null", ""
	}
	return label, f.View()
}

// CountLines counts the lines of text, an unfinished last one included.
func CountLines(text string) int {
	n := strings.Count(text, "\n")
	if text != "" && !strings.HasSuffix(text, "\n") {
		n++
	}
	return n
}
