package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/safety/sandbox"
	"github.com/palyra/palyra/pkg/tool"
)

// firstLook is how long a background job is watched, so that one that fails at once says so at once.
const firstLook = 200 * time.Millisecond

// A launch is a command that may run.
type launch struct {
	input
	env      *tool.Env
	effects  effect.Effects
	command  sandbox.Command
	prepared *sandbox.Prepared
}

// run starts a command and waits for it. Any command is started as if it were a job, since it becomes
// one if it outlasts the wait: until then its call owns it, and takes its output.
func (s *Shell) run(ctx context.Context, l launch, out io.Writer) (tool.Result, error) {
	life, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	j := &job{
		session: l.env.Session, run: l.env.Run, began: time.Now(), title: title(l.Command), effects: l.effects, terminal: l.Terminal,
		place:  sandbox.Command{Roots: l.command.Roots, Path: l.command.Path, Unsandboxed: l.command.Unsandboxed},
		reach:  reachOf(l.command),
		output: newFeed(l.command.Env), cancel: cancel, done: make(chan struct{}), started: make(chan struct{}),
	}
	if !l.Background {
		j.output.attach(out)
	} else if err := s.adopt(j, l.command.Keeper, l.timeout()); err != nil {
		cancel(err)
		return tool.Result{}, err
	}
	go j.follow(life, l.prepared)

	if err := j.await(ctx, l.env, l.wait()); err != nil {
		j.stop() // the model will never learn of it
		return tool.Result{}, err
	}
	if l.Background {
		return j.read(out), nil
	}
	return s.leave(j, l)
}

// leave gives the result of a command that has ended, and makes a job of one that has not.
func (s *Shell) leave(j *job, l launch) (tool.Result, error) {
	var refusal error
	if j.running() {
		refusal = s.adopt(j, l.command.Keeper, MaxTimeout)
		if refusal == nil {
			j.output.release(false)
			return tool.Result{Text: j.stillRunning(!l.Terminal)}, nil
		}
		j.stop()
	}
	overwritten := j.output.release(true)
	if refusal != nil {
		text := fmt.Sprintf("It had not ended after %v, and was stopped, since it could not become a job: %v.", j.age(), refusal)
		return tool.Result{Text: strings.Join(append([]string{text}, j.exit.Notes...), "\n"), Failed: true}, nil
	}
	if j.err != nil {
		return tool.Result{}, j.err
	}
	result := outcome(j.exit, j.output.recent.peek())
	result.Text = strings.TrimSpace(result.Text + overwrittenNote(overwritten))
	return result, nil
}

// overwrittenNote keeps a file whose lines end in a carriage return from passing for its last line.
func overwrittenNote(n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf("\n[Texts that a carriage return overwrote are left out: %d.]", n)
}

// adopt makes a job of a command, which is ended after limit unless that is zero.
func (s *Shell) adopt(j *job, keeper effect.Keeper, limit time.Duration) error {
	j.keeper = keeper
	if err := s.jobs.add(j); err != nil {
		return err
	}
	if keeper != nil {
		j.atEnd(keeper.Detach(j.stop))
	}
	if limit > 0 {
		timer := time.AfterFunc(limit, func() { j.cancel(errTimeout) })
		j.atEnd(func() { timer.Stop() })
	}
	return nil
}

// follow runs the command to its end.
func (j *job) follow(life context.Context, prepared *sandbox.Prepared) {
	defer j.end()
	j.process, j.err = prepared.Start(life, j.output)
	close(j.started)
	if j.err == nil {
		j.exit, j.err = j.process.Wait()
	}
}

// stillRunning tells the model of a job that has not ended. The time tells patient waiting apart from a
// model that is going round in circles.
func (j *job) stillRunning(outlasted bool) string {
	text := fmt.Sprintf("Job %d is running. It began %v ago.", j.id, j.age())
	if outlasted {
		text = fmt.Sprintf("It has not ended after %v, and goes on as job %d.", j.age(), j.id)
	}
	switch {
	case j.explained.Swap(true):
		return text
	case j.terminal:
		return fmt.Sprintf(`%s To type a line into it, call shell with "job": %d and the line as the command.`, text, j.id)
	}
	return text + " You will be told when it ends. The tool shell_jobs waits for it, reads it or stops it."
}

// prepareTyping prepares a line of input for a job. That can do whatever the job can, so it
// is judged as if the job's command were run again with this input.
func (s *Shell) prepareTyping(env *tool.Env, in input) (*tool.Action, error) {
	j, err := s.find(env.Session, in.Job)
	switch {
	case err != nil:
		return nil, err
	case !j.running():
		return nil, fmt.Errorf("job %d has %s", j.id, j.state())
	case !j.terminal:
		return nil, fmt.Errorf(`job %d has no terminal to type into: stop it, and start it again with "tty": true`, j.id)
	case len(in.Command) > MaxTypedBytes:
		return nil, fmt.Errorf("a terminal takes %d bytes at once (MaxTypedBytes): type it in parts, or put it in a file", MaxTypedBytes)
	case len(in.Secrets)+len(in.Credentials) > 0:
		return nil, errors.New("a job that is running cannot be given secrets or credentials: start it again with them")
	}
	command := *j.effects.Command
	if command.Line, err = withInput(command.Line, in.Command); err != nil {
		return nil, err
	}
	run := func(ctx context.Context, permit effect.Permit, out io.Writer) (tool.Result, error) {
		if j.reach.exceeds(permit) {
			return tool.Result{}, fmt.Errorf("job %d was started with more rights than this call has: stop it, and start it again", j.id)
		}
		<-j.started
		in.Terminal, in.Background = true, false
		answer := in.wait()
		answer.since = time.Now()
		if err := j.process.Type(keys(in.Command)); err != nil && j.running() {
			return tool.Result{}, fmt.Errorf("job %d does not read its terminal: %w", j.id, err)
		}
		if err := j.await(ctx, env, answer); err != nil {
			return tool.Result{}, err
		}
		return j.read(out), nil
	}
	return &tool.Action{
		Title: fmt.Sprintf("job %d: %s", j.id, title(in.Command)), Kind: tool.Execute, Run: run,
		Effects: effect.Effects{Command: &command, Secrets: j.effects.Secrets, Internal: true},
	}, nil
}

// reach is what a job can touch that a plain command cannot. It keeps that when the mode becomes stricter,
// or the session reads untrusted content.
type reach struct{ credentials, gitConfig, instructions bool }

func reachOf(c sandbox.Command) reach {
	return reach{credentials: c.Credentials, gitConfig: c.GitWrite, instructions: !c.Tainted}
}

func (r reach) exceeds(p effect.Permit) bool {
	// Outside the sandbox nothing is withheld, and policy has judged the call as that.
	return !p.Unsandboxed && (r.credentials && !p.Credentials || r.gitConfig && !p.GitWrite || r.instructions && p.Tainted)
}

// keys returns what is pressed for a line: Enter follows, unless it is one control key.
func keys(line string) string {
	switch named := map[string]string{"^C": "\x03", "^D": "\x04"}[line]; {
	case named != "":
		return named
	case len(line) == 1 && line[0] < ' ' && line != "\n":
		return line
	}
	text, ended := strings.CutSuffix(line, "\n")
	if last := text[strings.LastIndexByte(text, '\n')+1:]; ended && last != text && strings.IndexAny(last, " \t") == 0 {
		return line + "\r" // Python runs an indented block only after an empty line
	}
	return text + "\r"
}
