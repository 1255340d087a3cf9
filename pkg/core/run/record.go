package run

import (
	"context"
	"database/sql"
	"errors"

	"google.golang.org/protobuf/proto"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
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
