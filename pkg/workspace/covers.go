package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/palyra/palyra/pkg/config"
	"github.com/palyra/palyra/pkg/fspath"
	"github.com/palyra/palyra/pkg/ignore"
)

// ErrNotCovered is wrapped by each reason why changes could not be undone.
var ErrNotCovered = errors.New("changes here cannot be undone")

func notCovered(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrNotCovered, fmt.Sprintf(format, args...))
}

var errDisabled = fmt.Errorf("%w: checkpoints.enabled is false in config.toml", ErrNotCovered)

// A refusal remembers for a while that a root did not fit, which is slow to learn.
type refusal struct {
	err    error
	limits limits
	until  time.Time
}

const refusalTime = 2 * time.Minute

// Covers returns nil if what commands do in roots can be undone, and else why
// not. It does not look at their files, so that a root is too large shows only
// once Track has refused it.
func (s *Store) Covers(roots []string) error {
	if config.Off(s.cfg.Settings().Enabled) {
		return errDisabled
	}
	l := s.limits()
	home, _ := os.UserHomeDir()
	for _, root := range roots {
		if filepath.Dir(root) == root || home != "" && contains(root, fspath.Resolve(home)) {
			return notCovered("%s is or holds your home folder, which is not snapshotted; work in a project's folder", root)
		}
		s.mu.Lock()
		r := s.refusals[root]
		s.mu.Unlock()
		if r.limits == l && time.Now().Before(r.until) {
			return r.err
		}
	}
	free, floor, err := s.Room()
	if err != nil {
		return notCovered("%v", err)
	} else if free < floor {
		return notCovered("the disk has %s free, under checkpoints.min_free_space (%s); free some space", size(free), size(floor))
	}
	return nil
}

// Room returns the free space of the checkpoints' disk, and how much of it they leave alone.
func (s *Store) Room() (free, floor int64, err error) {
	free, err = s.blobs.free()
	return free, s.limits().minFree, err
}

func (s *Store) refuse(root string, err error) error {
	if errors.Is(err, ErrNotCovered) {
		r := refusal{err, s.limits(), time.Now().Add(refusalTime)}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.refusals[root] = r
	}
	return err
}

// measure refuses a root that cannot fit, before it has pushed out the history
// of all the others.
func (s *Store) measure(ctx context.Context, root string) error {
	l, total, entries := s.limits(), int64(0), 0
	return ignore.Walk(ctx, root, ".", func(e ignore.Entry) error {
		if e.IsDir() && (e.Ignored || slices.Contains(s.excluded(), filepath.Join(root, e.Path))) {
			return fs.SkipDir
		}
		if info, err := e.Info(); err == nil && !e.IsDir() && info.Size() <= l.maxFile && (!e.Ignored || info.Size() <= MaxIgnoredFileSize) {
			total += onDisk(info.Size())
		}
		if entries++; entries > s.maxEntries {
			return notCovered("%s has over %d files and folders (MaxEntries); add generated folders to .gitignore", root, s.maxEntries)
		} else if total > l.quota {
			return notCovered("%s holds more than checkpoints.quota (%s); raise it, or add large folders to .gitignore", root, size(l.quota))
		}
		return nil
	})
}

func size(bytes int64) string {
	if bytes < 1<<20 {
		return fmt.Sprintf("%d KiB", bytes>>10)
	}
	return fmt.Sprintf("%d MiB", bytes>>20)
}
