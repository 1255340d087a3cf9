package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"syscall"

	"github.com/palyra/palyra/pkg/rootfs"
	"github.com/palyra/palyra/pkg/store"
)

// A capture reads the states of paths, and saves their content. What it saved
// may be referred to only by the writes of commit. Its user holds a lock.
type capture struct {
	*Store
	ctx context.Context
	lim limits
	// dry means that nothing is saved.
	dry     bool
	written map[digest]int64
	room    int64 // what may still be written; measured at the first write
	sized   bool
}

func (s *Store) newCapture(ctx context.Context) *capture {
	return &capture{Store: s, ctx: ctx, lim: s.limits(), written: map[digest]int64{}}
}

func gone(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, rootfs.ErrNotFolder) || errors.Is(err, syscall.ENOTDIR)
}

// at returns the state of a path. Whatever is below a file or a link is absent.
func (c *capture) at(at spot) (state, error) {
	var info fs.FileInfo
	dir, err := rootfs.OpenDir(at.root, path.Dir(at.path))
	if err == nil {
		defer dir.Close()
		info, err = dir.Lstat(path.Base(at.path))
	}
	switch {
	case gone(err):
		return state{}, nil
	case errors.Is(err, fs.ErrPermission):
		return state{kind: special, missed: missUnreadable}, nil
	case err != nil:
		return state{}, err
	case c.reserved(at):
		return missedFile(info, missReserved), nil
	}
	return c.entry(dir, info, c.lim.maxFile)
}

// entry returns the state of the entry of dir that info describes.
func (c *capture) entry(dir *os.Root, info fs.FileInfo, limit int64) (state, error) {
	st := describe(info)
	var data []byte
	var err error
	switch st.kind {
	case regular:
		data, _, err = rootfs.Read(dir, info.Name(), limit)
	case symlink:
		var target string
		target, err = dir.Readlink(info.Name())
		data = []byte(target)
	default:
		return st, nil
	}
	switch {
	case gone(err):
		return state{}, nil
	case errors.Is(err, rootfs.ErrTooLarge):
		return missedFile(info, missLarge), nil
	case err != nil:
		return missedFile(info, missUnreadable), nil
	}
	if st.sum, err = c.cfg.Cipher.Digest(data); err != nil || c.dry {
		return st, err
	}
	if saved, err := c.save(st.sum, data); err != nil {
		return st, fmt.Errorf("save a copy of %s: %w", info.Name(), err)
	} else if !saved {
		st.missed = missNoRoom
	}
	return st, nil
}

// save reports false if there is no room. The quota is not the bound here: it
// is restored afterwards by collection, so that new content displaces old.
func (c *capture) save(sum digest, data []byte) (bool, error) {
	if c.written[sum] > 0 {
		return true, nil
	}
	if has, err := c.blobs.has(c.ctx, sum); has || err != nil {
		return has, err
	}
	if !c.sized {
		used, err := c.blobs.usage(c.ctx)
		free, freeErr := c.blobs.free()
		if err = errors.Join(err, freeErr); err != nil {
			return false, err
		}
		c.room, c.sized = min(c.lim.quota, c.lim.quota-used+c.lim.quota, free-c.lim.minFree), true
	}
	if onDisk(int64(len(data))) > c.room {
		return false, nil
	}
	n, err := c.blobs.write(sum, data)
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		c.room = 0
		return false, nil
	} else if err != nil {
		return false, err
	}
	c.written[sum], c.room = n, c.room-n
	return true, nil
}

// commit makes the saved content durable, and then runs fn in a transaction.
func (c *capture) commit(d store.Durability, fn func(*store.Tx) error) error {
	if len(c.written) > 0 {
		if err := c.blobs.sync(c.written); err != nil {
			return err
		}
	}
	err := c.db.Write(c.ctx, d, func(tx *store.Tx) error {
		for sum, size := range c.written {
			if _, err := tx.Exec(`INSERT OR REPLACE INTO workspace_blobs VALUES (?, ?)`, sum[:], size); err != nil {
				return err
			}
		}
		return fn(tx)
	})
	if err == nil {
		clear(c.written)
	}
	return err
}

// close leaves what was never committed to the next collection.
func (c *capture) close() {
	if len(c.written) > 0 {
		c.blobs.setStrays(true)
	}
}
