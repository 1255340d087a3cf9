//go:build !linux && !darwin

package worktree

import "io/fs"

func changeTime(fs.FileInfo) int64 { return 0 }
