package reader

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// Word does not store the number of a list item or a heading, such as the "4.2" that a contract refers to. It stores how to count.

const (
	listLevels = 9
	// mostBases ends a chain of styles that are based on each other.
	mostBases = 20
	// patternBytes is more than Word lets the pattern of a number have.
	patternBytes = 256
)

// A setting is an element with only a value. It is empty if the element is not there.
type setting struct {
	Value string `xml:"val,attr"`
}

func (s setting) number() int {
	n, _ := strconv.Atoi(s.Value)
	return n
}

// listPlace is the list and the level of a paragraph or a style, as far as it says.
type listPlace struct {
	List  setting `xml:"numId"`
	Level setting `xml:"ilvl"`
}

type wordStyle struct {
	ID    string    `xml:"styleId,attr"`
	Name  setting   `xml:"name"`
	Base  setting   `xml:"basedOn"`
	Place listPlace `xml:"pPr>numPr"`
}

type listLevel struct {
	Index  int     `xml:"ilvl,attr"`
	Start  setting `xml:"start"`
	Format setting `xml:"numFmt"`
	// Pattern has %1 for the first level's number, and so on.
	Pattern setting `xml:"lvlText"`
	Style   setting `xml:"pStyle"`
	// Legal has the numbers of all levels written in digits.
	Legal *struct{} `xml:"isLgl"`
}

// A scheme is a way of counting. The lists that share one share its count.
type scheme struct {
	ID     string      `xml:"abstractNumId,attr"`
	Levels []listLevel `xml:"lvl"`
	// Style names a style whose list has the scheme that stands for this one.
	Style setting `xml:"numStyleLink"`

	counts [listLevels]int
	begun  [listLevels]bool
}

type list struct {
	ID        string  `xml:"numId,attr"`
	Scheme    setting `xml:"abstractNumId"`
	Overrides []struct {
		Index int        `xml:"ilvl,attr"`
		Start setting    `xml:"startOverride"`
		Level *listLevel `xml:"lvl"`
	} `xml:"lvlOverride"`

	used [listLevels]bool
}

// wordLists counts the items of a file's lists, in the order that they come.
type wordLists struct {
	styles  map[string]wordStyle
	schemes map[string]*scheme
	lists   map[string]*list
}

func readLists(a *archive) (wordLists, error) {
	w := wordLists{styles: map[string]wordStyle{}, schemes: map[string]*scheme{}, lists: map[string]*list{}}
	return w, cmp.Or(
		each(a, "word/styles.xml", "style", func(s wordStyle) error {
			w.styles[s.ID] = s
			return nil
		}),
		each(a, "word/numbering.xml", "abstractNum", func(s scheme) error {
			s.Levels = s.Levels[:min(len(s.Levels), listLevels)]
			w.schemes[s.ID] = &s
			return nil
		}),
		each(a, "word/numbering.xml", "num", func(l list) error {
			l.Overrides = l.Overrides[:min(len(l.Overrides), listLevels)]
			w.lists[l.ID] = &l
			return nil
		}))
}

// next counts a paragraph, and returns what stands before it: its number, a dash for a bullet, or "".
func (w wordLists) next(place *listPlace, style string) string {
	at, style := w.placeOf(place, style)
	if at.List.Value == "0" || at.List.Value == "" && place == nil {
		return ""
	}
	l := w.lists[at.List.Value]
	s := w.schemeOf(l)
	if s == nil {
		return "-"
	}
	levels, restarts := l.levelsIn(s)
	index := min(max(at.Level.number(), 0), listLevels-1)
	for i, level := range levels {
		if at.Level.Value == "" && style != "" && level.Style.Value == style {
			index = i
		}
	}
	for i := range index + 1 {
		if !s.begun[i] || restarts[i] && !l.used[i] {
			s.counts[i] = levels[i].Start.number()
		} else if i == index {
			s.counts[i]++
		}
		s.begun[i], l.used[i] = true, true
	}
	clear(s.begun[index+1:])
	return s.mark(levels, index)
}

// placeOf fills in a paragraph's place from its styles, and returns the style that named the list.
func (w wordLists) placeOf(own *listPlace, style string) (listPlace, string) {
	at := *cmp.Or(own, new(listPlace))
	for range mostBases {
		s, known := w.styles[style]
		if at.List.Value != "" || !known {
			break
		}
		at = listPlace{List: s.Place.List, Level: cmp.Or(at.Level, s.Place.Level)}
		if at.List.Value == "" {
			style = s.Base.Value
		}
	}
	return at, style
}

func (w wordLists) schemeOf(l *list) *scheme {
	if l == nil {
		return nil
	}
	s := w.schemes[l.Scheme.Value]
	if s == nil || s.Style.Value == "" {
		return s
	}
	if linked := w.lists[w.styles[s.Style.Value].Place.List.Value]; linked != nil {
		return w.schemes[linked.Scheme.Value]
	}
	return nil
}

// levelsIn returns a scheme's levels as l changes them, and those whose count l begins again.
func (l *list) levelsIn(s *scheme) (levels [listLevels]listLevel, restarts [listLevels]bool) {
	for _, level := range s.Levels {
		if uint(level.Index) < listLevels {
			levels[level.Index] = level
		}
	}
	for _, o := range l.Overrides {
		if uint(o.Index) >= listLevels {
			continue
		}
		levels[o.Index] = *cmp.Or(o.Level, &levels[o.Index])
		levels[o.Index].Start = cmp.Or(o.Start, levels[o.Index].Start)
		restarts[o.Index] = o.Start.Value != ""
	}
	return levels, restarts
}

func (s *scheme) mark(levels [listLevels]listLevel, index int) string {
	own := levels[index]
	if own.Format.Value == "bullet" || len(own.Pattern.Value) > patternBytes {
		return "-"
	}
	mark := own.Pattern.Value
	for i, level := range levels[:index+1] {
		if own.Legal != nil {
			level.Format.Value = "decimal"
		}
		mark = strings.ReplaceAll(mark, fmt.Sprint("%", i+1), numeral(s.counts[i], level.Format.Value))
	}
	return strings.TrimSpace(mark)
}

// numeral writes n in one of Word's formats, or in digits if it is a rare one.
func numeral(n int, format string) string {
	var written string
	switch {
	case format == "none":
		return ""
	case format == "decimalZero":
		return fmt.Sprintf("%02d", n)
	case strings.HasSuffix(format, "Letter") && n > 0 && n <= 26*5: // aa follows z
		written = strings.Repeat(string(rune('a'+(n-1)%26)), (n-1)/26+1)
	case strings.HasSuffix(format, "Roman") && n > 0 && n < 400:
		tens := []string{"", "x", "xx", "xxx", "xl", "l", "lx", "lxx", "lxxx", "xc"}
		ones := []string{"", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"}
		written = strings.Repeat("c", n/100) + tens[n/10%10] + ones[n%10]
	default:
		return strconv.Itoa(n)
	}
	if strings.HasPrefix(format, "upper") {
		return strings.ToUpper(written)
	}
	return written
}
