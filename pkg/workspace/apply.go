package workspace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/palyra/palyra/pkg/ids"
	"github.com/palyra/palyra/pkg/store"
)

var (
	// ErrStale means that a rollback would no longer do what its plan showed.
	ErrStale = errors.New("files have changed since the rollback was previewed; preview it again")
	// ErrBusy means that a call of the session is still running.
	ErrBusy = errors.New("a tool call of the session is still running; wait for it, or abort the run")
)

// Undo describes the checkpoint that Apply saves first.
type Undo struct {
	Cursor uint64
	Label  string
	// Also, if set, runs in the synced transaction that commits to the rollback,
	// so that the caller's half of it happens if and only if this half does. If
	// it fails, nothing changes. It must not call the Store.
	Also func(tx *store.Tx, saved Checkpoint) error
}

// Outcome is what a rollback did.
type Outcome struct {
	// Saved is the checkpoint that undoes the rollback.
	Saved Checkpoint
	// Steps is as planned, without diffs, except that a step that failed has
	// become a Conflict, with its reason.
	Steps []Step
	// Failed counts those.
	Failed int
}

// Apply carries out a plan, unless it is stale. Nothing is touched until all
// that will be needed has been verified and all that will be lost is saved.
// From then on it ignores ctx, and Recover finishes it after a crash.
func (s *Store) Apply(ctx context.Context, plan *Plan, undo Undo) (*Outcome, error) {
	defer s.keepQuota(ctx, plan.Session)
	roots, unlock, err := s.lockSession(ctx, plan.Session)
	if err != nil {
		return nil, err
	}
	defer unlock()
	r, out, err := s.beginRollback(ctx, roots, plan, undo)
	if err != nil {
		return nil, err
	}
	failures, err := r.run(context.WithoutCancel(ctx))
	for i, step := range out.Steps {
		if why := failures[step.at]; why != nil {
			out.Steps[i].Action, out.Steps[i].Reason = Conflict, why.Error()
			out.Failed++
		}
	}
	return out, err
}

// A rollback is logged as changes of the session before it makes them, which is
// both what Recover finishes it from and what lets it be undone.
type rollback struct {
	s           *Store
	session, id ids.ID
	roots       []string
	records     []record // in order of path
	resumed     bool
}

func (s *Store) beginRollback(ctx context.Context, roots []string, shown *Plan, undo Undo) (*rollback, *Outcome, error) {
	if s.busy(shown.Session) {
		return nil, nil, ErrBusy
	}
	p := &Plan{Session: shown.Session, Checkpoint: shown.Checkpoint, Force: shown.Force}
	if err := errors.Join(s.settleRunning(ctx, roots), s.plan(ctx, p)); err != nil {
		return nil, nil, err
	} else if p.Digest != shown.Digest {
		return nil, nil, ErrStale
	}
	c := s.newCapture(ctx)
	defer c.close()
	r, out := &rollback{s: s, session: p.Session, id: ids.New(), roots: roots}, &Outcome{Steps: p.Steps}
	for _, step := range p.Steps {
		if !step.acts() {
			continue
		}
		if err := secure(c, step); err != nil {
			return nil, nil, fmt.Errorf("nothing was rolled back: %s: %w", step.Path, err)
		}
		r.records = append(r.records, record{spot: step.at, old: step.from, new: step.to})
	}
	err := c.commit(store.Synced, func(tx *store.Tx) (err error) {
		spec := CheckpointSpec{Session: p.Session, Cursor: undo.Cursor, Label: undo.Label}
		if out.Saved, err = insertCheckpoint(tx, spec, ByRollback); err == nil {
			err = r.insert(tx)
		}
		if err == nil && undo.Also != nil {
			err = undo.Also(tx, out.Saved)
		}
		return err
	})
	return r, out, err
}

// secure makes sure that both ends of a step can be read back from the store.
func secure(c *capture, step Step) error {
	now, err := c.at(step.at)
	switch {
	case err != nil:
		return err
	case !now.same(step.from):
		return ErrStale
	case now.missed == missNoRoom:
		return notCovered("it cannot be saved first, as %v", now.missed)
	}
	for _, st := range []state{step.from, step.to} {
		if st.hasBlob() {
			if _, err := c.blobs.read(st.sum); err != nil {
				return err
			}
		}
	}
	return c.ctx.Err()
}

func (r *rollback) insert(tx *store.Tx) error {
	for _, record := range r.records {
		if err := record.insert(tx, r.session, r.id); err != nil {
			return err
		}
	}
	_, err := tx.Exec(`INSERT INTO workspace_pending VALUES (?, ?, 1, x'', ?)`, r.id, r.session, time.Now().UnixNano())
	return err
}

func (s *Store) busy(session ids.ID) bool {
	return slices.ContainsFunc(s.running(everything[0]), func(t *Tracking) bool { return t.session == session })
}

// run changes the files, and then corrects the log where it could not.
func (r *rollback) run(ctx context.Context) (failures map[spot]error, err error) {
	// Its claims keep the rollback from being taken for another session's command.
	t := &Tracking{s: r.s, session: r.session, id: r.id, roots: r.roots, claims: map[string]claim{}}
	for _, record := range r.records {
		t.claims[record.abs()] = claim{}
	}
	r.s.activate(t)
	defer r.s.deactivate(t)

	w := restorer{capture: r.s.newCapture(ctx), resumed: r.resumed, failures: map[spot]error{}, cleared: map[spot]bool{}}
	w.dry = true
	w.restore(r.records)
	settleErr := r.s.settleRunning(ctx, r.roots)
	err = r.s.db.Write(ctx, store.Synced, func(tx *store.Tx) error {
		for at := range w.failures {
			query := `DELETE FROM workspace_changes`
			if w.cleared[at] {
				query = `UPDATE workspace_changes SET new = zeroblob(length(new))`
			}
			if _, err := tx.Exec(query+` WHERE session = ? AND call = ? AND root = ? AND path = ?`, r.session, r.id, at.root, at.path); err != nil {
				return err
			}
		}
		return endPending(tx, r.id)
	})
	return w.failures, errors.Join(err, settleErr)
}
