package session

import (
	"context"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/access"
	"github.com/palyra/palyra/pkg/fault"
	"github.com/palyra/palyra/pkg/ids"
	"github.com/palyra/palyra/pkg/journal"
	"github.com/palyra/palyra/pkg/page"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/text"
)

// indexBatchBytes bounds one write to the index, for which runs have to wait.
const indexBatchBytes = 128 << 10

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
	if err == nil {
		err = st.index(ctx)
	}
	if err != nil {
		return nil, "", err
	}
	query := `SELECT t.rowid, r.cursor, t.text, s.record FROM transcript_text t
		JOIN transcript_rows r ON r.id = t.rowid JOIN sessions s ON s.id = r.session
		WHERE t.rowid < ?1 AND (?2 = '' OR s.principal = ?2) AND (?3 = '' OR s.id = ?3)`
	args := []any{before, access.From(ctx).Only(), only}
	if phrases := phrases(words); phrases != "" {
		query, args = query+" AND transcript_text MATCH ?4", append(args, phrases)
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
	rows, err := st.DB.Query(ctx, query, args...)
	if err != nil {
		return nil, "", err
	}
	defer rows.Close()
	var hits []*v1.TranscriptHit
	var row, last int64
	for rows.Next() {
		hit, body := new(v1.TranscriptHit), ""
		s, err := store.Record[v1.Session](store.After(rows, &row, &hit.Cursor, &body))
		if err != nil {
			return nil, "", err
		}
		if hit.Snippet = snippet(body, words); hit.Snippet == "" {
			continue
		}
		if len(hits) == size {
			return hits, page.Token(strconv.FormatInt(last, 10)), nil
		}
		hit.SessionId, hit.Title = s.Id, displayName(s)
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

// index brings the search index up to date. Doing this at a search, and not as
// events are written, keeps it off the path of every run.
func (st *Store) index(ctx context.Context) error {
	type gap struct {
		session    ids.ID
		from, head uint64
	}
	gaps, err := store.All(ctx, st.DB, func(row store.Scanner) (g gap, err error) {
		err = row.Scan(&g.session, &g.from, &g.head)
		return g, err
	}, `SELECT h.session, coalesce(p.cursor, 0), h.cursor FROM journal_heads h LEFT JOIN transcript_progress p USING (session)
		JOIN sessions s ON s.id = h.session WHERE h.cursor > coalesce(p.cursor, 0) ORDER BY s.updated`)
	for _, g := range gaps {
		for err == nil && g.from < g.head {
			g.from, err = st.indexBatch(ctx, g.session, g.from, g.head)
		}
	}
	return err
}

func (st *Store) indexBatch(ctx context.Context, id ids.ID, from, head uint64) (uint64, error) {
	var batch []*v1.JournalEvent
	size, reached := 0, head
	err := st.Journal.Read(ctx, journal.Range{Session: id, After: from, Class: journal.Conversation}, func(e *v1.JournalEvent) bool {
		if e.Event.Cursor > head {
			return false
		}
		batch = append(batch, e)
		if size += len(searchable(e)); size >= indexBatchBytes {
			reached = e.Event.Cursor
		}
		return size < indexBatchBytes
	})
	if err != nil {
		return 0, err
	}
	return reached, st.DB.Write(ctx, store.Lazy, func(tx *store.Tx) error {
		// Nothing changes if the session is gone, or another search got here first.
		claimed, err := tx.Exec(`INSERT INTO transcript_progress SELECT id, ?2 FROM sessions WHERE id = ?1
			ON CONFLICT DO UPDATE SET cursor = ?2 WHERE cursor = ?3`, id, reached, from)
		for i := 0; claimed > 0 && err == nil && i < len(batch); i++ {
			if body := searchable(batch[i]); body != "" {
				if _, err = tx.Exec("INSERT INTO transcript_rows (session, cursor) VALUES (?, ?)", id, batch[i].Event.Cursor); err == nil {
					_, err = tx.Exec("INSERT INTO transcript_text (rowid, text) VALUES (last_insert_rowid(), ?)", body)
				}
			}
		}
		return err
	})
}

func searchable(e *v1.JournalEvent) string {
	parts := []string{e.Event.GetPrompt().GetText(), e.Event.GetToolResult().GetText()}
	for _, part := range e.GetMessage().GetParts() {
		parts = append(parts, part.GetText(), part.GetCall().GetInput())
	}
	return strings.TrimSpace(strings.Join(parts, "\n"))
}
