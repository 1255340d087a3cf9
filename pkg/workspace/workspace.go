// Package workspace records what a session's tool calls do to files, and
// undoes it.
//
// A checkpoint is not a copy of the tree but a mark in the session's log of
// changes, each of which holds a path's state before and after. So a checkpoint
// costs one row, and a rollback can touch nothing that the session did not.
//
// A file tool names its paths, which are captured on the spot. A command may
// touch anything, so its roots have a baseline: every file's content as last
// seen, kept current by a watcher. The baseline is brought up to date whenever
// a call starts or ends, and each difference goes to whoever was running.
package workspace

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/palyra/palyra/pkg/config"
	"github.com/palyra/palyra/pkg/fspath"
	"github.com/palyra/palyra/pkg/ids"
	"github.com/palyra/palyra/pkg/store"
)

// Cipher protects captured content. It must be safe for concurrent use.
type Cipher interface {
	Seal(aad, plain []byte) ([]byte, error)
	Open(aad, sealed []byte) ([]byte, error)
	// Digest is a keyed hash. Its key must never change, as it names the blobs.
	Digest(data []byte) ([32]byte, error)
}

// Config is what a Store needs.
type Config struct {
	DB *store.DB
	// Dir holds the blobs, and nothing of anyone else's. It is made when needed.
	Dir    string
	Cipher Cipher
	// Exclude lists folders that are never captured, even inside a root: Palyra's
	// own. Dir is always among them.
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
	blobs    *blobs
	excluded func() []string
	// These differ only in tests.
	newWatcher func(root string) *watcher
	maxEntries int

	mu       sync.Mutex // guards the rest; what is in a tree is guarded by lock
	held     map[*hold]bool
	trees    map[string]*tree
	active   map[ids.ID]*Tracking
	refusals map[string]refusal
	upkeep   *time.Timer // nil while nothing is loaded or active
	closed   bool
}

var errClosed = errors.New("checkpoints are shut down")

// New returns a Store. It does no work until it is used.
func New(cfg Config) *Store {
	if cfg.Settings == nil {
		cfg.Settings = func() config.Checkpoints { return config.Checkpoints{} }
	}
	if cfg.Log == nil {
		cfg.Log = slog.New(slog.DiscardHandler)
	}
	return &Store{
		cfg: cfg, db: cfg.DB, blobs: &blobs{dir: cfg.Dir, db: cfg.DB, cipher: cfg.Cipher},
		excluded: sync.OnceValue(func() (dirs []string) {
			for _, dir := range append(slices.Clone(cfg.Exclude), cfg.Dir) {
				dirs = append(dirs, fspath.Resolve(dir))
			}
			return dirs
		}),
		newWatcher: newWatcher, maxEntries: MaxEntries,
		held: map[*hold]bool{}, trees: map[string]*tree{}, active: map[ids.ID]*Tracking{}, refusals: map[string]refusal{},
	}
}

// Close waits for work in hand and drops all watches. Calls that are still
// being tracked are left to the next Recover. Close the database after it.
func (s *Store) Close() error {
	const patience = 30 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	unlock, err := s.lock(ctx, everything)
	if errors.Is(err, errClosed) {
		return nil
	} else if err != nil {
		return err
	}
	defer unlock()
	s.mu.Lock()
	s.closed = true
	if s.upkeep != nil {
		s.upkeep.Stop()
	}
	s.mu.Unlock()
	for _, t := range s.loaded() {
		s.unload(t.root)
	}
	s.blobs.close()
	return nil
}

type limits struct{ quota, maxFile, minFree int64 }

func (s *Store) limits() limits {
	c := s.cfg.Settings()
	return limits{c.Quota.Or(DefaultQuota), c.MaxFileSize.Or(DefaultMaxFileSize), c.MinFreeSpace.Or(DefaultMinFreeSpace)}
}
