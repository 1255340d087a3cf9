package blob

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/safety/workspace/dirfd"
	"github.com/palyra/palyra/pkg/store"
)

// rowsAtOnce bounds a transaction, since every other write waits for it.
const rowsAtOnce = 500

// Batch adds blobs that are made durable together. Nothing may refer to one before Commit.
type Batch struct {
	s     *Store
	added map[Sum]int64 // the size of each on disk
}

// Batch begins one. The caller owes a Close.
func (s *Store) Batch() *Batch { return &Batch{s: s, added: map[Sum]int64{}} }

// Put encrypts r's content, unless the store has it already.
func (b *Batch) Put(ctx context.Context, r io.Reader) (Sum, error) { return b.put(ctx, r, false) }

func (b *Batch) put(ctx context.Context, r io.Reader, replace bool) (Sum, error) {
	if err := b.s.mark(); err != nil {
		return Sum{}, err
	}
	temp, err := os.CreateTemp(b.s.Dir, tempPrefix)
	if err != nil {
		return Sum{}, err
	}
	sum, err := b.s.seal(ctx, temp, r)
	size, _ := temp.Seek(0, io.SeekCurrent)
	err = errors.Join(err, temp.Close())
	known := false
	if err == nil && !replace {
		known, err = b.has(ctx, sum)
	}
	if err == nil && !known {
		err = inFolder(b.s.path(sum), func(path string) error { return os.Rename(temp.Name(), path) })
	}
	if err != nil || known {
		_ = os.Remove(temp.Name())
		return sum, err
	}
	b.added[sum] = OnDisk(size)
	return sum, nil
}

// PutPlain takes a file of Palyra's own as it is, by a link, which needs no room. SealPlain encrypts it later.
func (b *Batch) PutPlain(ctx context.Context, f *os.File) (Sum, error) {
	sum, err := b.s.Hash(ctx, f)
	if err != nil {
		return sum, err
	}
	if known, err := b.has(ctx, sum); known || err != nil {
		return sum, err
	}
	err = inFolder(b.s.plainPath(sum), func(path string) error { return os.Link(f.Name(), path) })
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return sum, err
	}
	size, err := f.Seek(0, io.SeekCurrent)
	b.added[sum] = OnDisk(size)
	return sum, err
}

func (b *Batch) has(ctx context.Context, sum Sum) (bool, error) {
	if b.added[sum] > 0 {
		return true, nil
	}
	return b.s.has(ctx, sum)
}

// inFolder calls create with path, and again once it has made path's folder if that was missing.
func inFolder(path string, create func(path string) error) error {
	err := create(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return create(path)
}

// Commit makes the blobs durable, and gives them their rows.
func (b *Batch) Commit(ctx context.Context) error {
	if err := b.sync(); err != nil {
		return err
	}
	for sums := range slices.Chunk(slices.Collect(maps.Keys(b.added)), rowsAtOnce) {
		var grown int64
		err := b.s.DB.Write(ctx, store.Lazy, func(tx *store.Tx) error {
			for _, sum := range sums {
				inserted, err := tx.Exec(`INSERT OR IGNORE INTO workspace_blobs VALUES (?, ?)`, sum[:], b.added[sum])
				if err != nil {
					return err
				}
				grown += inserted * b.added[sum]
			}
			return nil
		})
		if err != nil {
			return err
		}
		b.s.mu.Lock()
		b.s.used += grown
		b.s.mu.Unlock()
	}
	clear(b.added)
	return nil
}

func (b *Batch) sync() error {
	const few = 16
	switch {
	case len(b.added) == 0:
		return nil
	case len(b.added) > few:
		return dirfd.SyncDisk(filepath.Dir(b.s.Dir))
	}
	for sum := range b.added {
		path := b.s.path(sum)
		if _, err := os.Lstat(path); err != nil {
			path = b.s.plainPath(sum)
		}
		// SyncDir serves for a file too.
		for _, each := range []string{path, filepath.Dir(path), filepath.Dir(filepath.Dir(path))} {
			if err := disk.SyncDir(each); err != nil {
				return err
			}
		}
	}
	return nil
}

// Close leaves what was never committed to the next Sweep.
func (b *Batch) Close() {
	if len(b.added) > 0 {
		b.s.setStrays(true)
	}
}

// SealPlain encrypts each plain blob for whose size fits says that there is room.
func (s *Store) SealPlain(ctx context.Context, fits func(size int64) bool) error {
	entries, _ := os.ReadDir(s.PlainDir)
	for _, entry := range entries {
		if info, err := entry.Info(); err != nil || !fits(info.Size()) {
			continue
		}
		if err := s.sealPlain(ctx, filepath.Join(s.PlainDir, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) sealPlain(ctx context.Context, path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	b := s.Batch()
	defer b.Close()
	if _, err := b.put(ctx, f, true); err != nil {
		return err
	}
	if err := b.Commit(ctx); err != nil {
		return err
	}
	return os.Remove(path)
}
