package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/urfave/cli/v3"
	"golang.org/x/term"

	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
)

// maxHiddenBytes bounds what is read. The daemon holds the real, lower limit.
const maxHiddenBytes = 1 << 20

func trustCommands() []*cli.Command {
	return []*cli.Command{vaultCommand(), authCommand(), tokensCommand(), hooksCommand()}
}

// readHidden returns a secret: typed without echo at a terminal, or else all of
// standard input, less a byte order mark and one trailing newline.
func readHidden(ctx context.Context, c *kit.Call, prompt string) (string, error) {
	read := func() ([]byte, error) { return io.ReadAll(io.LimitReader(os.Stdin, maxHiddenBytes)) }
	fd := int(os.Stdin.Fd())
	if state, err := term.GetState(fd); err == nil {
		c.Err.Print(output.Plain, prompt+": ")
		read = func() ([]byte, error) { return term.ReadPassword(fd) }
		defer c.Err.Print(output.Plain, "\n")
		defer func() { _ = term.Restore(fd, state) }() // an interrupt must not leave echo off
	}
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = read()
		done <- err
	}()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case err := <-done:
		if err != nil {
			return "", fmt.Errorf("read standard input: %w", err)
		}
	}
	value, cut := strings.CutSuffix(strings.TrimPrefix(string(data), "\ufeff"), "\n")
	if cut {
		value = strings.TrimSuffix(value, "\r")
	}
	if strings.ToValidUTF8(value, "") != value {
		return "", fault.Invalid("the input is not UTF-8 text; encode it, as with base64")
	}
	return value, nil
}

// newPassphrase asks twice at a terminal, since a typo would lock the vault for good.
func newPassphrase(ctx context.Context, c *kit.Call) (string, error) {
	first, err := readHidden(ctx, c, "New passphrase")
	if err != nil || !term.IsTerminal(int(os.Stdin.Fd())) {
		return first, err
	}
	second, err := readHidden(ctx, c, "Again")
	if err == nil && first != second {
		err = fault.Invalid("the passphrases differ; nothing was changed")
	}
	return first, err
}

// ReadHidden is readHidden for the commands that are more than clients.
func ReadHidden(ctx context.Context, p *output.Printer, prompt string) (string, error) {
	return readHidden(ctx, &kit.Call{Printer: p}, prompt)
}

// NewPassphrase is newPassphrase for those commands.
func NewPassphrase(ctx context.Context, p *output.Printer) (string, error) {
	return newPassphrase(ctx, &kit.Call{Printer: p})
}
