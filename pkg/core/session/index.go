package session

import (
	"context"
	"errors"
	"strings"
	"sync"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/journal"
)

// IndexSuffix ends the name of the search index's file, after the database's.
const IndexSuffix = "-search"

const (
	// indexBatchBytes bounds one write to the index.
	indexBatchBytes = 1 << 20
	// mostErasedBytes is how much of a session's text is erased from the index word by word, which is slow.
	// For more, the whole index is deleted, and the next search builds it again.
	mostErasedBytes = 128 << 10
)

var indexCache = store.Cache{Suffix: IndexSuffix, Schema: `
	CREATE TABLE IF NOT EXISTS messages (
		id INTEGER PRIMARY KEY, session TEXT NOT NULL, principal TEXT NOT NULL, cursor INTEGER NOT NULL) STRICT;
	CREATE INDEX IF NOT EXISTS messages_session ON messages (session);
	CREATE TABLE IF NOT EXISTS progress (
		session TEXT PRIMARY KEY, cursor INTEGER NOT NULL, bytes INTEGER NOT NULL) STRICT, WITHOUT ROWID;
	CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (text, tokenize = 'trigram remove_diacritics 1');
	INSERT INTO words (words, rank) VALUES ('secure-delete', 1);`}

// index is a view of the journal, brought up to date by a search. That keeps it off the path of every run.
type index struct {
	mu sync.Mutex // is held by whoever uses db
	db *store.DB  // nil until it is needed
}

// Close closes the search index.
func (st *Store) Close() error {
	st.index.mu.Lock()
	defer st.index.mu.Unlock()
	return st.index.close()
}

func (x *index) close() error {
	db := x.db
	x.db = nil
	if db == nil {
		return nil
	}
	return db.Close()
}

func (st *Store) openIndex(ctx context.Context) (err error) {
	if st.index.db == nil {
		st.index.db, err = indexCache.Open(ctx, st.DB)
	}
	return err
}

func (st *Store) dropIndex() error {
	_ = st.index.close() // it is about to go
	return indexCache.Remove(st.DB)
}

// A gap is the part of a session that the index lacks.
type gap struct {
	session    ids.ID
	principal  string
	from, head uint64
}

func (st *Store) updateIndex(ctx context.Context) error {
	if err := st.openIndex(ctx); err != nil {
		return err
	}
	reached := map[ids.ID]uint64{}
	_, err := store.All(ctx, st.index.db, func(row store.Scanner) (g gap, err error) {
		err = row.Scan(&g.session, &g.from)
		reached[g.session] = g.from
		return g, err
	}, "SELECT session, cursor FROM progress")
	if err != nil {
		return err
	}
	gaps, err := store.All(ctx, st.DB, func(row store.Scanner) (g gap, err error) {
		err = row.Scan(&g.session, &g.principal, &g.head)
		g.from = reached[g.session]
		return g, err
	}, "SELECT s.id, s.principal, h.cursor FROM journal_heads h JOIN sessions s ON s.id = h.session ORDER BY s.updated")
	for _, g := range gaps {
		for err == nil && g.from < g.head {
			g.from, err = st.indexBatch(ctx, g)
		}
	}
	return err
}

// indexBatch takes in the start of a gap, and returns the cursor that it reached.
func (st *Store) indexBatch(ctx context.Context, g gap) (uint64, error) {
	var batch []*v1.JournalEvent
	size, reached := 0, g.head
	err := st.Journal.Read(ctx, journal.Range{Session: g.session, After: g.from, Class: journal.Conversation}, func(e *v1.JournalEvent) bool {
		if e.Event.Cursor > g.head {
			return false
		}
		batch = append(batch, e)
		size += len(searchable(e))
		if size >= indexBatchBytes {
			reached = e.Event.Cursor
		}
		return size < indexBatchBytes
	})
	if err != nil {
		return 0, err
	}
	return reached, st.index.db.Write(ctx, store.Lazy, func(tx *store.Tx) error {
		for _, e := range batch {
			if err := indexEvent(tx, g, e); err != nil {
				return err
			}
		}
		_, err := tx.Exec("INSERT INTO progress VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET cursor = ?2, bytes = bytes + ?3",
			g.session, reached, size)
		return err
	})
}

func indexEvent(tx *store.Tx, g gap, e *v1.JournalEvent) error {
	body := searchable(e)
	if body == "" {
		return nil
	}
	_, err := tx.Exec("INSERT INTO messages VALUES (NULL, ?, ?, ?)", g.session, g.principal, e.Event.Cursor)
	if err == nil {
		_, err = tx.Exec("INSERT INTO words (rowid, text) VALUES (last_insert_rowid(), ?)", body)
	}
	return err
}

func searchable(e *v1.JournalEvent) string {
	parts := []string{e.Event.GetPrompt().GetText(), e.Event.GetToolResult().GetText()}
	for _, part := range e.GetMessage().GetParts() {
		parts = append(parts, part.GetText(), part.GetCall().GetInput())
	}
	return strings.TrimSpace(strings.Join(parts, "\n"))
}

// unindex leaves nothing of a session in the index's files.
func (st *Store) unindex(ctx context.Context, id ids.ID) error {
	st.index.mu.Lock()
	defer st.index.mu.Unlock()
	if !indexCache.Exists(st.DB) || st.eraseWords(ctx, id) == nil {
		return nil
	}
	return st.dropIndex() // which also works on a full disk
}

func (st *Store) eraseWords(ctx context.Context, id ids.ID) error {
	if err := st.openIndex(ctx); err != nil {
		return err
	}
	db := st.index.db
	size, err := store.Column[int](db.QueryRow(ctx, "SELECT coalesce(sum(bytes), -1) FROM progress WHERE session = ?", id))
	switch {
	case err != nil || size < 0:
		return err
	case size > mostErasedBytes:
		return errors.New("the session has too much text")
	}
	err = db.Write(ctx, store.Synced, func(tx *store.Tx) error {
		for _, query := range []string{
			"DELETE FROM words WHERE rowid IN (SELECT id FROM messages WHERE session = ?)",
			"DELETE FROM messages WHERE session = ?",
			"DELETE FROM progress WHERE session = ?",
		} {
			if _, err := tx.Exec(query, id); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return db.Scrub(ctx)
}
