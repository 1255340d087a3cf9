//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/palyra/palyra/pkg/model/modeltest"
)

const patience = 5 * time.Minute

// lane is an agent in a home and a small git repository of its own.
type lane struct {
	agent
	home, workspace string
}

func newLane(a agent, root string) (*lane, error) {
	l := &lane{agent: a, home: filepath.Join(root, a.name, "home"), workspace: filepath.Join(root, a.name, "work")}
	files := map[string]string{filepath.Join(l.workspace, "README.md"): "A project.\n", filepath.Join(l.home, ".profile"): ""}
	for name, content := range a.files {
		files[filepath.Join(l.home, name)] = content
	}
	for path, content := range files {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return nil, err
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			return nil, err
		}
	}
	_, _, err := l.exec("git", "init", "--quiet")
	return l, err
}

// exec runs a program in the lane, and times the whole process.
func (l *lane) exec(program string, args ...string) (stdout string, took time.Duration, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var out, said bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = l.workspace, &out, &said, time.Second
	cmd.Env = append([]string{"HOME=" + l.home, "PWD=" + l.workspace, "PATH=" + os.Getenv("PATH"), "SHELL=/bin/bash", "LANG=C.UTF-8"}, l.env...)
	began := time.Now()
	if err = cmd.Run(); err != nil {
		err = fmt.Errorf("%s: %w\n%s", program, err, said.Bytes()[max(0, said.Len()-2000):])
	}
	return out.String(), time.Since(began), err
}

// rest stops the agent's daemon, if it has one.
func (l *lane) rest() (err error) {
	if l.stop != nil {
		_, _, err = l.exec(l.program, l.stop...)
	}
	return err
}

// job is what the model asks for: commands, one to a turn, and then an answer.
type job struct {
	steps int
	// command returns a step's command, and what only running it can print.
	command func(step int) (line, prints string)
	answer  modeltest.Turn
	// onRequest is called while the agent waits for the model.
	onRequest func()
}

// outcome is what one run of a job measured.
type outcome struct {
	took time.Duration
	// stepping is the time from each call to the request that brought its result.
	stepping     time.Duration
	firstRequest int
}

// referee is the scripted model. It plays one job at a time, and sees that it was done.
type referee struct {
	mu       sync.Mutex // guards the rest
	agent    agent
	job      job
	outcome  outcome
	turns    int
	answered time.Time
	foul     error
}

func (r *referee) script(req modeltest.Request) modeltest.Turn {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(req.Tools) == 0 { // some agents ask for a title on the side
		return modeltest.Turn{Text: "A title"}
	}
	step := len(req.Results)
	if r.foul == nil {
		r.foul = r.judge(req, step)
	}
	if r.turns++; step == 0 {
		r.outcome.firstRequest = len(req.Body)
	} else {
		r.outcome.stepping += req.Arrived.Sub(r.answered)
	}
	if r.job.onRequest != nil {
		r.job.onRequest()
	}
	r.answered = time.Now()
	if step >= r.job.steps || r.foul != nil {
		return r.job.answer
	}
	line, _ := r.job.command(step)
	return r.agent.call(line)
}

func (r *referee) judge(req modeltest.Request, step int) error {
	switch {
	case !slices.Contains(req.Tools, r.agent.shell):
		return fmt.Errorf("it has no tool %s, only %v", r.agent.shell, req.Tools)
	case step != r.turns:
		return fmt.Errorf("request %d had %d results", r.turns, step)
	case step == 0:
		return nil
	}
	if line, prints := r.job.command(step - 1); !strings.Contains(req.Results[step-1].Text, prints) {
		return fmt.Errorf("`%s` gave %q", line, req.Results[step-1].Text)
	}
	return nil
}

// run has the lane's agent do a job. It fails unless every command's output
// reached the model, and the whole answer reached stdout.
func (r *referee) run(l *lane, j job) (outcome, error) {
	r.mu.Lock()
	r.agent, r.job, r.outcome, r.turns, r.foul = l.agent, j, outcome{}, 0, nil
	r.mu.Unlock()
	stdout, took, err := l.exec(l.program, append(slices.Clone(l.args), "Do the work.")...)
	r.mu.Lock()
	defer r.mu.Unlock()
	switch r.outcome.took = took; {
	case err != nil:
	case r.foul != nil:
		err = r.foul
	case r.turns != j.steps+1:
		err = fmt.Errorf("it made %d requests for %d steps", r.turns, j.steps)
	case !strings.Contains(stdout, j.answer.Text):
		err = fmt.Errorf("it printed %d bytes, without the whole answer of %d", len(stdout), len(j.answer.Text))
	}
	return r.outcome, err
}
