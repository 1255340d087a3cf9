package store

import (
	"context"
	"fmt"
	"time"
)

const (
	// sliceTime is how long a long job keeps the writer before others get their turn.
	sliceTime = time.Millisecond
	// busyFor is how long after someone else's write the database counts as in use.
	busyFor = 200 * time.Millisecond
	// restFactor is how many times as long as a slice took a long job then rests, while it is.
	restFactor = 3
)

// InSlices does a long job, such as a large delete, without holding up other writes. It calls step, which
// does a small piece, until that reports no more, and commits in between. So what was done stays done if a later
// step fails, and the database must be sound after each. It returns once all is synced.
func (db *DB) InSlices(ctx context.Context, step func(*Tx) (more bool, err error)) error {
	for more := true; more; {
		db.MakeRoom(ctx)
		began := time.Now()
		err := db.submit(ctx, &job{durability: Lazy, fn: func(tx *Tx) (err error) {
			began = time.Now()
			more, err = step(tx)
			for err == nil && more && time.Since(began) < sliceTime {
				more, err = step(tx)
			}
			return err
		}})
		if err != nil {
			return err
		}
		if more && time.Since(time.Unix(0, db.lastWrite.Load())) < busyFor {
			select {
			case <-time.After(min(restFactor*time.Since(began), busyFor)):
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
	}
	return db.submit(ctx, &job{durability: Synced, fn: touch})
}

// touch changes a page and no value, since SQLite does not sync a commit that wrote nothing.
func touch(tx *Tx) error {
	version, err := Column[int](tx.QueryRow(context.Background(), "PRAGMA user_version"))
	if err == nil {
		_, err = tx.Exec(fmt.Sprint("PRAGMA user_version=", version))
	}
	return err
}
