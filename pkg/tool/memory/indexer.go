package memory

import (
	"context"
	"sync"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/model/embed"
	"github.com/palyra/palyra/pkg/store"
)

const (
	// batchSize is how many items are embedded and stored together.
	batchSize = 16
	// progressInterval is how often Reindex reports.
	progressInterval = 250 * time.Millisecond
)

// indexer is the goroutine that gives items their vectors. It exists only while there is work.
type indexer struct {
	mu     sync.Mutex // guards the rest
	pass   *pass
	again  bool // items came in after the pass last looked
	closed bool
}

type pass struct {
	cancel context.CancelFunc
	done   chan struct{}
	err    error // set before done is closed
}

// wake makes sure that every item stored so far gets a vector, and returns the
// pass that sees to it, or nil once the Store is closed.
func (s *Store) wake() *pass {
	x := &s.indexer
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.again = true; x.pass == nil && !x.closed {
		ctx, cancel := context.WithCancel(context.Background())
		x.pass = &pass{cancel: cancel, done: make(chan struct{})}
		go s.work(ctx, x.pass)
	}
	return x.pass
}

func (s *Store) work(ctx context.Context, p *pass) {
	defer close(p.done)
	defer p.cancel()
	for more := true; s.indexer.goOn(more, ctx.Err() != nil); {
		var model embed.Model
		var batch []pending
		if model, p.err = s.cfg.Model(); p.err == nil {
			batch, p.err = s.pending(ctx, model, batchSize)
		}
		if len(batch) > 0 {
			if p.err = s.index(ctx, model, batch); p.err != nil && ctx.Err() == nil {
				s.cfg.Log.Warn("index memories", "error", p.err)
			}
		}
		more = p.err == nil && len(batch) > 0
	}
}

func (x *indexer) goOn(more, stopped bool) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	if more, x.again = (more || x.again) && !stopped, false; !more {
		x.pass = nil
	}
	return more
}

// Close stops the background work. The next daemon takes it up.
func (s *Store) Close() {
	s.indexer.mu.Lock()
	p := s.indexer.pass
	s.indexer.closed = true
	s.indexer.mu.Unlock()
	if p != nil {
		p.cancel()
		<-p.done
	}
}

// pending is an item without a vector from the present model.
type pending struct {
	address
	position int64
	record   []byte
	text     string
}

// pending finds some. Those that never had a vector come first, the newest of
// them first, so a new note does not wait behind an import or a change of model.
func (s *Store) pending(ctx context.Context, model embed.Model, limit int) ([]pending, error) {
	const some = "SELECT * FROM (SELECT principal, shelf, position, record, record FROM memories WHERE "
	return store.All(ctx, s.cfg.DB, func(row store.Scanner) (p pending, err error) {
		item, err := store.Record[v1.MemoryItem](store.After(row, &p.principal, &p.shelf, &p.position, &p.record))
		p.text = item.GetText()
		return p, err
	}, some+"model = '' ORDER BY position DESC LIMIT ?2) UNION ALL "+some+"model > '' AND model < ?1) UNION ALL "+some+"model > ?1) LIMIT ?2", model.ID(), limit)
}

func (s *Store) index(ctx context.Context, model embed.Model, batch []pending) error {
	texts := make([]string, len(batch))
	for i, p := range batch {
		texts[i] = p.text
	}
	made, err := model.Embed(ctx, texts)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.cfg.DB.Write(ctx, store.Lazy, func(tx *store.Tx) error {
		for i, p := range batch {
			// The item may have changed or gone since it was read, or a search may have indexed it.
			code := embed.Compress(made[i])
			n, err := tx.Exec("UPDATE memories SET model = ?1, vector = ?2 WHERE position = ?3 AND record = ?4 AND model != ?1", model.ID(), []byte(code), p.position, p.record)
			if err != nil {
				return err
			}
			if n > 0 {
				tx.OnCommit(func() { s.vectors.add(model.ID(), p.address, entry{p.position, code}) })
			}
		}
		return nil
	})
}

// catchUp indexes the newest pending items now, and returns how many of those in where still wait.
func (s *Store) catchUp(ctx context.Context, model embed.Model, where condition) (int32, error) {
	batch, err := s.pending(ctx, model, batchSize+1)
	if err != nil || len(batch) == 0 {
		return 0, err
	}
	if len(batch) <= batchSize {
		return 0, s.index(ctx, model, batch)
	}
	defer s.wake()
	if err := s.index(ctx, model, batch[:2]); err != nil {
		return 0, err
	}
	return where.and("(m.model < ? OR m.model > ?)", model.ID(), model.ID()).count(ctx, s.cfg.DB)
}

// Reindex returns once every item has a vector from the present model.
func (s *Store) Reindex(ctx context.Context, progress func(done, total int32) error) error {
	p := s.wake()
	if p == nil {
		return fault.Busy("the daemon is stopping; try again in a moment")
	}
	for finished := false; !finished; {
		select {
		case <-p.done:
			if finished = true; p.err != nil {
				return fault.State("memories are found by keyword only: %w", p.err)
			}
		case <-time.After(progressInterval):
		case <-ctx.Done():
			return ctx.Err()
		}
		if err := s.report(ctx, progress); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) report(ctx context.Context, progress func(done, total int32) error) error {
	model, err := s.cfg.Model()
	if err != nil {
		return fault.State("memories are found by keyword only: %w", err)
	}
	var done, total int32
	where := own(ctx)
	err = s.cfg.DB.QueryRow(ctx, "SELECT count(*) FILTER (WHERE model = ?), count(*) FROM memories AS m WHERE "+where.sql,
		append([]any{model.ID()}, where.args...)...).Scan(&done, &total)
	if err != nil {
		return err
	}
	return progress(done, total)
}
