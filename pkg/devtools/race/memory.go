package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"
)

const sampleInterval = 10 * time.Millisecond

// gauge finds the peak memory of all other processes in this PID namespace, in KiB.
type gauge struct {
	mu sync.Mutex // guards the rest
	// proportional counts a page that processes share once, and resident once for each.
	proportional, resident int
}

func (g *gauge) sample() {
	entries, _ := os.ReadDir("/proc")
	var proportional, resident int
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err != nil || pid == os.Getpid() || pid == os.Getppid() {
			continue
		}
		rollup, _ := os.ReadFile("/proc/" + entry.Name() + "/smaps_rollup") // it may just have ended
		proportional += field(string(rollup), "Pss")
		resident += field(string(rollup), "Rss")
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.proportional, g.resident = max(g.proportional, proportional), max(g.resident, resident)
}

func field(rollup, name string) (kib int) {
	_, value, _ := strings.Cut(rollup, "\n"+name+":")
	_, _ = fmt.Sscan(value, &kib)
	return kib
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
