package disk

import (
	"io/fs"
	"path/filepath"
)

// Short returns how many bytes the disk that holds dir lacks of a floor of free space. On a small disk the floor
// is a tenth of it. A disk that does not say lacks nothing.
func Short(dir string, floor int64) int64 {
	free, size, ok := Space(dir)
	if !ok {
		return 0
	}
	return max(0, min(floor, size/10)-free)
}

// Usage returns the room that the files under dir take. It follows no link, and passes over what it cannot read.
func Usage(dir string) (bytes int64) {
	_ = filepath.WalkDir(dir, func(_ string, d fs.DirEntry, err error) error {
		if err != nil {
			return nil
		}
		if info, err := d.Info(); err == nil {
			bytes += allocated(info)
		}
		return nil
	})
	return bytes
}
