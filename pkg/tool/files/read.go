package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/palyra/palyra/pkg/rootfs"
	"github.com/palyra/palyra/pkg/textfile"
	"github.com/palyra/palyra/pkg/tool"
)

type readInput struct {
	Path   string `json:"path"`
	Offset int    `json:"offset"`
	Limit  int    `json:"limit"`
	// Column is the byte of the first line to start at, from 1.
	Column int `json:"column"`
}

func prepareRead(_ context.Context, env *tool.Env, in readInput) (*tool.Action, error) {
	if min(in.Offset, in.Limit, in.Column) < 0 {
		return nil, errors.New("offset, limit and column cannot be negative")
	}
	p, err := locateForReading(env, in.Path)
	if err != nil {
		return nil, err
	}
	return reading(p.name, tool.Read, p, func(context.Context) (tool.Result, error) { return read(p, in) }), nil
}

// reading makes the action of a call that only reads p.
func reading(title string, kind tool.Kind, p place, run func(context.Context) (tool.Result, error)) *tool.Action {
	return &tool.Action{
		Title: title, Kind: kind, Effects: tool.Effects{Reads: []string{p.abs}},
		Run: func(ctx context.Context, _ tool.Permit, _ io.Writer) (tool.Result, error) { return run(ctx) },
	}
}

func read(p place, in readInput) (tool.Result, error) {
	data, _, err := p.read(MaxReadBytes)
	if errors.Is(err, rootfs.ErrTooLarge) {
		return tool.Result{}, fmt.Errorf("%s is over %d MiB (MaxReadBytes): read a part of it with shell", p.name, MaxReadBytes>>20)
	} else if err != nil {
		return tool.Result{}, p.explain(err)
	}
	if format := imageFormat(data); format != nil {
		return format.read(p.name, data)
	}
	file, ok := textfile.Decode(data)
	if !ok {
		return tool.Result{}, fmt.Errorf("%s is a binary file of %d bytes: inspect it with shell", p.name, len(data))
	}
	text, err := page(file.View(), in)
	return tool.Result{Text: text}, err
}

// page returns the lines asked for, as they are, so that any of it can be
// given back to edit_file.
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
			return fmt.Sprintf("%s\n[Line %d is cut. Go on with offset=%d column=%d.]", text, first, first, skip+len(text)+1), nil
		}
		text = text[:end+1]
	}
	if len(text) == len(rest) {
		return text, nil
	}
	next := first + textfile.CountLines(text)
	return fmt.Sprintf("%s[Lines %d-%d of %d. Go on with offset=%d.]", text, first, next-1, total, next), nil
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
