package palyratest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/palyra/palyra/pkg/model/modeltest"
)

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Code           int
}

func (r Result) String() string {
	return fmt.Sprintf("exit %d\nstdout: %.3000s\nstderr: %.3000s", r.Code, r.Stdout, r.Stderr)
}

// Command returns `palyra ARGS`, to be run in the workspace.
func (h *Home) Command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), 2*Patience)
	h.tb.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, h.Binary, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay, cmd.SysProcAttr = h.Workspace, h.Env, time.Second, noTerminal()
	return cmd
}

// Process is a command that is running.
type Process struct {
	*exec.Cmd
	tb             testing.TB
	stdout, stderr buffer
}

type buffer struct {
	mu   sync.Mutex
	data bytes.Buffer
}

func (b *buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.Write(p)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.String()
}

// Launch starts a command, and gathers its output.
func (h *Home) Launch(cmd *exec.Cmd) *Process {
	h.tb.Helper()
	p := &Process{Cmd: cmd, tb: h.tb}
	cmd.Stdout, cmd.Stderr = &p.stdout, &p.stderr
	if err := cmd.Start(); err != nil {
		h.tb.Fatal(err)
	}
	return p
}

// Start starts `palyra ARGS`.
func (h *Home) Start(args ...string) *Process { return h.Launch(h.Command(args...)) }

// Await returns once the process has printed a text, on either stream.
func (p *Process) Await(text string) {
	p.tb.Helper()
	Eventually(p.tb, fmt.Sprintf("%q from %v", text, p.Args[1:]), func() bool { return strings.Contains(p.Printed(), text) })
}

// Printed returns what the process has printed so far, on both streams.
func (p *Process) Printed() string { return p.stdout.String() + p.stderr.String() }

// Finish waits for the process to end.
func (p *Process) Finish() Result {
	_ = p.Wait()
	return Result{p.stdout.String(), p.stderr.String(), p.ProcessState.ExitCode()}
}

// Run runs `palyra ARGS` to its end.
func (h *Home) Run(args ...string) Result { return h.Start(args...).Finish() }

// Pipe is Run with input.
func (h *Home) Pipe(stdin string, args ...string) Result {
	cmd := h.Command(args...)
	cmd.Stdin = strings.NewReader(stdin)
	return h.Launch(cmd).Finish()
}

// OK runs a command that must succeed, and returns its stdout, trimmed.
func (h *Home) OK(args ...string) string {
	h.tb.Helper()
	r := h.Run(args...)
	if r.Code != 0 {
		h.tb.Fatalf("palyra %q: %v", args, r)
	}
	return strings.TrimSpace(r.Stdout)
}

// Fails runs a command that must exit with a code, and say something on stderr.
func (h *Home) Fails(code int, says string, args ...string) Result {
	h.tb.Helper()
	r := h.Run(args...)
	if r.Code != code || !strings.Contains(r.Stderr, says) {
		h.tb.Errorf("palyra %.300q: want exit %d and %q; got %v", args, code, says, r)
	}
	return r
}

type message[T any] interface {
	*T
	proto.Message
}

// Decode parses one message of the API from JSON.
func Decode[T any, P message[T]](tb testing.TB, text string) P {
	tb.Helper()
	m := P(new(T))
	if err := protojson.Unmarshal([]byte(text), m); err != nil {
		tb.Fatalf("%v in %.2000s", err, text)
	}
	return m
}

// Get runs a command with --output json, and returns its record.
func Get[T any, P message[T]](h *Home, args ...string) P {
	h.tb.Helper()
	return Decode[T, P](h.tb, h.OK(append(args, "--output", "json")...))
}

// List runs a command with --output json, and returns its array.
func List[T any, P message[T]](h *Home, args ...string) []P {
	h.tb.Helper()
	var items []json.RawMessage
	if err := json.Unmarshal([]byte(h.OK(append(args, "--output", "json")...)), &items); err != nil || items == nil {
		h.tb.Fatalf("palyra %q printed no array: %v", args, err)
	}
	all := make([]P, len(items))
	for i, item := range items {
		all[i] = Decode[T, P](h.tb, string(item))
	}
	return all
}

// Call returns a model's turn that calls one tool, with pairs of an argument's name and its text.
func Call(tool string, pairs ...string) modeltest.Turn {
	arguments := map[string]string{}
	for i := 0; i+1 < len(pairs); i += 2 {
		arguments[pairs[i]] = pairs[i+1]
	}
	input, _ := json.Marshal(arguments)
	return modeltest.Turn{Calls: []modeltest.Call{{Name: tool, Input: string(input)}}}
}

// Shell returns a model's turn that runs a command.
func Shell(command string) modeltest.Turn { return Call("shell", "command", command) }

// Say returns a model's turn that answers.
func Say(text string) modeltest.Turn { return modeltest.Turn{Text: text} }
