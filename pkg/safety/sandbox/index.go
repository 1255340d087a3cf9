package sandbox

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/palyra/palyra/pkg/safety/sensitive"
)

// rescanAfter is how long an index that nothing keeps current is trusted.
const rescanAfter = 2 * time.Second

// scanBatch is how many folders are read at once.
const scanBatch = 64

// index knows a workspace's credential files, repositories and files that run
// later. It scans once, and then follows the kernel's notices of new names.
type index struct {
	tops, skip []string
	identity   uint64
	watcher    *watcher
	scanned    time.Time
	// folders counts those searched since the last full scan, deleted ones too.
	folders, maxFolders int
	// partial means that the last full scan reached maxFolders.
	partial bool
	found   map[string]finding
	// valued holds the files that may have secrets in them, each as it was when those were last read.
	valued map[string]stamp
	// links holds the names that may be symlinks to what runs later.
	links map[string]bool
	// version changes when a found path may be another file than before.
	version uint64
}

// finding is what was last learnt of a path.
type finding struct {
	stamp stamp
	mask  bool
	// locked marks a folder that cannot be searched. It is masked whole, or a
	// command could lock a folder now and open it once its files are forgotten.
	locked bool
}

func newIndex(tops, skip []string) *index {
	x := &index{
		tops: tops, skip: skip, maxFolders: MaxScanFolders, found: map[string]finding{}, valued: map[string]stamp{},
		links: map[string]bool{}, identity: identities(tops), version: uint64(time.Now().UnixNano()),
	}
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
	x.watcher, x.scanned, x.folders = newWatcher(), time.Now(), 0
	x.scan(slices.Clone(x.tops))
	x.partial = x.folders > x.maxFolders
}

// scan searches folders, breadth first. The first prompt in a workspace waits for it, so it reads several at once.
func (x *index) scan(queue []string) {
	for len(queue) > 0 {
		if x.folders >= x.maxFolders {
			x.folders++
			return
		}
		listings := make([]listing, min(len(queue), scanBatch, x.maxFolders-x.folders))
		var reading sync.WaitGroup
		for i, dir := range queue[:len(listings)] {
			x.watcher.add(dir) // before reading it, so that no name is missed
			reading.Go(func() { listings[i] = list(dir) })
		}
		reading.Wait()
		x.folders += len(listings)
		queue = queue[len(listings):]
		for _, l := range listings {
			if l.locked {
				x.lock(l.dir)
			}
			for _, entry := range l.entries {
				if path := filepath.Join(l.dir, entry.Name()); x.consider(path, entry.IsDir()) {
					queue = append(queue, path)
				}
			}
		}
	}
}

// A listing has a folder's folders and symlinks, and those of its files that need care.
type listing struct {
	dir     string
	entries []fs.DirEntry
	locked  bool
}

func list(dir string) listing {
	entries, err := os.ReadDir(dir)
	ordinary := func(entry fs.DirEntry) bool {
		path := filepath.Join(dir, entry.Name())
		mayHoldMore := entry.IsDir() || entry.Type()&fs.ModeSymlink != 0
		return !mayHoldMore && !sensitive.HasValues(path) && !sensitive.RunsLater(path) && !sensitive.Instructs(path)
	}
	return listing{dir: dir, entries: slices.DeleteFunc(entries, ordinary), locked: os.IsPermission(err)}
}

// consider notes a path if it needs guarding, and reports whether to search in it.
func (x *index) consider(path string, isDir bool) bool {
	if isDir && slices.Contains(x.skip, path) {
		return false
	}
	x.noteValues(path, isDir)
	x.noteLink(path, isDir)
	guarded := sensitive.RunsLater(path) || !isDir && sensitive.IsCredential(path)
	instructs := sensitive.Instructs(path) && !sensitive.Instructs(filepath.Dir(path))
	if _, known := x.found[path]; !known && (guarded || instructs) {
		x.found[path] = finding{}
	}
	if guarded {
		return false
	}
	switch filepath.Base(path) {
	case "node_modules", "site-packages", "__pycache__", ".cache": // downloaded or generated
		return false
	}
	return isDir
}

func (x *index) noteValues(path string, isDir bool) {
	switch {
	case isDir && filepath.Base(path) == ".git":
		path = filepath.Join(path, "config") // a remote's URL may have a password
	case isDir || !sensitive.HasValues(path):
		return
	}
	if _, known := x.valued[path]; !known {
		x.valued[path] = stamp{}
	}
}

// catchUp takes in the names that have appeared.
func (x *index) catchUp() {
	complete := x.watcher.drain(func(path string, isDir bool) {
		if _, known := x.found[path]; known {
			x.version++
		}
		if x.consider(path, isDir) {
			x.scan([]string{path})
		}
	})
	if !complete && (x.watcher.overflowed() || time.Since(x.scanned) > rescanAfter) || !x.partial && x.folders > x.maxFolders {
		x.rescan()
	}
}

// current returns the paths to guard, sorted, and the version.
func (x *index) current() ([]string, uint64) {
	x.catchUp()
	for path, f := range maps.Clone(x.found) {
		if f.locked && !isLocked(path) {
			if delete(x.found, path); x.consider(path, true) {
				x.scan([]string{path})
			}
		}
	}
	for _, path := range slices.Collect(maps.Keys(x.found)) {
		x.refresh(path)
	}
	return slices.Sorted(maps.Keys(x.found)), x.version
}

// lock masks the outermost folder that keeps path from being searched.
func (x *index) lock(path string) {
	for !exists(path) && !slices.Contains(x.tops, path) {
		path = filepath.Dir(path)
	}
	x.found[path] = finding{mask: true, locked: true}
}

func isLocked(dir string) bool {
	f, err := os.OpenFile(dir+"/.", os.O_RDONLY|openNonblocking, 0)
	f.Close()
	return os.IsPermission(err)
}

func (x *index) refresh(path string) {
	info, err := os.Lstat(path)
	if os.IsPermission(err) || x.found[path].locked {
		delete(x.found, path)
		x.lock(path)
		return
	}
	if err != nil || info.Mode()&fs.ModeSymlink != 0 {
		delete(x.found, path)
		return
	}
	now := stampOf(info)
	if info.IsDir() || sensitive.Instructs(path) {
		now = stamp{inode: now.inode}
	}
	if x.found[path].stamp != now {
		x.version++
		x.found[path] = finding{stamp: now, mask: info.Mode().IsRegular() && sensitive.HoldsCredentials(path) && holdsSecrets(path)}
	}
}

// holdsSecrets reports whether a file with a credential's name is worth masking.
// One that git has as it stands can be read from .git anyway, and a mask would
// show in git diff as a change. Its values are still masked in what the model sees.
func holdsSecrets(path string) bool {
	content, whole := readSmall(path, 1<<20)
	if !whole {
		return true
	}
	return len(content) > 0 && !isInGit(path, content)
}
