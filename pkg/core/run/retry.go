package run

import (
	"cmp"
	"context"

	"google.golang.org/protobuf/proto"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/safety/workspace"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/journal"
)

// LastTurn returns the id of the run that the conversation ends with, or "".
func (m *Manager) LastTurn(ctx context.Context, session ids.ID) (run ids.ID, err error) {
	err = m.cfg.Journal.Back(ctx, session, journal.End, journal.Conversation, func(e *v1.JournalEvent) bool {
		run = ids.Of(e.Event.RunId)
		return run == ""
	})
	return run, err
}

// Retry starts a run's prompt again; with no run given, that of the session's
// last turn. A last turn first leaves the conversation. Its files stay as they are.
func (m *Manager) Retry(ctx context.Context, req *v1.RetryRunRequest, session ids.ID) (*v1.Run, error) {
	id := ids.Of(req.RunId)
	var err error
	if id == "" {
		if id, err = m.LastTurn(ctx, session); err != nil || id == "" {
			return nil, cmp.Or(err, fault.State("the conversation is empty, so there is nothing to retry"))
		}
	}
	old, err := loadFor(ctx, m.cfg.DB, id)
	switch {
	case err != nil:
		return nil, err
	case session != "" && old.session() != session:
		return nil, fault.State("the last turn was made before this session was branched off; send its prompt again")
	case !Ended(old.State):
		return nil, fault.State("the run has not ended; wait for it, or stop it with `palyra sessions abort %s`", old.session())
	}
	last, err := m.LastTurn(ctx, old.session())
	if err != nil {
		return nil, err
	}
	again := proto.CloneOf(old.stored.Request)
	again.SessionId, again.Agent, again.Background, again.Budget = old.SessionId, old.Agent, old.Background, old.Budget
	again.Model, again.Caller = cmp.Or(req.Model, again.Model), req.Caller
	if err := addSteering(ctx, m.cfg.Journal, old, again.Message); err != nil {
		return nil, err
	}
	return m.start(ctx, again, func(tx *store.Tx) error {
		head, err := journal.Head(ctx, tx, old.session())
		if err != nil || last != id {
			return err
		}
		spec := workspace.CheckpointSpec{Session: old.session(), Cursor: head, Label: "before a retry", Automatic: true}
		if _, err := m.cfg.Workspace.CheckpointTx(tx, spec); err != nil {
			return err
		}
		return m.cfg.Sessions.Rewind(tx, old.session(), old.stored.TurnCursor)
	})
}

// addSteering adds to a run's prompt those that steered it, so that a retry loses no correction.
func addSteering(ctx context.Context, events *journal.Journal, r *record, message *v1.MessageEnvelope) error {
	first := true
	return events.Read(ctx, journal.Range{Session: r.session(), Run: r.id(), After: r.FirstCursor - 1, Class: journal.Conversation}, func(e *v1.JournalEvent) bool {
		if p := e.Event.GetPrompt(); p != nil && !p.Origin.GetAutomatic() {
			if !first {
				message.Text, message.Attachments = message.Text+"\n\n"+p.Text, append(message.Attachments, p.Attachments...)
			}
			first = false
		}
		return true
	})
}
