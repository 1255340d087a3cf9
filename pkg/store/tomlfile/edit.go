package tomlfile

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/palyra/palyra/pkg/base/disk"
)

// Literal is a value in TOML's syntax.
type Literal string

// String returns the literal for text.
func String(text string) Literal { return Literal(quote(text)) }

// Strings returns the literal for a list of texts.
func Strings(texts []string) Literal {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = quote(text)
	}
	return Literal("[" + strings.Join(quoted, ", ") + "]")
}

// Valid reports whether l is one value and nothing more.
func (l Literal) Valid() bool {
	text := "v = " + string(l)
	all := (&Document{text: []byte(text), shape: reflect.TypeFor[struct{}]()}).index()
	return len(all) == 1 && all[0].value[1] == len(text)
}

func quote(text string) string {
	var b strings.Builder
	b.WriteByte('"')
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			b.WriteString(`\` + string(r))
		case r == '\n':
			b.WriteString(`\n`)
		case r < ' ' || r == 0x7f:
			fmt.Fprintf(&b, `\u%04X`, r)
		default:
			b.WriteRune(r)
		}
	}
	return b.String() + `"`
}

// Clone returns a copy to try an edit on.
func (d *Document) Clone() *Document {
	clone := *d // an edit makes new text
	return &clone
}

// Set gives a key a value. Everything else in the file stays as it was.
func (d *Document) Set(key []string, value Literal) {
	key = d.canonical(key)
	d.spreadInlineTables(key)
	all := d.index()
	parent := key[:len(key)-1]
	var last *statement // the last one in the table that will hold the key
	for i, s := range all {
		if !s.header && len(s.key) == len(key) && shared(s.key, key) == len(key) {
			d.splice(s.value[0], s.value[1], string(value))
			return
		}
		inTable := s.table <= len(parent) && shared(s.key, parent) >= s.table
		// A table that dotted keys have begun may not get a header later.
		if inTable && (s.table == len(parent) || shared(s.key, parent) > s.table) {
			last = &all[i]
		}
	}
	switch line := " = " + string(value) + "\n"; {
	case last != nil:
		d.insertLines(last.end, joinKey(key[last.table:])+line)
	case len(parent) == 0 && len(all) > 0:
		d.insertLines(0, joinKey(key)+line+"\n")
	case len(parent) == 0:
		d.insertLines(len(d.text), joinKey(key)+line)
	default:
		if len(bytes.TrimSpace(d.text)) > 0 {
			d.insertLines(len(d.text), "\n")
		}
		d.insertLines(len(d.text), "["+joinKey(parent)+"]\n"+joinKey(key[len(parent):])+line)
	}
}

// Delete removes a key, or a table with all in it, and reports whether there
// was one. Comments on lines of their own stay.
func (d *Document) Delete(key []string) bool {
	key = d.canonical(key)
	d.spreadInlineTables(key)
	found := false
	for _, s := range slices.Backward(d.index()) {
		if shared(s.key, key) == len(key) {
			d.splice(s.start, s.end, "")
			found = true
		}
	}
	return found
}

// spreadInlineTables rewrites each inline table that holds key as dotted keys,
// a line each, since nothing may be added to an inline table from outside.
func (d *Document) spreadInlineTables(key []string) {
	for _, s := range d.index() {
		if s.header || len(s.key) >= len(key) || shared(s.key, key) < len(s.key) || d.text[s.value[0]] != '{' {
			continue
		}
		var holder struct{ V map[string]any }
		if toml.Unmarshal(slices.Concat([]byte("v = "), d.text[s.value[0]:s.value[1]]), &holder) != nil {
			return
		}
		var flat bytes.Buffer
		if toml.NewEncoder(&flat).SetTablesInline(true).Encode(holder.V) != nil {
			return
		}
		lines := strings.TrimLeft(string(d.text[s.value[1]:s.end]), " \t\r\n") // its comment
		for line := range strings.Lines(flat.String()) {
			lines += joinKey(s.key[s.table:]) + "." + line
		}
		d.splice(s.start, s.end, "")
		d.insertLines(s.start, lines)
		d.spreadInlineTables(key)
		return
	}
}

func (d *Document) insertLines(at int, lines string) {
	if at > 0 && d.text[at-1] != '\n' {
		lines = "\n" + lines
	}
	d.splice(at, at, lines)
}

func (d *Document) splice(start, end int, with string) {
	d.text = slices.Concat(d.text[:start], []byte(with), d.text[end:])
}

// Write saves d atomically.
func (d *Document) Write() error {
	if err := os.MkdirAll(filepath.Dir(d.Path), 0o700); err != nil {
		return err
	}
	mode := os.FileMode(0o600)
	if info, err := os.Stat(d.Path); err == nil {
		mode = info.Mode().Perm()
	}
	data, err := d.saved.Rewrite(string(d.text)).Bytes()
	if err != nil {
		return fmt.Errorf("write %s: %w", d.Path, err)
	}
	return disk.Write(d.Path, data, mode)
}
