package shell

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/palyra/palyra/pkg/safety/sandbox"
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
	for _, note := range []string{garbled(output), withheld(exit), hint(exit, output)} {
		if note != "" {
			lines = append(lines, note)
		}
	}
	if len(exit.Saved) > 0 {
		lines = append(lines, fmt.Sprintf("This /tmp is the sandbox's own. For the user, /tmp/%s is %s.",
			exit.Saved[0], filepath.Join(exit.Tmp, exit.Saved[0])))
	}
	return tool.Result{Text: strings.Join(append(lines, exit.Notes...), "\n"), Failed: exit.Code != 0, ExitCode: &exit.Code}
}

// garbled says so if output has bytes that the model will not see. It may start in the middle of a character.
func garbled(output string) string {
	for cut := 1; cut < utf8.UTFMax && output != "" && !utf8.RuneStart(output[0]); cut++ {
		output = output[1:]
	}
	if utf8.ValidString(output) {
		return ""
	}
	return "Some of the output is not UTF-8, and shows as \uFFFD. If it is text, pipe it through iconv, or give read_file its encoding."
}

// withheld says which credential files a command did not get, and how to ask for them.
func withheld(exit sandbox.Exit) string {
	const most = 5
	files, says := exit.Withheld, "The command opened credential files that the sandbox withholds, and found only a comment"
	if len(files) == 0 && exit.Code != 0 {
		files, says = exit.Shut, "The sandbox withheld credential files, which may be why this failed"
	}
	if len(files) == 0 {
		return ""
	}
	list, _ := json.Marshal(files[:min(len(files), most)]) // strings cannot fail
	return fmt.Sprintf(`%s. If it needs them, call shell again with "credentials": %s, which asks the user.`, says, list)
}

// hint says how to ask for more, if the sandbox may be what stopped a command.
// The kernel does not say so, and a pipeline can hide a failure, so the output decides.
func hint(exit sandbox.Exit, output string) string {
	if exit.Level == sandbox.None {
		return ""
	}
	if strings.Contains(output, sandbox.MaskNotice) && len(exit.Withheld) == 0 {
		return `That comment stands in for a file that the sandbox withholds. To ask for a credential file, name it in "credentials".`
	}
	output = strings.ToLower(output)
	says := func(signs ...string) bool {
		return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(output, sign) })
	}
	const ask = `call shell again with "unsandboxed": true, which asks the user.`
	const blocked = "The sandbox may have blocked this: it reaches hosts only through $HTTPS_PROXY (Node's fetch needs NODE_USE_ENV_PROXY=1), " +
		"and writes only to the workspace (.git only through git) and $TMPDIR."
	switch {
	case says("can only add regular files"):
		return "git met a credential file that the sandbox masks. Add the other files by name, or put that one in .gitignore."
	case says("failed to sign", "failed to write commit object"):
		return "The user signs their commits, and the sandbox has no key. Leave signing on: to commit, " + ask
	case says("alternate object path", "objects/info/alternates", "unable to open object pack directory"):
		return "This repository borrows its objects from a folder that the sandbox hides. Tell the user that adding " +
			"that folder to sandbox.read mends this. Until then, " + ask
	case says("could not read from remote repository", "could not read username", "could not read password"):
		return "The sandbox has neither the user's SSH keys nor their git credentials. If the remote needs them, " + ask
	case says("connect tunnel failed, response 403", "tunnel connection failed: 403"):
		return "" // the proxy refused a host, and the gate says why
	case says("read-only file system", "permission denied", "erofs", "eacces"):
		return blocked + " A program that keeps scratch files in the home folder works with HOME=$TMPDIR. If you need more, " + ask
	case says("operation not permitted", "network is unreachable", "could not resolve", "name resolution", "eai_again", "enetunreach"):
		return blocked + " If you need more, " + ask
	case exit.Code != 0 && (output == "" || says("no such file", "not found", "connect", "enoent", "resource busy", "dial ")):
		return "The sandbox hides most files outside the workspace, and has no network but $HTTPS_PROXY. If that is the cause, " + ask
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
	text = t.kept()
	dropped = t.written - int64(len(text))
	t.buf, t.written = nil, 0
	return text, dropped
}

// peek returns what take would, and leaves it there.
func (t *tail) peek() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.kept()
}

func (t *tail) kept() string {
	text := string(t.buf[max(0, len(t.buf)-t.limit):])
	// Start at a whole line: half of a secret would get past redaction.
	if _, rest, ok := strings.Cut(text, "\n"); ok && rest != "" && t.written > int64(len(text)) {
		return rest
	}
	return text
}
