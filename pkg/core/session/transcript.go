package session

import (
	"context"
	"slices"
	"strconv"

	"google.golang.org/protobuf/proto"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/page"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/journal"
)

// A page of a transcript also ends at this size, so that it fits a response.
const transcriptPageBytes = 4 << 20

// Transcript returns up to size entries that end at a cursor, oldest first, and
// the token for the page before them.
func (st *Store) Transcript(ctx context.Context, id ids.ID, end uint64, size int) ([]*v1.RunStreamEvent, string, error) {
	var entries []*v1.JournalEvent
	next, bytes := "", 0
	err := st.Journal.Back(ctx, id, end, journal.Transcript, func(e *v1.JournalEvent) bool {
		if len(entries) == size || bytes > transcriptPageBytes {
			next = page.Token(strconv.FormatUint(e.Event.Cursor, 10))
			return false
		}
		entries, bytes = append(entries, e), bytes+proto.Size(e)
		return true
	})
	var events []*v1.RunStreamEvent
	for _, e := range slices.Backward(entries) {
		events = append(events, whole(e)...)
	}
	return events, next, err
}

// whole returns an entry as clients see it, with a finished message as one
// piece for each of its blocks.
func whole(e *v1.JournalEvent) []*v1.RunStreamEvent {
	var events []*v1.RunStreamEvent
	end := e.Event.GetMessageEnd()
	for _, part := range e.GetMessage().GetParts() {
		event := &v1.RunStreamEvent{SessionId: e.Event.SessionId, RunId: e.Event.RunId, Cursor: e.Event.Cursor, Time: e.Event.Time}
		piece := &v1.TextPiece{MessageId: end.GetMessageId(), Attempt: end.GetAttempt(), Text: part.GetText() + part.GetThinking()}
		switch {
		case piece.Text == "":
			continue
		case part.GetText() != "":
			event.Event = &v1.RunStreamEvent_Text{Text: piece}
		default:
			event.Event = &v1.RunStreamEvent_Thinking{Thinking: piece}
		}
		events = append(events, event)
	}
	return append(events, e.Event)
}

// entries returns the whole of a session as it stood at a cursor, oldest first.
func (st *Store) entries(ctx context.Context, id ids.ID, end uint64) ([]*v1.JournalEvent, error) {
	var all []*v1.JournalEvent
	err := st.Journal.Back(ctx, id, end, journal.Transcript, func(e *v1.JournalEvent) bool {
		all = append(all, e)
		return true
	})
	slices.Reverse(all)
	return all, err
}

// Branch makes a new session of from's conversation as it stood at a cursor.
// The events are copied, so that deleting either session leaves the other
// whole. They keep their cursors, because compactions refer to those.
func (st *Store) Branch(ctx context.Context, from *v1.Session, end uint64, key, label string) (*v1.Session, error) {
	all, err := st.entries(ctx, ids.Of(from.Id), end)
	if err != nil {
		return nil, err
	}
	id := ids.New()
	branch := &v1.Session{
		Id: id.Proto(), Key: key, Label: label, Title: from.Title, Principal: from.Principal, Channel: from.Channel,
		Workspace: from.Workspace, Agent: from.Agent, Model: from.Model, ApprovalMode: from.ApprovalMode,
		BranchedFromId: from.Id, Tainted: from.Tainted, Worktree: from.Worktree,
	}
	all = slices.DeleteFunc(all, func(e *v1.JournalEvent) bool { return e.Event.GetStatus() != nil || e.Event.GetUsage() != nil })
	last := uint64(0)
	for _, e := range all {
		e.Skipped, last = e.Event.Cursor-last-1, e.Event.Cursor
		if e.Message != nil {
			branch.Turns++
		}
	}
	err = st.Artifacts.Share(ids.Of(from.Id), id)
	if err == nil {
		// Nothing shows the copy until its session is there, which comes last.
		err = st.DB.InSlices(ctx, func(tx *store.Tx) (bool, error) {
			some := all[:min(len(all), 4)]
			all = all[len(some):]
			return len(all) > 0, st.Journal.Copy(tx, id, some...)
		})
	}
	if err == nil {
		err = st.DB.Write(ctx, store.Synced, func(tx *store.Tx) error {
			if err := Insert(tx, branch); err != nil {
				return err
			}
			_, err := tx.Exec("INSERT INTO agent_bindings SELECT ?, principal, channel, agent, created FROM agent_bindings WHERE session = ?",
				id, ids.Of(from.Id))
			return err
		})
	}
	if err != nil {
		_ = st.Erase(context.WithoutCancel(ctx), id) // or the next daemon does
		return nil, err
	}
	return branch, nil
}
