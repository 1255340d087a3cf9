package run

import (
	"context"
	"database/sql"
	"errors"
	"math"
	"strconv"

	"google.golang.org/protobuf/proto"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/access"
	"github.com/palyra/palyra/pkg/fault"
	"github.com/palyra/palyra/pkg/ids"
	"github.com/palyra/palyra/pkg/page"
	"github.com/palyra/palyra/pkg/store"
)

// The states, by shorter names.
const (
	queued  = v1.RunState_RUN_STATE_QUEUED
	running = v1.RunState_RUN_STATE_RUNNING
	waiting = v1.RunState_RUN_STATE_WAITING_APPROVAL
	parked  = v1.RunState_RUN_STATE_PARKED
	done    = v1.RunState_RUN_STATE_DONE
	failed  = v1.RunState_RUN_STATE_FAILED
	aborted = v1.RunState_RUN_STATE_ABORTED
	limited = v1.RunState_RUN_STATE_LIMITED
	merged  = v1.RunState_RUN_STATE_MERGED
)

// Ended reports whether a state is final.
func Ended(state v1.RunState) bool { return state >= done }

// Resting reports whether a run in this state has ended or is parked.
func Resting(state v1.RunState) bool { return state >= waiting }

// record is a row of the runs table. The database is the only authority on a
// run: each change reads the row and writes it back in one transaction.
type record struct {
	*v1.Run
	stored   *v1.StoredRun
	position int64
}

func (r *record) id() ids.ID      { return ids.Of(r.Id) }
func (r *record) session() ids.ID { return ids.Of(r.SessionId) }

const selectRuns = "SELECT position, request, record FROM runs "

func scanRecord(row store.Scanner) (*record, error) {
	r := &record{stored: new(v1.StoredRun)}
	var request []byte
	var err error
	if r.Run, err = store.Record[v1.Run](store.After(row, &r.position, &request)); err != nil {
		return nil, err
	}
	return r, proto.Unmarshal(request, r.stored)
}

func load(q store.Querier, id ids.ID) (*record, error) {
	r, err := scanRecord(q.QueryRow(context.Background(), selectRuns+"WHERE id = ?", id))
	if errors.Is(err, sql.ErrNoRows) {
		return nil, notFound(id)
	}
	return r, err
}

func notFound(id ids.ID) error {
	return fault.NotFound("there is no run %q; StartRun returns a run's id, and ListRuns lists them", id)
}

// loadFor loads a run that the caller in ctx may see.
func loadFor(ctx context.Context, q store.Querier, id ids.ID) (*record, error) {
	r, err := load(q, id)
	if err == nil && !access.From(ctx).Sees(r.Principal) {
		return nil, notFound(id)
	}
	return r, err
}

// openRuns returns a session's runs that have not ended, in the order of arrival.
func openRuns(q store.Querier, session ids.ID) ([]*record, error) {
	return store.All(context.Background(), q, scanRecord, selectRuns+"INDEXED BY runs_open WHERE session = ? AND open ORDER BY position", session)
}

// children returns the sub-tasks of a run that have not ended.
func children(q store.Querier, parent *record) ([]*record, error) {
	return store.All(context.Background(), q, scanRecord, selectRuns+
		"WHERE open AND session IN (SELECT id FROM sessions WHERE parent = ? AND parent != '')", parent.session())
}

func (r *record) save(tx *store.Tx) error {
	run, err := proto.Marshal(r.Run)
	if err != nil {
		return err
	}
	request, err := proto.Marshal(r.stored)
	if err != nil {
		return err
	}
	_, err = tx.Exec(`INSERT INTO runs (id, session, principal, channel, state, open, background, record, request)
		VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) ON CONFLICT (id) DO UPDATE SET state = ?5, open = ?6, record = ?8, request = ?9`,
		r.id(), r.session(), r.Principal, r.Channel, r.State, !Ended(r.State), r.Background, run, request)
	return err
}

// Get returns a run that the caller in ctx may see.
func (m *Manager) Get(ctx context.Context, id ids.ID) (*v1.Run, error) {
	r, err := loadFor(ctx, m.DB, id)
	if err != nil {
		return nil, err
	}
	return r.Run, nil
}

// List returns a page of the runs that the caller in ctx may see, of one session if that is set.
func (m *Manager) List(ctx context.Context, req *v1.ListRunsRequest, session ids.ID) ([]*v1.Run, string, error) {
	order, first := " AND position < ?5 ORDER BY position DESC LIMIT ?6", int64(math.MaxInt64)
	if req.Queued {
		order, first = " AND open AND position > ?5 ORDER BY position LIMIT ?6", 0
	}
	from, err := page.AfterNumber(req, first)
	if err != nil {
		return nil, "", err
	}
	where := "WHERE ?1 = ''"
	if session != "" {
		where = "WHERE session = ?1"
	}
	var state v1.RunState
	if req.Queued {
		state = queued
	}
	size := page.Size(req.PageSize)
	all, err := store.All(ctx, m.DB, scanRecord, "SELECT position, x'', record FROM runs "+where+
		" AND (?2 = '' OR principal = ?2) AND background >= ?3 AND (?4 = 0 OR state = ?4)"+order,
		session, access.From(ctx).Only(), req.Background, state, from, size+1)
	all, next := page.Cut(all, size, func(r *record) string { return strconv.FormatInt(r.position, 10) })
	runs := make([]*v1.Run, len(all))
	for i, r := range all {
		runs[i] = r.Run
	}
	return runs, next, err
}
