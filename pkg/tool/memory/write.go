package memory

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/store"
)

func keyIdentity(key string) string { return "key:" + key }

func identity(item *v1.MemoryItem) string {
	if item.Key != "" {
		return keyIdentity(item.Key)
	}
	return fmt.Sprintf("sum:%.16x", sha256.Sum256(fmt.Appendf(nil, "%q%s", item.Source, item.Text)))
}

func cleanTags(tags []string) (clean []string) {
	for _, tag := range tags {
		if tag = strings.ToLower(strings.TrimSpace(tag)); tag != "" {
			clean = append(clean, tag)
		}
	}
	slices.Sort(clean)
	return slices.Compact(clean)
}

// clean refuses an item that cannot be stored, and masks the secrets in one that can.
func (s *Store) clean(item *v1.MemoryItem) error {
	switch {
	case strings.TrimSpace(item.Text) == "":
		return fault.Invalid("the text is empty; say what to remember")
	case len(item.Text) > MaxTextBytes:
		return fault.Limit("the text is longer than %d KiB (memory.MaxTextBytes); put it in a file for `palyra memory import`", MaxTextBytes>>10)
	case len(item.Tags) > MaxTags:
		return fault.Limit("there are more than %d tags (memory.MaxTags)", MaxTags)
	case slices.ContainsFunc(append([]string{item.Key, item.Source}, item.Tags...), func(l string) bool { return len(l) > MaxLabelBytes }):
		return fault.Limit("a key, source or tag is longer than %d bytes (memory.MaxLabelBytes)", MaxLabelBytes)
	case item.ExpireTime != nil && !item.ExpireTime.AsTime().After(time.Now()):
		return fault.Invalid("the expiry has passed already; give a later one, or none")
	}
	item.Text, item.Key, item.Source = s.cfg.Clean(strings.TrimSpace(item.Text)), s.cfg.Clean(strings.TrimSpace(item.Key)), s.cfg.Clean(item.Source)
	for i, tag := range item.Tags {
		item.Tags[i] = s.cfg.Clean(tag)
	}
	item.Tags = cleanTags(item.Tags)
	return nil
}

// edit is one transaction on the table.
type edit struct {
	*store.Tx
	principal string
	// checkpoint is the one whose turn the changes are logged under, or 0 if they are the owner's own.
	checkpoint int64
	// stale holds the positions whose vectors no longer count.
	stale []int64
}

// write runs fn in one transaction, which must be short.
func (s *Store) write(ctx context.Context, fn func(*edit) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := &edit{principal: access.From(ctx).Principal}
	err := s.cfg.DB.Write(ctx, store.Synced, func(tx *store.Tx) error {
		e.Tx = tx
		e.checkpoint, _ = ctx.Value(turnKey{}).(int64)
		return fn(e)
	})
	if err == nil {
		s.vectors.drop(e.stale)
	}
	return err
}

func expired() condition { return condition{"m.expires <= ?", []any{time.Now().UnixMilli()}} }

func (e *edit) remove(ctx context.Context, c condition) (int32, error) {
	gone, err := store.All(ctx, e, scanRow, "DELETE FROM memories AS m WHERE "+c.sql+" RETURNING position, record", c.args...)
	for _, r := range gone {
		e.stale = append(e.stale, r.position)
		err = cmp.Or(err, e.log(r.MemoryItem, nil))
	}
	return int32(len(gone)), err
}

// put stores item in old's place, or as a new one if old is zero.
func (e *edit) put(ctx context.Context, item *v1.MemoryItem, old row) error {
	item.UpdateTime = timestamppb.Now()
	item.Id, item.CreateTime = cmp.Or(old.GetId(), ids.New().Proto()), cmp.Or(old.GetCreateTime(), item.UpdateTime)
	if err := e.checkPin(ctx, item); err != nil {
		return err
	}
	return e.store(ctx, item, old)
}

// store is put for an item that has its id and its times.
func (e *edit) store(ctx context.Context, item *v1.MemoryItem, old row) error {
	record, err := proto.Marshal(item)
	if err = cmp.Or(err, e.log(old.MemoryItem, item)); err != nil {
		return err
	}
	sameText := old.GetText() == item.Text
	position, err := store.Column[int64](e.QueryRow(ctx, `INSERT INTO memories VALUES (NULL, ?1, ?2, ?3, nullif(?4, ''), ?5, ?6, ?7, ?8, '', NULL, ?9, ?11)
		ON CONFLICT (id) DO UPDATE SET identity = ?5, source = ?6, tags = ?7, expires = ?8, record = ?9, pinned = ?11,
			model = iif(?10, model, ''), vector = iif(?10, vector, NULL) RETURNING position`,
		item.Id.Ulid, e.principal, shelfOf(item), item.SessionId.GetUlid(), identity(item), item.Source, jsonList(item.Tags),
		sql.NullInt64{Int64: item.ExpireTime.AsTime().UnixMilli(), Valid: item.ExpireTime != nil}, record, sameText, item.Pinned))
	if store.IsConflict(err) {
		return fault.Exists("another memory in this scope has that key, or the same text and source; edit that one, or delete it first")
	}
	if err != nil {
		return err
	}
	if old.MemoryItem != nil && !sameText {
		e.stale = append(e.stale, position)
	}
	about := strings.Join(append([]string{item.Key, item.Source}, item.Tags...), " ")
	_, err = e.Exec("INSERT OR REPLACE INTO memory_text (rowid, text, about) VALUES (?, ?, ?)", position, spaced(item.Text), spaced(about))
	return err
}

