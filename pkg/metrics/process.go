package metrics

import (
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"
)

// writeProcess writes the metrics that Prometheus's own Go client gives, under its names.
func writeProcess(e *exposition, started time.Time) {
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory) // runtime/metrics would cost every start 0.1 ms
	e.gauge("go_goroutines", "Goroutines that exist.", float64(runtime.NumGoroutine()))
	e.gauge("go_memstats_heap_inuse_bytes", "The heap that is in use.", float64(memory.HeapInuse))
	e.gauge("process_start_time_seconds", "When the daemon started, in Unix time.", float64(started.UnixMilli())/1000)
	if used, ok := cpuTime(); ok {
		const name = "process_cpu_seconds_total"
		e.family(name, "counter", "The daemon's CPU time, without that of its commands.")
		e.sample(name, used.Seconds())
	}
	if n, ok := openFiles(); ok {
		e.gauge("process_open_fds", "Open file descriptors.", float64(n))
	}
	if pages, ok := residentPages(); ok {
		e.gauge("process_resident_memory_bytes", "Resident memory.", pages*float64(os.Getpagesize()))
	}
}

func openFiles() (int, bool) {
	dir, err := os.Open("/dev/fd")
	if err != nil {
		return 0, false
	}
	defer dir.Close()
	all, err := dir.Readdirnames(0)
	return len(all) - 1, err == nil // one is dir
}

// residentPages is known only on Linux.
func residentPages() (float64, bool) {
	data, _ := os.ReadFile("/proc/self/statm")
	fields := strings.Fields(string(data))
	if len(fields) < 2 {
		return 0, false
	}
	pages, err := strconv.ParseFloat(fields[1], 64)
	return pages, err == nil
}
