package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/safety/workspace/blob"
	"github.com/palyra/palyra/pkg/safety/workspace/dirfd"
	"github.com/palyra/palyra/pkg/store"
)

var (
	// ErrStale means that a rollback would no longer do what its plan showed.
	ErrStale = errors.New("files have changed since the rollback was previewed; preview it again")
	// ErrBusy means that a call of the session is still running.
	ErrBusy = errors.New("a tool call of the session is still running; wait for it, or abort the run")
	// ErrNoRoom means that the disk cannot take what a rollback has to write.
	ErrNoRoom = errors.New("nothing was rolled back, as the disk is full")
)

// Undo is the caller's part in a rollback.
type Undo struct {
	// Cursor and Label describe the checkpoint that Apply makes first.
	Cursor uint64
	Label  string
	// EndJobs, if set, is called once the plan is known to be fresh, before any file is looked at again.
	EndJobs func() error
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
	// Warning, if set, says what the rollback replaced and could not keep.
	Warning string
}

// Apply carries out a plan, unless it is stale. Nothing is touched until all the content
// that will be needed has been verified. From then on it ignores ctx, and Recover
// finishes it after a crash.
func (s *Store) Apply(ctx context.Context, plan *Plan, undo Undo) (out *Outcome, err error) {
	done, err := s.beginRollback(plan.Session)
	if err != nil {
		return nil, err
	}
	defer done()
	var p *planner
	var hadJobs bool
	err = s.flushed(ctx, plan.Session, func() (err error) {
		if p, err = s.plan(ctx, plan); err == nil && p.digest(plan) != plan.Digest {
			return ErrStale
		}
		return err
	})
	if err == nil {
		hadJobs, err = p.endJobs(undo)
	}
	if err != nil {
		return nil, err
	}
	err = s.flushed(ctx, plan.Session, func() (err error) {
		if hadJobs {
			if p, err = s.plan(ctx, plan); err != nil {
				return err
			}
		}
		out, err = s.rollBack(ctx, p, plan.Force, undo)
		return err
	})
	return out, err
}

// beginRollback refuses a session that has a call or another rollback under way.
func (s *Store) beginRollback(session ids.ID) (done func(), err error) {
	if slices.ContainsFunc(s.trackings(session), func(t *Tracking) bool { return t.job() == nil }) {
		return nil, ErrBusy
	}
	if _, busy := s.rollingBack.LoadOrStore(session, true); busy {
		return nil, ErrBusy
	}
	return func() { s.rollingBack.Delete(session) }, nil
}

// endJobs reports whether the session had any, as the plan may then be out of date.
func (p *planner) endJobs(undo Undo) (had bool, err error) {
	for _, t := range p.jobsInTheWay() {
		if stop := t.job(); stop != nil {
			stop()
		}
	}
	if undo.EndJobs != nil {
		err = undo.EndJobs()
	}
	return len(p.jobs) > 0, err
}

func (s *Store) rollBack(ctx context.Context, p *planner, force bool, undo Undo) (*Outcome, error) {
	tight, err := p.checkRoom()
	if err == nil {
		err = p.verify()
	}
	if err != nil {
		return nil, err
	}
	out := new(Outcome)
	call := ids.New()
	err = s.db.Write(ctx, store.Synced, func(tx *store.Tx) (err error) {
		spec := CheckpointSpec{Session: p.since.Session, Cursor: undo.Cursor, Label: undo.Label}
		if out.Saved, err = s.insertCheckpoint(tx, spec, ByRollback); err != nil {
			return err
		}
		_, err = tx.Exec(`INSERT INTO workspace_pending (call, session, rollback, roots, alive, target, forced) VALUES (?, ?, 1, x'', ?, ?, ?)`,
			call, p.since.Session, time.Now().UnixNano(), p.since.ID, force)
		if err != nil || undo.Also == nil {
			return err
		}
		return undo.Also(tx, out.Saved)
	})
	if err != nil {
		return nil, err
	}
	return out, s.carryOut(context.WithoutCancel(ctx), p, call, tight, out)
}

// carryOut changes the files, and then marks the rollback as over.
func (s *Store) carryOut(ctx context.Context, p *planner, call ids.ID, tight bool, out *Outcome) error {
	t, err := s.newTracking(ctx, Call{Session: p.since.Session, ID: call}, byRollback)
	if err != nil {
		return err
	}
	t.redoes = p.since.Origin == ByRollback
	out.Steps = p.list()
	for _, st := range newRestorer(ctx, p, t, tight).run() {
		out.Failed++
		failure := Step{Path: st.at, Action: Conflict, Reason: st.reason, Folder: st.to.kind == folder}
		if at := slices.IndexFunc(out.Steps, func(listed Step) bool { return listed.step == st }); at >= 0 {
			out.Steps[at] = failure
		} else if out.Failed <= MaxListed {
			out.Steps = append(out.Steps, failure)
		}
	}
	out.Warning, err = t.Finish(ctx)
	return errors.Join(err, s.db.Write(ctx, store.Synced, func(tx *store.Tx) error { return endPending(tx, call) }))
}

func endPending(tx *store.Tx, call ids.ID) error {
	_, err := tx.Exec(`DELETE FROM workspace_pending WHERE call = ?`, call)
	return err
}

// writes reports whether a step has to write content from a blob.
func (st *step) writes() bool {
	return st.action.acts() && st.to.hasBlob() && (st.from.kind != st.to.kind || !st.from.sameContent(st.to) || st.removes() || st.relinks())
}

// relinks reports whether a file that had several names has been parted from the others.
func (st *step) relinks() bool {
	return st.to.linked && st.from.id != st.to.id && st.to.keeping != untouched
}

// verify makes sure that all the content that the steps need can be read back.
func (p *planner) verify() error {
	verified := map[blob.Sum]bool{}
	for _, st := range p.steps {
		if !st.writes() || verified[st.to.sum] {
			continue
		}
		if err := p.s.blobs.Read(p.ctx, st.to.sum, io.Discard); err != nil {
			return fmt.Errorf("nothing was rolled back: %s: %w", st.at, err)
		}
		verified[st.to.sum] = true
	}
	return nil
}

// checkRoom reports whether the disk is too tight to hold both what the rollback writes
// and what it replaces. It fails if even letting go of the latter would not be enough.
func (p *planner) checkRoom() (tight bool, _ error) {
	var needed, plain, freed int64
	var root string
	for _, st := range p.steps {
		if st.writes() {
			root = st.root
			bytes := blob.OnDisk(p.s.blobs.Size(st.to.sum))
			needed += bytes
			if p.s.blobs.Plain(st.to.sum) != "" {
				plain += bytes
			}
		}
		if st.action.acts() && st.destroys() && !st.foreign && !st.from.linked {
			freed += blob.OnDisk(st.from.size)
		}
	}
	if needed == 0 {
		return false, nil
	}
	const margin = 1 << 20 // for the log and the database
	free, err := dirfd.FreeSpace(root)
	if err != nil || free >= needed+margin {
		return false, nil
	}
	if lacking := needed - plain - freed - free; lacking > 0 {
		return true, fmt.Errorf("%w: free %s more on the disk of %s, and try again", ErrNoRoom, size(lacking+margin), root)
	}
	return true, nil
}
