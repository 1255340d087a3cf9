// Package tomlfile reads and edits TOML files that people also edit by hand.
// Errors name the file, the line and the key, and edits keep every comment.
package tomlfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"

	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/base/textfile"
)

// Problem is what is wrong with a value that decoded well.
type Problem struct {
	// Key is the path to the value. An entry of an array of tables is named by
	// its index, from "0".
	Key     []string
	Message string
}

// Document is the text of a file, in UTF-8 with "\n" for each line end.
type Document struct {
	Path string
	text []byte
	// saved is the file as it was read, whose encoding and line ends Write keeps.
	saved textfile.File
	// shape is the type that the file decodes into.
	shape reflect.Type
}

// Read returns the file at path, which holds a T. One that doesn't exist is empty.
func Read[T any](path string) (*Document, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Invalid("%w", err)
	}
	// A code page is not guessed, as a wrong letter in a rule's path would go unnoticed.
	saved, ok := textfile.Decode(data)
	if stray := saved.Encoding() == "utf-8" && !utf8.Valid(data); !ok || stray || saved.Assumed() || saved.Lossy() {
		return nil, fault.Invalid("%s is neither UTF-8 nor UTF-16 with a BOM; save it again as UTF-8", path)
	}
	return &Document{Path: path, text: []byte(saved.View()), saved: saved, shape: reflect.TypeFor[T]()}, nil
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
		lines = append(lines, d.describe(line, key, d.plainer(strings.TrimPrefix(bad.Error(), "toml: "), line)))
	} else if err != nil { // a number where text belongs comes with no position
		for _, s := range d.index() {
			if toml.Unmarshal(d.text[:s.end], new(T)) != nil {
				return nil, fault.Invalid("%s", d.describe(d.line(s.start), s.key, strings.TrimPrefix(err.Error(), "toml: ")))
			}
		}
		return nil, fault.Invalid("%s: %w", d.Path, err)
	} else {
		for _, p := range append(d.misreads(), check(v)...) {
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
	return fmt.Sprintf("%s:%d: %s: %s", d.Path, line, joinKey(key), message)
}

// plainer rewords the decoder's complaint about a line, which speaks of bytes and of Go.
func (d *Document) plainer(message string, line int) string {
	rest, mismatch := strings.CutPrefix(message, "cannot decode TOML ")
	got, _, _ := strings.Cut(rest, " into ")
	if !mismatch {
		hint := text.SyntaxHint(d.lineText(line))
		if strings.HasSuffix(message, "at start of value") {
			return "the value cannot be read" + cmp.Or(hint, "; put text in quotes, and write true and false in lower case")
		}
		return message + hint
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
