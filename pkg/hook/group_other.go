//go:build !unix

package hook

import (
	"errors"
	"os/exec"
)

func runGroup(*exec.Cmd) error { return errors.New("hooks need Linux or macOS") }
