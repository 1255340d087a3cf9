package shell

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/palyra/palyra/pkg/ids"
	"github.com/palyra/palyra/pkg/sandbox"
)

var errStopped = errors.New("stopped")

// job is a command that outlives its call. It ends with its session, or with the daemon.
type job struct {
	id           int
	session, run ids.ID
	began        time.Time
	title        string
	output       tail
	cancel       context.CancelCauseFunc
	// exit and err are set before done is closed.
	done chan struct{}
	exit sandbox.Exit
	err  error
}

func (j *job) running() bool {
	select {
	case <-j.done:
		return false
	default:
		return true
	}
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

// EndRun stops the jobs that a run started.
func (s *Shell) EndRun(run ids.ID) { s.jobs.end(func(j *job) bool { return j.run == run }) }
