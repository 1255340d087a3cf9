package redact

import (
	"encoding/json"
	"strings"
)

// JSON masks the strings, keys and numbers of a JSON text, however they are
// escaped, and leaves every other byte alone. A masked number becomes a
// string. Text that is not JSON is masked as String does it.
func (r *Redactor) JSON(raw json.RawMessage) json.RawMessage {
	text := string(raw)
	if !json.Valid(raw) {
		return append(raw[:0:0], r.String(text)...)
	}
	var out []byte
	copied := 0
	for i := 0; i < len(text); {
		token := text[i : i+tokenLength(text[i:])]
		if len(token) >= minWordBytes {
			plain := unquote(token)
			if masked := r.String(plain); masked != plain {
				out = append(out, text[copied:i]...)
				out = append(out, `"`+escapeJSON(masked, func(rune) bool { return false })+`"`...)
				copied = i + len(token)
			}
		}
		i += len(token)
	}
	if out == nil {
		return raw
	}
	return append(out, text[copied:]...)
}

// tokenLength measures the string or number at the start of valid JSON.
// Anything else counts a byte at a time.
func tokenLength(text string) int {
	if text[0] != '"' {
		return max(charset("+-.").run(text, len(text)), 1)
	}
	i := 1
	for ; text[i] != '"'; i++ {
		if text[i] == '\\' {
			i++
		}
	}
	return i + 1
}

func unquote(token string) (plain string) {
	if strings.Contains(token, `\`) && json.Unmarshal([]byte(token), &plain) == nil {
		return plain
	}
	return strings.Trim(token, `"`)
}
