//go:build !unix

package rootfs

import (
	"io/fs"
	"os"
)

const nonblock = 0

func copyOwner(*os.File, fs.FileInfo) {}

func hasOtherNames(fs.FileInfo) bool { return false }
