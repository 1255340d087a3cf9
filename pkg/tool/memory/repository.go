package memory

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/safety/sandbox"
	"github.com/palyra/palyra/pkg/store"
)

const repositoryPrefix = "repository:"

// repositoryOf returns the project that a folder belongs to: its repository, or else itself.
// The sessions that have only a scratch folder count as one.
func (s *Store) repositoryOf(folder string) string {
	folder = disk.Resolve(filepath.Clean(folder))
	if s.cfg.InOrigin != nil {
		folder = s.cfg.InOrigin(folder)
	}
	if disk.Within(s.cfg.ScratchDir, folder) {
		return s.cfg.ScratchDir
	}
	home, _ := os.UserHomeDir()
	return sandbox.Project(folder, disk.Resolve(home))
}

func (s *Store) repositoryShelf(folder string) string {
	return repositoryPrefix + s.repositoryOf(folder)
}

// repositories returns the shelves that a person's search covers: that of one folder, or with none, all in their reach.
func (s *Store) repositories(ctx context.Context, folder string) ([]string, error) {
	if folder != "" {
		return []string{s.repositoryShelf(folder)}, nil
	}
	caller := access.From(ctx)
	all, err := store.All(ctx, s.cfg.DB, store.Column[string],
		"SELECT DISTINCT shelf FROM memories WHERE principal = ? AND shelf GLOB 'repository:*'", caller.Principal)
	var shelves []string
	for _, shelf := range all {
		repository := strings.TrimPrefix(shelf, repositoryPrefix)
		if repository == s.cfg.ScratchDir || caller.Reach(repository) == nil {
			shelves = append(shelves, shelf)
		}
	}
	return shelves, err
}
