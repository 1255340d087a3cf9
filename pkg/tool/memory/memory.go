// Package memory keeps notes that outlast a session, and finds them by their
// words and their meaning.
//
// An item and its words are stored in one transaction. Its vector follows in
// the background, and a search first makes the few that are missing. Nothing is
// loaded or started before the first call that needs it.
package memory

import (
	"context"
	"encoding/json"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/page"
	"github.com/palyra/palyra/pkg/model/embed"
	"github.com/palyra/palyra/pkg/store"
)

// Config is what a Store works with.
type Config struct {
	DB *store.DB
	// Model returns the present embedding model, or says why there is none.
	Model func() (embed.Model, error)
	// Session and Agent find what a name stands for, as the caller in ctx may see it.
	Session func(ctx context.Context, name string) (*v1.Session, error)
	Agent   func(name string) (*v1.AgentRecord, error)
	// ScratchDir holds the folders of sessions that were given no workspace.
	ScratchDir string
	// InOrigin, if set, returns the folder that one in a session's copy stands for, and any other as it is.
	InOrigin func(folder string) string
	// Clean masks secrets.
	Clean func(string) string
	Log   *slog.Logger
}

// Store is everyone's memories. Each method works on those of the caller in its context.
type Store struct {
	cfg     Config
	indexer indexer

	// mu guards vectors. It is held across each write to the table, so that the two agree.
	mu      sync.Mutex
	vectors vectors
}

// New returns a Store.
func New(c Config) *Store { return &Store{cfg: c} }

// row is an item and its place in the order of storing.
type row struct {
	*v1.MemoryItem
	position int64
}

// condition is a WHERE clause on the table memories, named m.
type condition struct {
	sql  string
	args []any
}

func (c condition) and(sql string, args ...any) condition {
	return condition{c.sql + " AND " + sql, append(c.args[:len(c.args):len(c.args)], args...)}
}

// own is where every query starts: the caller's items that have not expired.
func own(ctx context.Context) condition {
	return condition{"+m.principal = ? AND (m.expires IS NULL OR m.expires > ?)", []any{access.From(ctx).Principal, time.Now().UnixMilli()}}
}

func (c condition) labelled(tags []string, source string) condition {
	if tags = cleanTags(tags); len(tags) > 0 {
		c = c.and("NOT EXISTS (SELECT value FROM json_each(?) EXCEPT SELECT value FROM json_each(m.tags))", jsonList(tags))
	}
	if source != "" {
		c = c.and("m.source = ?", source)
	}
	return c
}

func (c condition) at(positions []int64) condition {
	return c.and("m.position IN (SELECT value FROM json_each(?))", jsonList(positions))
}

func jsonList[T string | int64](list []T) string {
	data, _ := json.Marshal(append([]T{}, list...)) // these types cannot fail
	return string(data)
}

func scanRow(sc store.Scanner) (r row, err error) {
	r.MemoryItem, err = store.Record[v1.MemoryItem](store.After(sc, &r.position))
	return r, err
}

func (c condition) rows(ctx context.Context, q store.Querier, rest string) ([]row, error) {
	return store.All(ctx, q, scanRow, "SELECT position, record FROM memories AS m WHERE "+c.sql+" "+rest, c.args...)
}

func (c condition) count(ctx context.Context, q store.Querier) (int32, error) {
	return store.Column[int32](q.QueryRow(ctx, "SELECT count(*) FROM memories AS m WHERE "+c.sql, c.args...))
}

// Get returns the item with an id, a key or a unique id prefix.
func (s *Store) Get(ctx context.Context, name string) (*v1.MemoryItem, error) {
	r, err := find(ctx, s.cfg.DB, own(ctx), name)
	return r.MemoryItem, err
}

func find(ctx context.Context, q store.Querier, among condition, name string) (row, error) {
	prefix := strings.ToUpper(name)
	if id, err := ids.Parse(name); err == nil {
		prefix = string(id)
	}
	found, err := among.and("m.principal = ? AND m.identity = ?", access.From(ctx).Principal, keyIdentity(name)).rows(ctx, q, "LIMIT 2")
	// So short a prefix is more likely a mistyped key, and every id starts alike.
	if err == nil && len(found) == 0 && len(prefix) >= 4 {
		found, err = among.and("m.id >= ? AND m.id < ?", prefix, prefix+"~").rows(ctx, q, "LIMIT 2")
	}
	switch {
	case err != nil:
		return row{}, err
	case len(found) == 0:
		return row{}, fault.NotFound("there is no memory %.100q; see `palyra memory list`", name)
	case len(found) > 1:
		return row{}, fault.Invalid("%.100q may mean several memories, such as %s and %s; give a whole id", name, found[0].Id.Ulid, found[1].Id.Ulid)
	}
	return found[0], nil
}

// List returns a page of items, oldest first.
func (s *Store) List(ctx context.Context, req *v1.ListMemoriesRequest) ([]*v1.MemoryItem, string, error) {
	after, err := page.AfterNumber(req, 0)
	if err != nil {
		return nil, "", err
	}
	where, err := s.filter(ctx, req.Filter)
	if err != nil {
		return nil, "", err
	}
	size := page.Size(req.PageSize)
	rows, err := where.and("m.position > ?", after).rows(ctx, s.cfg.DB, "ORDER BY position LIMIT "+strconv.Itoa(size+1))
	rows, next := page.Cut(rows, size, func(r row) string { return strconv.FormatInt(r.position, 10) })
	items := make([]*v1.MemoryItem, len(rows))
	for i, r := range rows {
		items[i] = r.MemoryItem
	}
	return items, next, err
}
