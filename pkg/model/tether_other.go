//go:build !unix

package model

import (
	"errors"
	"os/exec"
)

func startTethered(*exec.Cmd) (kill func(), _ error) {
	return nil, errors.New("this works only on Linux and macOS: start llama-server yourself, and choose the llamacpp provider")
}
