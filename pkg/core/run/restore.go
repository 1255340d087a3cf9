package run

import (
	"context"
	"errors"
	"fmt"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/redact"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/core/gate"
	"github.com/palyra/palyra/pkg/core/history"
	"github.com/palyra/palyra/pkg/core/loop"
	"github.com/palyra/palyra/pkg/safety/approval"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/journal"
	"github.com/palyra/palyra/pkg/tool"
)

const (
	restoredRun = "the run had not ended when the backup was made, and may have gone on afterwards; look at the workspace, then send a new prompt"
	// Even a call that has no start here may have been made after the backup.
	restoredCall = "This session was restored from a backup, so this call's outcome is unknown, and more work may have followed it. Check what happened before you repeat anything."
)

// AfterRestore aborts the open runs of a restored database, and returns how many
// there were. The daemon that made the backup went on with them, so to resume
// one, answer its approval or start it from the queue could run a command twice.
func AfterRestore(ctx context.Context, db *store.DB) (int, error) {
	events := journal.New(db)
	cfg := &Config{
		DB: db, Journal: events, Approvals: approval.New(db), Redactor: redact.New(),
		History: history.Source{Journal: events, Cipher: noKey{}},
	}
	s := &states{cfg: cfg, keys: newKeyring(cfg)} // with no crew, as nothing is started
	all, err := store.All(ctx, db, scanRecord, selectRuns+"INDEXED BY runs_open WHERE open ORDER BY position")
	if err != nil {
		return 0, err
	}
	for _, r := range all {
		if err := s.closeRestored(ctx, r); err != nil {
			return 0, fmt.Errorf("end run %s: %w", r.id(), err)
		}
	}
	return len(all), nil
}

// noKey leaves messages masked, which is enough to find their calls.
type noKey struct{ history.Cipher }

func (noKey) Open(_, _ []byte) ([]byte, error) { return nil, errors.ErrUnsupported }

func (s *states) closeRestored(ctx context.Context, r *record) error {
	entries := []*v1.JournalEvent{entry(r.id(), gate.Warning("the session was restored from a backup"))}
	entries[0].Skipped = journal.CrashGap // its watchers have seen later events
	if r.State != queued {
		ends, err := s.looseEnds(ctx, r)
		if err != nil {
			return err
		}
		entries = append(entries, ends...)
	}
	return s.cfg.DB.Write(ctx, store.Synced, func(tx *store.Tx) error {
		if _, err := s.cfg.Approvals.Cancel(tx, ids.Of(r.ApprovalId)); err != nil {
			return err
		}
		if err := s.cfg.Journal.Append(tx, r.session(), entries...); err != nil {
			return err
		}
		return s.set(tx, r, status{state: aborted, message: restoredRun})
	})
}

// looseEnds returns the entries that void r's unfinished message and answer its calls.
func (s *states) looseEnds(ctx context.Context, r *record) (entries []*v1.JournalEvent, _ error) {
	_, open, err := lastOf(ctx, s.cfg.Journal, r)
	if err != nil {
		return nil, err
	}
	if open != nil {
		entries = append(entries, entry(r.id(), loop.Discard(open.MessageId, open.Attempt)))
	}
	view, err := s.cfg.History.Load(ctx, r.session())
	if err != nil {
		return nil, err
	}
	for _, call := range view.Pending() {
		name, _ := tool.Unwrap(call.Tool, []byte(call.Input))
		result := &v1.ToolResult{CallId: call.Id, Tool: text.Line(name, titleRunes), Text: restoredCall, Failed: true}
		entries = append(entries, entry(r.id(), &v1.RunStreamEvent{Event: &v1.RunStreamEvent_ToolResult{ToolResult: result}}))
	}
	return entries, nil
}
