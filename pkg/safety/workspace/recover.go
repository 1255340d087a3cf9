package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/rootfs"
	"github.com/palyra/palyra/pkg/safety/workspace/dirfd"
	"github.com/palyra/palyra/pkg/store"
)

// A pending row is a scanned command or a rollback that has begun and not ended.
type pending struct {
	call, session ids.ID
	rollback      bool
	roots         string
	alive         int64
	target        ids.ID
	forced        bool
}

// Recover deals with what a crash interrupted: it notes how unfinished calls left their
// files, finishes rollbacks and clears leftovers. Call it at start-up, before any Track.
func (s *Store) Recover(ctx context.Context) error {
	err := s.recoverSegments(ctx)
	all, listErr := store.All(ctx, s.db, func(row store.Scanner) (p pending, err error) {
		err = row.Scan(&p.call, &p.session, &p.rollback, &p.roots, &p.alive, &p.target, &p.forced)
		return p, err
	}, `SELECT call, session, rollback, roots, alive, target, forced FROM workspace_pending ORDER BY alive`)
	err = errors.Join(err, listErr)
	// All scans are taken up before any ends, so that none gets another's changes for sure.
	var scans []*Tracking
	for _, p := range all {
		if !p.rollback {
			t, resumeErr := s.resumeScan(ctx, p)
			scans = append(scans, t)
			err = errors.Join(err, resumeErr)
		}
	}
	for _, t := range scans {
		_, finishErr := t.Finish(ctx)
		err = errors.Join(err, finishErr)
	}
	for _, p := range all {
		if p.rollback {
			err = errors.Join(err, s.resumeRollback(ctx, p))
		}
	}
	if plain, _ := os.ReadDir(s.blobs.PlainDir); s.blobs.HasStrays() || len(plain) > 0 {
		s.sweepDue.Store(true)
		s.tendIn(ingestDelay)
	}
	if err != nil {
		return fmt.Errorf("recover checkpoints: %w", err)
	}
	return nil
}

