//go:build linux || darwin

package dirfd

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/palyra/palyra/pkg/base/rootfs"
)

// At opens the folder that holds an absolute path. The caller owes a Close.
func At(path string) (Entry, error) {
	dir, err := openFolder(filepath.Dir(path))
	if errors.Is(err, unix.ELOOP) {
		err = unix.ENOTDIR
	}
	e := Entry{dir: dir, path: path}
	return e, e.fail("reach", err)
}

// Close closes the entry's folder.
func (e Entry) Close() { _ = unix.Close(e.dir) }

// Stat describes the entry itself, not what a symlink leads to.
func (e Entry) Stat() (Info, error) {
	info, err := stat(e.dir, e.name())
	return info, e.fail("stat", err)
}

// Stat is for a path whose metadata is all that is wanted, so that a symlink on the way does no harm.
func Stat(path string) (Info, error) {
	info, err := stat(unix.AT_FDCWD, path)
	return info, Entry{path: path}.fail("stat", err)
}

func fileMode(mode uint32) fs.FileMode {
	m := fs.FileMode(mode & 0o777)
	for _, bit := range specialBits {
		if mode&bit.system != 0 {
			m |= bit.portable
		}
	}
	switch mode & unix.S_IFMT {
	case unix.S_IFREG:
		return m
	case unix.S_IFDIR:
		return m | fs.ModeDir
	case unix.S_IFLNK:
		return m | fs.ModeSymlink
	case unix.S_IFIFO:
		return m | fs.ModeNamedPipe
	case unix.S_IFSOCK:
		return m | fs.ModeSocket
	}
	return m | fs.ModeDevice
}

var specialBits = [...]struct {
	system   uint32
	portable fs.FileMode
}{{unix.S_ISUID, fs.ModeSetuid}, {unix.S_ISGID, fs.ModeSetgid}, {unix.S_ISVTX, fs.ModeSticky}}

// Chmod sets the mode, and follows no symlink.
func (e Entry) Chmod(mode fs.FileMode) error {
	bits := uint32(mode.Perm())
	for _, bit := range specialBits {
		if mode&bit.portable != 0 {
			bits |= bit.system
		}
	}
	return e.fail("chmod", chmod(e.dir, e.name(), bits))
}

// Chown sets the owner, and follows no symlink.
func (e Entry) Chown(uid, gid uint32) error {
	return e.fail("chown", unix.Fchownat(e.dir, e.name(), int(uid), int(gid), unix.AT_SYMLINK_NOFOLLOW))
}

// Open opens a file or folder with the flags of os.OpenFile. It never blocks. A
// new file is private. A mode that shuts the owner out is lifted for the moment.
func (e Entry) Open(flags int) (*os.File, error) {
	if rootfs.Spared(e.path) {
		return nil, e.fail("open", rootfs.ErrLocked)
	}
	fd, err := e.open(flags)
	if errors.Is(err, unix.EACCES) {
		if info, statErr := e.Stat(); statErr == nil && e.Chmod(info.Mode|0o600) == nil {
			fd, err = e.open(flags)
			_ = e.Chmod(info.Mode) // it was changed a moment ago
		}
	}
	if err != nil {
		return nil, e.fail("open", err)
	}
	_ = unix.SetNonblock(fd, false) // or package os would try to poll it
	return os.NewFile(uintptr(fd), e.path), nil
}

func (e Entry) open(flags int) (int, error) {
	return unix.Openat(e.dir, e.name(), flags|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0o600)
}

// Names lists a folder.
func (e Entry) Names() ([]string, error) {
	fd, err := e.open(unix.O_RDONLY | unix.O_DIRECTORY)
	if err != nil {
		return nil, e.fail("list", err)
	}
	f := os.NewFile(uintptr(fd), e.path)
	defer f.Close()
	return f.Readdirnames(-1)
}

// Readlink returns a symlink's target.
func (e Entry) Readlink() (string, error) {
	buf := make([]byte, unix.PathMax)
	n, err := unix.Readlinkat(e.dir, e.name(), buf)
	return string(buf[:max(n, 0)]), e.fail("readlink", err)
}

// Symlink makes the entry a symlink.
func (e Entry) Symlink(target string) error {
	return e.fail("symlink", unix.Symlinkat(target, e.dir, e.name()))
}

// Mkdir makes the entry a folder.
func (e Entry) Mkdir(perm fs.FileMode) error {
	return e.fail("mkdir", unix.Mkdirat(e.dir, e.name(), uint32(perm)))
}

// Mkfifo makes the entry a private named pipe.
func (e Entry) Mkfifo() error { return e.fail("mkfifo", mkfifo(e)) }

// Remove removes a name, or an empty folder.
func (e Entry) Remove(folder bool) error {
	flags := 0
	if folder {
		flags = unix.AT_REMOVEDIR
	}
	return e.fail("remove", unix.Unlinkat(e.dir, e.name(), flags))
}

// Replace renames the entry, over whatever is there.
func (e Entry) Replace(to Entry) error {
	return to.fail("rename", unix.Renameat(e.dir, e.name(), to.dir, to.name()))
}

// Move renames the entry, unless something is there.
func (e Entry) Move(to Entry) error {
	err := renameExclusive(e, to)
	if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.ENOTSUP) { // as on NFS
		if _, statErr := to.Stat(); errors.Is(statErr, fs.ErrNotExist) {
			return e.Replace(to)
		}
	}
	return to.fail("rename", err)
}

// LinkTo gives the entry's file another name, in a folder of Palyra's own.
func (e Entry) LinkTo(path string) error {
	return e.fail("link", unix.Linkat(e.dir, e.name(), unix.AT_FDCWD, path, 0))
}

// LinkFrom makes the entry another name of a file.
func (e Entry) LinkFrom(source Entry) error {
	return e.fail("link", unix.Linkat(source.dir, source.name(), e.dir, e.name(), 0))
}

// FreeSpace returns how much an ordinary user may still write to the disk that holds path.
func FreeSpace(path string) (int64, error) {
	var st unix.Statfs_t
	err := unix.Statfs(path, &st)
	if errors.Is(err, unix.ENOENT) && path != filepath.Dir(path) {
		return FreeSpace(filepath.Dir(path))
	}
	return int64(st.Bavail * uint64(st.Bsize)), err
}
