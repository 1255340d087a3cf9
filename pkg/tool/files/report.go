package files

import (
	"fmt"
	"strings"

	"github.com/palyra/palyra/pkg/base/textfile"
	"github.com/palyra/palyra/pkg/tool"
	"github.com/palyra/palyra/pkg/tool/files/syntax"
)

// shownLines is how many of a file's lines an edit's result shows.
const shownLines = 40

func (c *change) diff(after textfile.File) tool.Diff {
	before := &c.file
	if !c.exists {
		before = nil
	}
	d := textfile.Compare(c.name, before, &after)
	return tool.Diff{Path: c.abs, Unified: d.Unified, Added: d.Added, Removed: d.Removed, Created: !c.exists}
}

// report tells the model what became of a file, so that it need not read it again. showLines is for a
// change to a part: what the model wrote whole, it knows.
func (c *change) report(after textfile.File, d tool.Diff, note string, showLines bool) string {
	verb := "Changed"
	if !c.exists {
		verb = "Created"
	}
	if after.Assumed() {
		note += " The file is not Unicode, and was read and written as windows-1252."
	}
	if c.temp && c.name != c.abs {
		note += " This temp folder is the sandbox's own. For the user, the file is " + c.abs + "."
	}
	if showLines && c.exists {
		note += c.changedLines(d)
	}
	return fmt.Sprintf("%s %s (+%d -%d).%s%s", verb, c.name, d.Added, d.Removed, note, c.syntaxNote(after))
}

// changedLines returns the lines that a diff leaves at each place, numbered.
func (c *change) changedLines(d tool.Diff) string {
	unified := d.Unified
	if c.env.Mask != nil {
		unified = c.env.Mask(unified) // before a line is cut
	}
	var b strings.Builder
	number, shown := 0, 0
	for line := range strings.Lines(unified) {
		switch {
		case strings.HasPrefix(line, "@@"):
			_, after, _ := strings.Cut(line, " +")
			_, _ = fmt.Sscanf(after, "%d", &number) // the header is our own
			if shown > 0 {
				b.WriteString("\n…")
			}
		case number == 0 || line[0] != ' ' && line[0] != '+':
		case shown == shownLines:
			return b.String() + "\n[More lines changed.]"
		default:
			fmt.Fprintf(&b, "\n%d\t%s", number, shortened(strings.TrimSuffix(line[1:], "\n")))
			number++
			shown++
		}
	}
	return b.String()
}

func shortened(line string) string {
	if len(line) <= MaxLineBytes {
		return line
	}
	return textfile.Head(line, MaxLineBytes) + "…"
}

// syntaxNote tells of a syntax error, unless the file had the very same before: then it may be of a dialect that we don't know.
func (c *change) syntaxNote(after textfile.File) string {
	err := syntax.Check(c.name, after.View())
	if err == nil || after.View() == "" {
		return ""
	}
	if before := syntax.Check(c.name, c.file.View()); before != nil && c.file.View() != "" && complaint(before) == complaint(err) {
		return ""
	}
	return fmt.Sprintf("\n%s has a syntax error: %s", c.name, shortened(err.Error()))
}

// complaint is an error without its numbers, which move with the lines above it.
func complaint(err error) string {
	return strings.Map(func(r rune) rune {
		if r >= '0' && r <= '9' {
			return -1
		}
		return r
	}, err.Error())
}
