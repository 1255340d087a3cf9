package run

import (
	"context"
	"os"
	"slices"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/core/session"
	"github.com/palyra/palyra/pkg/safety/sandbox"
)

// checkKey refuses a session key that is used from another project. Keys such as "fix" are easily
// used twice, and the run would change the first project's files.
func (pl *placer) checkKey(s *v1.Session, key, workspace string) error {
	if key == "" || disk.Within(session.Project(s), workspace) || disk.Within(s.Workspace, workspace) || disk.Within(pl.cfg.ScratchDir, s.Workspace) {
		return nil
	}
	return fault.State("the session with the key %q works in %s, not in %s; choose another key for this project, "+
		"or go on there with --session-id %s", key, s.Workspace, workspace, ids.Of(s.Id))
}

// Reach refuses a session that works outside the folders of the caller in ctx. Its own scratch folder is always in reach.
func (m *Manager) Reach(ctx context.Context, s *v1.Session) error {
	return m.places.reach(ctx, s, session.Project(s))
}

// encloses reports whether one of roots is part of a repository that a caller may not reach as a whole.
// One that can approve could let a command out of the sandbox anyway.
func encloses(c access.Caller, roots []string) bool {
	home, _ := os.UserHomeDir() // with none, a repository there counts too
	return !c.Has(v1.Right_RIGHT_APPROVE) && slices.ContainsFunc(roots, func(root string) bool {
		top := sandbox.Top(root, disk.Resolve(home))
		return top != root && c.Reach(top) != nil
	})
}

func (pl *placer) reach(ctx context.Context, s *v1.Session, roots ...string) error {
	for _, root := range roots {
		// A branch works in the scratch folder of the session that it came from.
		ownScratch := root == pl.scratch(ids.Of(s.Id)) || s.BranchedFromId != nil && disk.Within(pl.cfg.ScratchDir, root)
		if err := access.From(ctx).Reach(root); err != nil && !ownScratch {
			return err
		}
	}
	return nil
}
