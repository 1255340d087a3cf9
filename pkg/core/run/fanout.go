package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/core/gate"
	"github.com/palyra/palyra/pkg/store"
)

// This file has what lets a run's sub-tasks work side by side: their turns, what the runs above
// are shown of them, and those in the background.

// A bell wakes all who wait for it. The zero bell is ready for use.
type bell struct {
	mu   sync.Mutex // guards rung
	rung chan struct{}
}

// next returns a channel that is closed at the next ring. Call it before looking at what may change.
func (b *bell) next() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.rung == nil {
		b.rung = make(chan struct{})
	}
	return b.rung
}

func (b *bell) ring() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.rung != nil {
		close(b.rung)
		b.rung = nil
	}
}

// awaitNudge waits for the bell, or returns gate.ErrSuspended if a sub-task is parked. detached is as for parkedChild.
func (w *worker) awaitNudge(ctx context.Context, nudged <-chan struct{}, detached bool) error {
	me, err := load(w.cfg.DB, w.id)
	if err != nil {
		return err
	}
	if child, err := parkedChild(w.cfg.DB, me, detached); err != nil || child != nil {
		return cmp.Or(err, gate.ErrSuspended)
	}
	select {
	case <-nudged:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// isCrowded reports whether a new run is a sub-task that has to wait its turn.
func isCrowded(tx *store.Tx, r *record) (bool, error) {
	if r.ParentId == nil {
		return false, nil
	}
	parent, err := load(tx, ids.Of(r.ParentId))
	if err != nil {
		return false, err
	}
	siblings, err := childrenOf(context.Background(), tx, parent)
	return atWork(siblings) >= MaxParallelSubtasks, err
}

func atWork(runs []*record) (n int) {
	for _, r := range runs {
		if r.State == running {
			n++
		}
	}
	return n
}

// tellParent follows a change of a sub-task's state. If that has made room, the next in line begins.
func (s *states) tellParent(tx *store.Tx, r *record, makesRoom bool) error {
	parent, err := load(tx, ids.Of(r.ParentId))
	if err != nil || Ended(parent.State) {
		return err
	}
	tx.OnCommit(func() { s.crew.nudge(parent.id()) })
	if err := showAbove(tx, s.cfg, r, ""); err != nil || !makesRoom || parent.stored.AbortRequested {
		return err
	}
	siblings, err := childrenOf(context.Background(), tx, parent)
	next := slices.IndexFunc(siblings, func(r *record) bool { return r.State == queued })
	if err != nil || next < 0 || atWork(siblings) >= MaxParallelSubtasks {
		return err
	}
	sibling, err := load(tx, siblings[next].id())
	if err != nil {
		return err
	}
	return s.begin(tx, sibling)
}

// showAbove puts a sub-task, as it now is, into the journal of each run above it that has not ended.
func showAbove(tx *store.Tx, cfg *Config, r *record, activity string) error {
	for id := ids.Of(r.ParentId); id != ""; {
		above, err := scanRecord(tx.QueryRow(context.Background(), selectBare+"WHERE id = ?", id))
		if err != nil || Ended(above.State) {
			return err
		}
		subtask := &v1.Subtask{
			RunId: r.Id, ParentId: r.ParentId, SessionId: r.SessionId, Title: r.Title, Role: r.Role, Model: r.Model,
			State: r.State, Message: r.Message, Activity: activity, Usage: r.Usage, Background: r.stored.Detached, Worktree: r.hasOwnCopy(),
		}
		event := entry(id, &v1.RunStreamEvent{Event: &v1.RunStreamEvent_Subtask{Subtask: subtask}})
		if err := cfg.Journal.Append(tx, above.session(), event); err != nil {
			return err
		}
		id = ids.Of(above.ParentId)
	}
	return nil
}

func showActivity(tx *store.Tx, cfg *Config, id ids.ID, call *v1.ToolProposal) error {
	r, err := load(tx, id)
	if err != nil || r.State != running {
		return err
	}
	return showAbove(tx, cfg, r, text.Line(call.Tool+" "+call.Title, titleRunes))
}

// awaitsReport reports whether a sub-task is in the background, and r has not been told of its end.
func (r *record) awaitsReport(child ids.ID) bool {
	return slices.ContainsFunc(r.stored.AwaitedIds, func(id *v1.CanonicalId) bool { return ids.Of(id) == child })
}

// takeReports tells the model of the background sub-tasks that have ended, each once, and reports whether any had.
func (w *worker) takeReports(ctx context.Context) (bool, error) {
	if !w.awaits.Load() {
		return false, nil
	}
	me, err := load(w.cfg.DB, w.id)
	if err != nil {
		return false, err
	}
	var open []*v1.CanonicalId
	var entries []*v1.JournalEvent
	var reports []string
	untrusted := false
	for _, id := range me.stored.AwaitedIds {
		child, err := load(w.cfg.DB, ids.Of(id))
		if errors.Is(err, fault.ErrNotFound) { // the user has deleted its session
			continue
		} else if err != nil {
			return false, err
		}
		if !Ended(child.State) {
			open = append(open, id)
			continue
		}
		report, err := w.report(ctx, child)
		if err != nil {
			return false, err
		}
		answer := text.Clip(w.cfg.clean(report.Text), gate.MaxResultBytes)
		result := &v1.ToolResult{CallId: id, Tool: "delegate", Text: answer, Failed: report.Failed, Untrusted: report.Untrusted, Aside: true}
		entries = append(entries, entry(w.id, &v1.RunStreamEvent{Event: &v1.RunStreamEvent_ToolResult{ToolResult: result}}))
		reports = append(reports, fmt.Sprintf("The sub-task %q has ended.\n%s", child.Title, gate.Quote(answer, report.Untrusted)))
		untrusted = untrusted || report.Untrusted
	}
	w.awaits.Store(len(open) > 0)
	if len(reports) == 0 {
		return false, nil
	}
	if untrusted {
		w.scope.Tainted.Store(true)
	}
	entries = append(entries, entry(w.id, w.automaticPrompt(strings.Join(reports, "\n\n"))))
	return true, w.note(func(tx *store.Tx, r *record) error {
		r.stored.AwaitedIds = open
		if untrusted {
			return w.record.taint(tx)
		}
		return nil
	}, entries...)
}

// note records entries together with a change to the run's row, so that a crash leaves both or neither.
func (w *worker) note(change func(*store.Tx, *record) error, entries ...*v1.JournalEvent) error {
	w.record.queue(func(tx *store.Tx) error {
		r, err := load(tx, w.id)
		if err == nil {
			err = change(tx, r)
		}
		if err != nil {
			return err
		}
		return r.save(tx)
	}, entries...)
	return w.record.Refresh()
}

// awaitDetached keeps a run that has answered from ending while it has sub-tasks in the background. So its
// budget, an abort and an undo still cover them.
func (w *worker) awaitDetached(ctx context.Context) (_ status, again bool, _ error) {
	for w.awaits.Load() {
		nudged := w.nudged.next()
		if came, err := w.takeInput(ctx); came || err != nil || !w.awaits.Load() {
			return status{state: done}, came, err
		}
		if err := w.awaitNudge(ctx, nudged, true); err != nil {
			w.idle = true
			return status{}, false, err
		}
	}
	return status{state: done}, false, nil
}
