//go:build unix

package home

import (
	"errors"
	"os"
	"syscall"
)

// lockProcess takes a POSIX record lock. Unlike flock, others can ask who holds
// one without taking it, and children don't inherit it.
func lockProcess(path string) (*os.File, error) {
	return lock(path, func(fd uintptr) error {
		return syscall.FcntlFlock(fd, syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK})
	})
}

// lockFile takes a lock that also keeps out other goroutines of this process.
func lockFile(path string) (*os.File, error) {
	return lock(path, func(fd uintptr) error { return syscall.Flock(int(fd), syscall.LOCK_EX|syscall.LOCK_NB) })
}

func lock(path string, take func(fd uintptr) error) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := take(f.Fd()); err != nil {
		_ = f.Close()
		if errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EACCES) {
			return nil, ErrLocked
		}
		return nil, &os.PathError{Op: "lock", Path: path, Err: err}
	}
	return f, nil
}

func lockHolder(path string) int {
	f, err := os.Open(path)
	if err != nil {
		return 0
	}
	defer f.Close()
	held := syscall.Flock_t{Type: syscall.F_WRLCK}
	if syscall.FcntlFlock(f.Fd(), syscall.F_GETLK, &held) != nil || held.Type == syscall.F_UNLCK {
		return 0
	}
	return int(held.Pid)
}
