package memory

import (
	"context"
	"path/filepath"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
)

const (
	principalScope  = v1.MemoryScope_MEMORY_SCOPE_PRINCIPAL
	agentScope      = v1.MemoryScope_MEMORY_SCOPE_AGENT
	sessionScope    = v1.MemoryScope_MEMORY_SCOPE_SESSION
	repositoryScope = v1.MemoryScope_MEMORY_SCOPE_REPOSITORY
)

// A shelf names one scope of a principal. The principal's own is "".
func agentShelf(key string) string  { return "agent:" + key }
func sessionShelf(id ids.ID) string { return "session:" + string(id) }

func shelfOf(item *v1.MemoryItem) string {
	switch item.Scope {
	case agentScope:
		return agentShelf(item.Agent)
	case repositoryScope:
		return repositoryPrefix + item.Repository
	case sessionScope:
		return sessionShelf(ids.Of(item.SessionId))
	}
	return ""
}

func (c condition) on(shelves []string) condition {
	return c.and("m.shelf IN (SELECT value FROM json_each(?))", jsonList(shelves))
}

// named returns the shelves of an agent and a session, either of which may be empty.
func (s *Store) named(ctx context.Context, agent, session string) (shelves []string, _ error) {
	if agent != "" {
		if a, err := s.cfg.Agent(agent); err == nil { // a deleted agent's items can still be reached by its key
			agent = a.Key
		}
		shelves = append(shelves, agentShelf(agent))
	}
	if session != "" {
		found, err := s.cfg.Session(ctx, session)
		if err != nil {
			return nil, err
		}
		shelves = append(shelves, sessionShelf(ids.Of(found.Id)))
	}
	return shelves, nil
}

func (s *Store) filter(ctx context.Context, f *v1.MemoryFilter) (condition, error) {
	where := own(ctx).labelled(f.GetTags(), f.GetSource())
	shelves, err := s.named(ctx, f.GetAgent(), f.GetSession())
	if f.GetWorkspace() != "" {
		shelves = append(shelves, s.repositoryShelf(f.Workspace))
	}
	for _, shelf := range shelves {
		where = where.and("m.shelf = ?", shelf)
	}
	if f.GetPinned() {
		where = where.and("m.pinned")
	}
	switch f.GetScope() {
	case v1.MemoryScope_MEMORY_SCOPE_UNSPECIFIED:
	case principalScope:
		where = where.and("m.shelf = ''")
	case agentScope:
		where = where.and("m.shelf GLOB 'agent:*'")
	case repositoryScope:
		where = where.and("m.shelf GLOB 'repository:*'")
	case sessionScope:
		where = where.and("m.session IS NOT NULL")
	default:
		err = fault.Invalid("%d is not a scope", f.Scope)
	}
	return where, err
}

// place settles an item's scope, and checks that what it names exists.
func (s *Store) place(ctx context.Context, item *v1.MemoryItem) error {
	implied := principalScope
	switch {
	case item.SessionId != nil:
		implied, item.Agent, item.Repository = sessionScope, "", ""
		if _, err := s.cfg.Session(ctx, string(ids.Of(item.SessionId))); err != nil {
			return err
		}
	case item.Repository != "":
		if !filepath.IsAbs(item.Repository) || item.Agent != "" {
			return fault.Invalid("a repository is named by an absolute path, and with no agent")
		}
		implied = repositoryScope
		item.Repository = s.repositoryOf(item.Repository)
	case item.Agent != "":
		a, err := s.cfg.Agent(item.Agent)
		if err != nil {
			return err
		}
		implied, item.Agent = agentScope, a.Key
	}
	if item.Scope != 0 && item.Scope != implied {
		return fault.Invalid("the agent scope needs an agent, the session scope a session, the repository scope a folder, and the principal scope none")
	}
	item.Scope = implied
	return nil
}
