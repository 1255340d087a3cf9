package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/palyra/palyra/pkg/safety/workspace/blob"
	"github.com/palyra/palyra/pkg/safety/workspace/dirfd"
	"github.com/palyra/palyra/pkg/store"
)

const (
	// rowsAtOnce bounds a transaction, since every other write waits for it.
	rowsAtOnce = 250
	// The digest of what a change left is taken for files up to this size. With it, a file
	// that was only touched or checked out again does not count as edited.
	maxHashedOutcome = 1 << 20
)

// flush moves all that a ledger has logged into the database. The caller shares the content.
func (l *ledger) flush(ctx context.Context) error {
	l.mu.Lock()
	l.rotate()
	l.mu.Unlock()
	return l.ingestClosed(ctx)
}

func (l *ledger) ingestClosed(ctx context.Context) error {
	if err := l.ingesting.Acquire(ctx, 1); err != nil {
		return err
	}
	defer l.ingesting.Release(1)
	l.mu.Lock()
	closed := slices.Clone(l.closed)
	l.mu.Unlock()
	for _, g := range closed {
		if err := l.s.ingest(ctx, g); err != nil {
			return fmt.Errorf("store what a session changed: %w", err)
		}
		l.mu.Lock()
		l.closed = l.closed[1:]
		l.mu.Unlock()
	}
	return nil
}

// read returns a segment's records, with those that a full disk kept out of its log.
func (g *segment) read() ([]*logged, error) {
	data, err := os.ReadFile(filepath.Join(g.dir, logName))
	if len(g.buffer) > 0 {
		data = append(data[:min(g.size, int64(len(data)))], g.buffer...)
	}
	session, records := parseLog(data)
	g.session = session
	return records, err
}

// ingest encrypts a segment's content, stores its records, and removes it. After a
// crash or a failure it can be done again.
func (s *Store) ingest(ctx context.Context, g *segment) error {
	all, err := g.read()
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	batch := s.blobs.Batch()
	defer batch.Close()
	var records []*record
	durability := store.Lazy
	for i, r := range all {
		if r.old.keeping == staged {
			durability = store.Synced // before the only other copy goes
			if err := s.adopt(ctx, batch, &r.old, g.content(i+1)); err != nil {
				return err
			}
		}
		if r.void() {
			continue
		}
		if r.new.hasContent() && !r.new.hashed() && r.new.size <= maxHashedOutcome && !r.held && r.generated == 0 && r.movedTo == "" {
			r.new = s.hashIfUnchanged(ctx, r.path, r.new)
		}
		records = append(records, &r.record)
	}
	if err := batch.Commit(ctx); err != nil {
		return err
	}
	if err := s.storeRecords(ctx, g, records, durability); err != nil {
		return err
	}
	return s.discard(g, all)
}

// void reports a rename that failed, or a file that came and went.
func (r *logged) void() bool {
	return r.new.kind == absent && (r.movedTo != "" || r.old.kind == absent)
}

func (s *Store) storeRecords(ctx context.Context, g *segment, records []*record, durability store.Durability) error {
	if g.retried && len(records) > 0 {
		where := `session = ? AND checkpoint >= ? AND segment = ?`
		if err := s.deleteRows(ctx, "workspace_changes", where, g.session, records[0].checkpoint, g.number); err != nil {
			return err
		}
	}
	g.retried = true
	for len(records) > 0 {
		slice := records[:min(len(records), rowsAtOnce)]
		records = records[len(slice):]
		err := s.db.Write(ctx, durability && len(records) == 0, func(tx *store.Tx) error {
			for _, r := range slice {
				if err := s.insert(tx, g.session, g.number, r); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// discard removes a segment. Its log goes first: content without a log is known to be left over.
func (s *Store) discard(g *segment, records []*logged) error {
	if err := os.Remove(filepath.Join(g.dir, logName)); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	for i, r := range records {
		s.staging.release(r.old.id, g.content(i+1))
	}
	s.room.giveBack(g.bytes)
	g.bytes = 0
	if err := os.RemoveAll(g.dir); err != nil {
		s.cfg.Log.Warn("could not remove staged content", "error", err)
	}
	for _, r := range records {
		if r.old.linked {
			s.staging.dropAnchor(s.staging.anchor(r.old.id))
		}
	}
	return nil
}

// adopt turns a state's staged file into a blob.
func (s *Store) adopt(ctx context.Context, batch *blob.Batch, st *state, file string) error {
	for {
		before, err := dirfd.Stat(file)
		if errors.Is(err, os.ErrNotExist) { // a power cut took it
			st.keeping = missUnreadable
			return nil
		}
		if st.sum, err = s.put(ctx, batch, file, before); err != nil {
			return err
		}
		// If the link became a copy meanwhile, its file may have been written as it was read.
		if after, _ := dirfd.Stat(file); after.ID == before.ID {
			st.keeping = kept
			return nil
		}
	}
}

func (s *Store) put(ctx context.Context, batch *blob.Batch, file string, info dirfd.Info) (blob.Sum, error) {
	e, err := dirfd.At(file)
	if err != nil {
		return blob.Sum{}, err
	}
	defer e.Close()
	f, err := e.Open(os.O_RDONLY)
	if err != nil {
		return blob.Sum{}, err
	}
	defer f.Close()
	// A file that still has another name could change, so it cannot stand in for its copy.
	if s.room.onDisk(info.Size) || info.Links > 1 {
		if sum, err := batch.Put(ctx, f); !isFull(err) {
			return sum, err
		}
		if _, err := f.Seek(0, io.SeekStart); err != nil {
			return blob.Sum{}, err
		}
	} else if err := f.Chmod(0o600); err != nil {
		s.cfg.Log.Warn("could not make kept content private", "error", err)
	}
	return batch.PutPlain(ctx, f)
}

// hashIfUnchanged adds the digest to a state, if that is still what is at path.
func (s *Store) hashIfUnchanged(ctx context.Context, path string, st state) state {
	r, err := openContent(path, st.kind)
	if err != nil {
		return st
	}
	defer r.Close()
	if sum, err := s.blobs.Hash(ctx, r); err == nil && look(path).sameStamp(st.stamp) {
		st.sum = sum
	}
	return st
}

// openContent returns the content of the file, or the target of the symlink, at path.
func openContent(path string, k kind) (io.ReadCloser, error) {
	e, err := dirfd.At(path)
	if err != nil {
		return nil, err
	}
	defer e.Close()
	if k == symlink {
		target, err := e.Readlink()
		return io.NopCloser(strings.NewReader(target)), err
	}
	// Opening a file that shuts its owner out would change its stamp.
	if info, err := e.Stat(); err == nil && info.Mode&0o400 == 0 && os.Geteuid() != 0 {
		return nil, os.ErrPermission
	}
	return openRegular(e)
}
