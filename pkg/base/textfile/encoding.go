// Package textfile reads and changes text files without disturbing what was
// not meant to change: the encoding, the BOM and each line's ending.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
)

// Names of encodings, as the WHATWG Encoding Standard has them.
const (
	utf8Name    = "utf-8"
	utf16LE     = "utf-16le"
	utf16BE     = "utf-16be"
	assumedName = "windows-1252"
)

const bom = "\xef\xbb\xbf"

// ErrBinary is the error for data that is not text in the encoding that it was read in.
var ErrBinary = errors.New("it is a binary file")

// File is a decoded text file. The zero File is an empty one in UTF-8.
type File struct {
	text string // with its own line endings, and without the BOM
	// codec is nil for UTF-8, whose stray bytes are carried along in text.
	codec encoding.Encoding
	name  string
	bom   bool
	// assumed means that neither the file nor the caller said what its encoding is.
	assumed bool
	// lossy means that text would not encode to the bytes that it came from.
	lossy bool
	// splits means that a change began or ended where another encoding may have the middle of a character.
	splits bool
}

// Decode is DecodeAs with no encoding named. It reports false for binary data, whose text keeps its NULs.
func Decode(data []byte) (File, bool) {
	f, err := DecodeAs(data, "")
	return f, err == nil
}

// DecodeAs reads data in the encoding that its BOM gives, or else in the named one. With neither, it is UTF-8
// if it is valid as that, and otherwise Windows-1252, which Assumed reports. Nothing else is guessed.
func DecodeAs(data []byte, label string) (File, error) {
	name, body := cutBOM(data)
	f := File{name: name, bom: name != ""}
	switch {
	case f.bom:
	case label != "":
		f.name = label
	case utf8.Valid(data):
		f.name = utf8Name
	default:
		f.name = assumedName
		f.assumed = true
	}
	codec, err := htmlindex.Get(f.name)
	if err != nil || codec == encoding.Replacement {
		return File{}, fmt.Errorf("%.40q is not an encoding: use a name such as shift_jis, gbk or windows-1251", label)
	}
	f.name, _ = htmlindex.Name(codec) // it has one, as it came from the index
	if f.name == utf8Name {
		f.text = string(body)
	} else {
		f.codec = codec
		decoded, _ := codec.NewDecoder().Bytes(body) // decoders replace what they cannot read
		back, err := codec.NewEncoder().Bytes(decoded)
		f.text = string(decoded)
		f.lossy = err != nil || !bytes.Equal(back, body)
	}
	f.bom = f.bom || len(data) == 0 && f.isUTF16() // a new file, which nothing could read without one
	if strings.Contains(f.text, "\x00") {
		return f, ErrBinary
	}
	return f, nil
}

func cutBOM(data []byte) (name string, body []byte) {
	for _, mark := range [][2]string{{bom, utf8Name}, {"\xff\xfe", utf16LE}, {"\xfe\xff", utf16BE}} {
		if body, found := bytes.CutPrefix(data, []byte(mark[0])); found {
			return mark[1], body
		}
	}
	return "", data
}

// MayBeText reports whether a file that starts with head is worth decoding.
func MayBeText(head []byte) bool {
	name, _ := cutBOM(head)
	return name != "" || bytes.IndexByte(head, 0) < 0
}

func (f File) isUTF16() bool { return f.name == utf16LE || f.name == utf16BE }

// Assumed reports that the file is not Unicode, and that nobody said what it is. It was read as
// Windows-1252, which is wrong for most of the world's older files, so whoever sees it should be told.
func (f File) Assumed() bool { return f.assumed }

// Lossy reports that some bytes are no character in the file's encoding.
func (f File) Lossy() bool { return f.lossy }

// Encoding returns the name of the file's encoding.
func (f File) Encoding() string { return f.name }

// Bytes encodes f as it was found. It fails rather than damage a character.
func (f File) Bytes() ([]byte, error) {
	const nameIt = "name its encoding, such as windows-1252, shift_jis, gbk or windows-1251"
	switch {
	case f.assumed && (f.lossy || f.splits):
		return nil, errors.New("it is not Unicode, and this change could split one of its characters: " + nameIt)
	case f.lossy:
		return nil, fmt.Errorf("it is not valid %s, so other bytes would change: name another encoding, or convert it first", f.name)
	}
	text := f.text
	if f.bom {
		text = bom + text
	}
	if f.codec == nil {
		return []byte(text), nil
	}
	encoder := f.codec.NewEncoder()
	data, err := encoder.Bytes([]byte(text))
	if err == nil {
		return data, nil
	}
	for _, r := range text {
		if _, err := encoder.String(string(r)); err != nil {
			return nil, fmt.Errorf("it was read as %s, which cannot hold %q: write that as an escape, name the file's "+
				"real encoding, or convert it first", f.name, r)
		}
	}
	return nil, err
}

// maySplit reports whether a place in text that was read one byte to a character may lie inside a character
// of Shift JIS, GBK, Big5 or the like. Those follow a byte over 0x7F with a digit, a letter or a sign from @ up.
func maySplit(text string, at int) bool {
	if at == 0 || at == len(text) || text[at-1] < utf8.RuneSelf {
		return false
	}
	return text[at] >= '@' || text[at] >= '0' && text[at] <= '9'
}
