package run

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/gate"
	"github.com/palyra/palyra/pkg/ids"
	"github.com/palyra/palyra/pkg/journal"
	"github.com/palyra/palyra/pkg/session"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/workspace"
)

// status is a state with its explanation.
type status struct {
	state   v1.RunState
	reason  v1.StopReason
	message string
}

// Error lets a status end the loop from any depth.
func (s status) Error() string { return s.message }

func entry(run ids.ID, e *v1.RunStreamEvent) *v1.JournalEvent {
	e.RunId = run.Proto()
	return &v1.JournalEvent{Event: e}
}

func (m *Manager) append(tx *store.Tx, r *record, events ...*v1.RunStreamEvent) error {
	entries := make([]*v1.JournalEvent, len(events))
	for i, e := range events {
		entries[i] = entry(r.id(), e)
	}
	return m.Journal.Append(tx, r.session(), entries...)
}

// set moves a run to a state: its row, its session's row and the journal.
func (m *Manager) set(tx *store.Tx, r *record, to status) error {
	wasActive := r.State >= running
	r.State, r.Reason, r.Message = to.state, to.reason, m.clean(to.message)
	if to.state != waiting {
		r.ApprovalId = nil
	}
	if Ended(to.state) {
		r.EndTime = timestamppb.Now()
		tx.OnCommit(func() { m.setKeys(r.id(), nil) })
	}
	if r.FirstCursor == 0 {
		head, err := journal.Head(context.Background(), tx, r.session())
		if err != nil {
			return err
		}
		r.FirstCursor = head + 1
	}
	if err := r.save(tx); err != nil {
		return err
	}
	if wasActive || to.state == running {
		_, err := session.Update(tx, r.session(), func(s *v1.Session) {
			if s.State, s.ActiveRunId, s.Agent = r.State, r.Id, r.Agent; Ended(r.State) {
				s.ActiveRunId = nil
			}
		})
		if err != nil {
			return err
		}
	}
	snapshot := proto.CloneOf(r.Run)
	tx.OnCommit(func() {
		for _, tell := range m.OnStatus {
			tell(snapshot)
		}
	})
	return m.append(tx, r, &v1.RunStreamEvent{Event: &v1.RunStreamEvent_Status{Status: snapshot}})
}

// begin makes a run its session's active one, and puts its prompt in the conversation.
func (m *Manager) begin(tx *store.Tx, r *record) error {
	head, err := journal.Head(context.Background(), tx, r.session())
	if err == nil && r.ParentId == nil {
		_, err = m.Workspace.CheckpointTx(tx, workspace.CheckpointSpec{
			Session: r.session(), Run: r.id(), Roots: r.stored.Roots, Cursor: head, Label: r.Title, Automatic: true,
		})
	}
	if err != nil {
		return err
	}
	r.stored.TurnCursor = head
	r.StartTime = timestamppb.Now()
	if err := m.set(tx, r, status{state: running}); err != nil {
		return err
	}
	entries := []*v1.JournalEvent{promptEntry(r.id(), r)}
	for _, notice := range r.stored.Notices {
		entries = append(entries, entry(r.id(), gate.Warning(notice)))
	}
	tx.OnCommit(func() { m.launch(r.id()) })
	return m.Journal.Append(tx, r.session(), entries...)
}

func promptEntry(run ids.ID, from *record) *v1.JournalEvent {
	e := entry(run, &v1.RunStreamEvent{Event: &v1.RunStreamEvent_Prompt{Prompt: from.stored.Request.Message}})
	e.Context = from.stored.Context
	return e
}

// advance begins a session's next run, unless one is active or the queue is
// paused. A prompt that interrupted goes first, paused or not.
func (m *Manager) advance(tx *store.Tx, id ids.ID) error {
	open, err := openRuns(tx, id)
	if err != nil || len(open) == 0 || active(open) != nil {
		return err
	}
	if at := slices.IndexFunc(open, func(r *record) bool { return r.Delivery == v1.Delivery_DELIVERY_INTERRUPT }); at >= 0 {
		return m.begin(tx, open[at])
	}
	s, err := session.Get(context.Background(), tx, id)
	if err != nil || s.QueuePaused {
		return err
	}
	return m.begin(tx, open[0])
}

// active returns the one open run that has left the queue, or nil.
func active(open []*record) *record {
	for _, r := range open {
		if r.State != queued {
			return r
		}
	}
	return nil
}

// end gives a run its final state, ends its sub-tasks, and lets the queue move.
func (m *Manager) end(tx *store.Tx, r *record, to status) error {
	if r.stored.AbortRequested {
		to = status{state: aborted, message: errAborted.Error()}
	}
	if err := m.abortChildren(tx, r); err != nil {
		return err
	}
	if err := m.set(tx, r, to); err != nil {
		return err
	}
	if err := m.wakeParent(tx, r, nil); err != nil {
		return err
	}
	return m.advance(tx, r.session())
}

// wake sets a parked run going again.
func (m *Manager) wake(tx *store.Tx, r *record, decision *v1.ToolDecision) error {
	if decision != nil {
		if err := m.append(tx, r, &v1.RunStreamEvent{Event: &v1.RunStreamEvent_ToolDecision{ToolDecision: decision}}); err != nil {
			return err
		}
	}
	if err := m.set(tx, r, status{state: running}); err != nil {
		return err
	}
	tx.OnCommit(func() { m.launch(r.id()) })
	return m.wakeParent(tx, r, decision)
}

// wakeParent wakes the run that parked because its sub-task r did.
func (m *Manager) wakeParent(tx *store.Tx, r *record, decision *v1.ToolDecision) error {
	if r.ParentId == nil {
		return nil
	}
	parent, err := load(tx, ids.Of(r.ParentId))
	if err != nil || parent.State != waiting && parent.State != parked {
		return err
	}
	return m.wake(tx, parent, decision)
}

// abort stops a run. A queued one ends here. Any other is marked, so that not
// even a crash revives it, and its worker ends it with a valid history.
func (m *Manager) abort(tx *store.Tx, r *record) error {
	if Ended(r.State) || r.stored.AbortRequested {
		return nil
	}
	if r.State == queued {
		return m.set(tx, r, status{state: aborted, message: "the prompt was taken out of the queue"})
	}
	r.stored.AbortRequested = true
	if err := r.save(tx); err != nil {
		return err
	}
	if r.State == running {
		tx.OnCommit(func() {
			if w := m.worker(r.id()); w != nil {
				w.cancel(errAborted)
			}
		})
		return m.abortChildren(tx, r)
	}
	var decision *v1.ToolDecision
	if a, err := m.Approvals.Cancel(tx, ids.Of(r.ApprovalId)); err != nil {
		return err
	} else if a != nil {
		decision = &v1.ToolDecision{CallId: a.Request.Proposal.CallId, Rule: a.Request.Rule, Reason: errAborted.Error(), ApprovalId: a.Id}
	}
	if err := m.wake(tx, r, decision); err != nil {
		return err
	}
	return m.abortChildren(tx, r)
}

func (m *Manager) abortChildren(tx *store.Tx, r *record) error {
	all, err := children(tx, r)
	for _, child := range all {
		if err == nil && ids.Of(child.ParentId) == r.id() {
			err = m.abort(tx, child)
		}
	}
	return err
}
