package shell

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/safety/sandbox"
)

var errStopped = errors.New("stopped")

// job is a command. One that outlives its call has a number, and ends with its session or with the daemon.
type job struct {
	id           int
	session, run ids.ID
	began        time.Time
	title        string
	effects      effect.Effects
	// place has what it takes to run another command in the same sandbox.
	place    sandbox.Command
	reach    reach
	terminal bool
	output   *feed
	cancel   context.CancelCauseFunc
	keeper   effect.Keeper // nil if its changes are not kept
	// told says that the model knows of its end, and explained that it knows what to do with it.
	told, explained atomic.Bool

	// process is set before started is closed, and exit and err before done is.
	started, done chan struct{}
	process       *sandbox.Process
	exit          sandbox.Exit
	err           error

	mu     sync.Mutex // guards the rest
	tidy   []func()
	tidied bool
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func (j *job) running() bool { return !isClosed(j.done) }

func (j *job) age() time.Duration { return time.Since(j.began).Round(time.Second) }

// atEnd has f called when the command has ended, before anyone can see that it has.
func (j *job) atEnd(f func()) {
	j.mu.Lock()
	late := j.tidied
	if !late {
		j.tidy = append(j.tidy, f)
	}
	j.mu.Unlock()
	if late {
		f()
	}
}

func (j *job) end() {
	j.cancel(nil)
	j.mu.Lock()
	j.tidied = true
	j.mu.Unlock()
	for _, f := range j.tidy {
		f()
	}
	close(j.done)
}

// stop returns once the job's whole tree has ended.
func (j *job) stop() {
	j.cancel(errStopped)
	<-j.done
}

func (j *job) state() string {
	switch {
	case j.running():
		return "running"
	case j.err != nil:
		return j.err.Error()
	}
	return fmt.Sprintf("exited with code %d", j.exit.Code)
}

// jobs are those of all sessions, oldest first.
type jobs struct {
	mu     sync.Mutex // guards the rest
	all    []*job
	lastID int
	closed bool
}

// add numbers a job and makes room for it.
func (js *jobs) add(j *job) error {
	js.mu.Lock()
	defer js.mu.Unlock()
	running, own := 0, 0
	for _, other := range js.all {
		if other.running() {
			if running++; other.session == j.session {
				own++
			}
		}
	}
	switch {
	case js.closed:
		return sandbox.ErrClosed
	case own >= MaxSessionJobs:
		return fmt.Errorf("this session has %d jobs running (MaxSessionJobs): stop one with shell_jobs", MaxSessionJobs)
	case running >= MaxJobs:
		return fmt.Errorf("%d jobs are running (MaxJobs): stop one, or run this command in the foreground", MaxJobs)
	}
	if len(js.all)-running >= MaxJobs {
		oldest := slices.IndexFunc(js.all, func(j *job) bool { return !j.running() })
		js.all = slices.Delete(js.all, oldest, oldest+1)
	}
	js.lastID++
	j.id = js.lastID
	js.all = append(js.all, j)
	return nil
}

func (js *jobs) of(session ids.ID) []*job {
	js.mu.Lock()
	defer js.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(js.all), func(j *job) bool { return j.session != session })
}

// end stops and forgets the chosen jobs.
func (js *jobs) end(chosen func(*job) bool) {
	var stopping sync.WaitGroup
	js.mu.Lock()
	js.all = slices.DeleteFunc(js.all, func(j *job) bool {
		if !chosen(j) {
			return false
		}
		stopping.Go(j.stop)
		return true
	})
	js.mu.Unlock()
	stopping.Wait()
}

func (js *jobs) close() {
	js.mu.Lock()
	js.closed = true
	js.mu.Unlock()
	js.end(func(*job) bool { return true })
}

// EndRuns stops the jobs that these runs started.
func (s *Shell) EndRuns(runs ...ids.ID) {
	s.jobs.end(func(j *job) bool { return slices.Contains(runs, j.run) })
}
