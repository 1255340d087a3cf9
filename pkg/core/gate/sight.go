package gate

import (
	"slices"
	"sync"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/safety/sandbox"
	"github.com/palyra/palyra/pkg/tool"
)

// sight returns what finds out, at first need, what a run's commands can read outside the workspace.
func (g *Gate) sight(s *Scope) func() sandbox.Sight {
	command := sandbox.Command{Roots: s.Env.Roots, Path: s.Env.Path, Enclosed: s.Env.Enclosed}
	return sync.OnceValue(func() sandbox.Sight {
		if g.Sandbox == nil {
			return sandbox.Sight{}
		}
		return g.Sandbox.Sight(command)
	})
}

// seeOutside lets file tools read what a command could, and write to its temp folder.
// A search there leaves out what the sandbox hides.
func (g *Gate) seeOutside(s *Scope, env *tool.Env) {
	sight := g.sight(s)
	env.Outside = func(name string) (root, path string, ok bool) {
		path, err := disk.Follow(sight().Real(name))
		if err != nil {
			return "", "", false
		}
		root, ok = sight().Folder(path)
		return root, path, ok
	}
	env.Temp = func(name string) (root, path string, ok bool) { return sight().Temp(name) }
	hidden, roots, artifacts := env.Hidden, env.Roots, env.Artifacts
	env.Hidden = func(path string) bool {
		if !disk.WithinAny(roots, path) && !disk.Within(artifacts, path) {
			if _, seen := sight().Folder(path); !seen {
				return true
			}
		}
		return hidden(path)
	}
}

// lessTemp leaves out the files in the commands' temp folder, which undo and the checks after an edit do not cover.
func (g *Gate) lessTemp(s *Scope, paths []string) []string {
	sight := g.sight(s)
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return !disk.WithinAny(s.Env.Roots, path) && sight().InTemp(path)
	})
}
