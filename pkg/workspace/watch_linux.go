package workspace

import (
	"bytes"
	"encoding/binary"
	"errors"

	"golang.org/x/sys/unix"
)

// A watcher says which names in a tree's folders may have changed. The kernel
// queues an event before the call that caused it returns, so reading the queue
// once a command has ended misses nothing, and needs no goroutine.
type watcher struct {
	fd      int
	folders map[int32]*node
	buf     [16 << 10]byte
}

// newWatcher returns nil where only a scan can be trusted.
func newWatcher(root string) *watcher {
	var st unix.Statfs_t
	if unix.Statfs(root, &st) != nil {
		return nil
	}
	switch uint32(st.Type) {
	case unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.FUSE_SUPER_MAGIC, unix.V9FS_MAGIC, unix.CEPH_SUPER_MAGIC:
		return nil // other machines' changes raise no event
	}
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return nil
	}
	return &watcher{fd: fd, folders: map[int32]*node{}}
}

// add watches the folder that is now at path as n. It reports false at the
// system's limit. A folder that has gone, or is shut, shows in its parent.
func (w *watcher) add(n *node, path string) bool {
	const events = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE | unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_CLOSE_WRITE
	wd, err := unix.InotifyAddWatch(w.fd, path, events|unix.IN_ONLYDIR|unix.IN_DONT_FOLLOW|unix.IN_EXCL_UNLINK)
	if err != nil {
		return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.EACCES)
	}
	if n.watch != int32(wd) {
		w.remove(n)
	}
	n.watch, w.folders[int32(wd)] = int32(wd), n
	return true
}

// remove leaves alone a watch that has passed to another node, as that of a
// renamed folder does.
func (w *watcher) remove(n *node) {
	if w.folders[n.watch] == n {
		delete(w.folders, n.watch)
		_, _ = unix.InotifyRmWatch(w.fd, uint32(n.watch)) // fails if the folder is gone
	}
}

// drain empties the queue, and reports false if events were lost.
func (w *watcher) drain() (dirty map[*node]map[string]bool, complete bool) {
	const maxReads = 256 // a busy writer could keep the queue filled for ever
	dirty, complete = map[*node]map[string]bool{}, true
	for range maxReads {
		n, err := unix.Read(w.fd, w.buf[:])
		if err != nil {
			return dirty, complete && errors.Is(err, unix.EAGAIN)
		}
		for b := w.buf[:n]; len(b) > 0; {
			wd, mask := int32(binary.NativeEndian.Uint32(b)), binary.NativeEndian.Uint32(b[4:])
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(b[12:])
			name := bytes.TrimRight(b[unix.SizeofInotifyEvent:end], "\x00")
			b = b[end:]
			folder := w.folders[wd]
			rootGone := folder != nil && folder.parent == nil && mask&unix.IN_IGNORED != 0
			complete = complete && mask&(unix.IN_Q_OVERFLOW|unix.IN_UNMOUNT) == 0 && !rootGone
			if folder != nil && len(name) > 0 {
				if dirty[folder] == nil {
					dirty[folder] = map[string]bool{}
				}
				dirty[folder][string(name)] = true
			}
		}
	}
	return dirty, false
}

func (w *watcher) close() { unix.Close(w.fd) }
