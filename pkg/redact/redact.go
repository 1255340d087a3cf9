// Package redact masks secrets in text: values that it was told of, in their
// common encodings, and tokens and private keys that it knows by shape.
//
// A known value's placeholder holds only its name, so even a weak password
// cannot be guessed from it. A shape's holds 32 bits of a hash, which tell the
// tokens in a file apart and are no help in finding a random token. Neither
// depends on a key, so both are the same after a restart.
package redact

import (
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

// Redactor masks secrets. It is safe for concurrent use.
type Redactor struct {
	// index is nil when it has to be built again. It is stored under mu.
	index atomic.Pointer[index]

	mu     sync.Mutex
	values map[string]string // the name of each value
}

// New returns a Redactor that knows shapes, but no values yet.
func New() *Redactor { return &Redactor{values: map[string]string{}} }

// Add has value masked from now on, in open streams too. A value keeps the
// first name that it was given. One under MinValueBytes is not masked.
func (r *Redactor) Add(name, value string) {
	r.add(name, value)
	// A search or a diff shows single lines, so each long line of a value is one too.
	if lines := strings.Split(strings.TrimSpace(value), "\n"); len(lines) > 1 {
		for i, line := range lines {
			if line = strings.TrimSpace(line); len(line) >= 2*MinValueBytes && !strings.HasPrefix(line, "-----") {
				r.add(name+"-line"+strconv.Itoa(i+1), line)
			}
		}
	}
}

func (r *Redactor) add(name, value string) {
	if len(value) < MinValueBytes {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, known := r.values[value]; !known {
		r.values[value] = cleanName(name, value)
		r.index.Store(nil)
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
	if len(s) < MinValueBytes {
		return s
	}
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
