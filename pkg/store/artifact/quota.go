package artifact

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/fault"
)

// OutputPrefix starts the name of a call's long output. Only those are deleted to make room:
// an attachment or an image is part of its conversation.
const OutputPrefix = "output-"

// leaseBytes is how much room a stream takes at a time.
const leaseBytes = 1 << 20

// Quota counts what a Store holds. Copies of the Store share it.
type Quota struct {
	// Most is how many bytes that may be.
	Most int64

	mu sync.Mutex // guards used
	// used is never too low: deletions are noticed only when it reaches Most. It is zero until the first count.
	used int64
}

// take makes room for size more bytes of the file at path, or says why there is none.
func (s Store) take(path string, size int64) error {
	if disk.Short(s.Root, MinFreeBytes) > 0 {
		return fault.Limit("the disk that holds %s is nearly full (artifact.MinFreeBytes); free some space", s.Root)
	}
	q := s.Quota
	if q == nil {
		return nil
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.used == 0 || q.used+size > q.Most {
		q.used = s.shrink(path, q.Most-q.Most/10-size) // with some slack, so that it is not counted again at once
	}
	if q.used+size > q.Most {
		return fault.Limit("attachments and images take all the room for artifacts (artifact.MaxTotalBytes); delete some sessions")
	}
	q.used += size
	return nil
}

// shrink deletes the oldest outputs, but for spare, until no more than target bytes are held. It returns how many are.
func (s Store) shrink(spare string, target int64) (used int64) {
	type output struct {
		path string
		fs.FileInfo
	}
	var outputs []output
	_ = filepath.WalkDir(s.Root, func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return nil
		}
		if info, err := d.Info(); err == nil {
			used += info.Size()
			if strings.HasPrefix(d.Name(), OutputPrefix) && path != spare {
				outputs = append(outputs, output{path, info})
			}
		}
		return nil
	})
	slices.SortFunc(outputs, func(a, b output) int { return cmp.Compare(a.ModTime().UnixNano(), b.ModTime().UnixNano()) })
	for _, o := range outputs {
		if used > target && os.Remove(o.path) == nil {
			used -= o.Size()
		}
	}
	return used
}

// Stream is an artifact that is being written. A write fails where the quota or the disk's floor is reached.
type Stream struct {
	store Store
	file  *os.File
	// leased is how much may be written before room is taken again.
	leased int64
}

// WriteString writes all of text or none, unless the disk itself fails.
func (w *Stream) WriteString(text string) (int, error) {
	if size := int64(len(text)); size > w.leased {
		if err := w.store.take(w.Name(), size+leaseBytes); err != nil {
			return 0, err
		}
		w.leased = size + leaseBytes
	}
	w.leased -= int64(len(text))
	return w.file.WriteString(text)
}

// Name returns its path.
func (w *Stream) Name() string { return w.file.Name() }

// Close ends it.
func (w *Stream) Close() error { return w.file.Close() }
