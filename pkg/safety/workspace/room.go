package workspace

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/palyra/palyra/pkg/safety/workspace/blob"
	"github.com/palyra/palyra/pkg/safety/workspace/dirfd"
)

// protectedFor is how long a session's last changes are safe from being dropped to make room for others.
const protectedFor = 24 * time.Hour

// room decides what fits in the quota. New content may take the place of old, which
// collect then drops. Generated content takes the place only of other generated content.
type room struct {
	s *Store

	mu sync.Mutex // guards the rest
	// staged is the bytes that are kept and not yet in blobs.
	staged int64
	// firm is what cannot be dropped for other content, and lasting what cannot for
	// generated content. They are slow to count, and are needed only near the quota.
	firm, lasting int64
	counted       bool
}

// admit returns kept if there is room for content of a size, and else why there is not.
func (r *room) admit(ctx context.Context, size int64, generated bool) keeping {
	limits := r.s.limits()
	if size > limits.maxFile {
		return missLarge
	}
	used, err := r.s.blobs.Used(ctx)
	r.mu.Lock()
	defer r.mu.Unlock()
	spare := limits.quota - r.staged - blob.OnDisk(size)
	if err == nil && used <= spare {
		return kept
	}
	if spare < 0 || r.count(ctx) != nil || r.firm > spare || generated && r.lasting > spare {
		return missNoRoom
	}
	return kept
}

// protectedTurns selects each session's last turn with changes, if that is recent.
const protectedTurns = `SELECT session, max(checkpoint) FROM workspace_changes WHERE created > ?1 GROUP BY session`

func (r *room) count(ctx context.Context) error {
	if r.counted {
		return nil
	}
	const sizeOf = `SELECT coalesce(sum(size), 0) FROM workspace_blobs WHERE digest IN (
		SELECT substr(old, 7, 32) FROM workspace_changes WHERE generated = 0`
	err := r.s.db.QueryRow(ctx, `SELECT (`+sizeOf+` AND (session, checkpoint) IN (`+protectedTurns+`))), (`+sizeOf+`))`,
		time.Now().Add(-protectedFor).UnixNano()).Scan(&r.firm, &r.lasting)
	r.counted = err == nil
	return err
}

// take counts content as staged, and returns how much to give back later.
func (r *room) take(size int64) int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.staged += blob.OnDisk(size)
	return blob.OnDisk(size)
}

// giveBack is for content that has moved into blobs, or is gone.
func (r *room) giveBack(bytes int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.staged -= bytes
	r.counted = false
}

// onDisk reports whether the disk can take a file of a size, and keep its floor.
func (r *room) onDisk(size int64) bool {
	free, floor, err := r.s.Room()
	return err == nil && free-blob.OnDisk(size) >= floor
}

// explain says why content of a size was missed, and which setting would help.
func (r *room) explain(miss keeping, bytes int64) string {
	limits := r.s.limits()
	switch {
	case miss == missLarge:
		return fmt.Sprintf("it is over checkpoints.max_file_size (%s)", size(limits.maxFile))
	case miss != missNoRoom:
		return miss.why()
	case bytes > limits.quota || r.onDisk(bytes):
		return fmt.Sprintf("it does not fit in checkpoints.quota (%s)", size(limits.quota))
	}
	return fmt.Sprintf("a copy would leave the disk with less than checkpoints.min_free_space (%s)", size(limits.minFree))
}

// Room returns the free space of the checkpoints' disk, and how much of it they leave alone.
func (s *Store) Room() (free, floor int64, err error) {
	free, err = dirfd.FreeSpace(s.cfg.Dir)
	return free, s.limits().minFree, err
}

// sharesDisk reports whether a root is on the disk that content is kept on.
func (s *Store) sharesDisk(root string) bool {
	here, _ := dirfd.Stat(root)
	there, _ := dirfd.Stat(s.staging.dir)
	return here.Device == there.Device
}
