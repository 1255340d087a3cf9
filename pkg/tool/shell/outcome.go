package shell

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/palyra/palyra/pkg/sandbox"
	"github.com/palyra/palyra/pkg/tool"
)

// hintWindow is how much of the end of the output is searched for signs of a block.
const hintWindow = 8 << 10

// outcome tells the model how a command ended. A quiet success adds nothing to its output.
func outcome(exit sandbox.Exit, output string) tool.Result {
	var lines []string
	if exit.Code != 0 {
		lines = append(lines, fmt.Sprintf("Exit code %d.", exit.Code))
	} else if output == "" {
		lines = append(lines, "Exit code 0, no output.")
	}
	if exit.Leftovers {
		lines = append(lines, "Processes that it left running were ended. Set background to keep one.")
	}
	if hint := hint(exit, output); hint != "" {
		lines = append(lines, hint)
	}
	return tool.Result{Text: strings.Join(append(lines, exit.Notes...), "\n"), Failed: exit.Code != 0, ExitCode: &exit.Code}
}

// hint says how to ask for more, if the sandbox may be what stopped a command.
// The kernel does not say so, and a pipeline can hide a failure, so the output decides.
func hint(exit sandbox.Exit, output string) string {
	if exit.Level == sandbox.None {
		return ""
	}
	if strings.Contains(output, sandbox.MaskNotice) {
		return "The sandbox masked a credential file. A command that names the file asks the user for it."
	}
	output = strings.ToLower(output)
	says := func(signs ...string) bool {
		return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(output, sign) })
	}
	const ask = `call shell again with "unsandboxed": true, which asks the user.`
	switch {
	case says("can only add regular files"):
		return "git met a credential file that the sandbox masks. Add the other files by name, or put that one in .gitignore."
	case says("read-only file system", "permission denied", "operation not permitted", "network is unreachable",
		"could not resolve", "name resolution", "eai_again", "enetunreach", "erofs", "eacces"):
		return "The sandbox may have blocked this: it has no network, and writes only to the workspace (not .git) and $TMPDIR. If you need more, " + ask
	case exit.Code != 0 && (output == "" || says("no such file", "not found", "connect", "enoent", "resource busy", "dial ")):
		return "The sandbox hides the network and most files outside the workspace. If that is the cause, " + ask
	}
	return ""
}

// tail is a writer that keeps only the last bytes, until they are taken.
type tail struct {
	limit int

	mu      sync.Mutex // guards the rest
	buf     []byte
	written int64
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.written += int64(len(p))
	last := p[max(0, len(p)-t.limit):]
	if len(t.buf)+len(last) > 2*t.limit {
		t.buf = t.buf[:copy(t.buf, t.buf[len(t.buf)-t.limit:])]
	}
	t.buf = append(t.buf, last...)
	return len(p), nil
}

// take returns what was kept since the last take, and how many bytes were dropped before it.
func (t *tail) take() (text string, dropped int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	text = string(t.buf[max(0, len(t.buf)-t.limit):])
	// Start at a whole line: half of a secret would get past redaction.
	if _, rest, ok := strings.Cut(text, "\n"); ok && rest != "" && t.written > int64(len(text)) {
		text = rest
	}
	dropped = t.written - int64(len(text))
	t.buf, t.written = nil, 0
	return text, dropped
}
