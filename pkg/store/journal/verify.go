package journal

import (
	"bytes"
	"context"
	"fmt"

	"google.golang.org/protobuf/proto"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/store"
)

// Report is what Verify found.
type Report struct {
	Sessions int `json:"sessions"`
	Events   int `json:"events"`
	// Breaks holds the first break of each session that has one.
	Breaks []Break `json:"breaks"`
}

// Break is the first event of a session that is not as it was written.
type Break struct {
	Session ids.ID `json:"sessionId"`
	Cursor  uint64 `json:"cursor"`
	// Problem is "altered" or "missing".
	Problem string `json:"problem"`
}

func (b Break) String() string {
	return fmt.Sprintf("session %s: event %d is %s", b.Session, b.Cursor, b.Problem)
}

// journaled selects the sessions that must have a chain.
const journaled = "SELECT session FROM journal_heads UNION SELECT session FROM journal UNION SELECT session FROM runs"

// Verify checks every session's chain. It may run while a daemon writes.
func (j *Journal) Verify(ctx context.Context) (Report, error) {
	sessions, err := store.All(ctx, j.db, store.Column[ids.ID], journaled)
	if err != nil {
		return Report{}, err
	}
	return j.verifyEach(ctx, sessions)
}

// verifyEach passes over the sessions that have been deleted since they were listed.
func (j *Journal) verifyEach(ctx context.Context, sessions []ids.ID) (Report, error) {
	report := Report{Breaks: []Break{}}
	for _, session := range sessions {
		events, broken, err := j.verify(ctx, session)
		exists := events > 0
		if err == nil && !exists {
			exists, err = store.Column[bool](j.db.QueryRow(ctx, "SELECT ? IN ("+journaled+")", session))
		}
		if err != nil {
			return report, err
		}
		if !exists {
			continue
		}
		report.Sessions++
		report.Events += events
		if broken != nil {
			report.Breaks = append(report.Breaks, *broken)
		}
	}
	return report, nil
}

func (j *Journal) verify(ctx context.Context, session ids.ID) (events int, _ *Break, _ error) {
	// One statement, so that the rows and the head are from one instant.
	rows, err := j.db.Query(ctx, `SELECT j.cursor, run, class, format, body, j.hash, coalesce(h.cursor, 0), h.hash
		FROM journal j LEFT JOIN journal_heads h USING (session) WHERE session = ? ORDER BY j.cursor`, session)
	if err != nil {
		return 0, nil, err
	}
	defer rows.Close()
	var last, headCursor uint64
	var lastHash, headHash []byte
	for rows.Next() {
		r := row{session: session}
		var hash []byte
		if err := rows.Scan(&r.cursor, &r.run, &r.class, &r.format, &r.body, &hash, &headCursor, &headHash); err != nil {
			return events, nil, err
		}
		if !bytes.Equal(r.sum(lastHash), hash) {
			var e v1.JournalEvent
			if proto.Unmarshal(r.body, &e) == nil && r.cursor > last+1+e.Skipped {
				return events, &Break{session, last + 1, "missing"}, nil
			}
			return events, &Break{session, r.cursor, "altered"}, nil
		}
		events, last, lastHash = events+1, r.cursor, hash
	}
	switch {
	case rows.Err() != nil:
		return events, nil, rows.Err()
	case events == 0 || headCursor == 0 || headCursor > last:
		return events, &Break{session, last + 1, "missing"}, nil
	case !bytes.Equal(headHash, lastHash):
		return events, &Break{session, last, "altered"}, nil
	}
	return events, nil, nil
}
