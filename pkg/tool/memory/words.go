package memory

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// commonWords say little about a subject, and are in most notes.
const commonWords = " a an the and or but if of to in on at by for with from as is are was were be been am do does did has have had i me my we our you your " +
	"he him his she her it its they them their this that these those what which who whom when where why how would could should will can s t about "

// unspaced reports a character of a script whose words have no spaces around them.
func unspaced(r rune) bool {
	return r >= 0x0E00 && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai))
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r) }

// spaced returns text as the keyword index takes it.
func spaced(text string) string {
	var b strings.Builder
	for _, r := range norm.NFKC.String(text) {
		switch {
		case unspaced(r):
			b.WriteString(" " + string(r) + " ")
		case r == 0:
			b.WriteByte(' ')
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

func words(text string) []string {
	return strings.FieldsFunc(strings.ToLower(spaced(text)), func(r rune) bool { return !inWord(r) })
}

// phrase returns words as an FTS5 string. They hold only letters and digits, so
// nothing in a query can be an operator.
func phrase(words ...string) string { return `"` + strings.Join(words, " ") + `"` }

// anyWord returns an FTS5 query for items that share a telling word with text.
// Where words have no spaces, each pair of characters counts as one. With
// fallback, common words count too if there are no others.
func anyWord(text string, fallback bool) string {
	var terms, common []string
	all := words(text)
	joins := func(i int) bool { return i >= 0 && i < len(all) && strings.ContainsFunc(all[i], unspaced) }
	for i, word := range all {
		list, term := &terms, phrase(word)
		switch {
		case joins(i) && joins(i+1):
			term = phrase(word, all[i+1])
		case joins(i) && joins(i-1):
			continue
		case strings.Contains(commonWords, " "+word+" "):
			list = &common
		}
		if len(*list) < MaxQueryTerms && !slices.Contains(*list, term) {
			*list = append(*list, term)
		}
	}
	if len(terms) == 0 && fallback {
		terms = common
	}
	return strings.Join(terms, " OR ")
}

// literals returns what must beat any paraphrase where it occurs as written:
// the whole query, and each code or identifier in it.
func literals(query string) (found [][]string) {
	if whole := words(query); len(whole) <= MaxQueryTerms && anyWord(query, false) != "" {
		found = append(found, whole)
	}
	for field := range strings.FieldsSeq(query) {
		field = strings.TrimFunc(field, func(r rune) bool { return !inWord(r) })
		if parts := words(field); isCode(field) && len(found) < MaxQueryTerms && len(parts) <= MaxQueryTerms {
			found = append(found, parts)
		}
	}
	return found
}

// isCode knows E4012, 0x8007, max_conns, ECONNRESET, getUser and db.example.org, and not 2024, 3rd or well-known.
func isCode(word string) bool {
	if len(word) < 4 || strings.ContainsFunc(word, unspaced) || !strings.ContainsFunc(word, inWord) {
		return false
	}
	hasDigit, hasLetter := strings.ContainsFunc(word, unicode.IsDigit), strings.ContainsFunc(word, unicode.IsLetter)
	if hasDigit && hasLetter {
		return !slices.Contains([]string{"st", "nd", "rd", "th", "am", "pm", "s"}, strings.TrimLeft(word, "0123456789:"))
	}
	return hasDigit && len(word) > 4 || strings.ContainsAny(word, "_./@") || strings.ContainsFunc(string([]rune(word)[1:]), unicode.IsUpper)
}

// holds reports whether text has the words of literal side by side, unstemmed.
func holds(text string, literal []string) bool {
	return strings.Contains(" "+strings.Join(words(text), " ")+" ", " "+strings.Join(literal, " ")+" ")
}
