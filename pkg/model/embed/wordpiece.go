package embed

import (
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// maxWordRunes is the length past which BERT calls a word unknown.
const maxWordRunes = 100

// tokenizer is BERT's uncased WordPiece. Special tokens in a text are plain text.
type tokenizer struct {
	ids                  map[string]int32
	size                 int
	first, last, unknown int32
}

func newTokenizer(vocabulary string) (*tokenizer, error) {
	t := &tokenizer{ids: make(map[string]int32, strings.Count(vocabulary, "\n"))}
	for line := range strings.Lines(vocabulary) {
		t.ids[strings.TrimRight(line, "\r\n")] = int32(t.size)
		t.size++
	}
	var has [3]bool
	t.first, has[0] = t.ids["[CLS]"]
	t.last, has[1] = t.ids["[SEP]"]
	t.unknown, has[2] = t.ids["[UNK]"]
	if has != [3]bool{true, true, true} {
		return nil, errors.New("vocab.txt lacks [CLS], [SEP] or [UNK]")
	}
	return t, nil
}

// encode returns at most limit tokens, the two markers included.
func (t *tokenizer) encode(text string, limit int) []int32 {
	tokens := []int32{t.first}
	for word := range strings.FieldsSeq(fold(text)) {
		if tokens = t.appendWord(tokens, word); len(tokens) >= limit-1 {
			tokens = tokens[:limit-1]
			break
		}
	}
	return append(tokens, t.last)
}

// appendWord adds the longest pieces that spell word, or one unknown token.
func (t *tokenizer) appendWord(tokens []int32, word string) []int32 {
	if utf8.RuneCountInString(word) > maxWordRunes {
		return append(tokens, t.unknown)
	}
	start := len(tokens)
	for prefix := ""; word != ""; prefix = "##" {
		end := len(word)
		for ; end > 0; end-- {
			if id, ok := t.ids[prefix+word[:end]]; ok {
				tokens = append(tokens, id)
				break
			}
		}
		if end == 0 {
			return append(tokens[:start], t.unknown)
		}
		word = word[end:]
	}
	return tokens
}

// fold lowers case, drops accents and controls, and puts spaces around each
// punctuation mark and ideograph.
func fold(text string) string {
	var b strings.Builder
	for _, r := range norm.NFD.String(text) {
		switch {
		case r == '\t' || r == '\n' || r == '\r':
			b.WriteByte(' ')
		case r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co, unicode.Mn):
		case unicode.IsPunct(r) || r < utf8.RuneSelf && unicode.IsSymbol(r) || r >= 0x3400 && unicode.Is(unicode.Han, r):
			b.WriteString(" " + string(r) + " ")
		default:
			b.WriteRune(unicode.ToLower(r))
		}
	}
	return b.String()
}
