// Package fault lets a feature say what kind of mistake an error reports,
// without knowing about RPC codes. Package api turns the kinds into codes.
package fault

import (
	"errors"
	"fmt"
)

// The kinds, for errors.Is.
var (
	ErrInvalid  = errors.New("invalid")
	ErrNotFound = errors.New("not found")
	ErrExists   = errors.New("already exists")
	ErrState    = errors.New("not possible in this state")
	ErrDenied   = errors.New("not permitted")
	ErrLimit    = errors.New("past a limit")
	ErrBusy     = errors.New("not available now")
)

type kinded struct {
	error
	kind error
}

func (k kinded) Is(target error) bool { return target == k.kind }
func (k kinded) Unwrap() error        { return k.error }

// Invalid reports a request that is wrong whatever the state.
func Invalid(format string, args ...any) error {
	return kinded{fmt.Errorf(format, args...), ErrInvalid}
}

// NotFound reports something that doesn't exist, or that the caller may not see.
func NotFound(format string, args ...any) error {
	return kinded{fmt.Errorf(format, args...), ErrNotFound}
}

// Exists reports a name that is taken.
func Exists(format string, args ...any) error { return kinded{fmt.Errorf(format, args...), ErrExists} }

// State reports a request that could work once something else has been done.
func State(format string, args ...any) error { return kinded{fmt.Errorf(format, args...), ErrState} }

// Denied reports a caller without the right.
func Denied(format string, args ...any) error { return kinded{fmt.Errorf(format, args...), ErrDenied} }

// Limit reports a request past a limit, which the message names.
func Limit(format string, args ...any) error { return kinded{fmt.Errorf(format, args...), ErrLimit} }

// Busy reports a request that could work if it were sent again later.
func Busy(format string, args ...any) error { return kinded{fmt.Errorf(format, args...), ErrBusy} }
