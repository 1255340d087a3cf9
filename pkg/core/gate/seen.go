package gate

import (
	"fmt"
	"hash/fnv"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/palyra/palyra/pkg/core/history"
	"github.com/palyra/palyra/pkg/safety/workspace"
)

// Seen holds the version of each file whose content the model has been given, or has
// written itself, by a hash of its path. A model that replaces any other version would
// destroy what it does not know of. It is safe for concurrent use.
type Seen struct {
	mu       sync.Mutex
	versions map[uint64]uint64
}

// Recall takes in what a conversation has shown. What was rolled back or compacted away is not in it.
func (s *Seen) Recall(view *history.View) {
	for _, e := range view.Events {
		s.add(e.SeenFiles)
	}
}

func (s *Seen) add(versions map[uint64]uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.versions == nil {
		s.versions = map[uint64]uint64{}
	}
	maps.Copy(s.versions, versions)
}

func (s *Seen) version(path string) workspace.Version {
	s.mu.Lock()
	defer s.mu.Unlock()
	return workspace.Version(s.versions[pathKey(path)])
}

func pathKey(path string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(path))
	return h.Sum64()
}

// unknown says why the model does not know what a file holds, or returns nil if it does.
func (g *Gate) unknown(s *Scope, path string) error {
	if info, err := os.Lstat(path); err != nil || info.Size() == 0 {
		return nil // there is nothing to lose
	}
	switch seen := s.Seen.version(path); {
	case seen == 0:
		return fmt.Errorf("%s was not changed: it exists, and you have not read it. Read it with read_file first, or change a part with edit_file", path)
	case s.Shared.Load() && workspace.VersionOf(path) != seen, !g.Workspace.OnlyChangedBy(s.ledger(), path, seen):
		return fmt.Errorf("%s was not changed: it has been edited since you read it. Read it again, and keep those edits", path)
	}
	return nil
}

// noteSeen is called before a call runs. It returns what gives, once that has succeeded,
// the versions that the model then knows.
func (g *Gate) noteSeen(s *Scope, a *admitted) func() map[uint64]uint64 {
	if a.Effects.Node != "" || a.Shows == "" && len(a.Effects.Writes) == 0 {
		return func() map[uint64]uint64 { return nil }
	}
	versions := map[uint64]uint64{}
	if a.Shows != "" {
		versions[pathKey(a.Shows)] = uint64(workspace.VersionOf(a.Shows))
	}
	var written []string
	for _, path := range a.Effects.Writes {
		if slices.Contains(a.Replaces, path) || g.unknown(s, path) == nil {
			written = append(written, path)
		}
	}
	return func() map[uint64]uint64 {
		for _, path := range written {
			versions[pathKey(path)] = uint64(workspace.VersionOf(path))
		}
		s.Seen.add(versions)
		return versions
	}
}
