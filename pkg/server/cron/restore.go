package cron

import (
	"context"
	"fmt"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/palyra/palyra/pkg/store"
)

// AfterRestore pauses the routines of a restored database and closes their open
// slots, and returns how many it paused. The daemon that made the backup may
// have fired what looks due here, and may be firing still.
func AfterRestore(ctx context.Context, db *store.DB) (count int, _ error) {
	err := db.Write(ctx, store.Synced, func(tx *store.Tx) error {
		open, err := readSlots(ctx, tx, "outcome < 5")
		for _, sl := range open {
			if sl.Outcome, sl.Message, sl.EndTime = aborted, "it had not ended when the backup was made", timestamppb.Now(); err == nil {
				err = sl.save(tx)
			}
		}
		if err != nil {
			return err
		}
		all, err := readRoutines(ctx, tx, "due IS NOT NULL")
		for _, r := range all {
			if pause(r, fmt.Sprintf("it was restored from a backup; go on with `palyra cron resume %s`", r.Id.Ulid)); err == nil {
				err = saveRoutine(tx, r)
			}
		}
		count = len(all)
		return err
	})
	return count, err
}
