// Package textfile reads and changes text files without disturbing what was
// not meant to change: the encoding, the BOM and each line's ending.
package textfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

type encoding int

const (
	encUTF8 encoding = iota // stray invalid bytes are carried along
	encUTF16LE
	encUTF16BE
	encLatin1 // as Windows-1252, which gives every byte a character
)

const bom = "\xef\xbb\xbf"

// windows1252 holds the characters of bytes 0x80 to 0x9F.
var windows1252 = [32]rune{
	'€', 0x81, '‚', 'ƒ', '„', '…', '†', '‡', 'ˆ', '‰', 'Š', '‹', 'Œ', 0x8d, 'Ž', 0x8f,
	0x90, '‘', '’', '“', '”', '•', '–', '—', '˜', '™', 'š', '›', 'œ', 0x9d, 'ž', 'Ÿ',
}

// File is a decoded text file. The zero File is an empty one in UTF-8.
type File struct {
	text     string // with its own line endings, and without the BOM
	encoding encoding
	bom      bool
}

// Decode reads data as text. It reports false for binary data, and for
// anything that it could not write back byte for byte.
func Decode(data []byte) (File, bool) {
	if enc, hasBOM := sniffUTF16(data); enc != encUTF8 {
		return decodeUTF16(data, enc, hasBOM)
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return File{}, false
	}
	data, hasBOM := bytes.CutPrefix(data, []byte(bom))
	if hasBOM || utf8.Valid(data) || mostlyUTF8(data) {
		return File{text: string(data), bom: hasBOM}, true
	}
	var text strings.Builder
	text.Grow(len(data))
	for _, b := range data {
		if b >= 0x80 && b < 0xa0 {
			text.WriteRune(windows1252[b-0x80])
		} else {
			text.WriteRune(rune(b))
		}
	}
	return File{text: text.String(), encoding: encLatin1}, true
}

// MayBeText reports whether a file that starts with head is worth decoding.
func MayBeText(head []byte) bool {
	enc, _ := sniffUTF16(head)
	return enc != encUTF8 || bytes.IndexByte(head, 0) < 0
}

func mostlyUTF8(data []byte) bool {
	balance := 0
	for len(data) > 0 {
		r, n := utf8.DecodeRune(data)
		if n > 1 {
			balance++
		} else if r == utf8.RuneError {
			balance--
		}
		data = data[n:]
	}
	return balance >= 0
}

// sniffUTF16 knows UTF-16 by its BOM, or by a start that is nearly all ASCII.
func sniffUTF16(data []byte) (enc encoding, hasBOM bool) {
	switch {
	case len(data) < 2 || len(data)%2 != 0:
		return encUTF8, false
	case data[0] == 0xff && data[1] == 0xfe:
		return encUTF16LE, true
	case data[0] == 0xfe && data[1] == 0xff:
		return encUTF16BE, true
	}
	printable := func(b byte) bool { return b >= ' ' && b < 0x7f || b == '\n' || b == '\r' || b == '\t' }
	units, little, big := min(len(data)/2, 64), 0, 0
	for i := range units {
		if data[2*i+1] == 0 && printable(data[2*i]) {
			little++
		} else if data[2*i] == 0 && printable(data[2*i+1]) {
			big++
		}
	}
	switch {
	case units < 4 || max(little, big)*4 < units*3:
		return encUTF8, false
	case little > big:
		return encUTF16LE, false
	}
	return encUTF16BE, false
}

func decodeUTF16(data []byte, enc encoding, hasBOM bool) (File, bool) {
	var order binary.ByteOrder = binary.LittleEndian
	if enc == encUTF16BE {
		order = binary.BigEndian
	}
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
	}
	if hasBOM {
		units = units[1:]
	}
	runes := utf16.Decode(units)
	if slices.Contains(units, 0) || !slices.Equal(utf16.Encode(runes), units) {
		return File{}, false
	}
	return File{text: string(runes), encoding: enc, bom: hasBOM}, true
}

// Bytes encodes f as it was found. It fails on a character that the encoding
// cannot hold.
func (f File) Bytes() ([]byte, error) {
	text := f.text
	if f.bom {
		text = bom + text
	}
	switch f.encoding {
	case encUTF8:
		return []byte(text), nil
	case encLatin1:
		return encodeLatin1(text)
	}
	var order binary.AppendByteOrder = binary.LittleEndian
	if f.encoding == encUTF16BE {
		order = binary.BigEndian
	}
	out := make([]byte, 0, 2*len(text))
	for _, unit := range utf16.Encode([]rune(text)) {
		out = order.AppendUint16(out, unit)
	}
	return out, nil
}

func encodeLatin1(text string) ([]byte, error) {
	out := make([]byte, 0, len(text))
	for _, r := range text {
		if r < 0x80 || r >= 0xa0 && r <= 0xff {
			out = append(out, byte(r))
			continue
		}
		i := slices.Index(windows1252[:], r)
		if i < 0 {
			return nil, fmt.Errorf("the file is in a one-byte encoding (read as Latin-1) that cannot hold %q: write it as an escape, or convert the file first", r)
		}
		out = append(out, byte(0x80+i))
	}
	return out, nil
}
