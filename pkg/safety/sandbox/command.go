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

	"github.com/palyra/palyra/pkg/safety/effect"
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
	// Caller holds the variables of the user's shell, which take the place of this process's. An empty one is unset.
	Caller map[string]string
	// Enclosed keeps it from the rest of a repository that a root is only a part of.
	Enclosed bool
	// Read are more folders to read, even among Palyra's own.
	Read []string
	// Env holds more variables, as NAME=value.
	Env []string
	// Terminal gives it a terminal, which Process.Type types into. Otherwise its stdin is closed.
	Terminal bool
	// Unsandboxed runs it unconfined. So does a Status of None.
	Unsandboxed bool
	// Credentials leaves the workspace's credential files unmasked.
	Credentials bool
	// Opens reports the credential files that it may read, but not change. Nil opens none.
	Opens func(path string) bool
	// Tainted keeps the workspace's instructions for agents read-only.
	Tainted bool
	// Instructions are more files that Tainted covers: those that AGENTS.md and its like import or link to.
	Instructions []string
	// Git leaves a repository's data writable, but not its config or its hooks. It holds only under the supervisor.
	Git bool
	// GitWrite leaves .git, and other files that run later, writable.
	GitWrite bool
	// Keeper, if set, is told of each change that a supervised command is about to make in Roots.
	Keeper effect.Keeper
	// Network, if set, is its way to other hosts, unless its Status is Offline.
	Network effect.Network

	// kept means that the Keeper will be told.
	kept bool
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
	// Withheld are the credential files that it opened, and found masked. Shut are those that
	// it could not have opened, where nothing tells whether it tried.
	Withheld, Shut []string
	// Saved names what it left at the top of its /tmp, which outside the sandbox is the folder Tmp.
	Saved []string
	Tmp   string
}

// Process is a command that has started.
type Process struct {
	done chan struct{}
	exit Exit
	err  error
	// keyboard is nil without a terminal.
	keyboard *os.File
}

// Type sends keys to the command's terminal.
func (p *Process) Type(keys string) error {
	const patience = 5 * time.Second
	if p == nil || p.keyboard == nil {
		return errors.New("the command has no terminal")
	}
	_ = p.keyboard.SetWriteDeadline(time.Now().Add(patience)) // if it is closed, the write says so
	_, err := p.keyboard.WriteString(keys)
	return err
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

// Start starts a command, and copies its stdout and stderr to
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
	child   *child
	command Command
	level   Level
	plan    *plan // nil if it is not confined
	// finish adds to an Exit what became known around the command. It is called once.
	finish func(*Exit)
	// guard is nil for a command that has no temp folder of the sandbox's.
	guard func(context.Context) (_ context.Context, over func())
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
	var status Status
	if !c.Unsandboxed {
		status = s.Status(c.Roots)
	}
	level := status.Level
	c.kept = status.Unsupervised == "" && c.Keeper != nil
	if status.Offline != "" {
		c.Network = nil
	}
	req, finish, err := s.request(c, level)
	if err != nil {
		return nil, err
	}
	if req.Plan != nil {
		req.Plan.Supervised = status.Unsupervised == "" && (c.Keeper != nil || level == Basic)
	}
	launcher := &s.plain
	if level == Full {
		launcher = &s.namespaced
	}
	child, err := launcher.prepare(req)
	if err != nil {
		finish(new(Exit))
		return nil, err
	}
	p := &Prepared{child: child, command: c, level: level, plan: req.Plan, finish: finish}
	if level != None {
		p.guard = func(ctx context.Context) (context.Context, func()) { return s.guardSpace(ctx, c.Roots) }
	}
	p.claim = context.AfterFunc(ctx, p.drop)
	return p, nil
}

func (p *Prepared) drop() {
	p.child.close()
	p.finish(new(Exit))
}

// Start starts the command, once, as Sandbox.Start does.
func (p *Prepared) Start(ctx context.Context, out io.Writer) (*Process, error) {
	if !p.claim() {
		return nil, cmp.Or(context.Cause(ctx), errors.New("the command was dropped before it started"))
	}
	err := context.Cause(ctx)
	listener := -1
	if err == nil {
		listener, err = p.child.start()
	}
	endSupervision := func(*Exit) {}
	if listener >= 0 {
		endSupervision, err = supervise(ctx, listener, p.plan, p.command)
	}
	if err != nil {
		p.drop()
		return nil, err
	}
	process := &Process{done: make(chan struct{})}
	if p.command.Terminal {
		process.keyboard = p.child.output
	}
	go func() {
		defer close(process.done)
		if p.guard != nil {
			var over func()
			ctx, over = p.guard(ctx)
			defer over()
		}
		process.exit, process.err = p.child.follow(ctx, out)
		process.exit.Level = p.level
		p.finish(&process.exit)
		endSupervision(&process.exit)
	}()
	return process, nil
}

// request builds what the helper needs. Call finish once, when the command is over.
func (s *Sandbox) request(c Command, level Level) (req request, finish func(*Exit), err error) {
	req = request{Argv: []string{shellPath(), "-c", c.Line}, Dir: c.Dir, Terminal: c.Terminal}
	if level == None {
		req.Env = s.environment(c, nil, level)
		return req, func(*Exit) {}, nil
	}
	p := s.place(c.Roots)
	if req.Plan, err = s.plan(p, c, level); err != nil {
		s.leave(p)
		return req, nil, fmt.Errorf("set up the sandbox: %w", err)
	}
	req.Env = s.environment(c, p, level)
	if err := s.wire(&req, p, c); err != nil {
		s.leave(p)
		return req, nil, fmt.Errorf("set up the sandbox's network: %w", err)
	}
	before := p.stamps(req.Plan)
	noteMasks := p.watchMasks(req.Plan)
	noteTmp := p.watchTmp(c, req.Plan)
	return req, func(exit *Exit) {
		defer s.leave(p)
		exit.Notes = p.notes(req.Plan, before)
		noteMasks(exit)
		noteTmp(exit)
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
