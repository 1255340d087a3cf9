package store

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/palyra/palyra/pkg/base/disk"
)

// A file beside the database holds some of the disk, and gives it up a piece at a time when
// the disk is full. That lets through the writes that help: those of an abort and of a delete.

// ReserveSuffix ends that file's name, after the database's.
const ReserveSuffix = "-reserve"

const (
	// reserveBytes is twice what the log holds before SQLite empties it by itself.
	reserveBytes = 8 << 20
	pieceBytes   = 512 << 10
	refillAfter  = time.Minute
)

// Reserve sets the space aside, as soon as the disk can spare it.
func (db *DB) Reserve() {
	db.reserving.Lock()
	defer db.reserving.Unlock()
	select {
	case <-db.writer.stop:
		return
	default:
	}
	if info, err := os.Stat(db.path + ReserveSuffix); err == nil && info.Size() == reserveBytes {
		return
	}
	free, _, known := disk.Space(filepath.Dir(db.path))
	if known && (free < 2*reserveBytes || os.WriteFile(db.path+ReserveSuffix, make([]byte, reserveBytes), 0o600) != nil) {
		db.refillLater()
	}
}

// refillLater is called with db.reserving held.
func (db *DB) refillLater() {
	if db.refill == nil {
		db.refill = time.AfterFunc(refillAfter, db.Reserve)
	}
	db.refill.Reset(refillAfter)
}

// MakeRoom frees enough for a few small writes, if the disk is full and any reserve is left.
func (db *DB) MakeRoom(ctx context.Context) {
	full := func() bool {
		free, _, known := disk.Space(filepath.Dir(db.path))
		return known && free < pieceBytes
	}
	for full() {
		// Emptying the log gives its room back, but the database may first have to grow by as much.
		// Until that works, it takes each piece that is released.
		err := db.Scrub(ctx)
		if !full() || !db.releasePiece() {
			return
		}
		if err != nil {
			_ = db.Scrub(ctx)
		}
	}
}

// releasePiece reports whether there was one.
func (db *DB) releasePiece() bool {
	db.reserving.Lock()
	defer db.reserving.Unlock()
	info, err := os.Stat(db.path + ReserveSuffix)
	if err != nil || info.Size() == 0 {
		return false
	}
	db.refillLater()
	return os.Truncate(db.path+ReserveSuffix, max(0, info.Size()-pieceBytes)) == nil
}
