//go:build !linux && !darwin

package workspace

import (
	"errors"
	"io/fs"
)

var errUnsupported = errors.New("checkpoints need Linux or macOS")

func identify(info fs.FileInfo) identity { return identity{changed: info.ModTime()} }

func syncAll(string) error { return errUnsupported }

func freeSpace(string) (int64, error) { return 0, errUnsupported }
