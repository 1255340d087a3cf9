package files

import (
	"context"
	"os"
	"runtime"

	"golang.org/x/sync/semaphore"
)

const (
	// smallFile is the size up to which a file needs no reservation, so that everyday calls never wait.
	smallFile = 1 << 20
	// editWeight is how many times its size a file counts while a change to it is worked out.
	editWeight = 6
)

// room is shared by all runs, as the process's memory is.
var room = semaphore.NewWeighted(MaxOpenBytes)

// reserve waits until a file of this size may be held in memory.
func reserve(ctx context.Context, size int64) (release func(), _ error) {
	if size <= smallFile {
		return func() {}, nil
	}
	size = min(size, MaxOpenBytes)
	if room.Acquire(ctx, size) != nil {
		return nil, context.Cause(ctx)
	}
	return func() {
		if size > MaxOpenBytes/4 {
			runtime.GC() // or the next in line would take its memory beside this one's
		}
		room.Release(size)
	}, nil
}

// size is zero for a file that cannot be looked at, which reading it then explains.
func (p place) size() int64 {
	info, err := os.Lstat(p.abs)
	if err != nil || info.Size() > MaxReadBytes {
		return 0
	}
	return info.Size()
}
