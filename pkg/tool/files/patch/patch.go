// Package patch reads the patch format that OpenAI's models write, and works out
// what a patch does to a text. It touches no file.
//
//	*** Begin Patch
//	*** Add File: notes.txt
//	+a new line
//	*** Update File: app.py
//	*** Move to: main.py
//	@@ def greet():
//	 a line that stays
//	-a line that goes
//	+a line that comes
//	*** Delete File: old.txt
//	*** End Patch
//
// A hunk has no line numbers: it is found by its lines, below the hunk before it.
package patch

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
)

// Op is what a patch does to a file.
type Op int

// The operations.
const (
	Add Op = iota
	Update
	Delete
)

// File is a patch's change to one file.
type File struct {
	Op   Op
	Path string
	// MoveTo is the new path of an Update, or "".
	MoveTo string
	// Content is that of an Add.
	Content string
	Hunks   []Hunk
}

// Hunk is a change at one place.
type Hunk struct {
	// Anchors are lines above the place, such as the heads of its class and its function.
	Anchors []string
	Lines   []Line
	// AtEnd says that the place is the end of the file.
	AtEnd bool
}

// Line is a line of a Hunk. Its Mark is ' ', '-' or '+'.
type Line struct {
	Mark byte
	Text string
}

const (
	begin     = "*** Begin Patch"
	end       = "*** End Patch"
	moveTo    = "*** Move to:"
	endOfFile = "*** End of File"
	headers   = `"*** Add File: PATH", "*** Update File: PATH" or "*** Delete File: PATH"`
)

// Parse reads a patch. Its errors tell a model what to mend.
func Parse(text string) ([]File, error) {
	lines, first, err := body(strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n"))
	if err != nil {
		return nil, err
	}
	var files []File
	for at := 0; at < len(lines); {
		op, path, ok := header(strings.TrimSpace(lines[at]))
		if !ok && isFiller(lines[at]) {
			at++
			continue
		}
		if !ok || path == "" {
			return nil, fmt.Errorf("line %d of the patch, %.80q, should be %s", first+at, lines[at], headers)
		}
		length := sectionLength(lines[at+1:])
		file := File{Op: op, Path: path}
		if err := file.read(lines[at+1:at+1+length], first+at+1); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		files = append(files, file)
		at += 1 + length
	}
	if len(files) == 0 {
		return nil, errors.New("the patch changes no file: begin each change with " + headers)
	}
	return files, nil
}

// body returns the lines inside a patch's envelope, and the number of the first. What lies
// around the envelope, such as a code fence, is passed over.
func body(lines []string) (_ []string, first int, _ error) {
	start, stop := -1, -1
	for i, line := range lines {
		if _, _, isHeader := header(line); start < 0 && (isHeader || strings.TrimSpace(line) == begin) {
			start = i
		}
		if strings.TrimSpace(line) == end {
			stop = i
		}
	}
	switch {
	case start < 0:
		return nil, 0, fmt.Errorf("this is not a patch in the right format: write %q, then for each file %s, then %q", begin, headers, end)
	case stop < start:
		// A patch that was cut short must not be half applied.
		return nil, 0, fmt.Errorf("the patch does not end with %q, so it may be incomplete", end)
	}
	return lines[start:stop], start + 1, nil
}

func header(line string) (op Op, path string, ok bool) {
	for op, prefix := range []string{Add: "*** Add File:", Update: "*** Update File:", Delete: "*** Delete File:"} {
		if path, ok := strings.CutPrefix(line, prefix); ok {
			return Op(op), strings.TrimSpace(path), true
		}
	}
	return 0, "", false
}

// isFiller reports a line that may stand between two files, as when each has an envelope of its own.
func isFiller(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line == begin || line == end
}

// sectionLength counts the lines that belong to the file whose header they follow.
func sectionLength(lines []string) int {
	for i, line := range lines {
		if _, _, ok := header(line); ok || line == begin || line == end {
			return i
		}
	}
	return len(lines)
}

// read takes the lines after a file's header. first is the number of the first.
func (f *File) read(lines []string, first int) error {
	for len(lines) > 0 && lines[len(lines)-1] == "" {
		lines = lines[:len(lines)-1]
	}
	switch f.Op {
	case Add:
		return f.readContent(lines, first)
	case Update:
		return f.readHunks(lines, first)
	}
	for i, line := range lines {
		if !strings.HasPrefix(line, "-") && !strings.HasPrefix(line, "@@") {
			return fmt.Errorf("line %d of the patch follows a file to delete, which takes no lines", first+i)
		}
	}
	return nil
}

func (f *File) readContent(lines []string, first int) error {
	var content strings.Builder
	for i, line := range lines {
		text, added := strings.CutPrefix(line, "+")
		switch {
		case added || line == "":
			content.WriteString(text + "\n")
		case line == endOfFile || i == 0 && strings.HasPrefix(line, "@@"):
		default:
			return fmt.Errorf(`line %d of the patch, %.80q, is in a new file, so it must start with "+"`, first+i, line)
		}
	}
	f.Content = content.String()
	return nil
}

// lineNumbers are those of a unified diff's hunk, which models sometimes add.
var lineNumbers = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^-\d+(,\d+)? \+\d+(,\d+)?( @@.*)?$`) })

func (f *File) readHunks(lines []string, first int) error {
	var hunk Hunk
	finish := func() {
		if len(hunk.Lines) > 0 {
			f.Hunks = append(f.Hunks, hunk)
			hunk = Hunk{}
		}
	}
	for i, line := range lines {
		switch {
		case i == 0 && strings.HasPrefix(line, moveTo):
			f.MoveTo = strings.TrimSpace(line[len(moveTo):])
		case strings.HasPrefix(line, "@@"):
			finish()
			anchor := strings.TrimPrefix(strings.TrimSuffix(line[2:], " @@"), " ")
			if strings.TrimSpace(anchor) != "" && !lineNumbers().MatchString(anchor) {
				hunk.Anchors = append(hunk.Anchors, anchor)
			}
		case strings.TrimRight(line, " \t") == endOfFile:
			hunk.AtEnd = true
			finish()
		case line == "" && len(hunk.Lines) == 0, line == `\ No newline at end of file`:
		case line == "":
			hunk.Lines = append(hunk.Lines, Line{Mark: ' '})
		case strings.IndexByte(" -+", line[0]) >= 0:
			hunk.Lines = append(hunk.Lines, Line{Mark: line[0], Text: line[1:]})
		default:
			return fmt.Errorf(`line %d of the patch, %.80q, must start with " ", "-", "+" or "@@"`, first+i, line)
		}
	}
	finish()
	if len(f.Hunks) == 0 && f.MoveTo == "" {
		return errors.New(`the patch has no lines for it: give those to change, marked "-" and "+", with a few around them`)
	}
	return nil
}
