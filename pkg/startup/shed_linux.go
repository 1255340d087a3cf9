package startup

import (
	"fmt"
	"os"
	"strings"
	"syscall"
)

// ShedPages unmaps the parts of the binary that starting up touched. A process
// needs few of them again, and those come back from the page cache. Only
// read-only mappings with no changed page qualify.
func ShedPages() {
	maps, _ := os.ReadFile("/proc/self/smaps")
	var start, end uintptr
	for line := range strings.Lines(string(maps)) {
		switch fields := strings.Fields(line); {
		case len(fields) >= 6 && (fields[1] == "r-xp" || fields[1] == "r--p") && fields[5][0] == '/':
			_, _ = fmt.Sscanf(fields[0], "%x-%x", &start, &end)
		case len(fields) == 3 && fields[0] == "Anonymous:":
			if fields[1] == "0" && start < end {
				_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, start, end-start, syscall.MADV_DONTNEED)
			}
			start, end = 0, 0
		}
	}
}
