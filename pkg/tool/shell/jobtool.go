package shell

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/palyra/palyra/pkg/ids"
	"github.com/palyra/palyra/pkg/sandbox"
	"github.com/palyra/palyra/pkg/tool"
)

// firstLook is how long a new job is watched, so that one that fails at once says so at once.
const firstLook = 200 * time.Millisecond

func jobsSpec() tool.Spec {
	return tool.Spec{
		Name:        "shell_jobs",
		Description: "List this session's background shell jobs, read a job's new output, or stop it.",
		Schema: json.RawMessage(`{"type":"object","properties":{"action":{"type":"string","enum":["list","read","stop"]},"id":{"type":"integer"},` +
			`"wait_seconds":{"type":"number","description":"For read: first wait this long for the job to end"}},"required":["action"]}`),
		OnDemand: true,
	}
}

func (s *Shell) startJob(ctx context.Context, env *tool.Env, c sandbox.Command, timeout time.Duration, out io.Writer) (tool.Result, error) {
	life, cancel := context.WithCancelCause(context.Background())
	j := &job{session: env.Session, run: env.Run, began: time.Now(), title: title(c.Line), output: tail{limit: MaxJobOutput}, cancel: cancel, done: make(chan struct{})}
	if err := s.jobs.add(j); err != nil {
		cancel(err)
		return tool.Result{}, err
	}
	go func() {
		defer close(j.done)
		defer cancel(nil)
		if timeout > 0 {
			defer time.AfterFunc(timeout, func() { cancel(errTimeout) }).Stop()
		}
		j.exit, j.err = s.sandbox.Run(life, c, &j.output)
	}()
	result, err := j.read(ctx, firstLook, out)
	if err != nil { // the model will never learn of the job
		j.stop()
	} else if j.running() {
		result.Text += fmt.Sprintf(` To read or stop it, use call_tool with the tool shell_jobs and {"action":"read" or "stop","id":%d}.`, j.id)
	}
	return result, err
}

// read waits for the job to end, for a while, and then reports its new output and its state.
func (j *job) read(ctx context.Context, wait time.Duration, out io.Writer) (tool.Result, error) {
	select {
	case <-j.done:
	case <-time.After(wait):
	case <-ctx.Done():
		return tool.Result{}, context.Cause(ctx)
	}
	running := j.running() // before taking the output, so that an ended job's is whole
	text, dropped := j.output.take()
	if dropped > 0 {
		fmt.Fprintf(out, "[%d earlier bytes were dropped (MaxJobOutput); send the job's output to a file to keep it all]\n", dropped)
	}
	if _, err := io.WriteString(out, text); err != nil {
		return tool.Result{}, err
	}
	if running {
		// The time tells patient waiting apart from a model that is going round in circles.
		return tool.Result{Text: fmt.Sprintf("Job %d is running. It began %v ago.", j.id, time.Since(j.began).Round(time.Second))}, nil
	}
	result := tool.Result{Text: strings.Join(j.exit.Notes, "\n"), Failed: !errors.Is(j.err, errStopped)}
	ended := j.state() + "."
	if j.err == nil {
		result, ended = outcome(j.exit, text), "ended."
	}
	result.Text = strings.TrimSpace(fmt.Sprintf("Job %d: %s %s", j.id, ended, result.Text))
	return result, nil
}

type jobsInput struct {
	Action string  `json:"action"`
	ID     int     `json:"id"`
	Wait   float64 `json:"wait_seconds"`
}

// prepareJobs declares no effects: stopping a job only takes back what was allowed.
func (s *Shell) prepareJobs(_ context.Context, env *tool.Env, in jobsInput) (*tool.Action, error) {
	if in.Wait < 0 || in.Wait > MaxJobWait.Seconds() {
		return nil, fmt.Errorf("wait_seconds must be from 0 to %.0f (MaxJobWait)", MaxJobWait.Seconds())
	}
	switch in.Action {
	case "list":
		return &tool.Action{Title: "list jobs", Kind: tool.Read, Run: func(context.Context, tool.Permit, io.Writer) (tool.Result, error) {
			return tool.Result{Text: s.list(env.Session)}, nil
		}}, nil
	case "read", "stop":
	default:
		return nil, fmt.Errorf("%q is not an action: use list, read or stop", in.Action)
	}
	for _, j := range s.jobs.of(env.Session) {
		if j.id != in.ID {
			continue
		}
		run := func(ctx context.Context, _ tool.Permit, out io.Writer) (tool.Result, error) {
			if in.Action == "stop" {
				j.stop()
			}
			return j.read(ctx, time.Duration(in.Wait*float64(time.Second)), out)
		}
		return &tool.Action{Title: fmt.Sprintf("%s job %d: %s", in.Action, j.id, j.title), Kind: tool.Other, Run: run}, nil
	}
	return nil, fmt.Errorf("this session has no job %d; jobs end when the daemon does.\n%s", in.ID, s.list(env.Session))
}

func (s *Shell) list(session ids.ID) string {
	var lines []string
	for _, j := range s.jobs.of(session) {
		lines = append(lines, fmt.Sprintf("%d (%s): %s", j.id, j.state(), j.title))
	}
	return cmp.Or(strings.Join(lines, "\n"), "No jobs.")
}
