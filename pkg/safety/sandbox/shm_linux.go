package sandbox

import (
	"path"
	"strconv"

	"golang.org/x/sys/unix"
)

// sharedMemory stands in for /dev/shm at the basic level, where the real one belongs to all of the user's programs
// and stays shut. Semaphores and Python's multiprocessing need one. It maps each path that the command has made
// there to a file in memory, and ends with the command.
type sharedMemory map[string]int

// inSharedMemory reports whether a path is one for the stand-in. It is not if the user has opened /dev/shm.
func (s *supervisor) inSharedMemory(t target) bool {
	if s.level == Full || path.Dir(t.path) != "/dev/shm" {
		return false
	}
	z, _ := s.guard.zoneOf(t.path)
	return z == outside
}

// takes reports whether an open is of a file that it has, or makes one as shm_open and sem_open do. A file that
// is only to be written is refused as ever, since its writer would take it for saved.
func (m sharedMemory) takes(name string, flags uint64) bool {
	return m.has(name) || flags&(unix.O_CREAT|unix.O_ACCMODE) == unix.O_CREAT|unix.O_RDWR
}

// open answers a call that it takes.
func (m sharedMemory) open(l listener, n *notice, name string, flags uint64) error {
	const exclusive = unix.O_CREAT | unix.O_EXCL
	file, known := m[name]
	switch {
	case known && flags&exclusive == exclusive:
		return unix.EEXIST
	case !known && len(m) >= MaxSharedMemoryFiles:
		return unix.ENOSPC
	case !known:
		var err error
		if file, err = unix.MemfdCreate("shm", unix.MFD_CLOEXEC); err != nil {
			return err
		}
		m[name] = file
	}
	// Opening it anew gives the command an offset and a mode of its own. It does not wait for a lease that the command holds.
	const passed = unix.O_ACCMODE | unix.O_TRUNC | unix.O_APPEND
	fd, err := unix.Open("/proc/self/fd/"+strconv.Itoa(file), int(flags&passed)|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return l.handOver(n, fd, flags)
}

// link gives a file that it has a second name.
func (m sharedMemory) link(from, to string) error {
	if m.has(to) {
		return unix.EEXIST
	}
	if len(m) >= MaxSharedMemoryFiles {
		return unix.ENOSPC
	}
	file, err := unix.FcntlInt(uintptr(m[from]), unix.F_DUPFD_CLOEXEC, 0)
	if err == nil {
		m[to] = file
	}
	return err
}

func (m sharedMemory) has(name string) bool {
	_, known := m[name]
	return known
}

func (m sharedMemory) remove(name string) {
	unix.Close(m[name])
	delete(m, name)
}

func (m sharedMemory) close() {
	for name := range m {
		m.remove(name)
	}
}
