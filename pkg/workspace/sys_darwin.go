package workspace

import (
	"io/fs"
	"syscall"
	"time"

	"github.com/palyra/palyra/pkg/atomicfile"
)

func identify(info fs.FileInfo) identity {
	st := info.Sys().(*syscall.Stat_t)
	return identity{st.Ino, time.Unix(st.Ctimespec.Unix()), st.Nlink > 1}
}

// syncAll hands everything to the drive, and then has the drive flush.
func syncAll(dir string) error {
	if err := syscall.Sync(); err != nil {
		return err
	}
	return atomicfile.SyncDir(dir)
}
