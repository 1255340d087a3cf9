package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/term"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/fault"
	"github.com/palyra/palyra/pkg/output"
	"github.com/palyra/palyra/pkg/text"
)

// Input is read only a little past the daemon's limits, which then name themselves.
const (
	mostPromptBytes     = 8<<20 + 16 // UTF-16 takes up to twice the room
	mostAttachmentBytes = 20<<20 + 1
	mostRequestBytes    = 30 << 20
)

// prompt joins --prompt, the arguments and piped input.
func (c *call) prompt(ctx context.Context, stdin *os.File) (string, error) {
	words := append([]string{c.String("prompt")}, c.Args().Slice()...)
	wait := slices.Contains(words, "-")
	given := strings.Join(slices.DeleteFunc(words, func(w string) bool { return w == "" || w == "-" }), " ")
	if term.IsTerminal(int(stdin.Fd())) && !wait {
		return text.Valid(given), nil
	}
	var deadline <-chan time.Time
	if !wait {
		patience := StdinWait
		if given == "" {
			patience *= 10 // there is nothing to do without it
		}
		deadline = time.After(patience)
	}
	data, err := readPiped(ctx, stdin, deadline)
	if errors.Is(err, errSilent) {
		c.p.Err.Linef(output.Dim, "Standard input is open but silent, so it is not read (cli.StdinWait). Add the argument - to wait for it.")
		return text.Valid(given), nil
	} else if err != nil {
		return "", err
	}
	input := strings.TrimRight(text.Prose(data), "\n")
	if strings.Contains(input, "\x00") {
		return "", fault.Invalid("standard input is not text; attach an image with --attach, or put the file in the workspace")
	}
	return strings.Trim(text.Valid(given)+"\n\n"+input, "\n"), nil
}

var errSilent = errors.New("no input began")

// readPiped reads all of in, however long that takes, if it begins before the deadline.
func readPiped(ctx context.Context, in io.Reader, deadline <-chan time.Time) ([]byte, error) {
	var data []byte
	began, done := make(chan struct{}), make(chan error, 1)
	go func() {
		var err error
		data, err = readWhole(in, func() { close(began) })
		done <- err
	}()
	for waiting := began; ; {
		select {
		case <-waiting:
			waiting, deadline = nil, nil
		case <-deadline:
			return nil, errSilent
		case err := <-done:
			return data, err
		case <-ctx.Done():
			return nil, context.Canceled
		}
	}
}

// readWhole returns all of in or an error, never a part, which could mean something else.
func readWhole(in io.Reader, began func()) (data []byte, err error) {
	r := bufio.NewReader(in)
	_, err = r.Peek(1)
	began()
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.EBADF) { // nohup leaves an input that is not open for reading
		return nil, nil
	}
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(r, mostPromptBytes))
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("read standard input: %w; nothing was sent, so check what is piped in", err)
	case len(data) == mostPromptBytes:
		return nil, fault.Limit("standard input is longer than any text may be (run.MaxPromptBytes); put it in a file in the workspace and name it")
	}
	return data, nil
}

func readAttachments(paths []string) ([]*v1.Attachment, error) {
	var all []*v1.Attachment
	total := 0
	for _, path := range paths {
		f, err := os.Open(path)
		if err != nil {
			return nil, fault.Invalid("--attach: %w", err)
		}
		data, err := io.ReadAll(io.LimitReader(f, mostAttachmentBytes))
		if _ = f.Close(); err != nil {
			return nil, fault.Invalid("--attach: %w", err)
		}
		if total += len(data); total > mostRequestBytes {
			return nil, fault.Limit("the attachments together don't fit one request (api.MaxRequestBytes); put them in the workspace and name them in the prompt")
		}
		all = append(all, &v1.Attachment{Name: text.Valid(filepath.Base(path)), Data: data})
	}
	return all, nil
}
