package mcpclient

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/base/tether"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/store/config"
)

const (
	// exitGrace is how long a process gets to end by itself, and again after SIGTERM.
	exitGrace = time.Second
	// inherited are the daemon's variables that a server gets. None holds a key.
	inherited = "PATH HOME USER LOGNAME SHELL LANG LC_ALL TZ TMPDIR SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS " +
		"HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy"
	stderrBytes = 4 << 10
)

var errExited = errors.New("it ended")

// process is a server's program, with all that it starts.
type process struct {
	stdin    io.WriteCloser
	messages io.ReadCloser
	stop     func() // returns once it is gone
	exited   chan struct{}
	state    string // set before exited is closed

	mu     sync.Mutex
	stderr string // its tail
	cut    bool   // more came before that
}

func startProcess(entry config.MCPServer, getenv func(string) string) (*process, error) {
	cmd, err := command(entry, getenv)
	if err != nil {
		return nil, err
	}
	p := &process{exited: make(chan struct{})}
	stdout, toStdout := io.Pipe()
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = toStdout, p, exitGrace
	if p.stdin, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	group, err := tether.Start(cmd)
	if err != nil {
		return nil, fmt.Errorf("start %s in %s: %w", entry.Command, cmd.Dir, err)
	}
	go func() {
		_ = cmd.Wait() // the state says it all
		p.state = cmd.ProcessState.String()
		close(p.exited)
		_ = toStdout.Close()
	}()
	messages, toMessages := io.Pipe()
	p.messages = messages
	go func() {
		toMessages.CloseWithError(copyMessages(toMessages, stdout))
		_ = stdout.Close()
	}()
	p.stop = sync.OnceFunc(func() {
		_ = p.stdin.Close()
		if !p.ends(exitGrace) {
			group.Terminate()
			p.ends(exitGrace)
		}
		group.Kill()
		_ = messages.Close()
	})
	return p, nil
}

func command(entry config.MCPServer, getenv func(string) string) (*exec.Cmd, error) {
	dir := home.ExpandTilde(cmp.Or(entry.Cwd, getenv("HOME"), string(os.PathSeparator)))
	path := cmp.Or(entry.Env["PATH"], getenv("PATH"))
	program := lookPath(entry.Command, path, dir)
	if program == "" {
		return nil, fmt.Errorf("there is no program %q on the daemon's PATH; install it, or give its whole path", entry.Command)
	}
	cmd := exec.Command(program, entry.Args...)
	cmd.Dir = dir
	for name := range strings.FieldsSeq(inherited) {
		if value := getenv(name); value != "" {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	for name, value := range entry.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	// A script such as npx finds its interpreter beside it.
	cmd.Env = append(cmd.Env, "PATH="+strings.Join(append(filepath.SplitList(path), filepath.Dir(program)), string(os.PathListSeparator)))
	return cmd, nil
}

// lookPath returns the program that a name means, or "".
func lookPath(name, path, dir string) string {
	folders := filepath.SplitList(path)
	if name = home.ExpandTilde(name); filepath.IsAbs(name) {
		folders, name = []string{filepath.Dir(name)}, filepath.Base(name)
	} else if strings.ContainsRune(name, os.PathSeparator) {
		folders = []string{dir}
	}
	for _, folder := range folders {
		if found, err := exec.LookPath(filepath.Join(folder, name)); err == nil && filepath.IsAbs(folder) {
			return found
		}
	}
	return ""
}

// copyMessages passes on the lines that are JSON-RPC. Many servers also print
// banners and logs there, one of which would end the SDK's session.
func copyMessages(to io.Writer, from io.Reader) error {
	lines := bufio.NewScanner(from)
	lines.Buffer(nil, MaxReplyBytes+1)
	for lines.Scan() {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")))
		if _, err := jsonrpc.DecodeMessage(line); err != nil {
			continue
		}
		if _, err := fmt.Fprintf(to, "%s\n", withKnownContent(line)); err != nil {
			return err
		}
	}
	return scanError(lines, nil)
}

// scanError says why a scanner of messages stopped, or returns atEnd.
func scanError(lines *bufio.Scanner, atEnd error) error {
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("it sent a message of more than %d bytes (MaxReplyBytes)", MaxReplyBytes)
	}
	return cmp.Or(lines.Err(), atEnd)
}

// Write keeps the end of the process's stderr.
func (p *process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut = p.cut || len(p.stderr)+len(data) > stderrBytes
	p.stderr = text.Tail(p.stderr+string(data), stderrBytes)
	return len(data), nil
}

func (p *process) ends(within time.Duration) bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(within):
		return false
	}
}

// lastWords says how the process failed, or is nil if it has not.
func (p *process) lastWords() error {
	if !p.ends(exitGrace) {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	words := strings.Fields(text.Valid(p.stderr))
	if p.cut && len(words) > 0 {
		words[0] = "…" // half of a secret would get past redaction
	}
	said := strings.Join(words, " ")
	if said == "" && p.state == "exit status 0" {
		return nil
	}
	return fmt.Errorf("%w (%s): %s", errExited, p.state, cmp.Or(said, "it said nothing"))
}
