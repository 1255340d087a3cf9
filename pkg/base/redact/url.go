package redact

import (
	"cmp"
	"slices"
	"strings"
)

const (
	maxUserBytes     = 128
	maxPasswordBytes = 512
	// minTokenUser is the length from which a URL's user, with no password, may be a token.
	minTokenUser = 20
	// urlPasswordKind starts the placeholder. It has no hash, from which a weak password could be guessed.
	urlPasswordKind = "url-password"

	// userInfo is what the part of a URL before its @ may hold, less the quotes and commas that end a URL in text.
	userInfo charset = "-._~%!$&*+;=^:()"
	// queryValue is what a password in a query may hold.
	queryValue charset = "-._~%!$*+^@"
)

// A slot is where a URL in the text has its password, or may turn out to.
type slot struct {
	start, end int
	open       bool // the text ends before that is known
}

// slots finds the passwords of URLs that start at from or later, in order.
func slots(text string, from int, final bool) []slot {
	all := append(authoritySlots(text, from, final), querySlots(text, from, final)...)
	slices.SortStableFunc(all, func(a, b slot) int { return cmp.Compare(a.start, b.start) })
	return all
}

// querySlots finds those that are a parameter, as JDBC and libpq take them.
func querySlots(text string, from int, final bool) (all []slot) {
	const name = "password="
	for at := 0; ; {
		i := strings.Index(text[at:], name)
		if i < 0 {
			return all
		}
		isParameter := at+i > 0 && (text[at+i-1] == '?' || text[at+i-1] == '&')
		at += i + len(name)
		if !isParameter || at < from {
			continue
		}
		end := at + queryValue.run(text[at:], maxPasswordBytes)
		if open := end == len(text) && !final; open || !isSample(text[at:end]) {
			all = append(all, slot{start: at, end: end, open: open})
		}
	}
}

// authoritySlots finds those that stand before a host.
func authoritySlots(text string, from int, final bool) (all []slot) {
	for at := 0; ; {
		i := strings.Index(text[at:], "://")
		if i < 0 {
			return all
		}
		at += i + len("://")
		if s, ok := slotAt(text, at, final); ok && s.start >= from {
			all = append(all, s)
		}
	}
}

// slotAt reads what follows a URL's scheme. A password may hold an @, so the last one ends it.
func slotAt(text string, at int, final bool) (slot, bool) {
	authority := text[at : at+(userInfo+"@").run(text[at:], maxUserBytes+maxPasswordBytes)]
	if isCutPassword(authority) {
		// People paste a password without escaping it, and many clients take that.
		end := at + (userInfo+"/?#").run(text[at:], maxUserBytes+maxPasswordBytes)
		authority = text[at : end+(userInfo+"@").run(text[end:], maxUserBytes+maxPasswordBytes-(end-at))]
	}
	if at+len(authority) == len(text) && !final {
		return slot{start: at, open: true}, true // a token may stand in the user's place, so all of it has to wait
	}
	last := strings.LastIndexByte(authority, '@')
	if last < 0 {
		return slot{}, false
	}
	user, password, _ := strings.Cut(authority[:last], ":")
	if len(user) >= minTokenUser && LooksGenerated(user) {
		return slot{start: at, end: at + last}, true
	}
	return slot{start: at + len(user) + 1, end: at + last}, len(user) <= maxUserBytes && !isSample(password)
}

// isCutPassword reports whether what comes before a URL's first /, ? or # is a user and a part of
// a password, since it cannot be a host and a port.
func isCutPassword(authority string) bool {
	_, rest, _ := strings.Cut(authority, ":")
	isPort := strings.Trim(rest, "0123456789") == "" || strings.Contains(strings.ToLower(rest), "port")
	return !strings.Contains(authority, "@") && !isPort && !isSample(rest)
}

// isSample reports whether what stands for a password is none: a stock word, a variable, a format's verb, a pattern or stars.
func isSample(password string) bool {
	variable, isVariable := strings.CutPrefix(password, "$")
	isVerb := len(password) <= 2 && strings.HasPrefix(password, "%")
	isGroup := strings.HasPrefix(strings.TrimLeft(password, "$%"), "(")
	return strings.Trim(password, "*.") == "" || isStock(password) || isVerb || isGroup ||
		isVariable && charset("_").run(variable, len(variable)) == len(variable) && alternations(variable) < 5
}

// URLPasswords returns the passwords of the URLs in text, as they are written there.
func URLPasswords(text string) (all []string) {
	for _, s := range slots(text, 0, true) {
		all = append(all, text[s.start:s.end])
	}
	return all
}
