package metrics

import (
	"sync"

	"github.com/palyra/palyra/pkg/base/text"
)

const longestLabelBytes = 200

// names bounds a label whose values come from outside.
type names struct {
	mu   sync.Mutex // guards seen
	seen map[string]bool
}

// label returns valid UTF-8, without which the library panics.
func (n *names) label(name string) string {
	name = text.Head(text.Valid(name), longestLabelBytes)
	n.mu.Lock()
	defer n.mu.Unlock()
	if !n.seen[name] && len(n.seen) >= MaxLabelValues {
		return "other"
	}
	if n.seen == nil {
		n.seen = map[string]bool{}
	}
	n.seen[name] = true
	return name
}
