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

// gauge finds the peak resident memory of all other processes in this PID
// namespace, in KiB. A page that several of them map counts for each.
type gauge struct {
	mu   sync.Mutex // guards peak
	peak int
}

// sample takes the lower of two readings in a row. Processes are read one after
// another, so one reading can hold both a process that ended and its successor.
func (g *gauge) sample() {
	resident := min(weigh(), weigh())
	g.mu.Lock()
	defer g.mu.Unlock()
	g.peak = max(g.peak, resident)
}

func weigh() (resident int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || pid == os.Getpid() || pid == os.Getppid() || borrowsMemory(pid) {
			continue
		}
		rollup, _ := os.ReadFile("/proc/" + entry.Name() + "/smaps_rollup") // it may just have ended
		resident += field(string(rollup), "Rss")
	}
	return resident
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
