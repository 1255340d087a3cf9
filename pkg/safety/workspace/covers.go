package workspace

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/store/config"
)

// ErrNotCovered is wrapped by each reason why changes could not be undone.
var ErrNotCovered = errors.New("this cannot be undone")

func notCovered(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrNotCovered, fmt.Sprintf(format, args...))
}

var errDisabled = notCovered("checkpoints.enabled is false in config.toml")

// Covers returns nil if what commands do in roots can be undone, and else why not.
// It does not look at their files: what is too large to keep shows only when a call
// is about to change it.
func (s *Store) Covers(roots []string) error {
	if config.Off(s.cfg.Settings().Enabled) {
		return errDisabled
	}
	home, _ := os.UserHomeDir()
	for _, root := range roots {
		if filepath.Dir(root) == root || home != "" && disk.Within(root, disk.Resolve(home)) {
			return notCovered("%s is or holds your home folder, where commands have no undo; work in a project's folder", root)
		}
	}
	return nil
}

func size(bytes int64) string { return output.Bytes(bytes) }
