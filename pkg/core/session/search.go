package session

import (
	"context"
	"errors"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/page"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/store"
)

// Search finds messages that hold every word of a query, in the sessions that
// the caller in ctx may see, or in the one given. The index is of trigrams, so
// it finds parts of words, and text in scripts that use no spaces.
func (st *Store) Search(ctx context.Context, req *v1.SearchSessionsRequest, only ids.ID) ([]*v1.TranscriptHit, string, error) {
	words := strings.Fields(strings.ReplaceAll(req.Query, "\x00", " "))
	if len(words) == 0 {
		return nil, "", fault.Invalid("the query is empty; give the words to look for")
	}
	if len(req.Query) > MaxQueryBytes {
		return nil, "", fault.Limit("the query is longer than %d bytes (session.MaxQueryBytes); use fewer words", MaxQueryBytes)
	}
	before, err := page.AfterNumber(req, math.MaxInt64)
	if err != nil {
		return nil, "", err
	}
	st.index.mu.Lock()
	defer st.index.mu.Unlock()
	err = st.updateIndex(ctx)
	if errors.Is(err, store.ErrDamaged) && st.dropIndex() == nil {
		err = st.updateIndex(ctx)
	}
	if err != nil {
		return nil, "", err
	}
	query := `SELECT t.rowid, m.cursor, t.text, m.session FROM words t JOIN messages m ON m.id = t.rowid
		WHERE t.rowid < ?1 AND (?2 = '' OR m.principal = ?2) AND (?3 = '' OR m.session = ?3)`
	args := []any{before, access.From(ctx).Only(), only}
	if phrases := phrases(words); phrases != "" {
		query, args = query+" AND words MATCH ?4", append(args, phrases)
	}
	return st.collect(ctx, words, page.Size(req.PageSize), query+" ORDER BY t.rowid DESC", args)
}

// phrases quotes the words that are long enough for the index.
func phrases(words []string) string {
	var quoted []string
	for _, word := range words {
		if !short(word) {
			quoted = append(quoted, `"`+strings.ReplaceAll(word, `"`, `""`)+`"`)
		}
	}
	return strings.Join(quoted, " ")
}

func short(word string) bool { return utf8.RuneCountInString(word) < 3 }

func (st *Store) collect(ctx context.Context, words []string, size int, query string, args []any) ([]*v1.TranscriptHit, string, error) {
	rows, err := st.index.db.Query(ctx, query, args...)
	if err != nil {
		return nil, "", err
	}
	defer rows.Close()
	var hits []*v1.TranscriptHit
	var row, last int64
	for rows.Next() {
		hit, body := new(v1.TranscriptHit), ""
		var id ids.ID
		if err := rows.Scan(&row, &hit.Cursor, &body, &id); err != nil {
			return nil, "", err
		}
		if hit.Snippet = snippet(st.Journal.MaskText(body), words); hit.Snippet == "" {
			continue
		}
		s, err := Get(ctx, st.DB, id)
		if errors.Is(err, fault.ErrNotFound) {
			continue // it is being deleted
		} else if err != nil {
			return nil, "", err
		}
		if len(hits) == size {
			return hits, page.Token(strconv.FormatInt(last, 10)), nil
		}
		hit.SessionId, hit.Title = s.Id, st.Journal.MaskText(displayName(s))
		hits, last = append(hits, hit), row
	}
	return hits, "", rows.Err()
}

// snippet returns the text around the first word, or "" if body lacks one of
// the words that were too short for the index.
func snippet(body string, words []string) string {
	lower := strings.ToLower(body)
	for _, word := range words {
		if short(word) && !strings.Contains(lower, strings.ToLower(word)) {
			return ""
		}
	}
	before := text.Head(body, max(0, strings.Index(lower, strings.ToLower(words[0]))))
	lead := text.Tail(before, 50)
	line := text.Line(lead+body[len(before):], 160)
	if len(lead) < len(before) {
		return "…" + line
	}
	return line
}
