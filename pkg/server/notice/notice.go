// Package notice decides what a person who is not at a screen is told: the
// questions that nobody answers, and the ends of runs that nobody watches.
// Sinks, such as chat channels, carry it to them.
//
// A change of a run is noted in the transaction that makes it, and the note goes
// in the transaction that gives it to the sinks. So a crash loses nothing, and
// repeats nothing.
package notice

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/journal"
)

// Nobody is the value of notify that keeps a run or a routine quiet.
const Nobody = "none"

// Sink takes notices to people.
type Sink struct {
	// Wanted reports, from memory, whether the sink has anybody to tell.
	Wanted func() bool
	// Take gets each notice once. It must be quick, and must not change the notice.
	Take func(*store.Tx, *v1.Notice) error
}

// Runs is what notices need of run.Manager.
type Runs interface {
	Get(ctx context.Context, id ids.ID) (*v1.Run, error)
	Outcome(ctx context.Context, r *v1.Run) (string, *v1.ToolApprovalRequest, error)
}

// Config is what a Board works with.
type Config struct {
	DB      *store.DB
	Journal *journal.Journal
	// Watched reports whether a client follows a session now.
	Watched func(session ids.ID) bool
	// Clean masks secrets.
	Clean func(string) string
	Log   *slog.Logger
	Now   func() time.Time
}

// Board collects notices, and hands them to its sinks.
type Board struct {
	cfg   Config
	sinks []Sink
	poked chan struct{}

	mu sync.Mutex // guards seen
	// seen has the sessions whose run has just stopped unwatched, and whether a client has come to look since.
	seen map[ids.ID]bool
}

// New returns a Board, which hands out nothing of runs until Serve is called.
func New(c Config) *Board {
	return &Board{cfg: c, poked: make(chan struct{}, 1), seen: map[ids.ID]bool{}}
}

// Subscribe adds a sink. Call it before any run starts.
func (b *Board) Subscribe(s Sink) { b.sinks = append(b.sinks, s) }

// Wanted reports whether anybody would get a notice.
func (b *Board) Wanted() bool {
	return slices.ContainsFunc(b.sinks, func(s Sink) bool { return s.Wanted() })
}

// Post gives a notice to the sinks, as a part of tx.
func (b *Board) Post(tx *store.Tx, n *v1.Notice) (err error) {
	if n.Notify == Nobody {
		return nil
	}
	n.Id = ids.New().Proto()
	n.CreateTime = timestamppb.New(b.cfg.Now())
	n.Title = b.cfg.Clean(n.Title)
	n.Text = b.cfg.Clean(n.Text)
	for _, s := range b.sinks {
		if s.Wanted() {
			err = errors.Join(err, s.Take(tx, n))
		}
	}
	return err
}
