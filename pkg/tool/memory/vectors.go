package memory

import (
	"cmp"
	"context"
	"database/sql"
	"slices"

	"github.com/palyra/palyra/pkg/model/embed"
	"github.com/palyra/palyra/pkg/store"
)

// vectors is a copy of one model's stored vectors, for the shelves that have
// been searched. A search compares the query with every one of them: at a byte
// a number that is quick enough, and it needs no structure that could go stale.
type vectors struct {
	model   string
	shelves map[address][]entry
}

type address struct{ principal, shelf string }

type entry struct {
	position int64
	code     embed.Code
}

// match is an item's position and how well it matches.
type match struct {
	position int64
	score    float64
}

func (v *vectors) drop(positions []int64) {
	if len(positions) == 0 {
		return
	}
	slices.Sort(positions)
	for at, entries := range v.shelves {
		v.shelves[at] = slices.DeleteFunc(entries, func(e entry) bool {
			_, gone := slices.BinarySearch(positions, e.position)
			return gone
		})
	}
}

func (v *vectors) add(model string, at address, e entry) {
	if model != v.model {
		*v = vectors{} // the copy no longer agrees with the table
	} else if entries, loaded := v.shelves[at]; loaded {
		v.shelves[at] = append(entries, e)
	}
}

func (v *vectors) load(ctx context.Context, q store.Querier, model string, at address) ([]entry, error) {
	if v.model != model {
		*v = vectors{model, map[address][]entry{}}
	}
	if entries, loaded := v.shelves[at]; loaded {
		return entries, nil
	}
	// Codes lie side by side in blocks, which a scan reads at the speed of memory.
	const largestBlock = 1 << 20
	var block []byte
	entries, err := store.All(ctx, q, func(row store.Scanner) (e entry, err error) {
		var code sql.RawBytes
		err = row.Scan(&e.position, &code)
		if len(block)+len(code) > cap(block) {
			block = make([]byte, 0, max(len(code), min(2*cap(block), largestBlock)))
		}
		block = append(block, code...)
		e.code = block[len(block)-len(code):]
		return e, err
	}, "SELECT position, vector FROM memories WHERE principal = ? AND shelf = ? AND +model = ?", at.principal, at.shelf, model)
	if err == nil {
		v.shelves[at] = entries
	}
	return entries, err
}

// nearest returns the count items most like query, best first. If only is not
// nil, it holds in order the positions to choose from.
func (s *Store) nearest(ctx context.Context, model, principal string, shelves []string, query []float32, only []int64, count int) ([]match, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	probe, best := embed.NewProbe(query), make([]match, 0, count+1)
	for _, shelf := range shelves {
		entries, err := s.vectors.load(ctx, s.cfg.DB, model, address{principal, shelf})
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			m := match{e.position, float64(probe.Similarity(e.code))}
			if len(best) == count && m.score <= best[count-1].score {
				continue
			}
			if _, allowed := slices.BinarySearch(only, e.position); allowed || only == nil {
				i, _ := slices.BinarySearchFunc(best, m, byScore)
				best = slices.Insert(best, i, m)
				best = best[:min(len(best), count)]
			}
		}
	}
	return best, nil
}

// byScore puts the best first, and of two as good the newer.
func byScore(a, b match) int {
	return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(b.position, a.position))
}
