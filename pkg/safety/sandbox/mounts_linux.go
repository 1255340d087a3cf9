package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	writable = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV
	readOnly = writable | unix.MOUNT_ATTR_RDONLY
	device   = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_RDONLY
)

// tree builds a root folder that holds only what a plan names. What is not in
// it cannot be read, changed or connected to.
type tree struct {
	root int
	// skeletons are the tmpfs mounts that become read-only once all is in place.
	skeletons []int
	open      []int
}

// step puts something at a path of the tree.
type step struct {
	path string
	do   func(path string) error
}

// buildMounts moves this thread into a new mount namespace, laid out by p, and
// returns the namespace.
func buildMounts(p *plan) (*os.File, error) {
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return nil, fmt.Errorf("make a mount namespace: %w", err)
	}
	t := &tree{}
	defer func() {
		for _, fd := range t.open {
			unix.Close(fd)
		}
	}()
	if err := t.plant(); err != nil {
		return nil, fmt.Errorf("make a root folder: %w", err)
	}
	for _, s := range append(t.pins(p), t.steps(p)...) {
		if err := s.do(s.path); err != nil {
			return nil, fmt.Errorf("mount %s: %w", s.path, err)
		}
	}
	if err := t.pivot(); err != nil {
		return nil, fmt.Errorf("change the root folder: %w", err)
	}
	return os.Open("/proc/thread-self/ns/mnt")
}

// plant mounts the empty tree on top of the old root. Paths from this thread's
// root still lead into the old one, beneath it.
func (t *tree) plant() (err error) {
	if t.root, err = t.newFS("tmpfs", "mode", "755"); err != nil {
		return err
	}
	t.skeletons = append(t.skeletons, t.root)
	if err := unix.MoveMount(t.root, "", unix.AT_FDCWD, "/", unix.MOVE_MOUNT_F_EMPTY_PATH); err != nil {
		return err
	}
	// A child forked now would hold the file open for writing until its exec,
	// and the mount could not be made read-only.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fd, err := unix.Openat(t.root, ".masked", unix.O_CREAT|unix.O_WRONLY|unix.O_CLOEXEC, 0o444)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	_, err = unix.Write(fd, []byte(maskText))
	return err
}

func (t *tree) pivot() error {
	for _, fd := range t.skeletons {
		if err := unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_set: readOnly}); err != nil {
			return err
		}
	}
	if err := unix.Fchdir(t.root); err != nil {
		return err
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return err
	}
	return unix.Unmount(".", unix.MNT_DETACH)
}

func (t *tree) newFS(kind string, options ...string) (int, error) {
	config, err := unix.Fsopen(kind, unix.FSOPEN_CLOEXEC)
	if err != nil {
		return -1, err
	}
	defer unix.Close(config)
	for i := 0; i < len(options); i += 2 {
		if err := unix.FsconfigSetString(config, options[i], options[i+1]); err != nil {
			return -1, err
		}
	}
	if err := unix.FsconfigCreate(config); err != nil {
		return -1, err
	}
	fd, err := unix.Fsmount(config, unix.FSMOUNT_CLOEXEC, unix.MOUNT_ATTR_NOSUID)
	if err == nil {
		t.open = append(t.open, fd)
	}
	return fd, err
}

func (t *tree) fresh(kind string, options ...string) func(string) error {
	return func(path string) error {
		fd, err := t.newFS(kind, options...)
		if err != nil {
			return err
		}
		return t.attach(fd, path, true)
	}
}

func (t *tree) skeleton(path string) error {
	err := t.fresh("tmpfs", "mode", "755")(path)
	t.skeletons = append(t.skeletons, t.open[len(t.open)-1])
	return err
}

// bind shows source, or the path itself if source is empty. One that has gone is left out.
func (t *tree) bind(source string, attrs uint64) func(string) error {
	return func(path string) error {
		err := t.clone(unix.AT_FDCWD, cmp.Or(source, path), path, attrs)
		if isGone(err) {
			return nil
		}
		return err
	}
}

func isGone(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.EACCES)
}

func (t *tree) clone(dir int, source, path string, attrs uint64) error {
	handle, isDir, err := openExact(dir, source)
	if err != nil {
		return err
	}
	defer unix.Close(handle)
	fd, err := unix.OpenTree(handle, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE|unix.AT_EMPTY_PATH)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	attr := &unix.MountAttr{Attr_set: attrs, Propagation: unix.MS_PRIVATE}
	if err := unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, attr); err != nil {
		return err
	}
	return t.attach(fd, path, isDir)
}

// hide covers a path, if the tree has it. Where git may commit, a file becomes
// a dead device, which git will not take for the file's new content.
func (t *tree) hide(p *plan) func(string) error {
	return func(path string) error {
		fd, isDir, err := openExact(t.root, path[1:])
		if isGone(err) {
			return nil
		} else if err != nil {
			return err
		}
		unix.Close(fd)
		switch {
		case isDir:
			return t.skeleton(path)
		case p.GitWrite:
			return t.clone(unix.AT_FDCWD, "/dev/null", path, readOnly)
		case slices.Contains(p.Mask, path):
			return t.clone(unix.AT_FDCWD, maskOf(p.Masks, path), path, readOnly)
		}
		return t.clone(t.root, ".masked", path, readOnly)
	}
}

// link makes a symlink, unless a mount has brought something of that name along.
func (t *tree) link(target string) func(string) error {
	return func(path string) error {
		if dir, err := t.reach(filepath.Dir(path), true); err == nil {
			_ = unix.Symlinkat(target, dir, filepath.Base(path))
			unix.Close(dir)
		}
		return nil
	}
}

func (t *tree) attach(mount int, path string, isDir bool) error {
	target, err := t.reach(path, isDir)
	if err != nil {
		return err
	}
	defer unix.Close(target)
	return unix.MoveMount(mount, "", target, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
}

// reach opens a path of the tree, and makes it first if need be.
func (t *tree) reach(path string, isDir bool) (int, error) {
	fd, _, err := openExact(t.root, "."+path)
	if !errors.Is(err, unix.ENOENT) {
		return fd, err
	}
	parent, err := t.reach(filepath.Dir(path), true)
	if err != nil {
		return -1, err
	}
	defer unix.Close(parent)
	if isDir {
		err = unix.Mkdirat(parent, filepath.Base(path), 0o755)
	} else {
		err = unix.Mknodat(parent, filepath.Base(path), unix.S_IFREG|0o444, 0)
	}
	if err == nil {
		fd, _, err = openExact(parent, filepath.Base(path))
	}
	return fd, err
}
