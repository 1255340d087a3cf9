package sensitive

import (
	"slices"
	"strings"
	"unicode"
)

// lastWord returns the last word of a name in snake, kebab or camel case, in lower case.
func lastWord(name string) string { return strings.ToLower(name[lastWordAt(name):]) }

func lastWordAt(name string) int {
	start := strings.LastIndexAny(name, "_-.") + 1
	for i := start + 1; i < len(name); i++ {
		if unicode.IsUpper(rune(name[i])) && unicode.IsLower(rune(name[i-1])) {
			start = i
		}
	}
	return start
}

func namesPassword(name string) bool {
	last := lastWord(name)
	return strings.HasSuffix(last, "password") || slices.Contains([]string{"pass", "passwd", "pwd", "pin"}, last)
}

// namesOnlyATopic reports whether a name has to do with secrets but calls its value none, as AUTH_STRATEGY
// and KEYCLOAK_REALM do. Such a value is one only if it does not read as words.
func namesOnlyATopic(name string) bool {
	const kinds = "pass password passwd passphrase pwd secret token key credential salt"
	if NamesSecret(lastWord(name)) || namesPassword(name) {
		return false
	}
	for ; name != ""; name = strings.TrimRight(name[:lastWordAt(name)], "_-.") {
		word := strings.TrimRight(lastWord(name), "0123456789")
		ends := func(kind string) bool { return strings.HasSuffix(word, kind) || strings.HasSuffix(word, kind+"s") }
		if slices.ContainsFunc(strings.Fields(kinds), ends) {
			return false
		}
	}
	return true
}

// NamesSecret reports whether a name is that of a secret, and not of something about one, as TOKEN_URL is.
func NamesSecret(name string) bool {
	const secrets = "pass pwd secret token key auth credential salt private signature cookie"
	const about = `alg algo algorithm audience cidr dir domain email enabled endpoint expiration expires expiry file hasher header
		host id in issuer length method mode name path policy prefix provider region scheme scope scopes size subnet table ttl
		type uri url user username version`
	lower := strings.ToLower(name)
	for lookAlike := range strings.FieldsSeq("compass monkey") {
		lower = strings.ReplaceAll(lower, lookAlike, "")
	}
	has := func(word string) bool { return strings.Contains(lower, word) }
	if has("author") && !has("authoriz") || has("keyword") || has("keyspace") || has("tokenizer") {
		return false
	}
	return slices.ContainsFunc(strings.Fields(secrets), has) && !slices.Contains(strings.Fields(about), lastWord(name))
}
