package run

import (
	"context"
	"fmt"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/core/gate"
	"github.com/palyra/palyra/pkg/core/loop"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/journal"
)

// Recover takes up the runs that the last daemon left working. Parked and
// queued runs need nothing: they are only rows.
func (m *Manager) Recover(ctx context.Context) error {
	all, err := store.All(ctx, m.cfg.DB, scanRecord, selectRuns+"INDEXED BY runs_open WHERE open AND state = ?", running)
	if err != nil || len(all) == 0 {
		return err
	}
	lasts := make([]*v1.RunStreamEvent, len(all))
	pieces := make([]*v1.TextPiece, len(all))
	for i, r := range all {
		if lasts[i], pieces[i], err = lastOf(ctx, m.cfg.Journal, r); err != nil {
			m.cfg.Log.Error("a run's journal cannot be read", "run", r.id(), "error", err) // its worker fails it
		}
	}
	return m.cfg.DB.Write(ctx, store.Synced, func(tx *store.Tx) error {
		for i, r := range all {
			if err := m.states.revive(tx, r, lasts[i], pieces[i]); err != nil {
				return fmt.Errorf("resume run %s: %w", r.id(), err)
			}
		}
		return nil
	})
}

// lastOf returns a run's last event, and the last piece of a message that it left unfinished.
func lastOf(ctx context.Context, events *journal.Journal, r *record) (last *v1.RunStreamEvent, open *v1.TextPiece, err error) {
	err = events.Read(ctx, journal.Range{Session: r.session(), Run: r.id(), After: r.FirstCursor - 1}, func(e *v1.JournalEvent) bool {
		switch last = e.Event; event := last.Event.(type) {
		case *v1.RunStreamEvent_Text:
			open = event.Text
		case *v1.RunStreamEvent_Thinking:
			open = event.Thinking
		case *v1.RunStreamEvent_MessageEnd, *v1.RunStreamEvent_Discard:
			open = nil
		}
		return true
	})
	return last, open, err
}

func (s *states) revive(tx *store.Tx, r *record, last *v1.RunStreamEvent, open *v1.TextPiece) error {
	entries := []*v1.JournalEvent{entry(r.id(), gate.Warning("the daemon restarted; the run goes on from its journal"))}
	if !r.stored.Suspended {
		r.stored.Crashes++
		entries[0].Skipped = journal.CrashGap
	}
	r.stored.Suspended = false
	if open != nil {
		entries = append(entries, entry(r.id(), loop.Discard(open.MessageId, open.Attempt)))
	}
	if err := s.cfg.Journal.Append(tx, r.session(), entries...); err != nil {
		return err
	}
	if last != nil && time.Since(last.Time.AsTime()) > StaleAfter && !r.stored.AbortRequested {
		return s.set(tx, r, status{parked, v1.StopReason_STOP_REASON_STALE, fmt.Sprintf(
			"the run was interrupted more than an hour ago; go on with `palyra sessions resume %[1]s`, or stop it with `palyra sessions abort %[1]s`", r.session())})
	}
	tx.OnCommit(func() { s.crew.launch(r.id()) })
	return r.save(tx)
}
