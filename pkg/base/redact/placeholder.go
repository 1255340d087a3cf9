package redact

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
)

const (
	opening      = "[palyra-redacted:"
	maxNameBytes = 64
)

// A placeholder needs no escaping in a JSON string.
func placeholder(name, detail string) string {
	if detail != "" {
		name += ":" + detail
	}
	return opening + name + "]"
}

func shapePlaceholder(kind, secret string) string {
	sum := sha256.Sum256([]byte(strings.ReplaceAll(secret, "\r", "")))
	return placeholder(kind, hex.EncodeToString(sum[:4]))
}

func cleanName(name, value string) string {
	if name == "" || strings.Contains(name, value) {
		return "secret"
	}
	clean := []byte(name[:min(len(name), maxNameBytes)])
	for i, c := range clean {
		if !dotted.has(c) {
			clean[i] = '_'
		}
	}
	return string(clean)
}

// HasPlaceholder reports whether s holds a placeholder, or the start of one.
func HasPlaceholder(s string) bool { return strings.Contains(s, opening) }

// Unmask replaces each placeholder in text by what it stands for in original.
// It fails on any other, unless original has that very text, as a document
// about redaction may. So a mask is never written over a secret, and a secret
// is never copied to a file that lacks it.
func (r *Redactor) Unmask(text, original string) (string, error) {
	if !HasPlaceholder(text) {
		return text, nil
	}
	masks, _ := r.current().scan(original, 0, 0, true)
	meanings := map[string]string{}
	var b strings.Builder
	for {
		i := strings.Index(text, opening)
		if i < 0 {
			return b.String() + text, nil
		}
		end := i + len(opening)
		for end < len(text) && (dotted.has(text[end]) || text[end] == ':') {
			end++
		}
		if end < len(text) && text[end] == ']' {
			end++
		}
		if _, seen := meanings[text[i:end]]; !seen {
			secret, err := meaning(text[i:end], original, masks)
			if err != nil {
				return "", err
			}
			meanings[text[i:end]] = secret
		}
		b.WriteString(text[:i])
		b.WriteString(meanings[text[i:end]])
		text = text[end:]
	}
}

func meaning(placeholder, original string, masks []mask) (string, error) {
	var found string
	if strings.Contains(original, placeholder) {
		found = placeholder
	}
	for _, m := range masks {
		if m.placeholder != placeholder {
			continue
		}
		secret := original[m.start:m.end]
		if found != "" && found != secret {
			return "", fmt.Errorf("%s stands for more than one text in this file: edit around it, leaving it out of the call", placeholder)
		}
		found = secret
	}
	if found == "" {
		return "", fmt.Errorf("%s is a placeholder, and this file does not hold the secret that it masks: leave it out, or ask the user to put the value in", placeholder)
	}
	return found, nil
}
