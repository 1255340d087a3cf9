// Package session keeps the list of sessions, and offers the views of their
// journals that are for people: transcripts, search and exports.
package session

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/page"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/artifact"
	"github.com/palyra/palyra/pkg/store/journal"
)

// Store holds the sessions.
type Store struct {
	DB        *store.DB
	Journal   *journal.Journal
	Artifacts artifact.Store

	index index
}

// CheckName refuses a key or a label that could not be typed or shown.
func CheckName(what, name string) error {
	if len(name) > MaxNameBytes {
		return fault.Limit("the session's %s is longer than %d bytes (session.MaxNameBytes); shorten it", what, MaxNameBytes)
	}
	if strings.ContainsFunc(name, unicode.IsControl) {
		return fault.Invalid("the session's %s holds a line break or another control character; remove it", what)
	}
	return nil
}

// Insert adds a session, and sets its times.
func Insert(tx *store.Tx, s *v1.Session) error {
	if err := errors.Join(CheckName("key", s.Key), CheckName("label", s.Label)); err != nil {
		return err
	}
	s.CreateTime = timestamppb.Now()
	s.UpdateTime = s.CreateTime
	record, err := proto.Marshal(s)
	if err != nil {
		return err
	}
	_, err = tx.Exec("INSERT INTO sessions VALUES (?, ?, ?, nullif(?, ''), ?, ?, ?, ?, ?)", ids.Of(s.Id), s.Principal,
		s.Channel, s.Key, s.Label, Project(s), ids.Of(s.ParentId), s.UpdateTime.AsTime().UnixNano(), record)
	if store.IsConflict(err) {
		return fault.Exists("a session has the key %q already; use that session, or choose another key", s.Key)
	}
	return err
}

// Project returns the user's folder that a session is for, by which it is found: its workspace, or what that is a copy of.
func Project(s *v1.Session) string { return cmp.Or(s.GetWorktree().GetOrigin(), s.GetWorkspace()) }

// Get returns a session, whoever it belongs to.
func Get(ctx context.Context, q store.Querier, id ids.ID) (*v1.Session, error) {
	s, err := store.Record[v1.Session](q.QueryRow(ctx, "SELECT record FROM sessions WHERE id = ?", id))
	if errors.Is(err, sql.ErrNoRows) {
		return nil, notFound(string(id))
	}
	return s, err
}

func notFound(name string) error {
	return fault.NotFound("there is no session %.80q; `palyra sessions list` shows them", name)
}

// Update changes a session, marks it as just used, and returns it.
func Update(tx *store.Tx, id ids.ID, change func(*v1.Session)) (*v1.Session, error) {
	s, err := Get(context.Background(), tx, id)
	if err != nil {
		return nil, err
	}
	change(s)
	s.UpdateTime = timestamppb.Now()
	record, err := proto.Marshal(s)
	if err != nil {
		return nil, err
	}
	_, err = tx.Exec("UPDATE sessions SET label = ?, updated = ?, record = ? WHERE id = ?", s.Label, s.UpdateTime.AsTime().UnixNano(), record, id)
	return s, err
}

// ByKey returns a principal's session with a key, or nil.
func ByKey(ctx context.Context, q store.Querier, principal, key string) (*v1.Session, error) {
	return optional(q.QueryRow(ctx, "SELECT record FROM sessions WHERE key = ? AND principal = ?", key, principal))
}

// Latest returns the session that a principal last used in a workspace, or nil.
// Sub-tasks and routines don't count: nobody means those by "continue".
func Latest(ctx context.Context, q store.Querier, principal, workspace string) (*v1.Session, error) {
	return optional(q.QueryRow(ctx, `SELECT record FROM sessions INDEXED BY sessions_updated
		WHERE principal = ? AND workspace = ? AND parent = '' AND channel != ? ORDER BY updated DESC LIMIT 1`,
		principal, workspace, v1.Channel_CHANNEL_CRON))
}

func optional(row store.Row) (*v1.Session, error) {
	s, err := store.Record[v1.Session](row)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return s, err
}

const maxCandidates = 20

// Candidates returns the sessions that a name may mean to a caller. An id comes
// before the caller's own key, and that before any label, key or id prefix.
func (st *Store) Candidates(ctx context.Context, caller access.Caller, name string) ([]*v1.Session, error) {
	if name = strings.TrimSpace(name); name == "" {
		return nil, fault.Invalid("name a session: its id, a unique id prefix, its key or its label")
	}
	if id, err := ids.Parse(name); err == nil {
		if s, err := Get(ctx, st.DB, id); err == nil && caller.Sees(s.Principal) {
			return []*v1.Session{s}, nil
		}
	}
	if s, err := ByKey(ctx, st.DB, caller.Principal, name); s != nil || err != nil {
		return []*v1.Session{s}, err
	}
	for _, match := range []string{"key = ?2 OR label = ?2", "label = ?2 COLLATE NOCASE OR substr(id, 1, length(?2)) = upper(?2)"} {
		all, err := store.All(ctx, st.DB, store.Record[v1.Session],
			"SELECT record FROM sessions WHERE (?1 = '' OR principal = ?1) AND ("+match+") ORDER BY updated DESC LIMIT ?3",
			caller.Only(), name, maxCandidates)
		if err != nil || len(all) > 0 {
			return all, err
		}
	}
	return nil, notFound(name)
}

// Resolve returns the one session that a name means to the caller in ctx.
func (st *Store) Resolve(ctx context.Context, name string) (*v1.Session, error) {
	all, err := st.Candidates(ctx, access.From(ctx), name)
	if err != nil {
		return nil, err
	}
	if len(all) == 1 {
		return all[0], nil
	}
	var list strings.Builder
	for _, s := range all {
		fmt.Fprintf(&list, "\n  %s  %s", ids.Of(s.Id), displayName(s))
	}
	return nil, fault.Invalid("%q may mean several sessions; use one of these ids:%s", name, &list)
}

// displayName returns what to call a session in a list.
func displayName(s *v1.Session) string {
	for _, name := range []string{s.Label, s.Key, s.Title} {
		if name != "" {
			return name
		}
	}
	return string(ids.Of(s.Id))
}

// List returns a page of the sessions that the caller in ctx may see.
func (st *Store) List(ctx context.Context, req *v1.ListSessionsRequest) ([]*v1.Session, string, error) {
	after, err := page.After(req)
	if err != nil {
		return nil, "", err
	}
	updated, id := int64(math.MaxInt64), ""
	if after != "" {
		if _, err := fmt.Sscan(after, &updated, &id); err != nil {
			return nil, "", page.BadToken()
		}
	}
	size := page.Size(req.PageSize)
	all, err := store.All(ctx, st.DB, store.Record[v1.Session], `SELECT record FROM sessions INDEXED BY sessions_updated
		WHERE (updated, id) < (?1, ?2) AND (?3 = '' OR principal = ?3) AND (?4 = '' OR workspace = ?4) AND (?5 OR parent = '')
		ORDER BY updated DESC, id DESC LIMIT ?6`, updated, id, access.From(ctx).Only(), req.Workspace, req.IncludeSubtasks, size+1)
	all, next := page.Cut(all, size, func(s *v1.Session) string {
		return fmt.Sprint(s.UpdateTime.AsTime().UnixNano(), " ", ids.Of(s.Id))
	})
	return all, next, err
}
