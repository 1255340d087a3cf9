package redact

import (
	"maps"
	"slices"
)

// headBytes is how much of a secret's start the index goes by.
const headBytes = 4

// An index finds secrets in one pass: a hash of the four bytes at each place
// rules out nearly all of them. It does not change once built.
type index struct {
	filter [1 << 18 / 64]uint64
	heads  map[string]*candidates
	// starts holds what is shorter than a head and begins one.
	starts map[string]bool
	// tiny holds the values that are shorter than a head. With any, every place is looked at.
	tiny []*form
	// words holds the values that are masked only where they stand alone.
	words []string
}

type candidates struct {
	forms  []*form
	shapes []*shape
}

// A mask covers text[start:end].
type mask struct {
	start, end  int
	placeholder string
}

func hash(head uint32) uint32 { return head * 0x9e3779b1 >> 14 }

func load(s string) uint32 {
	return uint32(s[3])<<24 | uint32(s[2])<<16 | uint32(s[1])<<8 | uint32(s[0])
}

func newIndex(values map[string]knownValue) *index {
	x := &index{heads: map[string]*candidates{}, starts: map[string]bool{}}
	for _, value := range slices.Sorted(maps.Keys(values)) {
		if values[value].reach != everywhere {
			x.words = append(x.words, value)
		}
		for _, f := range forms(value, values[value]) {
			if len(f.text) < headBytes {
				x.tiny = append(x.tiny, &f)
				continue
			}
			for _, head := range f.heads() {
				c := x.under(head)
				c.forms = append(c.forms, &f)
			}
		}
	}
	for _, s := range shapes() {
		for _, head := range s.heads() {
			c := x.under(head)
			c.shapes = append(c.shapes, &s)
		}
	}
	return x
}

func (x *index) under(head string) *candidates {
	if x.heads[head] == nil {
		x.heads[head] = &candidates{}
		h := hash(load(head))
		x.filter[h/64] |= 1 << (h % 64)
		for n := 1; n < headBytes; n++ {
			x.starts[head[:n]] = true
		}
	}
	return x.heads[head]
}

// next returns the first place from i that passes the filter, that is too near
// the end to have a head, or that is the first of slots.
func (x *index) next(text string, i int, slots []slot) int {
	limit := len(text) - headBytes + 1
	if len(slots) > 0 {
		limit = min(limit, slots[0].start)
	}
	for ; i < limit && x.tiny == nil; i++ {
		if h := hash(load(text[i : i+headBytes])); x.filter[h/64]&(1<<(h%64)) != 0 {
			break
		}
	}
	return i
}

// scan finds the secrets that start at from or later, given that text is
// already masked up to covered. Secrets that overlap become one mask. Unless
// the text is final, it stops at the first place that more text could turn
// into a secret, or into a longer one.
func (x *index) scan(text string, from, covered int, final bool) (masks []mask, stop int) {
	slots := slots(text, from, final)
	for i := x.next(text, from, slots); i < len(text); i = x.next(text, i+1, slots) {
		m, open := x.at(text, i, i < covered, final)
		for ; len(slots) > 0 && slots[0].start <= i; slots = slots[1:] {
			open = open || slots[0].open
			if slots[0].end > m.end {
				m.end = slots[0].end
				m.placeholder = placeholder(urlPasswordKind, "")
			}
		}
		switch {
		case open:
			return masks, i
		case m.end <= max(i, covered):
			continue
		case i < covered && len(masks) > 0:
			masks[len(masks)-1].end = m.end
		default:
			masks = append(masks, m)
		}
		covered = m.end
	}
	return masks, len(text)
}

// at returns the longest known value or token at i. A known value wins a tie
// with a shape, since its name says more.
func (x *index) at(text string, i int, masked, final bool) (m mask, open bool) {
	m = mask{start: i, end: i}
	var c candidates
	if i+headBytes > len(text) {
		if !final && x.starts[text[i:]] {
			return m, true
		}
	} else if found := x.heads[text[i:i+headBytes]]; found != nil {
		c = *found
	}
	if x.tiny != nil {
		c.forms = slices.Concat(c.forms, x.tiny)
	}
	for _, f := range c.forms {
		n, open := f.match(text[:i], text[i:])
		if open && !final {
			return m, true
		} else if i+n > m.end {
			m.end, m.placeholder = i+n, f.placeholder
		}
	}
	for _, s := range c.shapes {
		if masked && s.body != nil {
			continue // what looks like a token's start within a secret is chance
		}
		n, open := s.match(text[:i], text[i:])
		if open && !final {
			return m, true
		} else if i+n > m.end {
			m.end, m.placeholder = i+n, shapePlaceholder(s.kind, text[i:i+n])
		}
	}
	return m, false
}
