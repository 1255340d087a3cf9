package redact

import "strings"

const (
	keyBegin = "-----BEGIN "
	keyEnd   = "-----END "
	dashes   = "-----"

	maxKeyBytes   = 32 << 10
	maxLabelBytes = 48
	// maxKeyGap allows for what lies between a key's lines: headers, quotes,
	// escapes, and the line numbers and paths that tools put in front.
	maxKeyGap = 256
	// minKeyLine is the shortest run of base64 that counts as key material.
	minKeyLine = 32
)

// matchKey measures the private key at the start of text: to its END line, or
// to its last material if it is cut short. A BEGIN line with no material
// after it is source code that handles keys.
func matchKey(text string) (n int, open bool) {
	at, open := keyLine(text, keyBegin)
	if at == 0 {
		return 0, open
	}
	for last := at; at-last <= maxKeyGap && at < maxKeyBytes; {
		if at == len(text) {
			return n, true
		}
		if end, open := keyLine(text[at:], keyEnd); open {
			return n, true
		} else if end > 0 && n > 0 {
			return at + end, false
		} else if end > 0 {
			return 0, false
		}
		run := base64Body.run(text[at:], maxKeyBytes)
		if line := text[at : at+run]; run >= minKeyLine && looksRandom(line) && hasLower(line) {
			n, last = at+run, at+run
		}
		if at += max(run, 1); at == len(text) {
			return n, true
		}
	}
	return n, false
}

// keyLine measures a line such as "-----BEGIN RSA PRIVATE KEY-----".
func keyLine(text, prefix string) (n int, open bool) {
	rest, ok := strings.CutPrefix(text, prefix)
	if !ok {
		return 0, strings.HasPrefix(prefix, text)
	}
	label := rest[:charset(" ").run(rest, maxLabelBytes)]
	if rest = rest[len(label):]; !strings.HasPrefix(rest, dashes) {
		return 0, strings.HasPrefix(dashes, rest)
	}
	if !strings.Contains(label, "PRIVATE KEY") {
		return 0, false
	}
	return len(prefix) + len(label) + len(dashes), false
}
