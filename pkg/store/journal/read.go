package journal

import (
	"context"
	"fmt"
	"math"

	"google.golang.org/protobuf/proto"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
)

// End is a cursor after every event.
const End = math.MaxInt64

// A page of Read ends at either of these, so memory stays bounded.
const (
	pageEvents = 512
	pageBytes  = 1 << 20
)

// Range picks events of a session, going forward.
type Range struct {
	Session ids.ID
	// Run, if set, picks only that run's events.
	Run ids.ID
	// After is the last cursor to leave out.
	After uint64
	// Class leaves out the classes below it.
	Class Class
}

// Read calls visit with each event in r, oldest first, until it returns false.
// It holds no connection while visit runs.
func (j *Journal) Read(ctx context.Context, r Range, visit func(*v1.JournalEvent) bool) error {
	for {
		var page []*v1.JournalEvent
		size, more := 0, false
		err := j.scan(ctx, func(e *v1.JournalEvent, bytes int) bool {
			page, size = append(page, e), size+bytes
			more = len(page) >= pageEvents || size >= pageBytes
			return !more
		}, `SELECT cursor, body FROM journal WHERE session = ?1 AND cursor > ?2 AND class >= ?3 AND (?4 = '' OR run = ?4) ORDER BY cursor`,
			r.Session, min(r.After, End), r.Class, r.Run)
		if err != nil {
			return err
		}
		for _, e := range page {
			if r.After = e.Event.Cursor; !visit(e) {
				return nil
			}
		}
		if !more {
			return nil
		}
	}
}

// Back walks a session as it stood at a cursor, newest first, until visit
// returns false. It follows each Rewind, so what was rolled back is passed over,
// and it never reads pieces. visit must not use the database.
func (j *Journal) Back(ctx context.Context, session ids.ID, from uint64, class Class, visit func(*v1.JournalEvent) bool) error {
	for from > 0 {
		var next uint64
		err := j.scan(ctx, func(e *v1.JournalEvent, _ int) bool {
			if rewind := e.Event.GetRewind(); rewind != nil {
				next = min(rewind.Cursor, e.Event.Cursor-1)
				return false
			}
			return visit(e)
		}, `SELECT cursor, body FROM journal INDEXED BY journal_whole
			WHERE session = ? AND cursor <= ? AND class > 0 AND class >= ? ORDER BY cursor DESC`, session, min(from, End), class)
		if err != nil {
			return err
		}
		from = next
	}
	return nil
}

func (j *Journal) scan(ctx context.Context, visit func(e *v1.JournalEvent, size int) bool, query string, args ...any) error {
	rows, err := j.db.Query(ctx, query, args...)
	if err != nil {
		return fmt.Errorf("read the journal: %w", err)
	}
	defer rows.Close()
	for rows.Next() {
		var cursor uint64
		var body []byte
		if err := rows.Scan(&cursor, &body); err != nil {
			return fmt.Errorf("read the journal: %w", err)
		}
		e := new(v1.JournalEvent)
		if err := proto.Unmarshal(body, e); err != nil || e.GetEvent().GetCursor() != cursor {
			return fmt.Errorf("event %d of the session is damaged; run `palyra journal verify`", cursor)
		}
		j.mask(e, body)
		if !visit(e, len(body)) {
			return nil
		}
	}
	return rows.Err()
}
