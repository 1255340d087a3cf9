package session

import (
	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/store"
)

// Idle refuses a session that has an active run.
func Idle(s *v1.Session) error {
	if s.ActiveRunId != nil {
		return fault.State("the session has an active run; wait for it, or stop it with `palyra sessions abort %s`", ids.Of(s.Id))
	}
	return nil
}

// Amend appends an event that changes the conversation of an idle session: a
// rewind, a compaction or the undoing of one.
func (st *Store) Amend(tx *store.Tx, id ids.ID, e *v1.RunStreamEvent) error {
	s, err := Update(tx, id, func(s *v1.Session) { s.ContextTokens = e.GetCompaction().GetTokensAfter() })
	if err != nil {
		return err
	}
	if err := Idle(s); err != nil {
		return err
	}
	return st.Journal.Append(tx, id, &v1.JournalEvent{Event: e})
}

// Rewind puts the conversation of an idle session back as it was at a cursor.
func (st *Store) Rewind(tx *store.Tx, id ids.ID, cursor uint64) error {
	return st.Amend(tx, id, &v1.RunStreamEvent{Event: &v1.RunStreamEvent_Rewind{Rewind: &v1.Rewind{Cursor: cursor}}})
}
