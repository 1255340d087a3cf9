package workspace

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/store"
)

const (
	// ingestDelay lets quick steps in a row share a segment.
	ingestDelay = time.Second
	// upkeepInterval is between two rounds while there is something to watch over.
	upkeepInterval = 5 * time.Second
	// A ledger is dropped after idleTime, or once maxIdleLedgers others have been used since.
	// Its session then keeps again what it changes again.
	idleTime       = 10 * time.Minute
	maxIdleLedgers = 128
)

// ledger returns a session's ledger. The caller owes a leave.
func (s *Store) ledger(ctx context.Context, session ids.ID) (*ledger, error) {
	s.mu.Lock()
	l := s.ledgers[session]
	if l == nil {
		l = newLedger(s, session)
		s.ledgers[session] = l
	}
	l.users++
	s.mu.Unlock()
	if l.latest.Load() > 0 {
		return l, nil
	}
	latest, err := store.Column[int64](s.db.QueryRow(ctx, `SELECT coalesce(max(number), 0) FROM workspace_checkpoints WHERE session = ?`, session))
	if err != nil {
		s.leave(l)
		return nil, err
	}
	l.latest.CompareAndSwap(0, latest)
	return l, nil
}

// leave drops a ledger that has logged nothing, as most do.
func (s *Store) leave(l *ledger) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l.users--
	l.used = time.Now()
	if l.users == 0 && !l.logged.Load() && s.ledgers[l.session] == l {
		delete(s.ledgers, l.session)
	}
}

func (s *Store) loadedLedger(session ids.ID) *ledger {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ledgers[session]
}

func (s *Store) loadedLedgers() []*ledger {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.ledgers))
}

// beginTurn is told of each new checkpoint. It must not block.
func (s *Store) beginTurn(session ids.ID, checkpoint int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := s.ledgers[session]
	if l == nil {
		return
	}
	l.latest.Store(checkpoint)
	if l.users > 0 && s.life.Err() == nil { // a job
		s.working.Go(func() { s.catchUp(s.life, l) })
	}
}

// catchUp returns once what a session's jobs did before its latest checkpoint is told
// apart from what they do after it.
func (s *Store) catchUp(ctx context.Context, l *ledger) {
	l.turning.Lock()
	defer l.turning.Unlock()
	l.mu.Lock()
	behind := l.checkpoint != l.latest.Load()
	l.mu.Unlock()
	if !behind {
		return
	}
	s.rescanJobs(ctx, l.session)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.catchUp(ctx)
}

// tendIn makes sure of a round of upkeep within a time.
func (s *Store) tendIn(wait time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	at := time.Now().Add(wait)
	if s.life.Err() != nil || s.upkeep != nil && s.upkeepAt.Before(at) {
		return
	}
	if s.upkeep != nil {
		s.upkeep.Stop()
	}
	s.upkeepAt = at
	s.upkeep = time.AfterFunc(wait, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.upkeep = nil
		if s.life.Err() == nil {
			s.working.Go(func() { s.tend(s.life, time.Now()) })
		}
	})
}

// tend ingests what has been logged, keeps the quota, and drops idle ledgers.
func (s *Store) tend(ctx context.Context, now time.Time) {
	release, err := s.share(ctx)
	if err != nil {
		return
	}
	for _, l := range s.loadedLedgers() {
		l.mu.Lock()
		if l.segment != nil && (l.segment.records > l.segment.carried || len(l.fresh)+len(l.held) == 0) {
			l.rotate()
		}
		l.mu.Unlock()
		err = errors.Join(err, l.ingestClosed(ctx))
	}
	err = errors.Join(err, s.noteScansAlive(ctx))
	release()
	settled, collectErr := s.keepQuota(ctx)
	if err = errors.Join(err, collectErr); err != nil && ctx.Err() == nil {
		s.cfg.Log.Warn("could not tend checkpoints", "error", err)
	}
	switch remaining := s.dropIdle(now); {
	case err != nil || !settled || len(s.trackings("")) > 0:
		s.tendIn(upkeepInterval)
	case remaining > 0:
		s.tendIn(idleTime)
	}
}

// dropIdle returns how many ledgers are left.
func (s *Store) dropIdle(now time.Time) (remaining int) {
	s.mu.Lock()
	latestFirst := slices.SortedFunc(maps.Values(s.ledgers), func(a, b *ledger) int { return b.used.Compare(a.used) })
	s.mu.Unlock()
	for rank, l := range latestFirst {
		l.mu.Lock()
		s.mu.Lock()
		stale := now.Sub(l.used) >= idleTime || rank >= maxIdleLedgers
		if l.users == 0 && l.segment == nil && len(l.closed) == 0 && stale {
			delete(s.ledgers, l.session)
		} else {
			remaining++
		}
		s.mu.Unlock()
		l.mu.Unlock()
	}
	return remaining
}

// flushAll moves all that has been logged into the database.
func (s *Store) flushAll(ctx context.Context) error {
	release, err := s.share(ctx)
	if err != nil {
		return err
	}
	defer release()
	for _, l := range s.loadedLedgers() {
		err = errors.Join(err, l.flush(ctx))
	}
	return err
}

// flushed calls use once all of a session's changes are in the database. Content stays in place meanwhile.
func (s *Store) flushed(ctx context.Context, session ids.ID, use func() error) error {
	if l := s.loadedLedger(session); l != nil {
		s.catchUp(ctx, l)
		s.rescanJobs(ctx, session)
	}
	release, err := s.share(ctx)
	if err != nil {
		return err
	}
	defer release()
	if l := s.loadedLedger(session); l != nil {
		if err := l.flush(ctx); err != nil {
			return err
		}
	}
	return use()
}
