package workspace

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/palyra/palyra/pkg/ids"
	"github.com/palyra/palyra/pkg/store"
)

// Finish ends the tracking, and returns what the call changed, without diffs.
// It does its work even if ctx has ended, since an aborted call changes files
// too. On nil, or a second time, it does nothing.
func (t *Tracking) Finish(ctx context.Context) ([]Change, error) {
	if t == nil {
		return nil, nil
	}
	const patience = 10 * time.Minute
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	records, err := t.finish(ctx)
	if err != nil {
		t.s.deactivate(t)
		return nil, fmt.Errorf("record what a call changed: %w", err)
	}
	t.s.keepQuota(ctx, t.session)
	var changes []Change
	for _, h := range histories(records) {
		changes = append(changes, h.change())
	}
	for _, abs := range t.outside {
		changes = append(changes, Change{Path: abs, Op: Modified, NotCaptured: "it is outside the workspace"})
	}
	return changes, nil
}

func (t *Tracking) finish(ctx context.Context) ([]record, error) {
	s := t.s
	unlock, err := s.lock(ctx, t.roots)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if !s.isActive(t) {
		return nil, nil
	}
	if err := s.settleRunning(ctx, t.roots); err != nil {
		return nil, err
	}
	c := s.newCapture(ctx)
	defer c.close()
	records, err := t.claimed(c)
	if err != nil {
		return nil, err
	}
	err = c.commit(store.Lazy, func(tx *store.Tx) error {
		return errors.Join(t.log(tx, records), endPending(tx, t.id))
	})
	return s.deactivate(t), err
}

// claimed returns the changes to the paths that the call named.
func (t *Tracking) claimed(c *capture) (records []record, err error) {
	t.s.mu.Lock()
	contested := maps.Clone(t.contested)
	t.s.mu.Unlock()
	for abs, claim := range t.claims {
		st, err := c.at(claim.spot)
		if err != nil {
			return nil, err
		}
		if !st.same(claim.old) {
			records = append(records, record{claim.spot, claim.old, st, contested[abs] || t.outlivedBy(abs)})
		}
	}
	return records, nil
}

func endPending(tx *store.Tx, call ids.ID) error {
	_, err := tx.Exec(`DELETE FROM workspace_pending WHERE call = ?`, call)
	return err
}
