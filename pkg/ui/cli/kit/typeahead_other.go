//go:build !linux && !darwin

package kit

import "errors"

func flushInput(int) error { return errors.ErrUnsupported }
