package rootfs

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"sync"
)

// ErrLocked is the error for a file that Spare was told of.
var ErrLocked = errors.New("the daemon holds a lock on it, so only a command can open it")

// spared is the process's, as the locks are.
var spared struct {
	sync.RWMutex
	files []fs.FileInfo
}

// Spare keeps Open from these files, under any of their names, because this
// process has POSIX locks on them: closing any descriptor of a file drops those.
func Spare(paths ...string) error {
	spared.Lock()
	defer spared.Unlock()
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		spared.files = append(spared.files, info)
	}
	return nil
}

func isSpared(info fs.FileInfo) bool {
	spared.RLock()
	defer spared.RUnlock()
	return slices.ContainsFunc(spared.files, func(locked fs.FileInfo) bool { return os.SameFile(locked, info) })
}

// Spared reports whether path is a name of a file that must not be opened.
func Spared(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && isSpared(info)
}
