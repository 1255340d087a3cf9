//go:build !unix

package home

import (
	"errors"
	"os"
)

var errNoDaemon = errors.New("the daemon runs only on Linux and macOS: use WSL, or set PALYRA_URL and PALYRA_TOKEN to reach one elsewhere")

func lockProcess(string) (*os.File, error) { return nil, errNoDaemon }
func lockFile(string) (*os.File, error)    { return nil, errNoDaemon }
func lockHolder(string) int                { return 0 }
