// Package reader is the process that package document starts. It is apart so that
// only the binary links it.
package reader

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/palyra/palyra/pkg/base/document"
)

// Run reads a document and exits if this process was started for that, and otherwise returns at once.
func Run() {
	if len(os.Args) != 2 || os.Args[0] != document.ReaderName {
		return
	}
	var order document.Order
	data, err := io.ReadAll(io.LimitReader(os.Stdin, document.MaxBytes))
	if err != nil || json.Unmarshal([]byte(os.Args[1]), &order) != nil {
		os.Exit(2)
	}
	out := json.NewEncoder(os.Stdout)
	out.SetEscapeHTML(false)
	if out.Encode(answer(data, order)) != nil {
		os.Exit(1)
	}
	os.Exit(0)
}

// A refusal is a reason not to read a file that is sound.
type refusal string

func (r refusal) Error() string { return string(r) }

var errTooLong = refusal(fmt.Sprintf("has more than %d MiB of text (document.MaxTextBytes); split it", document.MaxTextBytes>>20))

func answer(data []byte, order document.Order) (a document.Answer) {
	var err error
	switch document.KindOf(data) {
	case document.PDF:
		a.Text, err = readPDF(data, order)
	case document.Word:
		a.Markdown, err = readWord(data)
	case document.Excel:
		a.Markdown, err = readExcel(data)
	default:
		err = refusal("is an Office file of the old kind, or has a password; save it as .docx or .xlsx, with no password")
	}
	if r, ok := errors.AsType[refusal](err); ok {
		return document.Answer{Refusal: string(r)}
	}
	if err != nil {
		return document.Answer{Refusal: fmt.Sprintf("is damaged (%.200s); get it again, or open it and save it again", err)}
	}
	a.Markdown = strings.TrimSpace(a.Markdown) + "\n"
	return a
}
