package files

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
	"golang.org/x/text/unicode/norm"

	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/base/textfile"
)

// Models, like keyboards, write a plain space or quote where a file has a typographic one. macOS puts
// U+202F in the name of every screenshot. This file finds what was meant.

// plainSpans is exactSpans with typographic quotes, dashes and spaces taken for plain ones. The
// characters that old and now have in common stay as the file has them.
func plainSpans(view, old, now string, all bool) (spans []textfile.Span) {
	plain := text.Plain(view)
	at, plainAt := 0, 0 // the same place in both texts
	advance := func(to int) {
		for plainAt < to {
			_, size := utf8.DecodeRuneInString(view[at:])
			_, plainSize := utf8.DecodeRuneInString(plain[plainAt:])
			at += size
			plainAt += plainSize
		}
	}
	var edits []udiff.Edit
	for i, s := range exactSpans(plain, text.Plain(old), "", all) {
		if i == 0 {
			edits = udiff.Strings(old, now)
		}
		advance(s.Start)
		end := at + offsetOfRune(view[at:], utf8.RuneCountInString(old))
		spans = append(spans, textfile.Span{Start: at, End: end, New: carryOver(view[at:end], old, edits)})
	}
	return spans
}

// carryOver makes the edits of old to found, which has as many characters.
func carryOver(found, old string, edits []udiff.Edit) string {
	var b strings.Builder
	done := 0
	skip := func(to int) string {
		piece := found[:offsetOfRune(found, utf8.RuneCountInString(old[done:to]))]
		found = found[len(piece):]
		done = to
		return piece
	}
	for _, e := range edits {
		b.WriteString(skip(e.Start))
		skip(e.End)
		b.WriteString(e.New)
	}
	return b.String() + found
}

func offsetOfRune(s string, n int) int {
	for offset := range s {
		if n == 0 {
			return offset
		}
		n--
	}
	return len(s)
}

// spelled returns an absolute path as the disk spells it. A name that is not there stands for the one
// in its folder, if there is just one, that differs only in such characters or in how accents are composed.
func spelled(path string) string {
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return path
	}
	dir, name := filepath.Split(strings.TrimRight(path, string(filepath.Separator)))
	dir = spelled(dir)
	if !strings.HasSuffix(dir, string(filepath.Separator)) {
		dir += string(filepath.Separator)
	}
	if !strings.ContainsFunc(name, func(r rune) bool { return r >= utf8.RuneSelf || strings.ContainsRune(` '"-`, r) }) {
		return dir + name
	}
	entries, _ := os.ReadDir(dir)
	var alike []string
	for _, e := range entries {
		if text.Plain(norm.NFC.String(e.Name())) == text.Plain(norm.NFC.String(name)) {
			alike = append(alike, e.Name())
		}
	}
	if len(alike) == 1 {
		name = alike[0]
	}
	return dir + name
}
