package worktree

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
)

// A parcel is the work of a copy, as a backup holds it. A restore puts it in Store.Parcels, where it waits until the
// copy is opened. If the copy is gone, a new one is made of the user's folder, and given that work.
type parcel struct {
	// Origin is the user's folder, and Workspace the session's in that.
	Origin, Workspace string
	Subtask           bool
	Work              []change
	// Contents has both sides of each change, unless the earlier one was lost.
	Contents map[sum][]byte
	Marked   []string
}

// Export passes on a parcel for each copy that has work. What cannot be put in one is passed to missed, and holds up nothing else.
func (s *Store) Export(ctx context.Context, add func(id ids.ID, parcel []byte) error, missed func(ids.ID, error)) error {
	var all []ids.ID
	for _, dir := range []string{s.Dir, s.Parcels} {
		entries, _ := os.ReadDir(dir)
		for _, e := range entries {
			if id, err := ids.Parse(e.Name()); err == nil && !slices.Contains(all, id) {
				all = append(all, id)
			}
		}
	}
	for _, id := range all {
		data, err := s.export(ctx, id)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			missed(id, err)
		}
		if data == nil {
			continue
		}
		if err := add(id, data); err != nil {
			return err
		}
	}
	return nil
}

// export may return both a parcel and what is missing from it.
func (s *Store) export(ctx context.Context, id ids.ID) ([]byte, error) {
	unlock, err := s.lock(ctx, string(id), exclusive)
	if err != nil {
		return nil, err
	}
	c := &Copy{store: s, unlock: unlock}
	defer c.Close()
	if !s.exists(id) {
		data, err := os.ReadFile(s.parcel(id))
		return data, unless(err, fs.ErrNotExist)
	}
	if err := c.load(id); err != nil {
		return nil, err
	}
	work, err := c.work(ctx)
	if err != nil || len(work) == 0 {
		return nil, err
	}
	p := parcel{Origin: c.Origin, Workspace: c.InOrigin(c.Root), Subtask: c.Subtask, Contents: map[sum][]byte{}, Marked: c.record.Marked}
	slices.SortStableFunc(work, func(a, b change) int { return cmp.Compare(a.To.Size, b.To.Size) })
	room := int64(MaxParcelBytes)
	var missing error
	for _, ch := range work {
		if err := c.wrap(ctx, &p, ch, &room); err != nil {
			missing = cmp.Or(missing, fmt.Errorf("%s: %w", ch.Path, err))
		}
	}
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(p); err != nil {
		return nil, err
	}
	return data.Bytes(), missing
}

// wrap adds a change to a parcel, with the file as it is now: an agent may be at work on it.
func (c *Copy) wrap(ctx context.Context, p *parcel, ch change, room *int64) error {
	if ch.To.hasContent() {
		if ch.To.Size > *room {
			return fault.Limit("the work is over %d MiB (worktree.MaxParcelBytes)", MaxParcelBytes>>20)
		}
		var data bytes.Buffer
		now, err := readAt(c.Tree, ch.Path, &capped{&data, *room})
		if err != nil || !now.hasContent() {
			return cmp.Or(err, errChanging)
		}
		ch.To = now
		p.Contents[now.Sum] = data.Bytes()
		*room -= now.Size
	}
	// Without the earlier content it can still be applied, unless the user has changed the file too.
	if ch.From.hasContent() && ch.From.Size <= *room {
		if data, ok, _ := c.text(ctx, c.Source, ch.Path, ch.From); ok {
			p.Contents[ch.From.Sum] = data
			*room -= ch.From.Size
		}
	}
	p.Work = append(p.Work, ch)
	return nil
}

func (s *Store) parcel(id ids.ID) string { return filepath.Join(s.Parcels, string(id)) }

func (s *Store) hasParcel(id ids.ID) bool {
	_, err := os.Stat(s.parcel(id))
	return s.Parcels != "" && err == nil
}

func (s *Store) dropParcel(id ids.ID) error {
	if !s.hasParcel(id) {
		return nil
	}
	return os.Remove(s.parcel(id))
}

// revive makes a copy that is gone anew, with the work in its parcel.
func (c *Copy) revive(ctx context.Context, id ids.ID) error {
	var p parcel
	if err := readGob(c.store.parcel(id), &p); err != nil {
		return err
	}
	if info, err := os.Stat(p.Workspace); err != nil || !info.IsDir() {
		return fault.State("the session's work was restored from a backup, and needs the folder %s; put that back, and try again", p.Workspace)
	}
	c.locate(id, p.Origin, p.Workspace, p.Subtask)
	return c.create(ctx, func() error { return c.unwrap(ctx, p) })
}

// unwrap gives a new copy a parcel's work. At those paths its base becomes the old one, so that an apply still merges three ways.
func (c *Copy) unwrap(ctx context.Context, p parcel) error {
	for _, data := range p.Contents {
		if _, err := c.keepText(data, 0); err != nil {
			return err
		}
	}
	for _, ch := range p.Work {
		if !isOrdinary(ch.Path) {
			return fmt.Errorf("its work in the backup is damaged: %.200q is no path of a file", ch.Path)
		}
		if err := c.clearWay(ch); err != nil {
			return fmt.Errorf("%s: %w", ch.Path, err)
		}
	}
	for _, ch := range p.Work {
		if ch.From.hasContent() {
			ch.From.Stamp = 0
			c.record.Base[ch.Path] = ch.From
		}
		if !ch.To.hasContent() {
			continue
		}
		if err := c.place(ctx, c.Tree, ch.Path, ch.To); err != nil {
			return fmt.Errorf("%s: %w", ch.Path, err)
		}
	}
	c.record.Marked = p.Marked
	return c.stageIgnored(ctx, p.Work)
}

// clearWay takes out of the copy and its base what the user now has where a change needs to be.
func (c *Copy) clearWay(ch change) error {
	rel := ch.Path
	now, err := readAt(c.Tree, rel, io.Discard)
	if ch.To.hasContent() {
		for err == nil && now.Kind == obstacle && path.Dir(rel) != "." {
			rel = path.Dir(rel)
			now, err = readAt(c.Tree, rel, io.Discard)
		}
	} else if !now.hasContent() {
		return err
	}
	if err != nil || now.Kind == absent {
		return err
	}
	delete(c.record.Base, rel)
	if now.Kind == folder {
		maps.DeleteFunc(c.record.Base, func(below string, _ entry) bool { return strings.HasPrefix(below, rel+"/") })
	}
	return removeAll(filepath.Join(c.Tree, rel)) // readAt has found no symlink on the way
}

// stageIgnored gives git the files that count as work only for that reason.
func (c *Copy) stageIgnored(ctx context.Context, changes []change) error {
	seen, err := c.work(ctx)
	if err != nil || c.Branch == "" {
		return err
	}
	for _, ch := range changes {
		_, isSeen := slices.BinarySearchFunc(seen, ch.Path, func(s change, rel string) int { return cmp.Compare(s.Path, rel) })
		if isSeen || ch.To.Kind != file || c.isInInnerRepository(ch.Path) {
			continue
		}
		object, err := c.git().run(ctx, "hash-object", "-w", "--no-filters", c.blob(ch.To.Sum))
		if err == nil {
			_, err = c.git().feed(ctx, strings.NewReader("100644 "+object+"\t"+ch.Path+"\x00"), "update-index", "-z", "--index-info")
		}
		if err != nil {
			return err
		}
	}
	return nil
}
