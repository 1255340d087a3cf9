package redact

import (
	"slices"
	"strings"
)

// A reach is where a known value is masked.
type reach int

const (
	// afterName is for a value that people's code may hold by chance: only NAME=value and the like are masked.
	afterName reach = iota
	// asWord is for a short value that is no word: it is masked unless it is part of a longer one.
	asWord
	everywhere
)

const (
	// minWordBytes is the length from which letters and digits in no order are unlikely to be a name in code.
	minWordBytes = 6
	// maxWordBytes is the length past which letters alone are more likely a password than a word.
	maxWordBytes = 12
)

// stockWords make up the keys that local servers ask for and ignore, the passwords that
// development databases come with, and what templates have in the place of a secret.
const stockWords = `a abc access admin administrator ai anthropic any anything api app auth bar change changeit changeme
	cpp database db default demo dev development dummy elastic elasticsearch empty enter example fake false foo goes
	guest here in insecure insert is jwt key llama llm lm lmstudio local localai localhost mariadb me minio minioadmin
	mock mongo mongodb my mysecretpassword mysql needed neo no none not nothing null ollama only openai pass passwd
	password placeholder please postgres postgresql prod production put rabbitmq real redis replace required root sample
	secret server session sk some staging studio super supersecret test testing the this todo token true unused used
	user username value vllm with your`

func reachOf(value string) reach {
	switch {
	case isStock(value) || isWords(value):
		return afterName
	case len(value) >= MinValueBytes:
		return everywhere
	case len(value) >= minWordBytes && alternations(value) >= 3:
		return asWord
	}
	return afterName
}

// isStock reports whether a value is made only of stock words, perhaps with a count such as 123.
// Everyone knows such a value, so there is nothing to hide.
func isStock(value string) bool {
	if len(value) > 64 {
		return false
	}
	pieces := splitWords(strings.ToLower(strings.Trim(value, "<>")))
	return len(pieces) > 0 && !slices.ContainsFunc(pieces, func(piece string) bool {
		word := strings.TrimRight(piece, "0123456789")
		if count := piece[len(word):]; len(count) > 4 || !strings.HasPrefix("1234", count) {
			return true
		}
		return strings.Trim(word, "x") != "" && !isStockWord(word)
	})
}

func isStockWord(word string) bool {
	for stock := range strings.FieldsSeq(stockWords) {
		if stock == word {
			return true
		}
	}
	return false
}

func splitWords(value string) []string {
	return strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune("-_. ", r) })
}

// isWords reports whether a value reads as one word, or as a short name of two.
func isWords(value string) bool {
	pieces := splitWords(value)
	if len(value) > maxWordBytes || len(pieces) > 2 {
		return false
	}
	return !slices.ContainsFunc(pieces, func(piece string) bool { return !isWord(piece) })
}

// ReadsAsWords reports whether a value is a phrase, or a name such as code has, of any length.
func ReadsAsWords(value string) bool {
	pieces := strings.FieldsFunc(strings.ToLower(value), func(r rune) bool { return strings.ContainsRune("-_. ,/", r) })
	return !LooksGenerated(value) && !slices.ContainsFunc(pieces, func(piece string) bool { return !isWord(piece) })
}

// isWord reports whether text is letters that could be spoken, in a case that words are written in.
func isWord(text string) bool {
	lower := strings.ToLower(text)
	if text[1:] != lower[1:] && text != strings.ToUpper(text) {
		return false
	}
	consonants := 0
	for _, c := range []byte(lower) {
		consonants++
		if strings.IndexByte("aeiouy", c) >= 0 {
			consonants = 0
		}
		if c < 'a' || c > 'z' || consonants > 4 {
			return false
		}
	}
	return true
}

// alternations counts the changes between small letters, capitals, digits and the rest. Names have few.
func alternations(text string) (n int) {
	class := func(c byte) int {
		switch {
		case c >= 'a' && c <= 'z':
			return 0
		case c >= 'A' && c <= 'Z':
			return 1
		case c >= '0' && c <= '9':
			return 2
		}
		return 3
	}
	for i := 1; i < len(text); i++ {
		startsWord := class(text[i-1]) == 1 && class(text[i]) == 0
		if class(text[i]) != class(text[i-1]) && !startsWord {
			n++
		}
	}
	return n
}

// LooksGenerated reports whether text has a stretch that a machine made up, as a key does.
// Versions, host names and the names of models and regions have none.
func LooksGenerated(text string) bool {
	for i := 0; i < len(text); i++ {
		run := text[i : i+alnum.run(text[i:], len(text))]
		if len(run) >= MinValueBytes && alternations(run) >= max(3, min(len(run), 32)/4) {
			return true
		}
		i += len(run)
	}
	return false
}

// followsName reports whether before ends as NAME=, "NAME": " and the like do, for this name or for a password.
func followsName(before, name string) bool {
	before = before[max(0, len(before)-lookBehind):]
	rest := strings.TrimRight(before, ` "'\`)
	if !strings.HasSuffix(rest, "=") && !strings.HasSuffix(rest, ":") {
		return false
	}
	rest = strings.ToLower(strings.TrimRight(rest[:len(rest)-1], ` "'\`))
	return strings.HasSuffix(rest, strings.ToLower(name)) || strings.HasSuffix(rest, "password")
}
