package sandbox

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// rescanAfter is how long an index that nothing keeps current is trusted.
const rescanAfter = 2 * time.Second

// index knows a workspace's credential files, repositories and files that run
// later. It scans once, and then follows the kernel's notices of new names.
type index struct {
	tops, skip []string
	identity   uint64
	watcher    *watcher
	scanned    time.Time
	folders    int
	// partial means that MaxScanFolders was reached.
	partial bool
	found   map[string]finding
	// version changes when a found path may be another file than before.
	version uint64
}

// finding is what was last learnt of a path.
type finding struct {
	stamp stamp
	mask  bool
}

func newIndex(tops, skip []string) *index {
	x := &index{tops: tops, skip: skip, identity: identities(tops), version: uint64(time.Now().UnixNano())}
	x.rescan()
	return x
}

func (x *index) close() { x.watcher.close() }

func (x *index) covers(tops []string) bool {
	return slices.Equal(x.tops, tops) && x.identity == identities(tops)
}

func (x *index) masks(path string) bool { return x.found[path].mask }

func (x *index) rescan() {
	x.watcher.close()
	x.watcher, x.scanned, x.folders, x.partial = newWatcher(), time.Now(), 0, false
	if x.found == nil {
		x.found = map[string]finding{}
	}
	x.scan(slices.Clone(x.tops))
}

// scan searches folders, breadth first.
func (x *index) scan(queue []string) {
	for ; len(queue) > 0; queue = queue[1:] {
		if x.folders++; x.folders > MaxScanFolders {
			x.partial = true
			return
		}
		x.watcher.add(queue[0]) // before reading it, so that no name is missed
		entries, _ := os.ReadDir(queue[0])
		for _, entry := range entries {
			if path := filepath.Join(queue[0], entry.Name()); x.consider(path, entry.IsDir()) {
				queue = append(queue, path)
			}
		}
	}
}

// consider notes a path if it needs guarding, and reports whether to search in it.
func (x *index) consider(path string, isDir bool) bool {
	if isDir && slices.Contains(x.skip, path) {
		return false
	}
	if RunsLater(path) || !isDir && IsCredential(path) {
		x.found[path] = x.found[path]
		return false
	}
	switch filepath.Base(path) {
	case "node_modules", "site-packages", "__pycache__", ".cache": // downloaded or generated
		return false
	}
	return isDir
}

// current returns the paths to guard, sorted, and the version.
func (x *index) current() ([]string, uint64) {
	complete := x.watcher.drain(func(path string, isDir bool) {
		if _, known := x.found[path]; known {
			x.version++
		}
		if x.consider(path, isDir) {
			x.scan([]string{path})
		}
	})
	if !complete && (x.watcher.overflowed() || time.Since(x.scanned) > rescanAfter) {
		x.rescan()
	}
	for _, path := range slices.Collect(maps.Keys(x.found)) {
		x.refresh(path)
	}
	return slices.Sorted(maps.Keys(x.found)), x.version
}

func (x *index) refresh(path string) {
	info, err := os.Lstat(path)
	if err != nil || info.Mode()&fs.ModeSymlink != 0 {
		delete(x.found, path)
		return
	}
	now := stampOf(info)
	if info.IsDir() {
		now = stamp{inode: now.inode}
	}
	if x.found[path].stamp != now {
		x.version++
		x.found[path] = finding{now, info.Mode().IsRegular() && IsCredential(path) && holdsSecrets(path)}
	}
}

// holdsSecrets reports whether a file with a credential's name is worth masking.
// One that git has as it stands can be read from .git anyway, and a mask would
// show in git diff as a change.
func holdsSecrets(path string) bool {
	content, whole := readSmall(path, 1<<20)
	if !whole {
		return true
	}
	if filepath.Base(path) == ".npmrc" && !bytes.Contains(content, []byte("_auth")) && !bytes.Contains(content, []byte("_password")) {
		return false
	}
	return len(content) > 0 && !isInGit(path, content)
}
