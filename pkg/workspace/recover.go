package workspace

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/palyra/palyra/pkg/ids"
	"github.com/palyra/palyra/pkg/rootfs"
	"github.com/palyra/palyra/pkg/store"
)

type pending struct {
	call, session ids.ID
	rollback      bool
	roots         string
	alive         int64
}

// Recover deals with what a crash interrupted: it logs what unfinished calls
// changed, finishes rollbacks and clears leftovers. Call it at start-up, before
// any Track. After a clean stop it costs one query.
func (s *Store) Recover(ctx context.Context) error {
	all, err := store.All(ctx, s.db, func(row store.Scanner) (p pending, err error) {
		err = row.Scan(&p.call, &p.session, &p.rollback, &p.roots, &p.alive)
		return p, err
	}, `SELECT call, session, rollback, roots, alive FROM workspace_pending ORDER BY alive`)
	if err != nil {
		return fmt.Errorf("recover checkpoints: %w", err)
	}
	// All are made active first, as they were, so that none gets another's changes.
	var calls []*Tracking
	for _, p := range all {
		if !p.rollback {
			t, loadErr := s.resumeCall(ctx, p)
			calls, err = append(calls, t), errors.Join(err, loadErr)
		}
	}
	for _, p := range all {
		if p.rollback {
			err = errors.Join(err, s.resumeRollback(ctx, p))
		}
	}
	for _, t := range calls {
		_, finishErr := t.Finish(ctx)
		err = errors.Join(err, finishErr)
	}
	if s.blobs.hasStrays() {
		err = errors.Join(err, s.exclusively(ctx, func() error { return s.blobs.removeStrays(ctx) }))
	}
	return err
}

func (s *Store) resumeCall(ctx context.Context, p pending) (*Tracking, error) {
	claims, err := store.All(ctx, s.db, func(row store.Scanner) (c claim, err error) {
		err = row.Scan(&c.root, &c.path, &c.old)
		return c, err
	}, `SELECT root, path, state FROM workspace_claims WHERE call = ?`, p.call)
	if err != nil {
		return nil, err
	}
	t := &Tracking{s: s, session: p.session, id: p.call, claims: map[string]claim{}, lastAlive: time.Unix(0, p.alive)}
	t.watched = strings.FieldsFunc(p.roots, func(r rune) bool { return r == 0 })
	t.roots = append(t.roots, t.watched...)
	folders := map[spot]bool{}
	for _, c := range claims {
		t.claims[c.abs()], t.roots = c, append(t.roots, c.root)
		folders[spot{c.root, path.Dir(c.path)}] = true
	}
	removeTemps(folders)
	s.activate(t)
	return t, nil
}

func (s *Store) resumeRollback(ctx context.Context, p pending) error {
	roots, unlock, err := s.lockSession(ctx, p.session)
	if err != nil {
		return err
	}
	defer unlock()
	r := &rollback{s: s, session: p.session, id: p.call, roots: roots, resumed: true}
	if r.records, err = store.All(ctx, s.db, scanRecord, selectRecords+`AND call = ? ORDER BY position`, p.session, p.call); err != nil {
		return err
	}
	// With a locked vault every step would fail, and the rollback be given up.
	if _, err := s.cfg.Cipher.Digest(nil); err != nil {
		return fmt.Errorf("finish a rollback: %w", err)
	}
	folders := map[spot]bool{}
	for _, record := range r.records {
		folders[spot{record.root, path.Dir(record.path)}] = true
	}
	removeTemps(folders)
	failures, err := r.run(context.WithoutCancel(ctx))
	for at, why := range failures {
		s.cfg.Log.Warn("an interrupted rollback left a path alone", "session", p.session, "path", at.abs(), "reason", why)
	}
	return err
}

// removeTemps removes the files of writes that a crash cut short.
func removeTemps(folders map[spot]bool) {
	for at := range folders {
		dir, err := rootfs.OpenDir(at.root, at.path)
		if err != nil {
			continue
		}
		infos, _ := list(dir)
		for _, info := range infos {
			if strings.HasPrefix(info.Name(), rootfs.TempPrefix) {
				_ = dir.Remove(info.Name())
			}
		}
		dir.Close()
	}
}
