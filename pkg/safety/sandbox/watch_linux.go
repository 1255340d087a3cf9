package sandbox

import (
	"encoding/binary"
	"errors"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// watcher queues the names that appear in folders. It needs no goroutine: the
// kernel holds them until the next command.
type watcher struct {
	fd      int
	folders map[uint32]string
	// lacking means that a folder could not be watched; lost, that the queue overflowed.
	lacking, lost bool
}

func newWatcher() *watcher {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	return &watcher{fd: fd, folders: map[uint32]string{}, lacking: err != nil}
}

func (w *watcher) close() {
	if w != nil && w.fd >= 0 {
		unix.Close(w.fd)
		w.fd = -1
	}
}

func (w *watcher) overflowed() bool { return w.lost }

func (w *watcher) add(dir string) { w.watch(dir, unix.IN_CREATE|unix.IN_MOVED_TO) }

// addOpens has the files of dir reported as they are opened, through any mount.
func (w *watcher) addOpens(dir string) { w.watch(dir, unix.IN_OPEN) }

func (w *watcher) watch(dir string, events uint32) {
	wd, err := unix.InotifyAddWatch(w.fd, dir, events|unix.IN_ONLYDIR|unix.IN_DONT_FOLLOW)
	if err == nil {
		w.folders[uint32(wd)] = dir
	} else if errors.Is(err, unix.ENOSPC) {
		w.lacking = true
	}
}

// drain reports each new name, and whether that was all of them.
func (w *watcher) drain(appeared func(path string, isDir bool)) bool {
	var buf [4096]byte
	for {
		n, err := unix.Read(w.fd, buf[:])
		if err != nil {
			return !w.lacking && !w.lost
		}
		for events := buf[:n]; len(events) > 0; {
			wd, mask := binary.NativeEndian.Uint32(events), binary.NativeEndian.Uint32(events[4:])
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(events[12:])
			switch dir, known := w.folders[wd]; {
			case mask&unix.IN_Q_OVERFLOW != 0:
				w.lost = true
			case mask&unix.IN_IGNORED != 0:
				delete(w.folders, wd)
			case known:
				appeared(filepath.Join(dir, unix.ByteSliceToString(events[unix.SizeofInotifyEvent:end])), mask&unix.IN_ISDIR != 0)
			}
			events = events[end:]
		}
	}
}
