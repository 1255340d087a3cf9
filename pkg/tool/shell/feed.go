package shell

import (
	"io"
	"regexp"
	"strings"
	"sync"
	"time"
)

// A feed takes a command's output. It cleans that, and passes it to the call that waits for the command, or
// keeps it for a later one. It is safe for concurrent use.
type feed struct {
	// unread is what no call has taken yet, and recent the end of all that was written.
	unread, recent tail

	mu     sync.Mutex // guards the rest
	screen screen
	masked masked
	call   io.Writer // nil while no call waits
	wrote  time.Time
}

// newFeed takes the command's secrets as NAME=value.
func newFeed(secrets []string) *feed {
	f := &feed{unread: tail{limit: MaxJobOutput}, recent: tail{limit: hintWindow}}
	f.masked = maskGiven(secrets, (*cleaned)(f))
	return f
}

func (f *feed) Write(p []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.wrote = time.Now()
	f.screen.write(p, f.masked)
	return len(p), nil
}

// cleaned is the feed as a writer of clean text. Its caller holds mu.
type cleaned feed

func (f *cleaned) Write(p []byte) (int, error) {
	to := f.call
	if to == nil {
		to = &f.unread
	}
	if len(p) > 0 {
		_, _ = f.recent.Write(p)
		_, _ = to.Write(p) // a command runs on, whatever becomes of its output
	}
	return len(p), nil
}

// attach sends what is written from now on to a call.
func (f *feed) attach(call io.Writer) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.call = call
}

// release passes on the unfinished line, and detaches the call if there is one. It returns how many
// texts were overwritten since it was last called.
func (f *feed) release(ended bool) (overwritten int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.screen.flush(f.masked)
	if ended {
		f.masked.flush()
	}
	f.call = nil
	overwritten = f.screen.overwritten
	f.screen.overwritten = 0
	return overwritten
}

// shows reports whether the unread output has a match.
func (f *feed) shows(pattern *regexp.Regexp) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return pattern.MatchString(f.unread.peek() + f.screen.peek())
}

// silence returns how long nothing has been written, counted from since at the earliest, and the unread line
// that the output then stopped in the middle of, as a prompt does. A progress bar does not count.
func (f *feed) silence(since time.Time) (_ time.Duration, unfinished string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.wrote.Before(since) {
		return time.Since(since), ""
	}
	if f.screen.redrawn() {
		return time.Since(f.wrote), ""
	}
	return time.Since(f.wrote), f.screen.peek()
}

// lastLines returns up to n lines from the end of all the output.
func (f *feed) lastLines(n int) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	lines := strings.Split(strings.TrimRight(f.recent.peek(), "\n"), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}
