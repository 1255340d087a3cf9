package sandbox

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/palyra/palyra/pkg/fspath"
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
	add(t.hide(p.GitWrite), slices.Concat(p.Hide, p.Mask)...)
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(len(a.path), len(b.path)) })
	for _, link := range append([][2]string{
		{"/dev/fd", "/proc/self/fd"}, {"/dev/stdin", "fd/0"}, {"/dev/stdout", "fd/1"}, {"/dev/stderr", "fd/2"}, {"/dev/ptmx", "pts/ptmx"},
	}, p.Links...) {
		add(t.link(link[1]), link[0])
	}
	return steps
}

// foldersOfTmp lists the folders directly in /tmp that lead to one of paths.
// Each gets a skeleton, so that commands cannot move or fill it.
func foldersOfTmp(paths []string) []string {
	var folders []string
	for _, path := range paths {
		rest, inTmp := strings.CutPrefix(path, "/tmp/")
		if first, _, deeper := strings.Cut(rest, "/"); inTmp && deeper && !slices.Contains(folders, "/tmp/"+first) {
			folders = append(folders, "/tmp/"+first)
		}
	}
	return folders
}

// pins keeps commands from renaming the writable folders above a hidden path,
// which would take it to where the next plan does not look. A folder cannot be
// renamed while it is a mount point anywhere in the namespace. The later steps
// cover these mounts, so files still move freely in and out of the folders.
func (t *tree) pins(p *plan) []step {
	var folders []string
	for _, path := range slices.Concat(p.Hide, p.Mask) {
		for dir := filepath.Dir(path); fspath.WithinAny(p.Write, dir); dir = filepath.Dir(dir) {
			folders = append(folders, dir)
		}
	}
	var steps []step
	for _, dir := range slices.Compact(slices.Sorted(slices.Values(folders))) {
		steps = append(steps, step{dir, t.bind("", readOnly)})
	}
	return steps
}
