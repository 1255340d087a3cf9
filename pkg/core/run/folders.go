package run

import (
	"slices"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/fault"
)

// addFolders returns roots with the folders that a request adds, each of which is bound as a workspace is.
func (pl *placer) addFolders(roots, added []string, a *v1.AgentRecord) ([]string, error) {
	if len(added) > MaxAddedFolders {
		return nil, fault.Limit("a run takes %d added folders (run.MaxAddedFolders); add one that holds several", MaxAddedFolders)
	}
	for _, name := range added {
		dir, err := folder(name)
		inOwn := slices.ContainsFunc(a.WorkspaceRoots, func(root string) bool { return disk.Within(disk.Resolve(root), dir) })
		switch {
		case err != nil:
			return nil, err
		case dir == "" || disk.WithinAny(roots, dir):
			continue
		case disk.WithinAny(pl.cfg.Gate.Protected, dir):
			return nil, fault.Invalid("%s is in Palyra's own home, which agents may not touch; add another folder", dir)
		case len(a.WorkspaceRoots) > 0 && !inOwn:
			return nil, fault.Invalid("the agent %s works only in %s, and %s is outside; add it to its workspace_roots",
				a.Key, strings.Join(a.WorkspaceRoots, ", "), dir)
		case disk.Within(dir, roots[0]):
			return nil, fault.Invalid("%s holds the workspace itself; make it the workspace, or add the folders beside that", dir)
		}
		roots = append(slices.DeleteFunc(roots, func(root string) bool { return disk.Within(dir, root) }), dir)
	}
	return roots, nil
}
