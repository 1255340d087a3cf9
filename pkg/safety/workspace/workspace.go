// Package workspace records what a session does to files, and undoes it.
//
// A checkpoint is not a copy of the tree but a mark in the session's log of changes.
// So it costs one row, and a rollback can touch nothing that the session did not.
//
// Each path is saved just before it changes. A file tool names its paths, and the
// sandbox tells of each change that a command is about to make (track.go). The
// session's ledger keeps the old content and appends to a log file, which is quick
// and survives kill -9 (ledger.go, segment.go). A moment later, off the command's
// path, the content is encrypted and the log moves into the database (ingest.go).
// Where nothing can tell of a command's changes, a scan finds them (scan.go).
//
// A rollback replays the log into a tree of what is where now (history.go), plans the
// way back (plan.go), and logs its own changes like any others, so it can be undone.
package workspace

import (
	"context"
	"log/slog"
	"math"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/safety/workspace/blob"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/config"
)

// ErrDamaged means that kept content is missing or does not verify.
var ErrDamaged = blob.ErrDamaged

// Config is what a Store needs.
type Config struct {
	DB *store.DB
	// Dir holds the encrypted content, and nothing of anyone else's. It is made when needed.
	Dir string
	// StagingDir holds what is not encrypted, or not yet. It is on the same disk as
	// Dir, and belongs in no backup.
	StagingDir string
	Cipher     blob.Cipher
	// Exclude lists folders that are never kept, even inside a root: Palyra's own.
	// Dir and StagingDir are always among them.
	Exclude []string
	// Settings is called at each use. Nil means the defaults.
	Settings func() config.Checkpoints
	// Log gets failures of background work. Nil discards them.
	Log *slog.Logger
}

// Store keeps the checkpoints of all sessions. It is safe for concurrent use.
type Store struct {
	cfg      Config
	db       *store.DB
	blobs    *blob.Store
	staging  *staging
	room     *room
	excluded []string
	// maxEntries differs only in tests.
	maxEntries int
	// content is shared by whatever reads blobs or is about to refer to one. Removing them takes all of it.
	content *semaphore.Weighted
	// scanning has one scan at a time bring a baseline up to date.
	scanning *semaphore.Weighted

	// rollingBack holds the sessions that Apply is at.
	rollingBack sync.Map
	// sweepDue means that content may have fallen out of use.
	sweepDue atomic.Bool

	// life ends background work.
	life    context.Context
	end     context.CancelFunc
	working sync.WaitGroup

	mu      sync.Mutex // guards the rest
	ledgers map[ids.ID]*ledger
	active  map[*Tracking]bool
	upkeep  *time.Timer // nil while there is nothing to tend
	// upkeepAt is when that timer fires.
	upkeepAt time.Time
}

const allShares = math.MaxInt32

// New returns a Store. It does no work until it is used.
func New(cfg Config) *Store {
	if cfg.Settings == nil {
		cfg.Settings = func() config.Checkpoints { return config.Checkpoints{} }
	}
	if cfg.Log == nil {
		cfg.Log = slog.New(slog.DiscardHandler)
	}
	s := &Store{
		cfg:        cfg,
		db:         cfg.DB,
		staging:    newStaging(disk.Resolve(cfg.StagingDir)),
		maxEntries: MaxEntries,
		content:    semaphore.NewWeighted(allShares),
		scanning:   semaphore.NewWeighted(1),
		ledgers:    map[ids.ID]*ledger{},
		active:     map[*Tracking]bool{},
	}
	s.blobs = &blob.Store{DB: cfg.DB, Cipher: cfg.Cipher, Dir: cfg.Dir, PlainDir: filepath.Join(s.staging.dir, "plain")}
	s.room = &room{s: s}
	s.life, s.end = context.WithCancel(context.Background())
	for _, dir := range append([]string{cfg.Dir, cfg.StagingDir}, cfg.Exclude...) {
		s.excluded = append(s.excluded, disk.Resolve(dir))
	}
	return s
}

// Close encrypts what it can in a few seconds. The rest, and calls that are still
// being tracked, are left to the next Recover. Close the database after it.
func (s *Store) Close() error {
	s.halt()
	const patience = 5 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	err := s.flushAll(ctx)
	s.blobs.Close()
	return err
}

// halt ends background work, and waits for it.
func (s *Store) halt() {
	s.mu.Lock()
	s.end()
	if s.upkeep != nil {
		s.upkeep.Stop()
	}
	s.mu.Unlock()
	s.working.Wait()
}

// share keeps all content in place until release is called.
func (s *Store) share(ctx context.Context) (release func(), err error) {
	if err := s.content.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	return sync.OnceFunc(func() { s.content.Release(1) }), nil
}

// reserved reports whether a path in root is one of Palyra's own.
func (s *Store) reserved(root, path string) bool {
	for _, dir := range s.excluded {
		if dir != root && disk.Within(root, dir) && disk.Within(dir, path) {
			return true
		}
	}
	return false
}

type limits struct{ quota, maxFile, minFree int64 }

func (s *Store) limits() limits {
	c := s.cfg.Settings()
	return limits{c.Quota.Or(DefaultQuota), c.MaxFileSize.Or(math.MaxInt64), c.MinFreeSpace.Or(DefaultMinFreeSpace)}
}
