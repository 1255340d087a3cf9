// Package shell gives the model a shell: commands that it waits for, and jobs
// that it waits for, types into, reads and stops.
package shell

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/safety/sandbox"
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
			Description: "Run a bash command from the workspace root. No state carries over; its processes end with it. " +
				"It is sandboxed: it writes only to the workspace and $TMPDIR, and a new host asks the user.",
			Schema: json.RawMessage(`{"type":"object","properties":{"command":{"type":"string"},` +
				`"workdir":{"type":"string"},` +
				`"timeout_seconds":{"type":"number","description":"Default 120. Then it goes on as a job"},` +
				`"tty":{"type":"boolean","description":"Give it a terminal, for a REPL, a debugger or a prompt. Otherwise it has no stdin"},` +
				`"job":{"type":"integer","description":"Type the command as a line into this job's terminal. ^C and ^D are keys"},` +
				`"secrets":{"type":"array","items":{"type":"string"},"description":"Vault secrets to set as variables"},` +
				`"credentials":{"type":"array","items":{"type":"string"},"description":"Withheld files to ask for, e.g. .env"},` +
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
	Workdir     string   `json:"workdir"`
	Terminal    bool     `json:"tty"`
	Job         int      `json:"job"`
	Timeout     float64  `json:"timeout_seconds"`
	Secrets     []string `json:"secrets"`
	Credentials []string `json:"credentials"`
	Background  bool     `json:"background"`
	Unsandboxed bool     `json:"unsandboxed"`
}

func (in input) check() error {
	switch {
	case strings.TrimSpace(in.Command) == "" && in.Job == 0:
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
	if in.Job != 0 {
		return s.prepareTyping(env, in)
	}
	dir, err := workdir(env.Roots, in.Workdir)
	if err != nil {
		return nil, err
	}
	in.Workdir = dir
	in.Secrets = slices.Compact(slices.Sorted(slices.Values(in.Secrets)))
	l := launch{input: in, env: env, effects: effect.Effects{
		Command: &effect.Command{
			Line: in.Command, Dir: dir, Unsandboxed: in.Unsandboxed, Background: in.Background,
			Opens: resolved(dir, in.Credentials),
		},
		Secrets: in.Secrets,
	}}
	getReady := func(ctx context.Context, permit effect.Permit) (err error) {
		l.command, err = command(env, in, permit)
		if err == nil {
			l.prepared, err = s.sandbox.Prepare(ctx, l.command)
		}
		return err
	}
	return &tool.Action{
		Title: title(in.Command), Kind: tool.Execute, Effects: l.effects,
		Warm: func(ctx context.Context, permit effect.Permit) {
			_ = getReady(ctx, permit) // Run tries again, and reports a failure
		},
		Run: func(ctx context.Context, permit effect.Permit, out io.Writer) (tool.Result, error) {
			if l.prepared == nil {
				if err := getReady(ctx, permit); err != nil {
					return tool.Result{}, err
				}
			}
			return s.run(ctx, l, out)
		},
	}, nil
}

// workdir returns the folder that a command starts in.
func workdir(roots []string, name string) (string, error) {
	if name == "" {
		return roots[0], nil
	}
	dir := resolved(roots[0], []string{name})[0]
	if !disk.WithinAny(roots, dir) {
		return "", fmt.Errorf("the workdir %s is outside the workspace: leave it out, and use cd", name)
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", fmt.Errorf("the workdir %s is not a folder that exists", name)
	}
	return dir, nil
}

// withInput returns a line that runs another with some text as its input.
func withInput(line, text string) (string, error) {
	quoted, err := syntax.Quote(text, syntax.LangBash)
	if line = strings.TrimSpace(line); strings.ContainsAny(line, "\n#") || strings.HasSuffix(line, "&") {
		line = "{ " + line + "\n}"
	}
	return line + " <<< " + quoted, err
}

func resolved(dir string, paths []string) (all []string) {
	for _, path := range paths {
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		all = append(all, disk.Resolve(path))
	}
	return all
}

func (in input) timeout() time.Duration { return time.Duration(in.Timeout * float64(time.Second)) }

// wait returns what the call waits for. Whoever names a timeout expects the program to be silent for a while.
func (in input) wait() wait {
	if in.Background {
		return wait{limit: firstLook}
	}
	return wait{limit: cmp.Or(in.timeout(), DefaultTimeout), prompt: in.Terminal, silence: in.Terminal && in.Timeout == 0}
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
func command(env *tool.Env, in input, permit effect.Permit) (sandbox.Command, error) {
	c := sandbox.Command{
		Line: in.Command, Roots: env.Roots, Dir: in.Workdir, Path: env.Path, Terminal: in.Terminal,
		Unsandboxed: permit.Unsandboxed, Credentials: permit.Credentials, Git: permit.Git, GitWrite: permit.GitWrite,
		Caller: env.Variables, Read: append([]string{env.Artifacts}, env.Readable...), Enclosed: env.Enclosed,
		Opens: permit.Opens, Tainted: permit.Tainted, Instructions: permit.Instructions, Keeper: permit.Keeper, Network: permit.Network,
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
