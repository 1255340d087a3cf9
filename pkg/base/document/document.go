// Package document reads PDF, Word and Excel files as text. Each is read by a
// process of its own, so that no file can crash or exhaust the one that asked.
package document

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/base/tether"
)

// Kind is a format, by the name that people know it by.
type Kind string

// The formats. Office is the container of .doc and .xls, and of any Office file that has a password.
const (
	PDF    Kind = "PDF"
	Word   Kind = "Word"
	Excel  Kind = "Excel"
	Office Kind = "Office"
)

// KindOf returns the format of a file, or "" if it is no document.
func KindOf(data []byte) Kind {
	switch {
	case bytes.HasPrefix(bytes.TrimLeft(data, "\ufeff \t\r\n"), []byte("%PDF-")):
		return PDF
	case bytes.HasPrefix(data, []byte("\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1")):
		return Office
	case !bytes.HasPrefix(data, []byte("PK\x03\x04")):
		return ""
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil { // cut short, so the reader will say that it is damaged
		if bytes.Contains(data, []byte("[Content_Types].xml")) || bytes.Contains(data, []byte("word/")) {
			return Word
		}
		return ""
	}
	for _, f := range archive.File {
		switch {
		case strings.HasPrefix(f.Name, "word/document"):
			return Word
		case f.Name == "xl/workbook.xml":
			return Excel
		}
	}
	return ""
}

// Span is the part of a PDF to read. Other documents have no pages, and are read whole.
type Span struct {
	// Page is the first, from 1.
	Page int
	// Bytes ends the reading before the page that would make the text longer. Zero reads them all.
	Bytes int
}

// Text is what a document says.
type Text struct {
	// Markdown has a heading for each page of a PDF, and for each sheet.
	Markdown string
	// First and Last are the pages that were read, of Pages. All are zero unless it is a PDF.
	First, Last, Pages int
}

// Rest returns a line that says how to get the pages after these, or "" if there are none.
func (t Text) Rest() string {
	if t.Last == t.Pages {
		return ""
	}
	return fmt.Sprintf("\n[Pages %d-%d of %d. Go on with page=%d.]", t.First, t.Last, t.Pages, t.Last+1)
}

// ReaderName is the name under which the binary runs as the reader.
const ReaderName = "palyra-document"

// Order is the reader's one argument. The file is its input.
type Order struct {
	Span
	// Cache is a folder for the compiled PDF reader, or "".
	Cache string
}

// Answer is the reader's output.
type Answer struct {
	Text
	// Refusal says why there is no text, as what follows the file's name in a sentence.
	Refusal string
}

var readers = make(chan struct{}, MaxReaders)

// Read returns the text of a file that KindOf knows. name is for errors.
func Read(ctx context.Context, name string, data []byte, span Span) (Text, error) {
	if len(data) > MaxBytes {
		return Text{}, fault.Limit("%s is larger than %d MiB (document.MaxBytes); split it", name, MaxBytes>>20)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, Timeout, fault.Limit("%s took more than %v to read (document.Timeout); split it", name, Timeout))
	defer cancel()
	select {
	case readers <- struct{}{}:
		defer func() { <-readers }()
	case <-ctx.Done():
		return Text{}, context.Cause(ctx)
	}
	cmd, err := command(span)
	if err != nil {
		return Text{}, err
	}
	var out bytes.Buffer // the reader bounds it
	cmd.Stdin, cmd.Stdout = bytes.NewReader(data), &out
	err = tether.Run(ctx, cmd)
	var answer Answer
	switch {
	case ctx.Err() != nil:
		return Text{}, context.Cause(ctx)
	case err != nil || json.Unmarshal(out.Bytes(), &answer) != nil:
		return Text{}, fault.Invalid("%s stopped its reader (%v), so it may be damaged; open it and save it again", name, err)
	case answer.Refusal != "":
		return Text{}, fault.Invalid("%s %s", name, answer.Refusal)
	}
	return answer.Text, nil
}

func command(span Span) (*exec.Cmd, error) {
	self := "/proc/self/exe" // which stays this build when the file is replaced
	if _, err := os.Stat(self); err != nil {
		if self, err = os.Executable(); err != nil {
			return nil, err
		}
	}
	order := Order{Span: span}
	if h, err := home.Find(); err == nil {
		order.Cache = h.Path("cache") // it holds machine code, so it is where no agent may write
	}
	argument, err := json.Marshal(order)
	return &exec.Cmd{Path: self, Args: []string{ReaderName, string(argument)}, Env: []string{}}, err
}