// recoverSegments closes the records that were open, and leaves the segments to be ingested as usual.
func (s *Store) recoverSegments(ctx context.Context) error {
	entries, _ := os.ReadDir(s.staging.segments())
	var numbers []int64
	for _, entry := range entries {
		if number, err := strconv.ParseInt(entry.Name(), 10, 64); err == nil {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	for _, number := range numbers {
		g := s.staging.segment("", number)
		records, _ := g.read()
		if len(records) == 0 {
			_ = os.RemoveAll(g.dir) // the next start tries again
			continue
		}
		g.retried = true
		g.closeOpen(records)
		for i, r := range records {
			if r.old.keeping == staged {
				g.bytes += s.room.take(r.old.size)
				s.staging.notice(r.old.id, g.content(i+1))
			}
		}
		l, err := s.ledger(ctx, g.session)
		if err != nil {
			return err
		}
		l.logged.Store(true)
		l.mu.Lock()
		l.closed = append(l.closed, g)
		l.mu.Unlock()
		s.leave(l)
		s.tendIn(0)
	}
	return nil
}

// closeOpen gives each open record of a crashed daemon's segment the state that its path has now.
func (g *segment) closeOpen(records []*logged) {
	info, err := os.Stat(filepath.Join(g.dir, logName))
	if err != nil {
		return
	}
	// The last entry may be cut short, so the closes go after the last whole one.
	g.size = g.wholeEntries()
	if last := records[len(records)-1]; last.open && last.movedTo != "" {
		g.closeRename(records)
	}
	for i, r := range records {
		if !r.open {
			continue
		}
		path := r.path
		for _, later := range records[i+1:] {
			if later.movedTo != "" && later.new.kind == folder && disk.Within(later.path, path) {
				path = later.movedTo + path[len(later.path):]
			}
		}
		removeTemps(filepath.Dir(path))
		var flags int64
		if outlived(path, info.ModTime(), 2*heartbeat) {
			flags = flagUncertain
		}
		g.addClose(i+1, look(path), flags)
	}
	// If this fails, the closes are ingested from memory.
	if g.log, err = os.OpenFile(filepath.Join(g.dir, logName), os.O_WRONLY, 0); err == nil {
		_ = g.log.Truncate(g.size)
		_ = g.write()
		_ = g.log.Close()
	}
}

// closeRename settles the rename that a log ends with, which may or may not have been made.
func (g *segment) closeRename(records []*logged) {
	last := records[len(records)-1]
	last.open = false
	if look(last.path).id == last.old.id {
		g.addClose(len(records), state{}, 0)
		return
	}
	last.new = last.old
	if now := look(last.movedTo); now.id == last.old.id && now.modified == last.old.modified {
		last.new = now
	}
	g.addClose(len(records), last.new.bare(), 0)
	for i, r := range records {
		if r.open && r.path == last.movedTo {
			r.open = false
			g.addClose(i+1, state{}, 0)
		}
	}
}

// outlived reports whether a path changed more than a while after the daemon's last sign
// of life. A deletion is dated by the nearest folder that is left.
func outlived(path string, alive time.Time, while time.Duration) bool {
	if alive.IsZero() {
		return false
	}
	info, err := dirfd.Stat(path)
	if err != nil {
		return path == filepath.Dir(path) || outlived(filepath.Dir(path), alive, while)
	}
	return info.Changed > alive.Add(while).UnixNano()
}

// removeTemps removes the files of writes that a crash cut short.
func removeTemps(dir string) {
	e, err := dirfd.At(dir)
	if err != nil {
		return
	}
	defer e.Close()
	names, _ := e.Names()
	for _, name := range names {
		if !strings.HasPrefix(name, rootfs.TempPrefix) {
			continue
		}
		if temp, err := dirfd.At(filepath.Join(dir, name)); err == nil {
			_ = temp.Remove(false)
			temp.Close()
		}
	}
}

func (s *Store) resumeScan(ctx context.Context, p pending) (*Tracking, error) {
	sc := &scan{before: map[string]picture{}, lastAlive: time.Unix(0, p.alive)}
	sc.roots = strings.FieldsFunc(p.roots, func(r rune) bool { return r == 0 })
	for _, root := range sc.roots {
		before, err := s.loadBaseline(ctx, root)
		if err != nil {
			return nil, err
		}
		sc.before[root] = before
	}
	t, err := s.newTracking(ctx, Call{Session: p.session, ID: p.call, Roots: sc.roots}, byScan)
	if err != nil {
		return nil, err
	}
	s.catchUp(ctx, t.ledger)
	t.attachScan(sc)
	return t, nil
}

// resumeRollback plans the rollback again, from where it stopped. It forces nothing that was edited meanwhile.
func (s *Store) resumeRollback(ctx context.Context, p pending) error {
	// With a locked vault every step would fail, and the rollback be given up.
	if _, err := s.cfg.Cipher.NewDigest(); err != nil {
		return fmt.Errorf("finish a rollback: %w", err)
	}
	return s.flushed(ctx, p.session, func() error {
		h, cp, err := s.since(ctx, p.session, p.target)
		if err != nil {
			return err
		}
		planner := s.newPlanner(ctx, h, cp)
		planner.forces = func(now state) bool { return p.forced && now.changed <= p.alive }
		if err := planner.run(); err != nil {
			return err
		}
		tight, _ := planner.checkRoom() // what fits is restored
		var out Outcome
		err = s.carryOut(context.WithoutCancel(ctx), planner, p.call, tight, &out)
		for _, st := range out.Steps {
			if !st.Action.acts() {
				s.cfg.Log.Warn("an interrupted rollback left a path alone", "session", p.session, "path", st.Path, "reason", st.Reason)
			}
		}
		return err
	})
}
