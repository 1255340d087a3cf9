package sandbox

import (
	"errors"
	"os"
	"slices"
	"syscall"
)

const sandboxExec = "/usr/bin/sandbox-exec"

func probeConfinement() (int, error) {
	if !exists(sandboxExec) {
		return 0, errors.New(sandboxExec + " is missing")
	}
	return 0, nil
}

func probeNamespaces(*launcher) error {
	return errors.New("macOS has none, so Seatbelt confines commands")
}

func gaps(Status, int) []string {
	return []string{
		"The Seatbelt profile has never been run on macOS by Palyra's tests.",
		"Commands have no network and no loopback, so installs and tests that start a server must leave the sandbox.",
		"A process that leaves its command's process group is not ended with it.",
	}
}

func helperAttributes(bool) (string, *syscall.SysProcAttr, error) {
	path, err := os.Executable()
	return path, &syscall.SysProcAttr{Setsid: true}, err
}

type confiner struct{}

func (*confiner) setUp(bool) error { return nil }

func (*confiner) confine(p *plan, argv []string, spawn func([]string, int) error) error {
	xcode, _ := os.Readlink("/private/var/db/xcode_select_link") // without it, the default place is used
	return spawn(slices.Concat([]string{sandboxExec}, seatbelt(p, xcode), []string{"--"}, argv), -1)
}

// macOS hands orphans to launchd, so a command's process group is all that can be found.

func setMark(n uint64) uint64 { return n }
func markOf(int) uint64       { return 0 }
func children() []int         { return nil }

func killGroup(group int) bool { return group > 0 && syscall.Kill(-group, syscall.SIGKILL) == nil }

func (*confiner) socket(socketOrder) int { return -1 }
