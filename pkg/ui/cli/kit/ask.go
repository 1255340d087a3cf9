package kit

import (
	"bufio"
	"context"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"

	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/output"
)

// Interactive reports whether a person is at both ends of the command.
func (c *Call) Interactive() bool { return c.Out.Terminal && term.IsTerminal(int(os.Stdin.Fd())) }

// CanAsk reports whether a person can see a question and answer it, even if
// input or output is piped.
func (c *Call) CanAsk() bool { return c.Err.Terminal && keyboard() != nil }

var keyboard = sync.OnceValue(func() *os.File {
	if term.IsTerminal(int(os.Stdin.Fd())) {
		return os.Stdin
	}
	tty, _ := os.Open("/dev/tty")
	return tty
})

// typed hands out lines from the keyboard, reading one only when it is wanted.
// A read that nobody waits for any more serves the next question.
var typed struct {
	reader  *bufio.Reader
	pending chan string
}

// NextLine returns a channel for the next line typed, which is closed at the
// end of input. Whoever receives from it calls TookLine.
func NextLine() <-chan string {
	if typed.reader == nil {
		typed.reader = bufio.NewReader(keyboard())
	}
	if typed.pending == nil || len(typed.pending) > 0 { // a line typed before the question is no answer to it
		lines, reader := make(chan string, 1), typed.reader
		typed.pending = lines
		go func() {
			if line, err := reader.ReadString('\n'); err == nil {
				lines <- strings.TrimSpace(line)
			} else {
				close(lines)
			}
		}()
	}
	return typed.pending
}

// DropTypeAhead discards what has been typed and not read, so that it cannot answer a question which
// the person has not seen. Call it before the question is shown.
func DropTypeAhead() {
	if tty := keyboard(); tty != nil {
		_ = flushInput(int(tty.Fd())) // a terminal that has gone gives no answer either
	}
}

// TookLine says that the line from NextLine was received.
func TookLine() { typed.pending = nil }

// Ask puts a question on stderr, and returns the line typed.
func (c *Call) Ask(ctx context.Context, question string) (string, error) {
	c.Err.Print(output.Bold, question+" ")
	select {
	case line := <-NextLine():
		TookLine()
		return line, nil
	case <-ctx.Done():
		c.Err.Print(output.Plain, "\n")
		return "", context.Canceled
	}
}

// Confirm returns nil if --yes was given or a person agrees.
func (c *Call) Confirm(ctx context.Context, question string) error {
	if c.Bool("yes") {
		return nil
	}
	if !c.CanAsk() {
		return fault.Invalid("nothing was changed: there is no terminal to ask at, so add --yes to go ahead")
	}
	DropTypeAhead()
	answer, err := c.Ask(ctx, question+" [y/N]")
	if answer = strings.ToLower(answer); err == nil && answer != "y" && answer != "yes" {
		return Exit{Code: ExitFailed, Message: "nothing was changed"}
	}
	return err
}
