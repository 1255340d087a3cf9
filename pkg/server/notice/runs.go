package notice

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/safety/approval"
	"github.com/palyra/palyra/pkg/store"
)

const (
	// arrival is how long a client gets to start watching a run. A quick one ends before that.
	arrival = 2 * time.Second
	// errorRest is the wait after a step that failed.
	errorRest = 5 * time.Second
	batch     = 64
)

// A note is a row of the table notices.
type note struct {
	subject, session, run ids.ID
	state                 v1.RunState
	created               int64
}

func (n note) isQuestion() bool { return n.subject != n.run }

// OnChange must be told of each change of a run's state, in the transaction that makes it.
func (b *Board) OnChange(tx *store.Tx, r *v1.Run) error {
	if !worthNoting(r) || !b.Wanted() {
		return nil
	}
	session := ids.Of(r.SessionId)
	now := b.cfg.Now()
	due := now
	if !isAddressed(r) {
		due = now.Add(arrival)
	}
	if !isAddressed(r) && r.ApprovalId == nil {
		if b.cfg.Watched(session) {
			return nil
		}
		b.expect(session)
	}
	tx.OnCommit(b.poke)
	_, err := tx.Exec(`INSERT INTO notices VALUES (?1, ?2, ?3, ?4, ?5, ?6)
		ON CONFLICT DO UPDATE SET state = ?4, due = ?6 WHERE subject = run`,
		ids.Of(cmp.Or(r.ApprovalId, r.Id)), session, ids.Of(r.Id), r.State, now.UnixMilli(), due.UnixMilli())
	return err
}

// isAddressed reports whether somebody expects to hear of a run, whoever watches it.
func isAddressed(r *v1.Run) bool { return r.Notify != "" }

func worthNoting(r *v1.Run) bool {
	switch {
	case r.Notify == Nobody:
		return false
	case r.State == v1.RunState_RUN_STATE_WAITING_APPROVAL:
		return r.ApprovalId != nil
	case r.ParentId != nil:
		return false
	case r.State == v1.RunState_RUN_STATE_PARKED:
		return true
	case r.RoutineId != nil: // the routine reports, once it knows whether it tries again
		return false
	case r.State == v1.RunState_RUN_STATE_ABORTED:
		return isAddressed(r) && r.StartTime != nil
	case r.State == v1.RunState_RUN_STATE_DONE, r.State == v1.RunState_RUN_STATE_FAILED, r.State == v1.RunState_RUN_STATE_LIMITED:
		return true
	}
	return false
}

func (b *Board) expect(session ids.ID) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.seen[session] = false
}

// OnWatch must be told whenever a client begins to follow a session.
func (b *Board) OnWatch(session ids.ID) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, expected := b.seen[session]; expected {
		b.seen[session] = true
	}
}

// wasSeen reports whether a client has looked at a session since expect.
func (b *Board) wasSeen(session ids.ID) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	seen := b.seen[session]
	delete(b.seen, session)
	return seen
}

func (b *Board) poke() {
	select {
	case b.poked <- struct{}{}:
	default:
	}
}

// Serve tells of runs until ctx ends.
func (b *Board) Serve(ctx context.Context, runs Runs) {
	ctx = access.With(ctx, access.Owner())
	for ctx.Err() == nil {
		var alarm <-chan time.Time
		next, err := b.step(ctx, runs)
		if err != nil && ctx.Err() == nil {
			b.cfg.Log.Error("tell of runs", "error", err)
			alarm = time.After(errorRest)
		} else if !next.IsZero() {
			alarm = time.After(next.Sub(b.cfg.Now()))
		}
		select {
		case <-alarm:
		case <-b.poked:
		case <-ctx.Done():
		}
	}
}

// step deals with the notes that are due, and returns when the next is, or the zero time.
func (b *Board) step(ctx context.Context, runs Runs) (time.Time, error) {
	due, err := store.All(ctx, b.cfg.DB, func(row store.Scanner) (n note, err error) {
		err = row.Scan(&n.subject, &n.session, &n.run, &n.state, &n.created)
		return n, err
	}, "SELECT subject, session, run, state, created FROM notices WHERE due <= ? ORDER BY due, subject = run LIMIT ?", b.cfg.Now().UnixMilli(), batch)
	for _, n := range due {
		err = errors.Join(err, b.deal(ctx, runs, n))
	}
	if err != nil {
		return time.Time{}, err
	}
	next, err := store.Column[sql.NullInt64](b.cfg.DB.QueryRow(ctx, "SELECT min(due) FROM notices WHERE due IS NOT NULL"))
	if err != nil || !next.Valid {
		return time.Time{}, err
	}
	return time.UnixMilli(next.Int64), nil
}

