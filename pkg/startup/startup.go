// Package startup makes a process's first moments cheap, and then gives back
// what they took.
//
// The libraries' initialization alone would bring on a garbage collection, which
// is a tenth of a short command's time and frees nothing that its exit would not.
// It also touches most of the executable, which a process that lives on would
// keep in memory for nothing.
//
// main imports it for this effect. It imports nothing of Palyra's, so that it is
// initialized before the packages that allocate most.
package startup

import (
	"runtime/debug"
	"time"
)

const (
	// This percentage puts the first collection at a heap of 16 MiB.
	relaxedPercent = 400
	relaxedFor     = 100 * time.Millisecond
)

func init() {
	usual := debug.SetGCPercent(relaxedPercent)
	time.AfterFunc(relaxedFor, func() {
		debug.SetGCPercent(usual)
		ShedPages()
	})
}
