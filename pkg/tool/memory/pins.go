package memory

import (
	"cmp"
	"context"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/tool"
)

const pinsHeading = "Notes that the user has pinned, to be kept in mind in every conversation:"

// pinned narrows a condition through the index of pins, so that other items cost nothing.
func (c condition) pinned(principal string) condition {
	return c.and("m.position IN (SELECT position FROM memories INDEXED BY memories_pinned WHERE pinned AND principal = ?)", principal)
}

// Pins returns the pinned notes in a run's reach, for its model, or "".
func (s *Store) Pins(ctx context.Context, env *tool.Env) (string, error) {
	some, err := store.Column[bool](s.cfg.DB.QueryRow(ctx, "SELECT EXISTS (SELECT 1 FROM memories INDEXED BY memories_pinned WHERE pinned AND principal = ?)", env.Principal))
	if !some {
		return "", err
	}
	ctx, shelves := s.view(ctx, env)
	rows, err := own(ctx).pinned(env.Principal).on(shelves).rows(ctx, s.cfg.DB, "ORDER BY position")
	if len(rows) == 0 {
		return "", err
	}
	lines := []string{pinsHeading}
	for _, r := range rows {
		lines = append(lines, pinLine(r.MemoryItem))
	}
	return strings.Join(lines, "\n"), nil
}

func pinLine(item *v1.MemoryItem) string {
	return "- [" + text.Line(cmp.Or(item.Key, item.Id.Ulid), 100) + "] " + text.Line(item.Text, MaxTextBytes)
}

// checkPin refuses a pin for which its scope has no room.
func (e *edit) checkPin(ctx context.Context, item *v1.MemoryItem) error {
	if !item.Pinned {
		return nil
	}
	others, err := own(ctx).pinned(e.principal).and("m.shelf = ? AND m.id != ?", shelfOf(item), item.Id.Ulid).rows(ctx, e, "")
	size := len(pinLine(item))
	for _, r := range others {
		size += len(pinLine(r.MemoryItem))
	}
	if size > MaxPinnedBytes {
		return fault.Limit("the pinned notes of this scope would take %d bytes, and may take %d (memory.MaxPinnedBytes); "+
			"shorten this one, or unpin another with `palyra memory edit MEMORY --pin=false`", size, MaxPinnedBytes)
	}
	return err
}

// replacesPin reports whether storing an item would change a pinned one.
func (s *Store) replacesPin(ctx context.Context, env *tool.Env, item *v1.MemoryItem) (bool, error) {
	ctx, shelves := s.view(ctx, env)
	n, err := own(ctx).pinned(env.Principal).on(shelves).and("m.identity = ?", identity(item)).count(ctx, s.cfg.DB)
	return n > 0, err
}
