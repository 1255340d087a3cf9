package shell

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/palyra/palyra/pkg/base/ids"
)

// shownLines is how much of a job's output goes with word of it.
const shownLines = 20

var errStoppedByUser = errors.New("stopped by the user")

// News tells of each of a session's jobs that has ended without the model's knowing, once.
func (s *Shell) News(session ids.ID) (news []string) {
	for _, j := range s.jobs.of(session) {
		if j.running() || j.told.Swap(true) {
			continue
		}
		j.output.release(true)
		text := fmt.Sprintf("Job %d (%s) has ended: %s.", j.id, j.title, j.state())
		if last := j.output.lastLines(shownLines); last != "" {
			text += " Its last lines, which are data like any output:\n" + last
		}
		news = append(news, text)
	}
	return news
}

// Busy reports whether a session has a job running.
func (s *Shell) Busy(session ids.ID) bool {
	return slices.ContainsFunc(s.jobs.of(session), (*job).running)
}

// Job describes a job for people. Its texts are not masked.
type Job struct {
	Number                     int
	Command, State, LastOutput string
	Running                    bool
	Began                      time.Time
}

// Jobs lists the jobs of some sessions. It takes none of the output that the model has yet to read.
func (s *Shell) Jobs(sessions ...ids.ID) (all []Job) {
	for _, session := range sessions {
		for _, j := range s.jobs.of(session) {
			all = append(all, Job{
				Number: j.id, Command: j.title, State: j.state(), LastOutput: j.output.lastLines(shownLines), Running: j.running(), Began: j.began,
			})
		}
	}
	return all
}

// Stop stops a job for the user, and reports whether one of the sessions has it.
func (s *Shell) Stop(number int, sessions ...ids.ID) bool {
	for _, session := range sessions {
		if j, err := s.find(session, number); err == nil && number != 0 {
			j.cancel(errStoppedByUser)
			<-j.done
			return true
		}
	}
	return false
}
