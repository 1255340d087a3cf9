package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/safety/workspace/blob"
	"github.com/palyra/palyra/pkg/store"
)

// A scan follows a command that nothing supervises, by comparing its roots before and after.
type scan struct {
	roots []string
	// contested means that another session's command was scanned in the same place at the same time.
	contested atomic.Bool
	// lastAlive is set if a crash interrupted the command.
	lastAlive time.Time

	// mu guards the rest. It is taken only with a share of the content, so whoever has all of that needs no lock.
	mu     sync.Mutex
	before map[string]picture // by root; empty once the scan has ended
	taken  time.Time
}

func (sc *scan) each(visit func(state)) {
	for _, p := range sc.before {
		for _, st := range p {
			visit(st)
		}
	}
}

// scansOf returns the calls that are being scanned in or around a root, or with "" anywhere.
func (s *Store) scansOf(root string) (all []*Tracking) {
	overlaps := func(other string) bool { return root == "" || disk.Within(root, other) || disk.Within(other, root) }
	s.mu.Lock()
	defer s.mu.Unlock()
	for t := range s.active {
		if t.scan != nil && slices.ContainsFunc(t.scan.roots, overlaps) {
			all = append(all, t)
		}
	}
	return all
}

func (t *Tracking) attachScan(sc *scan) {
	s := t.ledger.s
	s.mu.Lock()
	t.scan = sc
	s.mu.Unlock()
	for _, root := range sc.roots {
		for _, other := range s.scansOf(root) {
			if other.call.Session != t.call.Session && other.job() == nil {
				sc.contested.Store(true)
				other.scan.contested.Store(true)
			}
		}
	}
}

func (t *Tracking) startScan(ctx context.Context) error {
	s := t.ledger.s
	if err := s.Covers(t.call.Roots); err != nil {
		return err
	}
	release, err := s.share(ctx)
	if err != nil {
		return err
	}
	defer release()
	sc := &scan{before: map[string]picture{}, taken: time.Now()}
	for _, root := range t.call.Roots {
		if t.rootOf(root) != root || slices.Contains(sc.roots, root) {
			continue
		}
		now, gap, err := s.refreshBaseline(ctx, root)
		s.tendIn(ingestDelay)
		switch {
		case err != nil:
			return fmt.Errorf("scan %s: %w", root, err)
		case gap != "" && !t.call.Partial:
			return notCovered("%s", gap)
		}
		sc.roots = append(sc.roots, root)
		sc.before[root] = now
	}
	now := time.Now().UnixNano()
	err = s.db.Write(ctx, store.Lazy, func(tx *store.Tx) error {
		roots := []byte(strings.Join(sc.roots, "\x00") + "\x00")
		_, err := tx.Exec(`INSERT OR REPLACE INTO workspace_pending (call, session, rollback, roots, alive) VALUES (?, ?, 0, ?, ?)`,
			t.call.ID, t.call.Session, roots, now)
		for _, root := range sc.roots {
			if err == nil {
				_, err = tx.Exec(`INSERT OR REPLACE INTO workspace_users VALUES (?, ?, ?)`, root, t.call.Session, now)
			}
		}
		return err
	})
	if err == nil {
		t.attachScan(sc)
	}
	return err
}

func (t *Tracking) endScan(ctx context.Context) error {
	const patience = 10 * time.Minute
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := t.rescan(ctx, false); err != nil {
		return err
	}
	return t.ledger.s.db.Write(ctx, store.Lazy, func(tx *store.Tx) error { return endPending(tx, t.call.ID) })
}

// rescanJobs logs what a session's scanned jobs have changed so far.
func (s *Store) rescanJobs(ctx context.Context, session ids.ID) {
	for _, t := range s.scansOf("") {
		if t.call.Session != session || t.job() == nil {
			continue
		}
		if err := t.rescan(ctx, true); err != nil {
			s.cfg.Log.Warn("could not scan what a job changed", "error", err)
		}
	}
}

// rescan logs what has changed since the last picture, and takes another if the call goes on.
func (t *Tracking) rescan(ctx context.Context, goesOn bool) error {
	s, sc := t.ledger.s, t.scan
	release, err := s.share(ctx)
	if err != nil {
		return err
	}
	defer release()
	sc.mu.Lock()
	defer sc.mu.Unlock()
	began := time.Now()
	defer func() { sc.taken = began }()
	for root, before := range sc.before {
		records, err := t.differences(ctx, root, before)
		if err == nil {
			err = t.ledger.addScanned(records)
		}
		// The records must be stored before their content can leave the baseline.
		if err = errors.Join(err, t.ledger.flush(ctx)); err != nil {
			return fmt.Errorf("scan %s: %w", root, err)
		}
		if !goesOn {
			delete(sc.before, root)
		} else if sc.before[root], _, err = s.refreshBaseline(ctx, root); err != nil {
			delete(sc.before, root)
			return err
		}
	}
	return nil
}

// addScanned logs changes that have been made already.
func (l *ledger) addScanned(records []*record) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range records {
		if l.segment != nil && l.segment.records >= maxSegmentRecords {
			l.rotate()
		}
		if err := l.open(); err != nil {
			return err
		}
		r.checkpoint = l.checkpoint
		n := l.top.find(r.path, true)
		own := n.kept && n.touched && n.left.same(r.old)
		switch {
		case r.movedTo != "" || !r.old.hasContent():
		case own && !r.old.linked:
			r.old.sum = r.old.digest()
			r.old.keeping = unneeded
		case r.old.keeping == cloned:
			if r.old.keeping = staged; os.Link(l.s.staging.clone(r.old.sum), l.segment.content(l.segment.records+1)) != nil {
				r.old.keeping = missUnreadable
			}
			r.old.sum = blob.Sum{}
		}
		var flags int64
		if r.uncertain {
			flags = flagUncertain
		}
		l.segment.addClose(l.segment.addRecord(r), r.new.bare(), flags)
		if r.movedTo != "" {
			n.replace(l.top.find(r.movedTo, true))
		}
		if n.change == nil {
			n.remember(r.old)
			n.left, n.touched, n.when, n.segment = r.new, !r.uncertain, time.Now(), nil
			n.kept = own || r.movedTo == ""
		}
	}
	return l.write()
}

// noteScansAlive dates a crash for the commands that are being scanned.
func (s *Store) noteScansAlive(ctx context.Context) error {
	scans := s.scansOf("")
	if len(scans) == 0 {
		return nil
	}
	return s.db.Write(ctx, store.Lazy, func(tx *store.Tx) (err error) {
		for _, t := range scans {
			_, updateErr := tx.Exec(`UPDATE workspace_pending SET alive = ? WHERE call = ?`, time.Now().UnixNano(), t.call.ID)
			err = errors.Join(err, updateErr)
		}
		return err
	})
}
