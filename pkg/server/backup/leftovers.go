package backup

import (
	"os"
	"path/filepath"

	"github.com/palyra/palyra/pkg/base/home"
)

// A backup is put together in a hidden folder beside its destination, with a copy of the database.
// The home notes which, so that a daemon that is killed meanwhile is cleaned up after by the next.
const (
	tempPattern = ".palyra-backup-*.tmp"
	pendingName = "backup.pending"
)

// makeTemp returns that folder, and what removes it.
func makeTemp(h home.Home, beside string) (dir string, remove func(), err error) {
	dir, err = os.MkdirTemp(beside, tempPattern)
	if err != nil {
		return "", nil, err
	}
	// A short link takes no block, so it can be made on a full disk too.
	_ = os.Symlink(dir, h.Path(pendingName))
	return dir, func() {
		_ = os.RemoveAll(dir)
		_ = os.Remove(h.Path(pendingName))
	}, nil
}

// Sweep removes what a backup left that was cut short. No backup of h may be under way.
func Sweep(h home.Home) error {
	dir, err := os.Readlink(h.Path(pendingName))
	if err != nil {
		return unlessGone(err)
	}
	if ours, _ := filepath.Match(tempPattern, filepath.Base(dir)); ours {
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
	}
	return os.Remove(h.Path(pendingName))
}
