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

	"github.com/urfave/cli/v3"
	"golang.org/x/term"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
)

// Input is read only a little past the daemon's limits, which then name themselves.
const (
	mostPromptBytes     = 8<<20 + 16 // UTF-16 takes up to twice the room
	mostAttachmentBytes = 20<<20 + 1
	mostRequestBytes    = 30 << 20
)

// readPrompt joins --prompt, the arguments and piped input.
func readPrompt(ctx context.Context, c *kit.Call, stdin *os.File) (string, error) {
	words := append([]string{c.String("prompt")}, c.Args().Slice()...)
	wait := slices.Contains(words, "-")
	given := strings.Join(slices.DeleteFunc(words, func(w string) bool { return w == "" || w == "-" }), " ")
	terminal := term.IsTerminal(int(stdin.Fd()))
	if terminal && !wait || c.Bool("no-stdin") {
		return text.Valid(given), nil
	}
	data, err := readPiped(ctx, stdin, func() {
		if !terminal {
			c.Err.Linef(output.Dim, "Waiting for standard input to end. If none is meant, add --no-stdin.")
		}
	})
	if err != nil {
		return "", err
	}
	input := strings.TrimRight(text.Prose(data), "\n")
	if strings.Contains(input, "\x00") {
		return "", fault.Invalid("standard input is not text; attach an image with --attach, or put the file in the workspace")
	}
	warnOfEncoding(c, "Standard input", data)
	return strings.Trim(text.Valid(given)+"\n\n"+input, "\n"), nil
}

func noStdinFlag() cli.Flag {
	return &cli.BoolFlag{Name: "no-stdin", Usage: "don't read standard input, as in a loop or under a program that leaves it open"}
}

// warnOfEncoding says so if text is not Unicode, since it may then have been read wrongly.
func warnOfEncoding(c *kit.Call, name string, data []byte) {
	if doubt := text.Doubt(data); doubt != "" {
		c.Err.Linef(output.Yellow, "%s %s.", name, doubt)
	}
}

// readPiped reads all of in, however long that takes. It calls waiting once if that is more than StdinWait.
func readPiped(ctx context.Context, in io.Reader, waiting func()) ([]byte, error) {
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = readWhole(in)
		done <- err
	}()
	late := time.After(StdinWait)
	for {
		select {
		case <-late:
			waiting()
		case err := <-done:
			return data, err
		case <-ctx.Done():
			return nil, context.Canceled
		}
	}
}

// readWhole returns all of in or an error, never a part, which could mean something else.
func readWhole(in io.Reader) (data []byte, err error) {
	r := bufio.NewReader(in)
	_, err = r.Peek(1)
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

func readAttachments(c *kit.Call, paths []string) ([]*v1.Attachment, error) {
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
		warnOfEncoding(c, path, data)
		if total += len(data); total > mostRequestBytes {
			return nil, fault.Limit("the attachments together don't fit one request (api.MaxRequestBytes); put them in the workspace and name them in the prompt")
		}
		all = append(all, &v1.Attachment{Name: text.Valid(filepath.Base(path)), Data: data})
	}
	return all, nil
}

// readSchema returns the content of --output-schema, which the daemon checks.
func readSchema(c *kit.Call) (string, error) {
	if !c.IsSet("output-schema") {
		return "", nil
	}
	f, err := os.Open(c.String("output-schema"))
	if err != nil {
		return "", fault.Invalid("--output-schema: %w", err)
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, mostAttachmentBytes))
	if err != nil {
		return "", fault.Invalid("--output-schema: %w", err)
	}
	schema := strings.TrimSpace(text.Decode(data))
	if schema == "" {
		return "", fault.Invalid("--output-schema: %s is empty; put a JSON Schema in it", f.Name())
	}
	return schema, nil
}
