package dirfd

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/palyra/palyra/pkg/base/disk"
)

func openFolder(path string) (int, error) {
	return unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC|unix.O_NOFOLLOW_ANY, 0)
}

func stat(dir int, name string) (Info, error) {
	var st unix.Stat_t
	if err := unix.Fstatat(dir, name, &st, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return Info{}, err
	}
	return Info{
		Mode: fileMode(uint32(st.Mode)), Size: st.Size, Modified: st.Mtim.Nano(), Changed: st.Ctim.Nano(), Born: st.Btim.Nano(),
		// APFS never uses an inode number again, and setting a file's times can move its birth.
		ID: identity(st.Ino, 0), Device: uint64(st.Dev), Links: int(st.Nlink), UID: st.Uid, GID: st.Gid,
	}, nil
}

func chmod(dir int, name string, mode uint32) error {
	return unix.Fchmodat(dir, name, mode, unix.AT_SYMLINK_NOFOLLOW)
}

func mkfifo(e Entry) error { return unix.Mkfifo(e.path, 0o600) }

func renameExclusive(from, to Entry) error {
	return unix.RenameatxNp(from.dir, from.name(), to.dir, to.name(), unix.RENAME_EXCL)
}

// Writers cannot tell on this system whether a process has the file open for writing.
func (Entry) Writers() (some, known bool) { return false, false }

// Clone makes a copy of source that shares its blocks, where the file system can.
func Clone(source *os.File, path string) error {
	return unix.Fclonefileat(int(source.Fd()), unix.AT_FDCWD, path, 0)
}

// SyncDisk hands everything to the drive, and then has the drive flush.
func SyncDisk(dir string) error {
	if err := unix.Sync(); err != nil {
		return err
	}
	return disk.SyncDir(dir)
}
