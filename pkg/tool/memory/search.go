package memory

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/store"
)

const (
	defaultHits = 10
	// candidates is how many items each kind of search puts forward.
	candidates = 100
	// rare is the most items that may hold a literal for it to pick them out.
	rare = 10
)

// query is a search whose scope is settled.
type query struct {
	text    string
	shelves []string
	tags    []string
	source  string
	limit   int
	// unasked leaves out weak matches, which a person could skip and a model might trust.
	unasked bool
	// imported has an unasked search look at the pieces of imported files. Without it, it looks at all else.
	imported bool
	// vector holds the text's, once a search has made it.
	vector *[][]float32
}

// Search returns the items that best answer a query.
func (s *Store) Search(ctx context.Context, req *v1.SearchMemoryRequest) (*v1.SearchMemoryResponse, error) {
	shelves, err := s.named(ctx, req.Agent, req.Session)
	if err != nil {
		return nil, err
	}
	repositories, err := s.repositories(ctx, req.Workspace)
	if err != nil {
		return nil, err
	}
	shelves = append(shelves, repositories...)
	return s.search(ctx, query{text: req.Query, shelves: append(shelves, ""), tags: req.Tags, source: req.Source, limit: int(req.Limit)})
}

func (q query) check() error {
	switch {
	case strings.TrimSpace(q.text) == "":
		return fault.Invalid("the query is empty; say what to look for")
	case len(q.text) > MaxQueryBytes:
		return fault.Limit("the query is longer than %d bytes (memory.MaxQueryBytes); shorten it", MaxQueryBytes)
	case q.limit < 0 || q.limit > MaxHits:
		return fault.Limit("the limit must be from 1 to %d (memory.MaxHits)", MaxHits)
	}
	return nil
}

func (s *Store) search(ctx context.Context, q query) (*v1.SearchMemoryResponse, error) {
	if err := q.check(); err != nil {
		return nil, err
	}
	q.text, q.limit = s.cfg.Clean(q.text), cmp.Or(q.limit, defaultHits)
	if n, err := expired().count(ctx, s.cfg.DB); err == nil && n > 0 && (n <= few || !q.unasked) {
		_, _ = s.forget(ctx, expired()) // they are left out of the search either way
	}
	where, resp := own(ctx).on(q.shelves).labelled(q.tags, q.source), new(v1.SearchMemoryResponse)
	if q.unasked && q.imported {
		where = where.and(importedPieces).and("NOT m.pinned")
	} else if q.unasked {
		where = where.and(ownNotes).and("NOT m.pinned")
	}
	var e evidence
	near, behind, err := s.byMeaning(ctx, q, where)
	if err != nil {
		resp.KeywordOnly, resp.Note = true, s.cfg.Clean(fmt.Sprintf("searched by keyword only: %v", err))
	} else if e.meaning = near; behind > 0 {
		resp.Note = fmt.Sprintf("%d memories are still being indexed, and were searched by keyword only; `palyra memory reindex` waits for them", behind)
	}
	if e.words, err = s.byWords(ctx, anyWord(q.text, !q.unasked), where, max(candidates, q.limit)); err != nil {
		return nil, err
	}
	if e.exact, err = s.byLiterals(ctx, q.text, where); err != nil {
		return nil, err
	}
	if q.unasked {
		if e, err = s.relevant(ctx, q, e, where, !resp.KeywordOnly && behind == 0); err != nil {
			return nil, err
		}
	}
	scores := e.blend()
	rows, err := where.at(withNeighbours(scores)).rows(ctx, s.cfg.DB, "")
	if q.unasked { // a neighbour is no evidence
		rows = slices.DeleteFunc(rows, func(r row) bool { _, scored := scores[r.position]; return !scored })
	}
	resp.Hits = rank(rows, scores, e.exact, q.limit)
	return resp, err
}

func (s *Store) byWords(ctx context.Context, expression string, where condition, count int) ([]match, error) {
	if expression == "" {
		return nil, nil
	}
	where = where.and("memory_text MATCH ?", expression)
	return store.All(ctx, s.cfg.DB, func(row store.Scanner) (m match, err error) {
		err = row.Scan(&m.position, &m.score)
		return m, err
	},
		"SELECT m.position, -bm25(memory_text) AS score FROM memory_text CROSS JOIN memories AS m ON m.position = memory_text.rowid WHERE "+
			where.sql+" ORDER BY score DESC, m.position DESC LIMIT ?", append(where.args, count)...)
}

// byLiterals counts for each item how many of the query's literals it holds.
func (s *Store) byLiterals(ctx context.Context, text string, where condition) (map[int64]int, error) {
	exact := map[int64]int{}
	for i, literal := range literals(text) {
		found, err := s.byWords(ctx, phrase(literal...), where, candidates)
		if err != nil {
			return nil, err
		}
		if len(found) == 0 || i > 0 && len(found) > rare {
			continue
		}
		positions := make([]int64, len(found))
		for j, m := range found {
			positions[j] = m.position
		}
		rows, err := where.at(positions).rows(ctx, s.cfg.DB, "")
		if err != nil {
			return nil, err
		}
		for _, r := range rows {
			if holds(r.Text, literal) {
				exact[r.position]++
			}
			if r.Key == strings.TrimSpace(text) {
				exact[r.position] += 2
			}
		}
	}
	return exact, nil
}

// byMeaning returns the nearest items, and how many have no vector yet.
func (s *Store) byMeaning(ctx context.Context, q query, where condition) (near []match, behind int32, err error) {
	model, err := s.cfg.Model()
	if err != nil {
		return nil, 0, err
	}
	patience := searchPatience
	if q.unasked {
		patience = recallPatience
	}
	brief, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	vectors := cmp.Or(q.vector, new([][]float32))
	if *vectors == nil {
		if *vectors, err = model.Embed(brief, []string{q.text}); err != nil {
			return nil, 0, err
		}
	}
	if behind, err = s.catchUp(brief, model, where); err != nil {
		s.wake()
		return nil, 0, err
	}
	var only []int64
	if len(q.tags) > 0 || q.source != "" || q.unasked && !q.imported {
		only, err = store.All(ctx, s.cfg.DB, store.Column[int64], "SELECT position FROM memories AS m WHERE "+where.sql+" ORDER BY position", where.args...)
		if err != nil || len(only) == 0 {
			return nil, behind, err
		}
	}
	near, err = s.nearest(ctx, model.ID(), access.From(ctx).Principal, q.shelves, (*vectors)[0], only, max(candidates, q.limit))
	return near, behind, err
}
