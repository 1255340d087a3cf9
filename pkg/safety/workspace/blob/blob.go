// Package blob keeps each content once, encrypted, in a file named by its keyed digest.
//
// A blob gets its row in the database once its file is safely on disk, and loses the
// row before the file. Callers keep Sweep apart from everything else.
package blob

import (
	"context"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/palyra/palyra/pkg/store"
)

// ErrDamaged means that kept content is missing or does not verify.
var ErrDamaged = errors.New("a checkpoint's content is missing or damaged")

// Sum names a blob.
type Sum [32]byte

// Cipher protects content. It must be safe for concurrent use.
type Cipher interface {
	Seal(aad, plain []byte) ([]byte, error)
	Open(aad, sealed []byte) ([]byte, error)
	// NewDigest returns a keyed hash of 32 bytes. Its key must never change, as it names the blobs.
	NewDigest() (hash.Hash, error)
}

// Store is a folder of blobs. It is safe for concurrent use.
type Store struct {
	DB     *store.DB
	Cipher Cipher
	// Dir holds the blobs, and nothing else. It is made when needed.
	Dir string
	// PlainDir holds the blobs that the disk had no room to encrypt, until it has.
	PlainDir string

	mu      sync.Mutex // guards the rest
	used    int64      // the bytes on disk, if counted
	counted bool
	marked  bool // this process has made sure of the marker
	strays  bool // there may be files that have no row
}

func (s *Store) path(sum Sum) string {
	name := hex.EncodeToString(sum[:])
	return filepath.Join(s.Dir, name[:2], name[2:])
}

func (s *Store) plainPath(sum Sum) string {
	return filepath.Join(s.PlainDir, hex.EncodeToString(sum[:]))
}

// Plain returns the file of a blob that is not encrypted yet, or "".
func (s *Store) Plain(sum Sum) string {
	if _, err := os.Lstat(s.plainPath(sum)); err != nil {
		return ""
	}
	return s.plainPath(sum)
}

// OnDisk estimates what a file takes up, in whole blocks.
func OnDisk(size int64) int64 { return (size/4096 + 1) * 4096 }

// Hash returns the name that r's content would have.
func (s *Store) Hash(ctx context.Context, r io.Reader) (Sum, error) {
	digest, err := s.Cipher.NewDigest()
	if err != nil {
		return Sum{}, err
	}
	err = eachChunk(ctx, r, func(chunk []byte) error {
		_, err := digest.Write(chunk)
		return err
	})
	return Sum(digest.Sum(nil)), err
}

// Size returns at least the length of a blob's content, or 0 if it has no file.
func (s *Store) Size(sum Sum) int64 {
	for _, path := range []string{s.path(sum), s.plainPath(sum)} {
		if info, err := os.Lstat(path); err == nil {
			return max(info.Size(), 1)
		}
	}
	return 0
}

func (s *Store) has(ctx context.Context, sum Sum) (bool, error) {
	if s.Size(sum) == 0 {
		return false, nil
	}
	return store.Column[bool](s.DB.QueryRow(ctx, `SELECT EXISTS (SELECT 1 FROM workspace_blobs WHERE digest = ?)`, sum[:]))
}

// Used returns the disk space of all blobs.
func (s *Store) Used(ctx context.Context) (int64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.counted {
		if err := s.DB.QueryRow(ctx, `SELECT coalesce(sum(size), 0) FROM workspace_blobs`).Scan(&s.used); err != nil {
			return 0, err
		}
		s.counted = true
	}
	return s.used, nil
}
