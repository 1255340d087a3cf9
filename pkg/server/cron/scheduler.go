// Package cron runs prompts on a schedule.
//
// The database holds all of its state. One transaction records a slot and moves
// its routine past it, so a slot is neither lost nor fired twice. A run's id is
// recorded before the run starts, so starting it again after a crash finds the
// same run. Reads change nothing.
package cron

import (
	"context"
	"database/sql"
	"log/slog"
	"sync"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/store"
)

const (
	// longestSleep bounds how late a suspend or a change of the clock is
	// noticed, since timers count neither. It is less than MaxLateness.
	longestSleep = 30 * time.Second
	// errorRest is the wait after a step that failed.
	errorRest = 5 * time.Second
)

// Runs is what routines need of run.Manager.
type Runs interface {
	Start(ctx context.Context, req *v1.RunRequest) (*v1.Run, error)
	Get(ctx context.Context, id ids.ID) (*v1.Run, error)
	Abort(ctx context.Context, id ids.ID) (*v1.Run, error)
	Outcome(ctx context.Context, r *v1.Run) (string, *v1.ToolApprovalRequest, error)
}

// Config is what a Scheduler works with.
type Config struct {
	DB   *store.DB
	Runs Runs
	// Vet refuses a routine whose agent or approval mode the caller in ctx could not run.
	Vet func(ctx context.Context, r *v1.Routine) error
	// VetNotify refuses a channel that does not exist.
	VetNotify func(ctx context.Context, notify string) error
	// Check says whether a routine would have its model.
	Check func(context.Context, *v1.CheckRoutineRequest) *v1.CheckRoutineResponse
	// Report tells people of an answer, a failure or a question, as a part of tx.
	Report func(tx *store.Tx, n *v1.Notice) error
	// Token returns who a token stands for, or a fault.ErrDenied if it has ended.
	Token func(ctx context.Context, id ids.ID) (access.Caller, error)
	// ScratchDir holds the workspaces of sessions that were given none.
	ScratchDir string
	// Clean masks secrets.
	Clean func(string) string
	Log   *slog.Logger
	Now   func() time.Time
}

// Scheduler keeps routines and fires them.
type Scheduler struct {
	cfg   Config
	poked chan struct{}
	// mu is held across each reading, changing and writing back of a routine or a slot.
	mu sync.Mutex
}

// New returns a Scheduler. Nothing fires until Serve is called.
func New(c Config) *Scheduler { return &Scheduler{cfg: c, poked: make(chan struct{}, 1)} }

// OnStatus must be told of each change of a run's state. It does not block.
func (s *Scheduler) OnStatus(r *v1.Run) {
	if r.Channel == v1.Channel_CHANNEL_CRON {
		s.poke()
	}
}

func (s *Scheduler) poke() {
	select {
	case s.poked <- struct{}{}:
	default:
	}
}

// Serve fires routines until ctx ends. However many there are, waiting costs
// a few lookups in an index every longestSleep, and with none it costs nothing.
func (s *Scheduler) Serve(ctx context.Context) {
	for ctx.Err() == nil {
		var alarm <-chan time.Time
		if next, err := s.step(ctx); err != nil && ctx.Err() == nil {
			s.cfg.Log.Error("fire routines", "error", err)
			alarm = time.After(errorRest)
		} else if !next.IsZero() {
			alarm = time.After(min(next.Sub(s.cfg.Now()), longestSleep))
		}
		select {
		case <-alarm:
		case <-s.poked:
		case <-ctx.Done():
		}
	}
}

// step does what is due, and returns when there is more, or the zero time for never.
func (s *Scheduler) step(ctx context.Context) (time.Time, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.cfg.Now()
	// Runs that have ended are settled first, so that they do not count as overlap.
	for _, part := range []func(context.Context, time.Time) error{s.followAll, s.fireDue, s.startQueued} {
		if err := part(ctx, now); err != nil {
			return time.Time{}, err
		}
	}
	// A wake that has passed waits for a run to end, which pokes.
	var next sql.NullInt64
	err := s.cfg.DB.QueryRow(ctx, `SELECT min(t) FROM (SELECT min(due) AS t FROM routines WHERE due IS NOT NULL
		UNION ALL SELECT min(wake) FROM routine_runs WHERE outcome < 5 AND wake > ?)`, now.UnixMilli()).Scan(&next)
	if err != nil || !next.Valid {
		return time.Time{}, err
	}
	return time.UnixMilli(next.Int64), nil
}
