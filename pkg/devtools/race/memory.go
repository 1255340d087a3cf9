//go:build linux

package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const sampleInterval = 10 * time.Millisecond

// gauge finds the peak memory of all other processes in this PID namespace, in KiB.
type gauge struct {
	mu sync.Mutex // guards the rest
	// proportional counts a page that processes share once, and resident once for each.
	proportional, resident int
}

// sample takes the lower of two readings in a row. Processes are read one after
// another, so a page that changes hands meanwhile is counted twice in one.
func (g *gauge) sample() {
	proportional, resident := weigh()
	proportionalAgain, residentAgain := weigh()
	g.mu.Lock()
	defer g.mu.Unlock()
	g.proportional = max(g.proportional, min(proportional, proportionalAgain))
	g.resident = max(g.resident, min(resident, residentAgain))
}

func weigh() (proportional, resident int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err != nil || pid == os.Getpid() || pid == os.Getppid() || borrowsMemory(pid) {
			continue
		}
		rollup, _ := os.ReadFile("/proc/" + entry.Name() + "/smaps_rollup") // it may just have ended
		proportional += field(string(rollup), "Pss")
		resident += field(string(rollup), "Rss")
	}
	return proportional, resident
}

// borrowsMemory reports whether a process is between vfork and exec, when its memory is its parent's.
func borrowsMemory(pid int) bool {
	const compareMemory = 1 // KCMP_VM
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	order, _, errno := unix.Syscall(unix.SYS_KCMP, uintptr(pid), uintptr(field(string(status), "PPid")), compareMemory)
	return errno == 0 && order == 0
}

func field(lines, name string) (n int) {
	_, value, _ := strings.Cut(lines, "\n"+name+":")
	_, _ = fmt.Sscan(value, &n)
	return n
}

// during samples until work returns.
func (g *gauge) during(work func()) {
	done := make(chan struct{})
	var sampling sync.WaitGroup
	sampling.Go(func() {
		for tick := time.Tick(sampleInterval); ; g.sample() {
			select {
			case <-tick:
			case <-done:
				return
			}
		}
	})
	work()
	close(done)
	sampling.Wait()
}
