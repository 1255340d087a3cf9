//go:build !unix

package disk

import "io/fs"

// Space is not known here.
func Space(string) (free, size int64, ok bool) { return 0, 0, false }

func allocated(info fs.FileInfo) int64 { return info.Size() }
