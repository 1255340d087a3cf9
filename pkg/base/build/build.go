// Package build says which build of Palyra is running.
package build

import (
	"os"
	"strconv"
	"strings"
	"time"
)

// Version is set by the linker for a release.
var Version = "0.2.0"

// Stamp orders builds.
type Stamp struct {
	Version string `json:"version"`
	// Time is when the executable was written. It orders builds of one version.
	Time time.Time `json:"buildTime"`
}

// Current returns the stamp of this process.
func Current() Stamp {
	s := Stamp{Version: Version}
	if exe, err := os.Executable(); err == nil {
		if info, err := os.Stat(exe); err == nil {
			s.Time = info.ModTime()
		}
	}
	return s
}

// After reports whether s is a newer build than other.
func (s Stamp) After(other Stamp) bool {
	a, b := numbers(s.Version), numbers(other.Version)
	for i := range a {
		if a[i] != b[i] {
			return a[i] > b[i]
		}
	}
	return s.Time.After(other.Time)
}

func numbers(version string) (n [3]int) {
	version, _, _ = strings.Cut(strings.TrimPrefix(version, "v"), "-")
	for i, part := range strings.SplitN(version, ".", len(n)) {
		n[i], _ = strconv.Atoi(part)
	}
	return n
}
