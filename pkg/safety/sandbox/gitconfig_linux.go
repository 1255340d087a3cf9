package sandbox

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/palyra/palyra/pkg/safety/effect"
)

const maxGitConfigBytes = 1 << 20

// replacesGitConfig reports whether a rename is git's way of changing a repository's config.
func (s *supervisor) replacesGitConfig(from, to target) bool {
	return from.path == to.path+".lock" && filepath.Base(to.path) == "config" && slices.Contains(s.gitDirs, filepath.Dir(to.path))
}

// changeGitConfig stands in for that rename, if the change is an everyday one. It writes the very
// bytes that it has checked, and writes them in place: a rename would undo the mount that protects the file.
func (s *supervisor) changeGitConfig(ctx context.Context, n *notice, lock, config string) error {
	dir, _, err := openExact(unix.AT_FDCWD, filepath.Dir(config))
	if err != nil {
		return err
	}
	defer unix.Close(dir)
	fd, err := unix.Openat(dir, "config", unix.O_RDWR|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), config)
	defer file.Close()
	before, err := io.ReadAll(io.LimitReader(file, maxGitConfigBytes))
	after, whole := readSmall(lock, maxGitConfigBytes-1)
	if err != nil || !whole || !isEverydayChange(string(before), string(after)) {
		s.noteProtected(config)
		return unix.EROFS
	}
	if err := s.keep(ctx, config, n.change(effect.Write)); err != nil {
		return err
	}
	removal := n.change(effect.Remove)
	removal.SameCall = true
	if err := s.keep(ctx, lock, removal); err != nil {
		return err
	}
	if _, err := file.WriteAt(after, 0); err != nil {
		_, _ = file.WriteAt(before, 0) // this needs no new room
		return errors.Join(err, file.Truncate(int64(len(before))))
	}
	return errors.Join(file.Truncate(int64(len(after))), unix.Unlinkat(dir, "config.lock", 0))
}

// noteProtected explains why git, which may change the rest, could not change a path.
func (s *supervisor) noteProtected(path string) {
	if len(s.gitDirs) > 0 {
		s.note(path + " can make code run outside the sandbox, so it was not changed. Check git status. " +
			`If git has to change it, call shell again with "unsandboxed": true, which asks the user.`)
	}
}
