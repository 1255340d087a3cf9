package fault

import (
	"errors"
	"strings"
	"syscall"
)

// OfDisk adds the next step to the error of a full or read-only disk, unless it
// has one, which by custom follows a semicolon. It returns any other as it is.
func OfDisk(err error) error {
	switch {
	case err == nil || strings.Contains(err.Error(), "; "):
		return err
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return State("%w; free some space on that disk", err)
	case errors.Is(err, syscall.EROFS):
		return State("%w; make that disk writable", err)
	}
	return err
}
