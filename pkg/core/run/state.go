package run

import (
	"context"
	"fmt"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/core/gate"
	"github.com/palyra/palyra/pkg/core/session"
	"github.com/palyra/palyra/pkg/safety/workspace"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/journal"
)

// status is a state with its explanation.
type status struct {
	state   v1.RunState
	reason  v1.StopReason
	message string
}

// Error lets a status that parks or limits a run come out of the loop from any depth.
func (s status) Error() string { return s.message }

// states is the state machine of runs. Each method is a part of its caller's
// transaction, and what must follow the commit is left to tx.OnCommit.
type states struct {
	cfg  *Config
	keys *keyring
	crew crewOrders
}

// crewOrders is what changes of state ask of the workers.
type crewOrders interface {
	launch(run ids.ID)
	interrupt(run ids.ID)
	nudge(run ids.ID)
}

func entry(run ids.ID, e *v1.RunStreamEvent) *v1.JournalEvent {
	e.RunId = run.Proto()
	return &v1.JournalEvent{Event: e}
}

func (s *states) append(tx *store.Tx, r *record, events ...*v1.RunStreamEvent) error {
	entries := make([]*v1.JournalEvent, len(events))
	for i, e := range events {
		entries[i] = entry(r.id(), e)
	}
	return s.cfg.Journal.Append(tx, r.session(), entries...)
}

// set moves a run to a state: its row, its session's row and the journal.
func (s *states) set(tx *store.Tx, r *record, to status) error {
	wasActive := r.State >= running
	makesRoom := r.State == running && to.state != running
	r.State = to.state
	r.Reason = to.reason
	r.Message = s.cfg.clean(to.message)
	if to.state != waiting {
		r.ApprovalId = nil
	}
	if Ended(to.state) {
		r.EndTime = timestamppb.Now()
		tx.OnCommit(func() { s.keys.set(r.id(), nil) })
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
		if _, err := session.Update(tx, r.session(), r.showIn); err != nil {
			return err
		}
	}
	snapshot := proto.CloneOf(r.Run)
	for _, f := range s.cfg.Features {
		if f.OnChange == nil {
			continue
		}
		if err := f.OnChange(tx, snapshot); err != nil {
			return err
		}
	}
	tx.OnCommit(func() {
		for _, f := range s.cfg.Features {
			if f.OnStatus != nil {
				f.OnStatus(snapshot)
			}
		}
	})
	if err := s.append(tx, r, &v1.RunStreamEvent{Event: &v1.RunStreamEvent_Status{Status: snapshot}}); err != nil || r.ParentId == nil {
		return err
	}
	return s.tellParent(tx, r, makesRoom)
}

// showIn makes a session show the state of its active run.
func (r *record) showIn(s *v1.Session) {
	s.State = r.State
	s.Agent = r.Agent
	s.ActiveRunId = r.Id
	if Ended(r.State) {
		s.ActiveRunId = nil
	}
}

// begin makes a run its session's active one, and puts its prompt in the conversation.
func (s *states) begin(tx *store.Tx, r *record) error {
	head, err := journal.Head(context.Background(), tx, r.session())
	if err == nil && r.ParentId == nil {
		_, err = s.cfg.Workspace.CheckpointTx(tx, workspace.CheckpointSpec{
			Session: r.session(), Run: r.id(), Cursor: head, Label: r.Title, Automatic: true,
		})
	}
	if err != nil {
		return err
	}
	r.stored.TurnCursor = head
	r.StartTime = timestamppb.Now()
	if err := s.set(tx, r, status{state: running}); err != nil {
		return err
	}
	entries := []*v1.JournalEvent{promptEntry(r.id(), r)}
	for _, notice := range r.stored.Notices {
		entries = append(entries, entry(r.id(), gate.Warning(notice)))
	}
	tx.OnCommit(func() { s.crew.launch(r.id()) })
	return s.cfg.Journal.Append(tx, r.session(), entries...)
}

func promptEntry(run ids.ID, from *record) *v1.JournalEvent {
	e := entry(run, &v1.RunStreamEvent{Event: &v1.RunStreamEvent_Prompt{Prompt: from.stored.Request.Message}})
	e.Context = from.stored.Context
	return e
}

// end gives a run its final state, aborts its sub-tasks, and lets the queue move.
func (s *states) end(tx *store.Tx, r *record, to status) error {
	if err := s.abortSubtasks(tx, r); err != nil {
		return err
	}
	if err := s.set(tx, r, to.withRefusals(r.Refusals)); err != nil {
		return err
	}
	if err := s.wakeParent(tx, r, nil, isStale); err != nil {
		return err
	}
	return s.advance(tx, r.session())
}

// ask parks a run on a question.
func (s *states) ask(tx *store.Tx, r *record, q *gate.Question) error {
	if r.stored.Request.Unattended {
		return s.refuse(tx, r, q)
	}
	if err := s.cfg.Approvals.Save(tx, q.Approval); err != nil {
		return err
	}
	return s.waitFor(tx, r, q.Approval, q.Events...)
}

func (s *states) waitFor(tx *store.Tx, r *record, a *v1.ApprovalRecord, events ...*v1.RunStreamEvent) error {
	if err := s.append(tx, r, events...); err != nil {
		return err
	}
	r.ApprovalId = a.Id
	how := "waiting for approval; answer with `palyra approvals allow %[1]s` or `palyra approvals deny %[1]s`"
	if q := a.Request.GetQuestion(); q != nil && !q.Plan {
		how = "waiting for an answer; give it with `palyra approvals answer %s WORDS`"
	}
	return s.set(tx, r, status{state: waiting, message: fmt.Sprintf(how, ids.Of(a.Id))})
}

// wake sets a parked run going again.
func (s *states) wake(tx *store.Tx, r *record, decision *v1.ToolDecision) error {
	if decision != nil {
		if err := s.append(tx, r, &v1.RunStreamEvent{Event: &v1.RunStreamEvent_ToolDecision{ToolDecision: decision}}); err != nil {
			return err
		}
	}
	state, approval := r.State, ids.Of(r.ApprovalId)
	if err := s.set(tx, r, status{state: running}); err != nil {
		return err
	}
	tx.OnCommit(func() { s.crew.launch(r.id()) })
	return s.wakeParent(tx, r, decision, func(parent *record) bool {
		return parent.State == state && ids.Of(parent.ApprovalId) == approval
	})
}

// abort stops a run and its sub-tasks.
func (s *states) abort(tx *store.Tx, r *record) error {
	if err := s.abortOne(tx, r); err != nil {
		return err
	}
	return s.abortSubtasks(tx, r)
}

// abortOne ends a queued run here. Any other is marked, so that not even a crash
// revives it, and its worker ends it with a valid history.
func (s *states) abortOne(tx *store.Tx, r *record) error {
	if Ended(r.State) || r.stored.AbortRequested {
		return nil
	}
	if r.State == queued {
		return s.set(tx, r, status{state: aborted, message: "the prompt was taken out of the queue"})
	}
	r.stored.AbortRequested = true
	if err := r.save(tx); err != nil {
		return err
	}
	if r.State == running {
		tx.OnCommit(func() { s.crew.interrupt(r.id()) })
		return nil
	}
	a, err := s.cfg.Approvals.Cancel(tx, ids.Of(r.ApprovalId))
	if err != nil {
		return err
	}
	var decision *v1.ToolDecision
	if a != nil {
		decision = &v1.ToolDecision{CallId: a.Request.Proposal.CallId, Rule: a.Request.Rule, Reason: errAborted.Error(), ApprovalId: a.Id}
	}
	return s.wake(tx, r, decision)
}
