package blob

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/palyra/palyra/pkg/store"
)

const (
	// marker is in Dir while a process may have files there that have no row. Only
	// a start that finds it has to look through them all.
	marker     = "in-use"
	tempPrefix = "sealing-"
)

// Sweep removes the blobs that are not in use, and any files that have no row.
func (s *Store) Sweep(ctx context.Context, inUse map[Sum]bool) error {
	rows, err := store.All(ctx, s.DB, store.Column[[]byte], `SELECT digest FROM workspace_blobs`)
	if err != nil {
		return err
	}
	var used, unused []Sum
	for _, row := range rows {
		if sum := Sum(row); inUse[sum] {
			used = append(used, sum)
		} else {
			unused = append(unused, sum)
		}
	}
	for sums := range slices.Chunk(unused, rowsAtOnce) {
		if err := s.Remove(ctx, sums...); err != nil {
			return err
		}
	}
	if !s.HasStrays() {
		return nil
	}
	return s.removeAllBut(used)
}

// Remove syncs the loss of the blobs' rows first, so that no row outlives its file.
func (s *Store) Remove(ctx context.Context, sums ...Sum) error {
	_ = s.mark() // a full disk must not keep space from being freed
	err := s.DB.Write(ctx, store.Synced, func(tx *store.Tx) error {
		for _, sum := range sums {
			if _, err := tx.Exec(`DELETE FROM workspace_blobs WHERE digest = ?`, sum[:]); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, sum := range sums {
		for _, path := range []string{s.path(sum), s.plainPath(sum)} {
			if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
				s.setStrays(true)
			}
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counted = false
	return nil
}

func (s *Store) removeAllBut(sums []Sum) error {
	err := s.mark()
	known := map[string]bool{filepath.Join(s.Dir, marker): true}
	for _, sum := range sums {
		known[s.path(sum)] = true
		known[s.plainPath(sum)] = true
	}
	for _, dir := range []string{s.Dir, s.PlainDir} {
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, walkErr error) error {
			if walkErr == nil && entry.Type().IsRegular() && !known[path] {
				err = errors.Join(err, os.Remove(path))
			}
			return nil
		})
	}
	s.setStrays(err != nil)
	return err
}

func (s *Store) mark() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.marked {
		return nil
	}
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return err
	}
	s.strays = s.strays || s.hasMarker()
	err := os.WriteFile(filepath.Join(s.Dir, marker), nil, 0o600)
	s.marked = err == nil
	return err
}

func (s *Store) hasMarker() bool {
	_, err := os.Lstat(filepath.Join(s.Dir, marker))
	return err == nil
}

func (s *Store) setStrays(strays bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.strays = strays
}

// HasStrays reports whether a crash or a failure may have left files that have no row.
func (s *Store) HasStrays() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.strays || !s.marked && s.hasMarker()
}

// Close spares the next process a search for strays, if there are none.
func (s *Store) Close() {
	if !s.HasStrays() {
		_ = os.Remove(filepath.Join(s.Dir, marker))
	}
}
