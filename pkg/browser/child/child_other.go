//go:build !unix

package child

import (
	"errors"
	"os/exec"
)

func tether(cmd *exec.Cmd) { cmd.Err = errors.New("the browser works only on Linux and macOS") }

func killGroup(int) {}

// Gone reports whether no process has this id, which is unknown here.
func Gone(int) bool { return false }
