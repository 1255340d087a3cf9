// Package tomlfile reads and edits TOML files that people also edit by hand.
// Errors name the file, the line and the key, and edits keep every comment.
package tomlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/palyra/palyra/pkg/fault"
)

// Problem is what is wrong with a value that decoded well.
type Problem struct {
	// Key is the path to the value. An entry of an array of tables is named by
	// its index, from "0".
	Key     []string
	Message string
}

// Document is the text of a file, in UTF-8.
type Document struct {
	Path string
	text []byte
}

// Read returns the file at path. One that doesn't exist is empty.
func Read(path string) (*Document, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Invalid("%w", err)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fault.Invalid("%s: %w; save it as UTF-8", path, err)
	}
	return &Document{Path: path, text: text}, nil
}

// Decode decodes d into a new T, refusing unknown keys and what check finds.
func Decode[T any](d *Document, check func(*T) []Problem) (*T, error) {
	v := new(T)
	err := toml.NewDecoder(bytes.NewReader(d.text)).DisallowUnknownFields().Decode(v)
	var lines []string
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		for _, e := range unknown.Errors {
			line, _ := e.Position()
			lines = append(lines, d.describe(line, e.Key(), "unknown key; check its spelling and its section against `palyra docs config`"))
		}
	} else if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := bad.Position()
		key := []string(bad.Key())
		if len(key) == 0 {
			key = d.keyAt(line)
		}
		lines = append(lines, d.describe(line, key, plainer(strings.TrimPrefix(bad.Error(), "toml: "))))
	} else if err != nil {
		lines = append(lines, d.Path+": "+strings.TrimPrefix(err.Error(), "toml: "))
	} else {
		for _, p := range check(v) {
			lines = append(lines, d.describe(d.lineOf(p.Key), p.Key, p.Message))
		}
	}
	if len(lines) > 0 {
		return nil, fault.Invalid("%s", strings.Join(lines, "\n"))
	}
	return v, nil
}

func (d *Document) describe(line int, key []string, message string) string {
	if len(key) == 0 {
		return fmt.Sprintf("%s:%d: %s", d.Path, line, message)
	}
	return fmt.Sprintf("%s:%d: %s: %s", d.Path, line, JoinKey(key), message)
}

// plainer rewords the decoder's complaint about a type, which speaks of Go.
func plainer(message string) string {
	rest, mismatch := strings.CutPrefix(message, "cannot decode TOML ")
	got, _, _ := strings.Cut(rest, " into ")
	if !mismatch {
		return message
	}
	want := "a table"
	switch goType := message[strings.LastIndexByte(message, ' ')+1:]; strings.TrimPrefix(goType, "*") {
	case "string":
		want = "text in quotes"
	case "bool":
		want = "true or false"
	case "int", "int32", "int64":
		want = "a whole number"
	case "float64":
		want = "a number"
	default:
		if strings.HasPrefix(goType, "[]") {
			want = "a list in [ ]"
		}
	}
	return fmt.Sprintf("must be %s, not a TOML %s", want, got)
}
