package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/palyra/palyra/pkg/base/document"
	"github.com/palyra/palyra/pkg/base/rootfs"
	"github.com/palyra/palyra/pkg/base/textfile"
	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/store/artifact"
	"github.com/palyra/palyra/pkg/tool"
)

type readInput struct {
	Path   string `json:"path"`
	Offset int    `json:"offset"`
	Limit  int    `json:"limit"`
	// Column is the byte of the first line to start at, from 1.
	Column      int    `json:"column"`
	Encoding    string `json:"encoding"`
	LineNumbers bool   `json:"line_numbers"`
	// Page is the page of a PDF to start at, from 1.
	Page int `json:"page"`
}

func prepareRead(_ context.Context, env *tool.Env, in readInput) (*tool.Action, error) {
	if min(in.Offset, in.Limit, in.Column) < 0 {
		return nil, errors.New("offset, limit and column cannot be negative")
	}
	p, err := locateForReading(env, in.Path)
	if err != nil {
		return nil, err
	}
	if p.isDir() {
		return listAction(scope{place: p}, 1, p.name+" is a folder, which holds:\n"), nil
	}
	action := reading(p.name, tool.Read, p, func(ctx context.Context) (tool.Result, error) { return read(ctx, p, in) })
	action.Shows = p.abs
	return action, nil
}

// reading makes the action of a call that only reads p.
func reading(title string, kind tool.Kind, p place, run func(context.Context) (tool.Result, error)) *tool.Action {
	return &tool.Action{
		Title: title, Kind: kind, Effects: effect.Effects{Reads: []string{p.abs}},
		Run: func(ctx context.Context, _ effect.Permit, _ io.Writer) (tool.Result, error) { return run(ctx) },
	}
}

func read(ctx context.Context, p place, in readInput) (tool.Result, error) {
	release, err := reserve(ctx, p.size())
	if err != nil {
		return tool.Result{}, err
	}
	defer release()
	data, _, err := p.read(MaxReadBytes)
	if errors.Is(err, rootfs.ErrTooLarge) {
		return tool.Result{}, fmt.Errorf("%s is over %d MiB (MaxReadBytes): read a part of it with shell", p.name, MaxReadBytes>>20)
	} else if err != nil {
		return tool.Result{}, p.explain(err)
	}
	if artifact.IsImage(data) {
		return readImage(p.name, data)
	}
	if document.KindOf(data) != "" {
		return readDocument(ctx, p.name, data, in)
	}
	file, err := textfile.DecodeAs(data, in.Encoding)
	if errors.Is(err, textfile.ErrBinary) {
		return tool.Result{}, fmt.Errorf("%s is a binary file of %d bytes: inspect it with shell, "+
			"or if it is UTF-16 with no BOM, set encoding to utf-16le", p.name, len(data))
	} else if err != nil {
		return tool.Result{}, err
	}
	view := file.View()
	if strings.EqualFold(filepath.Ext(p.name), ".ipynb") {
		if shown, ok := cells(view); ok {
			view = shown
		}
	}
	text, err := page(view, in)
	// The copy lets the rest of the file go.
	return tool.Result{Text: strings.Clone(text) + howRead(file)}, err
}

func readDocument(ctx context.Context, name string, data []byte, in readInput) (tool.Result, error) {
	read, err := document.Read(ctx, name, data, document.Span{Page: in.Page, Bytes: MaxPageBytes})
	if err != nil {
		return tool.Result{}, err
	}
	text, err := page(read.Markdown, in)
	return tool.Result{Text: strings.Clone(text) + read.Rest()}, err
}

// howRead says how a file was read, if that is in doubt.
func howRead(file textfile.File) string {
	switch {
	case file.Assumed():
		return "\n[The file is not Unicode, and was read as windows-1252. " + nameTheEncoding + "]"
	case file.Lossy():
		return fmt.Sprintf("\n[The file was read as %s, and not all of it is valid as that.]", file.Encoding())
	}
	return ""
}

const nameTheEncoding = "If letters look wrong, set encoding, e.g. to shift_jis, gbk, windows-1251 or utf-8."

// page returns the lines asked for. Unless they are to be numbered they are as the
// file has them, so that any of it can be given back to edit_file.
func page(view string, in readInput) (string, error) {
	if view == "" {
		return "[The file is empty.]", nil
	}
	first, total := max(in.Offset, 1), textfile.CountLines(view)
	if first > total {
		return "", fmt.Errorf("offset %d is past the end: the file has %d lines", first, total)
	}
	rest := view[afterLines(view, first-1):]
	skip := max(in.Column, 1) - 1
	if length := afterLines(rest, 1); skip >= length {
		return "", fmt.Errorf("column %d is past the end of line %d, which has %d bytes", in.Column, first, length)
	}
	for !utf8.RuneStart(rest[skip]) {
		skip--
	}
	rest = rest[skip:]
	text := rest
	if in.Limit > 0 {
		text = text[:afterLines(text, in.Limit)]
	}
	if len(text) > MaxPageBytes {
		end := strings.LastIndexByte(text[:MaxPageBytes], '\n')
		if end < 0 {
			text = textfile.Head(text, MaxPageBytes)
			return fmt.Sprintf("%s\n[Line %d is cut. Go on with offset=%d column=%d.]", in.shown(text), first, first, skip+len(text)+1), nil
		}
		text = text[:end+1]
	}
	for in.LineNumbers && textfile.CountLines(text) > 1 && len(in.shown(text)) > MaxPageBytes {
		text = text[:afterLines(text, textfile.CountLines(text)*9/10)]
	}
	if len(text) == len(rest) {
		return in.shown(text), nil
	}
	next := first + textfile.CountLines(text)
	return fmt.Sprintf("%s[Lines %d-%d of %d. Go on with offset=%d.]", in.shown(text), first, next-1, total, next), nil
}

// shown returns a page's lines, numbered if that was asked for.
func (in readInput) shown(text string) string {
	if !in.LineNumbers {
		return text
	}
	var b strings.Builder
	number := max(in.Offset, 1)
	for line := range strings.Lines(text) {
		b.WriteString(strconv.Itoa(number) + "\t" + line)
		number++
	}
	return b.String()
}

// afterLines returns the offset that follows the first n lines of text.
func afterLines(text string, n int) (offset int) {
	for line := range strings.Lines(text) {
		if n--; n < 0 {
			break
		}
		offset += len(line)
	}
	return offset
}
