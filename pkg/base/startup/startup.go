// Package startup holds off garbage collection for a process's first moments.
//
// The libraries' initialization alone would bring on a collection, which is a
// tenth of a short command's time and frees nothing that its exit would not.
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
	time.AfterFunc(relaxedFor, func() { debug.SetGCPercent(usual) })
}
