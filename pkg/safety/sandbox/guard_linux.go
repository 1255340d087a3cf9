package sandbox

import (
	"maps"
	"strings"
)

// A zone is what a command may do at a path.
type zone int

const (
	outside zone = iota
	openZone
	frozen
	masked
	hidden
)

// A guard knows the zones of a plan. At the full level mounts enforce them. At the basic
// level only the supervisor can, since Landlock shuts nothing inside an open folder.
type guard struct {
	// zones holds for each path and all below it. The deepest counts.
	zones map[string]zone
	// pinned folders must not be renamed.
	pinned map[string]bool
}

func newGuard(p *plan) *guard {
	g := &guard{zones: map[string]zone{}, pinned: map[string]bool{}}
	set := func(z zone, paths ...string) {
		for _, path := range paths {
			g.zones[path] = z
		}
	}
	if p.Level != Full { // there it is at /tmp, and needs no guard
		set(openZone, p.Tmp)
	}
	set(openZone, p.Write...)
	set(frozen, p.Freeze...)
	set(frozen, p.Reserve...)
	set(masked, p.Mask...)
	set(hidden, p.Hide...)
	for _, path := range p.pinned() {
		g.pinned[path] = true
	}
	return g
}

// zoneOf returns a path's zone, and the path at which that begins.
func (g *guard) zoneOf(path string) (zone, string) {
	for ; path != ""; path = path[:strings.LastIndexByte(path, '/')] {
		if z, known := g.zones[path]; known {
			return z, path
		}
	}
	return outside, ""
}

// follow takes the zones below a folder along when it is renamed, as mounts would go.
func (g *guard) follow(from, to string) {
	moved := map[string]zone{}
	for path, z := range g.zones {
		if rest, below := strings.CutPrefix(path, from+"/"); below {
			delete(g.zones, path)
			moved[to+"/"+rest] = z
		}
	}
	maps.Copy(g.zones, moved)
}

// isTop reports whether a zone begins at a path, which at the full level is a mount point.
func (g *guard) isTop(path string) bool {
	_, top := g.zones[path]
	return top
}
