// Package canvas keeps the live pages that agents show, and serves their viewer.
package canvas

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/page"
	"github.com/palyra/palyra/pkg/base/redact"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/store"
)

// Store holds the canvases.
type Store struct {
	DB       *store.DB
	Redactor *redact.Redactor
	// Digest is a keyed hash, which signs links.
	Digest func(data []byte) ([32]byte, error)
	// URL is where the daemon listens.
	URL string

	mu      sync.Mutex    // guards changed
	changed chan struct{} // closed at the next change to any canvas
}

func (s *Store) nextChange() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.changed == nil {
		s.changed = make(chan struct{})
	}
	return s.changed
}

func (s *Store) announce() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}

func get(ctx context.Context, q store.Querier, id ids.ID) (*v1.Canvas, error) {
	c, err := store.Record[v1.Canvas](q.QueryRow(ctx, "SELECT record FROM canvases WHERE id = ?1 AND (?2 = '' OR principal = ?2)", id, access.From(ctx).Only()))
	if errors.Is(err, sql.ErrNoRows) {
		return nil, fault.NotFound("there is no canvas %q; `palyra canvas list` shows them", id)
	}
	return c, err
}

// Get returns a canvas that the caller in ctx may see, with a fresh link.
func (s *Store) Get(ctx context.Context, id ids.ID) (*v1.Canvas, error) {
	return s.linked(get(ctx, s.DB, id))
}

// save stores the next version of a canvas, with its secrets masked.
func (s *Store) save(tx *store.Tx, c *v1.Canvas) error {
	c.Title, c.Content = text.Line(s.Redactor.String(c.Title), 200), s.Redactor.String(c.Content)
	state, err := c.State.MarshalJSON()
	if err != nil {
		return fault.Invalid("the state is not JSON: %w", err)
	}
	if size := len(c.Title) + len(c.Content) + len(state); size > MaxBytes {
		return fault.Limit("the canvas would have %d bytes, which is over %d (canvas.MaxBytes); nothing was changed", size, MaxBytes)
	}
	if err := c.State.UnmarshalJSON(s.Redactor.JSON(state)); err != nil {
		return fault.Invalid("the state cannot be stored: %w", err)
	}
	c.Version, c.UpdateTime = c.Version+1, timestamppb.Now()
	record, err := proto.Marshal(c)
	if err != nil {
		return err
	}
	tx.OnCommit(s.announce)
	_, err = tx.Exec("INSERT OR REPLACE INTO canvases SELECT ?, id, principal, ? FROM sessions WHERE id = ?", ids.Of(c.Id), record, ids.Of(c.SessionId))
	return err
}

// Create makes a canvas in a session.
func (s *Store) Create(ctx context.Context, session ids.ID, req *v1.CreateCanvasRequest) (*v1.Canvas, error) {
	c := &v1.Canvas{
		Id: ids.New().Proto(), SessionId: session.Proto(), Title: cmp.Or(req.Title, "Canvas"), Content: req.Content, State: merge(nil, req.State),
		Format: cmp.Or(req.Format, v1.CanvasFormat_CANVAS_FORMAT_MARKDOWN), CreateTime: timestamppb.Now(),
	}
	return s.linked(c, s.DB.Write(ctx, store.Synced, func(tx *store.Tx) error {
		count, err := store.Column[int](tx.QueryRow(ctx, "SELECT count(*) FROM canvases WHERE session = ?", session))
		if err != nil || count >= MaxPerSession {
			return cmp.Or(err, fault.Limit("the session has %d canvases already (canvas.MaxPerSession); update one of them", MaxPerSession))
		}
		return s.save(tx, c)
	}))
}

// Update applies a patch to the version that it names.
func (s *Store) Update(ctx context.Context, req *v1.UpdateCanvasRequest) (*v1.Canvas, error) {
	return s.change(ctx, ids.Of(req.CanvasId), func(c *v1.Canvas) error {
		if c.Closed {
			return fault.State("the canvas is closed; make a new one")
		} else if req.Version != c.Version {
			return fault.State("the patch is for version %d, but the canvas is at %d; nothing was changed", req.Version, c.Version)
		}
		c.Title, c.Content, c.State = *cmp.Or(req.Title, &c.Title), *cmp.Or(req.Content, &c.Content), merge(c.State, req.StatePatch)
		return nil
	})
}

// Close ends a canvas's updates.
func (s *Store) Close(ctx context.Context, id ids.ID) (*v1.Canvas, error) {
	return s.change(ctx, id, func(c *v1.Canvas) error { c.Closed = true; return nil })
}

func (s *Store) change(ctx context.Context, id ids.ID, edit func(*v1.Canvas) error) (*v1.Canvas, error) {
	var c *v1.Canvas
	err := s.DB.Write(ctx, store.Synced, func(tx *store.Tx) (err error) {
		if c, err = get(ctx, tx, id); err == nil {
			err = edit(c)
		}
		if err != nil {
			return err
		}
		return s.save(tx, c)
	})
	return s.linked(c, err)
}

// merge applies a JSON merge patch to target, which may be nil, and returns it.
func merge(target, patch *structpb.Struct) *structpb.Struct {
	if target.GetFields() == nil {
		target = &structpb.Struct{Fields: map[string]*structpb.Value{}}
	}
	for name, value := range patch.GetFields() {
		switch kind := value.GetKind().(type) {
		case *structpb.Value_NullValue:
			delete(target.Fields, name)
		case *structpb.Value_StructValue:
			target.Fields[name] = structpb.NewStructValue(merge(target.Fields[name].GetStructValue(), kind.StructValue))
		default:
			target.Fields[name] = value
		}
	}
	return target
}

// List returns a page of the canvases that the caller in ctx may see, of one session if that is set.
func (s *Store) List(ctx context.Context, req page.Request, session ids.ID) ([]*v1.Canvas, string, error) {
	before, err := page.After(req)
	if err != nil {
		return nil, "", err
	}
	size := page.Size(req.GetPageSize())
	all, err := store.All(ctx, s.DB, func(row store.Scanner) (*v1.Canvas, error) {
		c, err := store.Record[v1.Canvas](row)
		if err == nil {
			c.Content, c.State = "", nil
		}
		return c, err
	}, "SELECT record FROM canvases WHERE (?1 = '' OR id < ?1) AND (?2 = '' OR principal = ?2) AND (?3 = '' OR session = ?3) ORDER BY id DESC LIMIT ?4",
		before, access.From(ctx).Only(), session, size+1)
	all, next := page.Cut(all, size, func(c *v1.Canvas) string { return c.Id.Ulid })
	return all, next, err
}

// recheck is how soon a subscriber learns that its canvas's session was deleted.
const recheck = 15 * time.Second

// Subscribe calls send whenever a canvas is newer than the last version sent,
// until it is closed or ctx ends. A version is the whole canvas, so a subscriber
// that was away needs only the latest.
func (s *Store) Subscribe(ctx context.Context, id ids.ID, version int64, send func(*v1.Canvas) error) error {
	for {
		changed := s.nextChange()
		c, err := get(ctx, s.DB, id)
		if err == nil && c.Version > version {
			version, err = c.Version, send(c)
		}
		if err != nil || c.Closed {
			return err
		}
		select {
		case <-changed:
		case <-time.After(recheck):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
