//go:build !linux

package sandbox

import (
	"context"
	"errors"
	"runtime"
)

var errNoSupervisor = errors.New(runtime.GOOS + " has no way to do so")

func mayReadCommands(Level) error { return errNoSupervisor }

func supervise(context.Context, int, *plan, Command) (func(*Exit), error) {
	return nil, errNoSupervisor
}

func tryListener() error { return errNoSupervisor }

func mayServeSockets(Level, int) error { return errNoSupervisor }

type neighbours struct{}