func (b *Board) deal(ctx context.Context, runs Runs, n note) error {
	r, err := topOf(ctx, runs, n.run)
	var ahead, told *v1.Notice
	switch {
	case err != nil:
	case n.isQuestion() && b.leftToScreen(r, n):
		return b.postpone(ctx, n)
	case n.isQuestion():
		told, err = b.question(ctx, r, n.subject)
	case isAddressed(r) || !b.wasSeen(n.session):
		told, err = b.ending(ctx, runs, r)
	}
	if err == nil {
		ahead, err = b.meanwhile(ctx, runs, r, n)
	}
	if err != nil && !errors.Is(err, fault.ErrNotFound) {
		return err
	}
	return b.cfg.DB.Write(ctx, store.Lazy, func(tx *store.Tx) error {
		// A parked run may have ended meanwhile. Its note then stands for that.
		done := "DELETE FROM notices WHERE subject = ? AND state = ?"
		if n.isQuestion() {
			done = "UPDATE notices SET due = NULL WHERE subject = ? AND state = ?"
		}
		dealt, err := tx.Exec(done, n.subject, n.state)
		for _, next := range []*v1.Notice{ahead, told} {
			if err == nil && dealt > 0 && next != nil {
				err = b.Post(tx, next)
			}
		}
		return err
	})
}

// topOf returns a run, or the one that it is a sub-task of.
func topOf(ctx context.Context, runs Runs, id ids.ID) (*v1.Run, error) {
	r, err := runs.Get(ctx, id)
	if err == nil && r.ParentId != nil {
		return topOf(ctx, runs, ids.Of(r.ParentId))
	}
	return r, err
}

func (b *Board) leftToScreen(r *v1.Run, n note) bool {
	waited := b.cfg.Now().Sub(time.UnixMilli(n.created))
	return !isAddressed(r) && waited < ScreenPatience && b.cfg.Watched(ids.Of(r.SessionId))
}

// postpone looks again soon, since whoever watches may leave.
func (b *Board) postpone(ctx context.Context, n note) error {
	return b.cfg.DB.Write(ctx, store.Lazy, func(tx *store.Tx) error {
		_, err := tx.Exec("UPDATE notices SET due = ? WHERE subject = ?", b.cfg.Now().Add(ScreenPatience/6).UnixMilli(), n.subject)
		return err
	})
}

// question returns nil if it has been answered.
func (b *Board) question(ctx context.Context, r *v1.Run, id ids.ID) (*v1.Notice, error) {
	a, err := approval.Find(b.cfg.DB, id)
	if err != nil || a.State != v1.ApprovalState_APPROVAL_STATE_PENDING {
		return nil, err
	}
	n, err := b.about(ctx, r, v1.NoticeKind_NOTICE_KIND_QUESTION, "needs your answer")
	n.Approval = a.Request
	n.Text = Question(a.Request)
	return n, err
}

// ending returns nil for a run that was parked, and has gone on since.
func (b *Board) ending(ctx context.Context, runs Runs, r *v1.Run) (*v1.Notice, error) {
	kind, verb := v1.NoticeKind_NOTICE_KIND_FAILURE, "failed"
	switch r.State {
	case v1.RunState_RUN_STATE_DONE:
		kind, verb = v1.NoticeKind_NOTICE_KIND_ANSWER, "is done"
	case v1.RunState_RUN_STATE_PARKED:
		kind, verb = v1.NoticeKind_NOTICE_KIND_PARKED, "is parked"
	case v1.RunState_RUN_STATE_ABORTED:
		verb = "was stopped"
	case v1.RunState_RUN_STATE_LIMITED:
		verb = "met a limit"
	case v1.RunState_RUN_STATE_FAILED:
	default:
		return nil, nil
	}
	answer, _, err := runs.Outcome(ctx, r)
	if err != nil {
		b.cfg.Log.Warn("a run's answer cannot be read", "run", r.Id.GetUlid(), "error", err)
	}
	n, err := b.about(ctx, r, kind, verb)
	n.Text = Ending(r.State, answer, r.Message) + Work(r) + fromChat(r)
	return n, err
}
