package shell

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/tool"
)

func jobsSpec() tool.Spec {
	return tool.Spec{
		Name: "shell_jobs",
		Description: "List this session's shell jobs, read a job's new output, or stop it. " +
			"wait reads once the job ends or prompts, prints a match for until, or listens on port.",
		Schema: json.RawMessage(`{"type":"object","properties":{"action":{"type":"string","enum":["list","read","wait","stop"]},` +
			`"id":{"type":"integer","description":"Default: the latest"},"until":{"type":"string","description":"A regular expression"},` +
			`"port":{"type":"integer"},"wait_seconds":{"type":"number","description":"Default 120 for wait"}},"required":["action"]}`),
		OnDemand: true,
	}
}

// read reports a job's new output and its state.
func (j *job) read(out io.Writer) tool.Result {
	running := j.running() // before taking the output, so that an ended job's is whole
	overwritten := overwrittenNote(j.output.release(!running))
	text, dropped := j.output.unread.take()
	if dropped > 0 {
		fmt.Fprintf(out, "[%d earlier bytes were dropped (MaxJobOutput); send the job's output to a file to keep it all]\n", dropped)
	}
	_, _ = io.WriteString(out, text) // the gate's writer never fails
	if j.keeper != nil {
		for _, note := range j.keeper.Notes() {
			fmt.Fprintf(out, "[%s]\n", note)
		}
	}
	if running {
		return tool.Result{Text: j.stillRunning(false) + overwritten}
	}
	j.told.Store(true)
	result := tool.Result{Text: strings.Join(j.exit.Notes, "\n"), Failed: !errors.Is(j.err, errStopped)}
	ended := j.state() + "."
	if j.err == nil {
		result, ended = outcome(j.exit, text), "ended."
	}
	result.Text = strings.TrimSpace(fmt.Sprintf("Job %d: %s %s", j.id, ended, result.Text)) + overwritten
	return result
}

type jobsInput struct {
	Action string  `json:"action"`
	ID     int     `json:"id"`
	Until  string  `json:"until"`
	Port   int     `json:"port"`
	Wait   float64 `json:"wait_seconds"`
}

func (in jobsInput) wait() (w wait, err error) {
	switch {
	case in.Wait < 0 || in.Wait > MaxJobWait.Seconds():
		return w, fmt.Errorf("wait_seconds must be from 0 to %.0f (MaxJobWait)", MaxJobWait.Seconds())
	case in.Port < 0 || in.Port > 65535:
		return w, fmt.Errorf("%d is not a port", in.Port)
	}
	w.limit = time.Duration(in.Wait * float64(time.Second))
	if in.Action == "wait" || in.Until != "" || in.Port != 0 {
		w.limit = cmp.Or(w.limit, DefaultTimeout)
	}
	if in.Until != "" {
		if w.output, err = regexp.Compile("(?m)" + in.Until); err != nil {
			w.output = regexp.MustCompile(regexp.QuoteMeta(in.Until)) // such as "(Pdb" or "*** ready"
		}
	}
	return w, nil
}

// prepareJobs declares no effects: stopping a job only takes back what was allowed.
func (s *Shell) prepareJobs(_ context.Context, env *tool.Env, in jobsInput) (*tool.Action, error) {
	w, err := in.wait()
	if err != nil {
		return nil, err
	}
	switch in.Action {
	case "list":
		return &tool.Action{Title: "list jobs", Kind: tool.Read, Run: func(context.Context, effect.Permit, io.Writer) (tool.Result, error) {
			return tool.Result{Text: s.list(env.Session)}, nil
		}}, nil
	case "read", "wait", "stop":
	default:
		return nil, fmt.Errorf("%q is not an action: use list, read, wait or stop", in.Action)
	}
	j, err := s.find(env.Session, in.ID)
	if err != nil {
		return nil, err
	}
	run := func(ctx context.Context, _ effect.Permit, out io.Writer) (tool.Result, error) {
		if in.Action == "stop" {
			j.stop()
		}
		return s.readAfter(ctx, env, j, w, in.Port, out)
	}
	return &tool.Action{Title: fmt.Sprintf("%s job %d: %s", in.Action, j.id, j.title), Kind: tool.Other, Run: run}, nil
}

// readAfter waits, for a port too unless that is zero, and then reads a job. It says whether what was waited for has come.
func (s *Shell) readAfter(ctx context.Context, env *tool.Env, j *job, w wait, port int, out io.Writer) (tool.Result, error) {
	if port != 0 {
		watching, stop := context.WithCancel(ctx)
		defer stop()
		w.ready = s.watchPort(watching, j, port)
	}
	w.surePrompt = j.terminal && port == 0 && w.output == nil // a REPL never ends by itself
	if err := j.await(ctx, env, w); err != nil {
		return tool.Result{}, err
	}
	var found string
	switch {
	case isClosed(w.ready):
		found = fmt.Sprintf("Port %d is open. ", port)
	case w.output != nil && j.output.shows(w.output):
	case port != 0:
		found = fmt.Sprintf("Nothing listens on port %d. ", port)
	case w.output != nil:
		found = "Nothing in its new output matches until. "
	}
	result := j.read(out)
	result.Text = found + result.Text
	return result, nil
}

// find returns a session's job, or with no number its latest.
func (s *Shell) find(session ids.ID, id int) (*job, error) {
	all := s.jobs.of(session)
	for i, j := range all {
		if j.id == id || id == 0 && i == len(all)-1 {
			return j, nil
		}
	}
	return nil, fmt.Errorf("this session has no job %d; jobs end when the daemon does.\n%s", id, s.list(session))
}

func (s *Shell) list(session ids.ID) string {
	var lines []string
	for _, j := range s.jobs.of(session) {
		lines = append(lines, fmt.Sprintf("%d (%s): %s", j.id, j.state(), j.title))
	}
	return cmp.Or(strings.Join(lines, "\n"), "No jobs.")
}
