package workspace

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/palyra/palyra/pkg/base/rootfs"
	"github.com/palyra/palyra/pkg/safety/workspace/dirfd"
)

// A picture is all that is in a root, by absolute path. A folder that is not covered has a
// miss for its keeping, and nothing below it.
type picture map[string]state

// A survey takes a picture.
type survey struct {
	s    *Store
	ctx  context.Context
	root string
	// left is how many more entries it may take.
	left int
	// skip says why a folder is not to be covered, or returns kept.
	skip func(path string, st state) keeping
	// bounded says whether a folder is covered only if it has few entries.
	bounded func(path string) bool
}

func (v *survey) take() (picture, error) {
	p := picture{}
	v.folder(p, v.root)
	return p, context.Cause(v.ctx)
}

// folder adds what is below dir, and says whether that could be done.
func (v *survey) folder(p picture, dir string) keeping {
	entries, err := os.ReadDir(dir)
	switch {
	case os.IsNotExist(err):
		return kept
	case err != nil || v.ctx.Err() != nil:
		return missUnreadable
	case len(entries) > v.left && dir != v.root:
		return missNoRoom
	}
	v.left -= len(entries)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		ownGit := dir == v.root && strings.EqualFold(entry.Name(), ".git")
		if ownGit || strings.HasPrefix(entry.Name(), rootfs.TempPrefix) || v.s.reserved(v.root, path) {
			continue
		}
		st := stateOf(dirfd.Stat(path))
		if st.kind == folder {
			st.keeping = v.subfolder(p, path, st)
		}
		if st.kind != absent {
			p[path] = st
		}
	}
	return kept
}

func (v *survey) subfolder(p picture, path string, st state) keeping {
	if v.skip != nil {
		if miss := v.skip(path, st); miss != kept {
			return miss
		}
	}
	if v.bounded == nil || !v.bounded(path) {
		return v.folder(p, path)
	}
	inner := survey{s: v.s, ctx: v.ctx, root: v.root, left: min(v.left, MaxGeneratedEntries)}
	below := picture{}
	whole := inner.folder(below, path) == kept
	for _, st := range below {
		whole = whole && (st.kind != folder || st.keeping == kept)
	}
	if !whole {
		return missGenerated
	}
	v.left -= len(below)
	maps.Copy(p, below)
	return kept
}