// Ingest stores items, or none if one is not valid. It takes the request over.
func (s *Store) Ingest(ctx context.Context, req *v1.IngestMemoryRequest) (*v1.IngestMemoryResponse, error) {
	if len(req.Items) > MaxIngestItems {
		return nil, fault.Limit("there are more than %d items (memory.MaxIngestItems); send them in several requests", MaxIngestItems)
	}
	for i, item := range req.Items {
		if err := cmp.Or(s.clean(item), s.place(ctx, item)); err != nil && len(req.Items) > 1 {
			return nil, fmt.Errorf("item %d (%.40q): %w", i+1, item.Text, err)
		} else if err != nil {
			return nil, err
		}
	}
	if err := s.removeExpired(ctx); err != nil {
		return nil, err
	}
	defer s.wake()
	resp := new(v1.IngestMemoryResponse)
	next := func(e *edit) (more bool, err error) {
		item := req.Items[len(resp.Ids)]
		err = e.ingest(ctx, item, resp)
		resp.Ids = append(resp.Ids, item.Id)
		return len(resp.Ids) < len(req.Items), err
	}
	var err error
	if len(req.Items) > few {
		err = s.inSlices(ctx, next)
	} else {
		err = s.write(ctx, func(e *edit) (err error) {
			for more := len(req.Items) > 0; more && err == nil; {
				more, err = next(e)
			}
			return err
		})
	}
	if err == nil && req.ReplaceSources {
		err = s.removeOthers(ctx, req.Items, resp)
	}
	return resp, err
}

func (e *edit) ingest(ctx context.Context, item *v1.MemoryItem, resp *v1.IngestMemoryResponse) error {
	same, err := condition{"m.principal = ? AND m.identity = ? AND m.shelf = ?", []any{e.principal, identity(item), shelfOf(item)}}.rows(ctx, e, "")
	if err != nil {
		return err
	}
	if len(same) == 0 {
		resp.Added++
		return e.put(ctx, item, row{})
	}
	old := same[0]
	if item.Id, item.CreateTime, item.UpdateTime = old.Id, old.CreateTime, old.UpdateTime; proto.Equal(item, old.MemoryItem) {
		resp.Unchanged++
		return nil
	}
	resp.Updated++
	return e.put(ctx, item, old)
}

// removeOthers removes the keyless items of these items' sources that are not among them.
func (s *Store) removeOthers(ctx context.Context, items []*v1.MemoryItem, resp *v1.IngestMemoryResponse) error {
	kept := map[[2]string][]string{}
	for _, item := range items {
		if at := [2]string{shelfOf(item), item.Source}; item.Source != "" {
			kept[at] = append(kept[at], item.Id.Ulid)
		}
	}
	for at, list := range kept {
		n, err := s.removeAll(ctx, own(ctx).and("m.shelf = ? AND m.source = ? AND m.identity GLOB 'sum:*' AND m.id NOT IN (SELECT value FROM json_each(?))", at[0], at[1], jsonList(list)))
		if resp.Removed += n; err != nil {
			return err
		}
	}
	return nil
}

// Update sets some fields of an item.
func (s *Store) Update(ctx context.Context, req *v1.UpdateMemoryRequest) (item *v1.MemoryItem, err error) {
	if err := s.removeExpired(ctx); err != nil {
		return nil, err
	}
	defer s.wake()
	err = s.write(ctx, func(e *edit) error {
		old, err := find(ctx, e, own(ctx), req.Item)
		if err != nil {
			return err
		}
		item = proto.CloneOf(old.MemoryItem)
		if err := cmp.Or(take(item, req.Values, req.Fields), s.clean(item)); err != nil {
			return err
		}
		return e.put(ctx, item, old)
	})
	return item, err
}

func take(item, values *v1.MemoryItem, fields []string) error {
	const settable = "text, key, source, tags, pinned or expire_time"
	if len(fields) == 0 {
		return fault.Invalid("say what to change: %s", settable)
	}
	for _, field := range fields {
		switch field {
		case "text":
			item.Text = values.GetText()
		case "key":
			item.Key = values.GetKey()
		case "source":
			item.Source = values.GetSource()
		case "tags":
			item.Tags = values.GetTags()
		case "pinned":
			item.Pinned = values.GetPinned()
		case "expire_time":
			item.ExpireTime = values.GetExpireTime()
		default:
			return fault.Invalid("a memory has no field %.50q to set; choose %s", field, settable)
		}
	}
	return nil
}
