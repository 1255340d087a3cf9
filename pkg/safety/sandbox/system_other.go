//go:build !linux && !darwin

package sandbox

import (
	"context"
	"errors"
	"io"
	"os"
	"runtime"
)

var errUnsupported = errors.New("commands cannot run on " + runtime.GOOS + ": use Linux (WSL 2 on Windows) or macOS")

// RunHelper returns at once: this system has no helper.
func RunHelper() {}

func probeConfinement() (int, error)  { return 0, errUnsupported }
func probeNamespaces(*launcher) error { return errUnsupported }
func gaps(Status, int) []string       { return nil }

type launcher struct{ namespaces bool }

func (*launcher) probeListener() error            { return errUnsupported }
func (*launcher) close()                          {}
func (*launcher) prepare(request) (*child, error) { return nil, errUnsupported }

type child struct{ output *os.File }

func (*child) start() (int, error)                             { return -1, errUnsupported }
func (*child) close()                                          {}
func (*child) follow(context.Context, io.Writer) (Exit, error) { return Exit{}, errUnsupported }
