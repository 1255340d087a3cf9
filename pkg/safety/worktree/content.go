package worktree

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// A copy keeps, as blobs, the contents that a merge may need and that no commit of the source has.

func (c *Copy) blobs() string { return c.store.own(c.ID, "blobs") }

func (c *Copy) blob(id sum) string { return filepath.Join(c.blobs(), hex.EncodeToString(id[:])) }

// put keeps the content that fill writes. With durable, it is on disk when put returns.
func (c *Copy) put(durable bool, fill func(io.Writer) (entry, error)) (entry, error) {
	f, err := os.CreateTemp(c.blobs(), "new-*")
	if err != nil {
		return entry{}, err
	}
	e, err := fill(f)
	if err == nil && durable && e.hasContent() {
		err = f.Sync()
	}
	err = errors.Join(err, f.Close())
	if _, missing := os.Stat(c.blob(e.Sum)); err == nil && e.hasContent() && (durable || missing != nil) {
		return e, os.Rename(f.Name(), c.blob(e.Sum))
	}
	return e, errors.Join(err, os.Remove(f.Name()))
}

// keep keeps what is at a path now, which must be as it was seen.
func (c *Copy) keep(top, rel string, seen entry) error {
	if _, err := os.Stat(c.blob(seen.Sum)); err == nil || !seen.hasContent() {
		return nil
	}
	now, err := c.put(true, func(out io.Writer) (entry, error) { return readAt(top, rel, out) })
	if err == nil && now.Sum != seen.Sum {
		return fmt.Errorf("%s: %w", rel, errChanging)
	}
	return err
}

// keepText keeps a content that a merge has made.
func (c *Copy) keepText(data []byte, perm fs.FileMode) (entry, error) {
	return c.put(true, func(out io.Writer) (e entry, err error) {
		e = entry{Kind: file, Perm: perm, Size: int64(len(data))}
		e.Sum, err = digest(out, bytes.NewReader(data), e.Size)
		return e, err
	})
}

// keepKnown makes a blob of a content that only git has.
func (c *Copy) keepKnown(ctx context.Context, rel string, e entry) error {
	if _, err := os.Stat(c.blob(e.Sum)); err == nil || !e.hasContent() {
		return nil
	}
	_, err := c.put(true, func(out io.Writer) (entry, error) { return e, c.content(ctx, rel, e, out) })
	return err
}

// content passes out what a path had in the base, or what has been kept for it since.
func (c *Copy) content(ctx context.Context, rel string, e entry, out io.Writer) error {
	f, err := os.Open(c.blob(e.Sum))
	if errors.Is(err, fs.ErrNotExist) {
		return c.borrowed(ctx, rel, e, out)
	} else if err != nil {
		return err
	}
	defer f.Close()
	got, err := digest(out, f, e.Size)
	if errors.Is(err, errChanging) || err == nil && got != e.Sum {
		return fmt.Errorf("the kept content of %s is damaged", rel)
	}
	return err
}

func (c *Copy) borrowed(ctx context.Context, rel string, e entry, out io.Writer) (err error) {
	dir := c.record.Repositories[c.repositoryOf(rel)]
	if _, err := os.Stat(dir); err != nil {
		return errNoContent
	}
	reader := c.objects[dir]
	if reader == nil {
		if reader, err = (git{dir: dir}).objects(ctx); err != nil {
			return err
		}
		if c.objects == nil {
			c.objects = map[string]*objectReader{}
		}
		c.objects[dir] = reader
	}
	err = reader.read(e.Sum, out)
	if err != nil && !errors.Is(err, errNoContent) {
		reader.close()
		delete(c.objects, dir)
	}
	return err
}

// repositoryOf returns the path of the innermost repository that a path is in, or else ".".
func (c *Copy) repositoryOf(rel string) string {
	for rel != "." {
		rel = path.Dir(rel)
		if c.record.Repositories[rel] != "" {
			break
		}
	}
	return rel
}

// text returns a content whole, or false if it is too large for that or is lost. It looks in the folder top first.
func (c *Copy) text(ctx context.Context, top, rel string, e entry) (_ []byte, ok bool, _ error) {
	if !e.hasContent() || e.Size > MaxTextBytes {
		return nil, !e.hasContent(), nil
	}
	var data bytes.Buffer
	if now, err := readAt(top, rel, &capped{&data, e.Size}); err == nil && now.Sum == e.Sum {
		return data.Bytes(), true, nil
	}
	data.Reset()
	err := c.content(ctx, rel, e, &data)
	if errors.Is(err, errNoContent) {
		return nil, false, nil
	}
	return data.Bytes(), err == nil, err
}

// capped fails once it is given more than it has room for.
type capped struct {
	io.Writer
	room int64
}

func (c *capped) Write(p []byte) (int, error) {
	c.room -= int64(len(p))
	if c.room < 0 {
		return 0, errChanging
	}
	return c.Writer.Write(p)
}
