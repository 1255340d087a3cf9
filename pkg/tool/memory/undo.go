package memory

import (
	"cmp"
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/store"
)

type turnKey struct{}

// undoable has the writes under a context logged, so that a rollback of the call's turn takes them back.
func undoable(ctx context.Context, permit effect.Permit) context.Context {
	if permit.Keeper == nil {
		return ctx
	}
	return context.WithValue(ctx, turnKey{}, permit.Keeper.Turn().Checkpoint)
}

// log notes that an item went from one version to another. Either may be nil.
func (e *edit) log(from, to *v1.MemoryItem) (err error) {
	id := cmp.Or(from, to).Id.Ulid
	if e.checkpoint == 0 {
		if to == nil { // what its owner deletes is gone for good
			_, err = e.Exec(`DELETE FROM memory_changes WHERE item = ?`, id)
		}
		return err
	}
	var records [2]any
	for i, item := range []*v1.MemoryItem{from, to} {
		if item != nil && err == nil {
			records[i], err = proto.Marshal(item)
		}
	}
	if err == nil {
		_, err = e.Exec(`INSERT INTO memory_changes SELECT NULL, number, ?, ?, ?, ? FROM workspace_checkpoints WHERE number = ?`,
			e.principal, id, records[0], records[1], e.checkpoint)
	}
	return err
}

// A reversal is the way back for one item that a session has changed.
type reversal struct {
	id, principal string
	// first is the item before the session's first change, and last after its last.
	first, last *v1.MemoryItem
	// edited means that someone else changed it in between.
	edited bool
	now    row
	// conflict, if set, says why it is left alone.
	conflict string
}

func scanChange(sc store.Scanner) (*reversal, error) {
	r := new(reversal)
	var records [2][]byte
	err := sc.Scan(&r.id, &r.principal, &records[0], &records[1])
	for i, version := range []**v1.MemoryItem{&r.first, &r.last} {
		if records[i] != nil && err == nil {
			*version = new(v1.MemoryItem)
			err = proto.Unmarshal(records[i], *version)
		}
	}
	return r, err
}

// netChanges returns what a session has done to each item since the start of a turn.
func netChanges(ctx context.Context, q store.Querier, since effect.Turn) (net []*reversal, err error) {
	changes, err := store.All(ctx, q, scanChange, `SELECT item, principal, old, new FROM memory_changes
		WHERE checkpoint IN (SELECT number FROM workspace_checkpoints WHERE session = ? AND number >= ?) ORDER BY position`, since.Session, since.Checkpoint)
	byID := map[string]*reversal{}
	for _, c := range changes {
		if r := byID[c.id]; r != nil {
			r.edited = r.edited || !proto.Equal(r.last, c.first)
			r.last = c.last
		} else {
			byID[c.id] = c
			net = append(net, c)
		}
	}
	return net, err
}

// reversals returns those that have something to do, removals first.
func reversals(ctx context.Context, q store.Querier, since effect.Turn, force bool) (all []*reversal, err error) {
	net, err := netChanges(ctx, q, since)
	if err != nil {
		return nil, err
	}
	var kept []*reversal
	for _, r := range net {
		now, err := condition{"m.id = ?", []any{r.id}}.rows(ctx, q, "")
		if err != nil {
			return nil, err
		}
		r.now = cmp.Or(now...)
		if expiry := r.first.GetExpireTime(); expiry != nil && expiry.AsTime().Before(time.Now()) {
			r.first = nil
		}
		if !force && (r.edited || !proto.Equal(r.now.MemoryItem, r.last)) {
			r.conflict = "someone else edited it too"
		}
		switch {
		case proto.Equal(r.now.MemoryItem, r.first):
		case r.first == nil:
			all = append(all, r)
		default:
			kept = append(kept, r)
		}
	}
	for _, r := range kept {
		if err := r.checkPlace(ctx, q, all); err != nil {
			return nil, err
		}
	}
	return append(all, kept...), nil
}

// checkPlace makes a conflict of an item whose key another has taken, or whose session is gone.
func (r *reversal) checkPlace(ctx context.Context, q store.Querier, removals []*reversal) error {
	others, err := condition{"m.principal = ? AND m.identity = ? AND m.shelf = ? AND m.id != ?", []any{r.principal, identity(r.first), shelfOf(r.first), r.id}}.rows(ctx, q, "")
	if err != nil {
		return err
	}
	if len(others) > 0 && !slices.ContainsFunc(removals, func(gone *reversal) bool { return gone.id == others[0].Id.Ulid && gone.conflict == "" }) {
		r.conflict = "another memory has its key now"
	}
	if r.first.SessionId == nil {
		return nil
	}
	exists, err := store.Column[bool](q.QueryRow(ctx, `SELECT EXISTS (SELECT 1 FROM sessions WHERE id = ?)`, r.first.SessionId.Ulid))
	if !exists {
		r.conflict = "its session was deleted"
	}
	return err
}

func (r *reversal) describe() *v1.FileChange {
	change := &v1.FileChange{Path: "memory:" + r.id, Kind: v1.ChangeKind_CHANGE_KIND_MODIFY, Note: text.Line(cmp.Or(r.first, r.now.MemoryItem).GetText(), 80)}
	switch {
	case r.conflict != "":
		change.Kind, change.Note = v1.ChangeKind_CHANGE_KIND_CONFLICT, r.conflict+": "+change.Note
	case r.first == nil:
		change.Kind = v1.ChangeKind_CHANGE_KIND_DELETE
	case r.now.MemoryItem == nil:
		change.Kind = v1.ChangeKind_CHANGE_KIND_CREATE
	}
	return change
}

// PlanRollback says what Rollback would do.
func (s *Store) PlanRollback(ctx context.Context, since effect.Turn, force bool) (changes []*v1.FileChange, err error) {
	all, err := reversals(ctx, s.cfg.DB, since, force)
	for _, r := range all {
		changes = append(changes, r.describe())
	}
	return changes, err
}

// Rollback takes back what a session has done to memories since the start of a turn, and
// logs that under another. Call Refresh once the transaction is over.
func (s *Store) Rollback(ctx context.Context, tx *store.Tx, since, under effect.Turn, force bool) error {
	all, err := reversals(ctx, tx, since, force)
	for _, r := range all {
		e := &edit{Tx: tx, principal: r.principal, checkpoint: under.Checkpoint}
		switch {
		case err != nil || r.conflict != "":
		case r.first == nil:
			_, err = e.remove(ctx, condition{"m.id = ?", []any{r.id}})
		default:
			err = e.store(ctx, r.first, r.now)
		}
	}
	return err
}

// Refresh brings the vectors in line with a table that Rollback has changed.
func (s *Store) Refresh() {
	defer s.wake()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.vectors = vectors{}
}
