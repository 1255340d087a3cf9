// Package redact masks secrets in text: values that it was told of, in their
// common encodings, and the tokens, private keys and passwords in URLs that it
// knows by shape.
//
// A known value's placeholder holds only its name, so even a weak password
// cannot be guessed from it. A shape's holds 32 bits of a hash, which tell the
// tokens in a file apart and are no help in finding a random token. Neither
// depends on a key, so both are the same after a restart.
package redact

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

// Redactor masks secrets. It is safe for concurrent use.
type Redactor struct {
	// index is nil when it has to be built again. It is stored under mu.
	index atomic.Pointer[index]

	// version counts the values that were added.
	version atomic.Uint64

	mu     sync.Mutex // guards values
	values map[string]knownValue
}

type knownValue struct {
	name  string
	reach reach
}

// New returns a Redactor that knows shapes, but no values yet.
func New() *Redactor { return &Redactor{values: map[string]knownValue{}} }

// Add has value masked from now on, in open streams too. A value keeps the first name that it was given.
// One that is short or an ordinary word is masked only where the text shows it to be this secret, and a
// stock value such as "lm-studio" nowhere: masking those would blank words in people's code.
func (r *Redactor) Add(name, value string) {
	if len(value) < headBytes || isStock(value) {
		return
	}
	r.add(name, value, reachOf(value))
	// A search or a diff shows single lines, so each long line of a value is one too.
	if lines := strings.Split(strings.TrimSpace(value), "\n"); len(lines) > 1 {
		for i, line := range lines {
			line = strings.TrimSpace(line)
			if len(line) >= 2*MinValueBytes && !strings.HasPrefix(line, "-----") {
				r.add(name+"-line"+strconv.Itoa(i+1), line, everywhere)
			}
		}
	}
}

// Given returns a Redactor for the output of a call that was given these secrets, by name. It masks what
// r does now, and each of them however short or ordinary. If r does that already, it is r.
func (r *Redactor) Given(secrets map[string]string) *Redactor {
	given := r
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		value := secrets[name]
		if value == "" || r.masksEverywhere(value) {
			continue
		}
		if given == r {
			r.mu.Lock()
			given = &Redactor{values: maps.Clone(r.values)}
			r.mu.Unlock()
		}
		k := knownValue{cleanName(name, value), everywhere}
		if len(value) < headBytes {
			k.reach = asWord
		}
		given.values[value] = k
	}
	return given
}

func (r *Redactor) masksEverywhere(value string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.values[value].reach == everywhere
}

// Version changes whenever r learns a value, so that text which was masked before can be masked again.
func (r *Redactor) Version() uint64 { return r.version.Load() }

func (r *Redactor) add(name, value string, reach reach) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, known := r.values[value]; !known {
		r.values[value] = knownValue{cleanName(name, value), reach}
		r.index.Store(nil)
		r.version.Add(1)
	}
}

func (r *Redactor) current() *index {
	if x := r.index.Load(); x != nil {
		return x
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.index.Load() == nil {
		r.index.Store(newIndex(r.values))
	}
	return r.index.Load()
}

// String returns s with each secret replaced by a placeholder.
func (r *Redactor) String(s string) string {
	masks, _ := r.current().scan(s, 0, 0, true)
	return render(s, 0, len(s), masks)
}

// render returns text[from:to] with masks applied. from may be past to.
func render(text string, from, to int, masks []mask) string {
	if len(masks) == 0 {
		return text[min(from, to):to]
	}
	var b strings.Builder
	b.Grow(len(text))
	for _, m := range masks {
		if m.start >= from {
			b.WriteString(text[from:m.start])
			b.WriteString(m.placeholder)
		}
		from = m.end
	}
	b.WriteString(text[min(from, to):to])
	return b.String()
}
