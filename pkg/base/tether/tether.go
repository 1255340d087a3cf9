// Package tether starts programs that cannot outlive this process, even if it is
// killed outright. All that such a program starts ends with it. Tethering needs
// nothing of the program, at the cost of a sleeping shell for each.
//
// Start is for a caller that waits for the program itself. Run and Spawn are
// built on it, and do the waiting.
package tether

import (
	"context"
	"os/exec"
)

// Run runs cmd to its end, or until ctx ends, and leaves nothing of it running.
func Run(ctx context.Context, cmd *exec.Cmd) error {
	group, err := Start(cmd)
	if err != nil {
		return err
	}
	defer group.Kill()
	stop := context.AfterFunc(ctx, group.Kill)
	defer stop()
	return cmd.Wait()
}

// Process is a program that runs in the background.
type Process struct {
	// Done is closed once it has ended, and what it started has been killed.
	Done chan struct{}

	group *Group
}

// Spawn starts cmd, and waits for it in the background.
func Spawn(cmd *exec.Cmd) (*Process, error) {
	group, err := Start(cmd)
	if err != nil {
		return nil, err
	}
	p := &Process{Done: make(chan struct{}), group: group}
	go func() {
		_ = cmd.Wait() // whoever talks to it learns why it ended
		group.Kill()
		close(p.Done)
	}()
	return p, nil
}

// Kill ends the process, and waits for it. It may be called again.
func (p *Process) Kill() {
	p.group.Kill()
	<-p.Done
}
