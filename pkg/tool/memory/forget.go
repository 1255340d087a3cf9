package memory

import (
	"context"

	"google.golang.org/protobuf/proto"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
)

// Delete removes an item for good, and returns it.
func (s *Store) Delete(ctx context.Context, name string) (*v1.MemoryItem, error) {
	r, err := find(ctx, s.cfg.DB, own(ctx), name)
	if err == nil {
		_, err = s.forget(ctx, own(ctx).and("m.position = ?", r.position))
	}
	return r.MemoryItem, err
}

// Purge removes the items that match a filter, and returns how many.
func (s *Store) Purge(ctx context.Context, req *v1.PurgeMemoryRequest) (int32, error) {
	if f := req.Filter; f != nil {
		f.Tags = cleanTags(f.Tags)
	}
	if proto.Size(req.Filter) == 0 && !req.All {
		return 0, fault.Invalid("this would remove every memory; choose some by tag, source or scope, or ask for all")
	}
	where, err := s.filter(ctx, req.Filter)
	if err != nil {
		return 0, err
	}
	if req.Preview {
		return where.count(ctx, s.cfg.DB)
	}
	return s.forget(ctx, where)
}

// forget leaves nothing of the items in the database's files.
func (s *Store) forget(ctx context.Context, c condition) (removed int32, err error) {
	s.cfg.DB.MakeRoom(ctx)
	removed, err = s.removeAll(ctx, c)
	if err != nil {
		return 0, err
	}
	if err := s.cfg.DB.Scrub(ctx); err != nil {
		s.cfg.Log.Warn("clear forgotten memories from the write-ahead log", "error", err)
	}
	return removed, nil
}

// DropSession removes the items of a session that is being deleted.
func (s *Store) DropSession(ctx context.Context, session ids.ID) error {
	if _, err := s.removeAll(ctx, condition{"m.session = ?", []any{session}}); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for at := range s.vectors.shelves {
		if at.shelf == sessionShelf(session) {
			delete(s.vectors.shelves, at)
		}
	}
	return nil
}
