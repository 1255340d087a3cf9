//go:build !unix

package mcpclient

import (
	"errors"
	"os/exec"
)

type group struct{}

func startInGroup(*exec.Cmd) (*group, error) {
	return nil, errors.New("a server can be started only on Linux and macOS; start it yourself, and give its url")
}

func (*group) terminate() {}
func (*group) kill()      {}
