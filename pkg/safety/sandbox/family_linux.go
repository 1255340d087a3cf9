package sandbox

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// setMark makes the next child carry a mark, and returns it. The mark is the
// soft RLIMIT_LOCKS, which Linux does not enforce but hands down through fork,
// exec, setsid and a cleared environment.
func setMark(n uint64) uint64 {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_LOCKS, &limit)
	limit.Cur = min(limit.Max, 1<<30) - n%min(max(limit.Max, 1), 1<<29)
	_ = unix.Setrlimit(unix.RLIMIT_LOCKS, &limit) // without it, orphans are ended early
	return limit.Cur
}

func markOf(pid int) uint64 {
	var limit unix.Rlimit
	_ = unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit)
	return limit.Cur
}

// children lists this process's children. Not every kernel has a file for
// that, but waitid fails for any process that is not one.
func children() []int {
	proc, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer proc.Close()
	names, _ := proc.Readdirnames(-1)
	var pids []int
	for _, name := range names {
		if name[0] > '9' {
			continue
		}
		var info unix.Siginfo
		pid, err := strconv.Atoi(name)
		if err == nil && unix.Waitid(unix.P_PID, pid, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT|unix.WALL, nil) == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// killGroup has nothing to do: the helper adopts every orphan.
func killGroup(int) bool { return false }
