package sandbox

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/palyra/palyra/pkg/safety/sensitive"
)

// steps lists the mounts, outer ones first.
func (t *tree) steps(p *plan) []step {
	var steps []step
	add := func(do func(string) error, paths ...string) {
		for _, path := range paths {
			steps = append(steps, step{path, do})
		}
	}
	add(t.fresh("proc"), "/proc")
	add(t.fresh("tmpfs", "size", "512m"), "/dev/shm")
	add(t.fresh("devpts", "ptmxmode", "666"), "/dev/pts")
	add(t.bind("", device), under("/dev", devices)...)
	if p.Tmp != "" && !slices.Contains(p.Write, "/tmp") {
		add(t.bind(p.Tmp, writable), "/tmp")
		add(t.skeleton, foldersOfTmp(slices.Concat(p.Read, p.Write))...)
	}
	add(t.bind("", readOnly), p.Read...)
	add(t.bind("", writable), p.Write...)
	add(t.bind("", readOnly), p.Freeze...)
	add(t.hide(p), slices.Concat(p.Hide, p.Mask)...)
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(len(a.path), len(b.path)) })
	for _, link := range append([][2]string{
		{"/dev/fd", "/proc/self/fd"}, {"/dev/stdin", "fd/0"}, {"/dev/stdout", "fd/1"}, {"/dev/stderr", "fd/2"}, {"/dev/ptmx", "pts/ptmx"},
	}, p.Links...) {
		add(t.link(link[1]), link[0])
	}
	return steps
}

// pins keeps commands from renaming the writable folders above a hidden path,
// which would take it to where the next plan does not look. A folder cannot be
// renamed while it is a mount point anywhere in the namespace. The later steps
// cover these mounts, so files still move freely in and out of the folders.
func (t *tree) pins(p *plan) []step {
	var steps []step
	for _, dir := range p.pinned() {
		steps = append(steps, step{dir, t.bind("", readOnly)})
	}
	return steps
}

// pinned returns the folders that commands must not rename.
func (p *plan) pinned() []string {
	guarded := slices.Concat(p.Hide, p.Mask, p.Pin)
	for _, path := range p.Freeze {
		if sensitive.HoldsRunsLater(filepath.Dir(path)) { // or .claude could be moved aside, changed and moved back
			guarded = append(guarded, path)
		}
	}
	return foldersAbove(guarded, p.Write)
}
