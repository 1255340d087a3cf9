// Package shell gives the model a shell: commands that it waits for, and
// background jobs that it lists, reads and stops.
package shell

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/palyra/palyra/pkg/ids"
	"github.com/palyra/palyra/pkg/sandbox"
	"github.com/palyra/palyra/pkg/tool"
)

// Shell provides the tools, and owns their background jobs.
type Shell struct {
	sandbox *sandbox.Sandbox
	jobs    jobs
}

// New returns a Shell that runs its commands in box.
func New(box *sandbox.Sandbox) *Shell { return &Shell{sandbox: box} }

// Tools returns shell and, on demand, shell_jobs.
func (s *Shell) Tools() []tool.Tool {
	return []tool.Tool{
		tool.New(tool.Spec{
			Name: "shell",
			Description: "Run a bash command from the workspace root. No stdin; no state carries over; its processes end with it. " +
				"It is sandboxed: no network, writes only to the workspace and $TMPDIR.",
			Schema: json.RawMessage(`{"type":"object","properties":{"command":{"type":"string"},` +
				`"timeout_seconds":{"type":"number","description":"Default 120"},` +
				`"secrets":{"type":"array","items":{"type":"string"},"description":"Vault secrets to set as variables"},` +
				`"background":{"type":"boolean","description":"Keep it running as a job, e.g. a server"},` +
				`"unsandboxed":{"type":"boolean","description":"Ask the user to run it outside the sandbox"}},"required":["command"]}`),
		}, s.prepare),
		tool.New(jobsSpec(), s.prepareJobs),
	}
}

// EndSession stops and forgets a session's jobs.
func (s *Shell) EndSession(session ids.ID) {
	s.jobs.end(func(j *job) bool { return j.session == session })
}

// Close stops every job. The sandbox stays open.
func (s *Shell) Close() { s.jobs.close() }

type input struct {
	Command     string   `json:"command"`
	Timeout     float64  `json:"timeout_seconds"`
	Secrets     []string `json:"secrets"`
	Background  bool     `json:"background"`
	Unsandboxed bool     `json:"unsandboxed"`
}

func (in input) check() error {
	switch {
	case strings.TrimSpace(in.Command) == "":
		return errors.New("the command is empty")
	case len(in.Command) > MaxCommandBytes:
		return fmt.Errorf("the command is over %d bytes (MaxCommandBytes): write it to a file and run that", MaxCommandBytes)
	case strings.ContainsRune(in.Command, 0):
		return errors.New(`the command has a NUL byte in it: write one as printf '\0'`)
	case in.Timeout < 0 || in.Timeout > MaxTimeout.Seconds():
		return fmt.Errorf("timeout_seconds must be from 0 to %.0f (MaxTimeout)", MaxTimeout.Seconds())
	}
	for _, name := range in.Secrets {
		if v := variable(name); v == "" || v[0] <= '9' || steersPrograms(v) {
			return fmt.Errorf("the secret %q cannot be a command's variable: ask the user to store it under a name like API_TOKEN", name)
		}
	}
	return nil
}

// variable returns the name under which a command gets a secret.
func variable(secret string) string {
	return strings.Map(func(c rune) rune {
		if 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' {
			return c
		}
		return '_'
	}, secret)
}

// steersPrograms reports whether a variable changes which code a command line runs.
func steersPrograms(name string) bool {
	return slices.Contains([]string{"PATH", "HOME", "ENV", "IFS", "CDPATH", "SHELLOPTS", "BASHOPTS", "BASH_ENV", "LD_PRELOAD", "LD_AUDIT", "LD_LIBRARY_PATH"}, name)
}

func (s *Shell) prepare(_ context.Context, env *tool.Env, in input) (*tool.Action, error) {
	if err := in.check(); err != nil {
		return nil, err
	}
	if len(env.Roots) == 0 {
		return nil, errors.New("this session has no workspace to run commands in")
	}
	in.Secrets = slices.Compact(slices.Sorted(slices.Values(in.Secrets)))
	var prepared *sandbox.Prepared
	return &tool.Action{
		Title: title(in.Command),
		Kind:  tool.Execute,
		Effects: tool.Effects{
			Command: &tool.Command{Line: in.Command, Dir: env.Roots[0], Unsandboxed: in.Unsandboxed, Background: in.Background},
			Secrets: in.Secrets,
		},
		Warm: func(ctx context.Context, permit tool.Permit) {
			if c, err := command(env, in, permit); err == nil && !in.Background {
				prepared, _ = s.sandbox.Prepare(ctx, c) // Run tries again, and reports a failure
			}
		},
		Run: func(ctx context.Context, permit tool.Permit, out io.Writer) (tool.Result, error) {
			c, err := command(env, in, permit)
			if err == nil && !in.Background && prepared == nil {
				prepared, err = s.sandbox.Prepare(ctx, c)
			}
			if err != nil {
				return tool.Result{}, err
			}
			if in.Background {
				return s.startJob(ctx, env, c, in.timeout(), out)
			}
			return run(ctx, prepared, in.timeout(), out)
		},
	}, nil
}

// timeout is zero for a background job that names none.
func (in input) timeout() time.Duration {
	if in.Timeout == 0 && !in.Background {
		return DefaultTimeout
	}
	return time.Duration(in.Timeout * float64(time.Second))
}

// title is a command's first line, marked if more follow.
func title(line string) string {
	first, _, more := strings.Cut(strings.TrimSpace(line), "\n")
	if more {
		return first + " …"
	}
	return first
}

// command gives a call what the permit grants, whatever it asked for.
func command(env *tool.Env, in input, permit tool.Permit) (sandbox.Command, error) {
	c := sandbox.Command{
		Line: in.Command, Roots: env.Roots, Path: env.Path,
		Unsandboxed: permit.Unsandboxed, Credentials: permit.Credentials, GitWrite: permit.GitWrite,
	}
	for _, name := range in.Secrets {
		value, ok := permit.Secrets[name]
		if !ok {
			return c, fmt.Errorf("the secret %s was not granted", name)
		}
		if strings.ContainsRune(value, 0) {
			return c, fmt.Errorf("the secret %s has a NUL byte in it, which no variable can hold", name)
		}
		c.Env = append(c.Env, variable(name)+"="+value)
	}
	return c, nil
}

var errTimeout = errors.New("timed out")

func run(ctx context.Context, c *sandbox.Prepared, timeout time.Duration, out io.Writer) (tool.Result, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, errTimeout)
	defer cancel()
	seen := &tail{limit: hintWindow}
	var exit sandbox.Exit
	process, err := c.Start(ctx, io.MultiWriter(seen, out))
	if err == nil {
		exit, err = process.Wait()
	}
	if errors.Is(err, errTimeout) {
		text := fmt.Sprintf("Timed out after %s; the command and all it started were ended. Raise timeout_seconds, or set background for a server.", timeout)
		return tool.Result{Text: strings.Join(append([]string{text}, exit.Notes...), "\n"), Failed: true}, nil
	}
	if err != nil {
		return tool.Result{}, err
	}
	output, _ := seen.take()
	return outcome(exit, output), nil
}
