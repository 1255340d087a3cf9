package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"
)

// ErrClosed is returned for a command that comes after Close.
var ErrClosed = errors.New("the sandbox is shut down")

// Command is a shell command line, and what it may touch.
type Command struct {
	Line string
	// Roots are the workspace's folders: absolute, with symlinks resolved.
	Roots []string
	// Dir is where it starts. Empty means the first root.
	Dir string
	// Path is its PATH. Empty means this process's.
	Path string
	// Env holds more variables, as NAME=value.
	Env []string
	// Unsandboxed runs it unconfined. So does a Status of None.
	Unsandboxed bool
	// Credentials leaves the workspace's credential files unmasked.
	Credentials bool
	// GitWrite leaves .git, and other files that run later, writable.
	GitWrite bool
}

// Exit is how a command ended.
type Exit struct {
	// Code is the exit status, or 128 plus the number of the signal that ended it.
	Code int
	// Level is how it was confined.
	Level Level
	// Leftovers reports that processes outlived the shell, and were ended.
	Leftovers bool
	// Notes are what the user should know, such as a change to git's hooks.
	Notes []string
}

// Process is a command that has started.
type Process struct {
	done chan struct{}
	exit Exit
	err  error
}

// Wait returns once the command and all that it started have ended, and its
// output is written. If the context ended it, the error is the context's cause.
func (p *Process) Wait() (Exit, error) {
	<-p.done
	return p.exit, p.err
}

// Run starts a command and waits for it.
func (s *Sandbox) Run(ctx context.Context, c Command, out io.Writer) (Exit, error) {
	p, err := s.Start(ctx, c, out)
	if err != nil {
		return Exit{}, err
	}
	return p.Wait()
}

// Start starts a command with closed stdin, and copies its stdout and stderr to
// out as they come. When ctx ends or the shell exits, its whole tree is ended.
func (s *Sandbox) Start(ctx context.Context, c Command, out io.Writer) (*Process, error) {
	prepared, err := s.Prepare(ctx, c)
	if err != nil {
		return nil, err
	}
	return prepared.Start(ctx, out)
}

// Prepared is a command whose confinement is being set up. Nothing of it has run.
type Prepared struct {
	child *child
	level Level
	notes func() []string
	// claim reports whether the command was still there to be started.
	claim func() bool
}

// Prepare does the part of Start that has no effect, so that a caller can do it
// while it waits for something else. If ctx ends before the command is started,
// it is dropped.
func (s *Sandbox) Prepare(ctx context.Context, c Command) (*Prepared, error) {
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	if len(c.Roots) == 0 {
		return nil, errors.New("the command has no workspace")
	}
	if c.Dir == "" {
		c.Dir = c.Roots[0]
	}
	if c.Path == "" {
		c.Path = os.Getenv("PATH")
	}
	if _, err := os.Stat(c.Dir); err != nil {
		return nil, fmt.Errorf("open the command's folder: %w", err)
	}
	level := None
	if !c.Unsandboxed {
		level = s.Status(c.Roots).Level
	}
	req, notes, err := s.request(c, level)
	if err != nil {
		return nil, err
	}
	launcher := &s.plain
	if level == Full {
		launcher = &s.namespaced
	}
	child, err := launcher.prepare(req)
	if err != nil {
		notes()
		return nil, err
	}
	p := &Prepared{child: child, level: level, notes: notes}
	p.claim = context.AfterFunc(ctx, p.drop)
	return p, nil
}

func (p *Prepared) drop() {
	p.child.close()
	p.notes()
}

// Start starts the command, once, as Sandbox.Start does.
func (p *Prepared) Start(ctx context.Context, out io.Writer) (*Process, error) {
	if !p.claim() {
		return nil, cmp.Or(context.Cause(ctx), errors.New("the command was dropped before it started"))
	}
	err := context.Cause(ctx)
	if err == nil {
		err = p.child.start()
	}
	if err != nil {
		p.drop()
		return nil, err
	}
	process := &Process{done: make(chan struct{})}
	go func() {
		defer close(process.done)
		process.exit, process.err = p.child.follow(ctx, out)
		process.exit.Level, process.exit.Notes = p.level, p.notes()
	}()
	return process, nil
}

// request builds what the helper needs. Call notes once, when the command is over.
func (s *Sandbox) request(c Command, level Level) (req request, notes func() []string, err error) {
	req = request{Argv: []string{shellPath(), "-c", c.Line}, Dir: c.Dir}
	if level == None {
		req.Env = s.environment(c, nil, level)
		return req, func() []string { return nil }, nil
	}
	p := s.place(c.Roots)
	if req.Plan, err = s.plan(p, c, level); err != nil {
		s.leave(p)
		return req, nil, fmt.Errorf("set up the sandbox: %w", err)
	}
	req.Env = s.environment(c, p, level)
	before := p.stamps(req.Plan)
	return req, func() []string {
		defer s.leave(p)
		return p.notes(req.Plan, before)
	}, nil
}

// drainBytes is more than a pipe holds, so it covers all that was written
// before a command ended, and bounds what a writer that survived can add.
const drainBytes = 2 << 20

var copyBuffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// copyOutput copies r to out until its end, or until its deadline has passed
// and it is empty. A failing out does not stall the command.
func copyOutput(out io.Writer, r *os.File) {
	buf := copyBuffers.Get().(*[64 << 10]byte)
	defer copyBuffers.Put(buf)
	for left, draining := drainBytes, false; left > 0; {
		n, err := r.Read(buf[:])
		if n > 0 {
			_, _ = out.Write(buf[:n])
		}
		if err != nil && (draining || !errors.Is(err, os.ErrDeadlineExceeded)) {
			return
		}
		if draining = draining || err != nil; draining {
			left -= n
			_ = r.SetReadDeadline(time.Now().Add(100 * time.Millisecond))
		}
	}
}
