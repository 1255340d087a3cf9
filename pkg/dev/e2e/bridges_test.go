package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/ui/rpcline"
)

const (
	acpHello = `{"protocolVersion":1,"clientCapabilities":{}}`
	mcpHello = `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}`
)

// rpcPeer speaks JSON-RPC to a bridge by hand, so that it can also speak it badly.
type rpcPeer struct {
	t     testing.TB
	cmd   *exec.Cmd
	stdin io.WriteCloser
	lines chan string
	id    int
	// seen holds all that has been read, and unread what await has not yet returned.
	seen, unread []gjson.Result
}

func startPeer(t testing.TB, h *pt.Home, args ...string) *rpcPeer {
	p := &rpcPeer{t: t, cmd: h.Command(args...), lines: make(chan string, 10_000)}
	p.cmd.Stderr, p.stdin = os.Stderr, must(p.cmd.StdinPipe())
	stdout := bufio.NewScanner(must(p.cmd.StdoutPipe()))
	stdout.Buffer(nil, 64<<20)
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = p.cmd.Process.Kill(); _ = p.cmd.Wait() })
	go func() {
		defer close(p.lines)
		for stdout.Scan() {
			p.lines <- stdout.Text()
		}
	}()
	return p
}

func quoted(s string) string { return string(must(json.Marshal(s))) }

func (p *rpcPeer) write(format string, args ...any) { must(fmt.Fprintf(p.stdin, format+"\n", args...)) }

func (p *rpcPeer) notify(method, params string) {
	p.write(`{"jsonrpc":"2.0","method":%q,"params":%s}`, method, params)
}

// ask sends a request, and returns the way to wait for its answer.
func (p *rpcPeer) ask(method, params string) func() gjson.Result {
	p.id++
	id := fmt.Sprint("r", p.id)
	p.write(`{"jsonrpc":"2.0","id":%q,"method":%q,"params":%s}`, id, method, params)
	return func() gjson.Result { p.t.Helper(); return p.await("id", id) }
}

// call returns the result of a request that must succeed.
func (p *rpcPeer) call(method, params string) gjson.Result {
	p.t.Helper()
	answer := p.ask(method, params)()
	if !answer.Get("result").Exists() {
		p.t.Fatalf("%s: %s", method, answer.Raw)
	}
	return answer.Get("result")
}

// await returns the next message that has a value at a path.
func (p *rpcPeer) await(path, value string) gjson.Result {
	p.t.Helper()
	for i := 0; ; i++ {
		if i == len(p.unread) {
			select {
			case line := <-p.lines:
				if !gjson.Valid(line) || gjson.Get(line, "jsonrpc").Str != "2.0" {
					p.t.Fatalf("got %q while waiting for %s to be %s, after %v", line, path, value, p.seen)
				}
				p.seen, p.unread = append(p.seen, gjson.Parse(line)), append(p.unread, gjson.Parse(line))
			case <-time.After(pt.Patience):
				p.t.Fatalf("%s was never %s in %v", path, value, p.seen)
			}
		}
		if m := p.unread[i]; m.Get(path).String() == value {
			p.unread = append(p.unread[:i], p.unread[i+1:]...)
			return m
		}
	}
}

// leave closes the bridge's input, which must end it cleanly.
func (p *rpcPeer) leave() {
	p.t.Helper()
	_ = p.stdin.Close()
	defer time.AfterFunc(pt.Patience, func() { _ = p.cmd.Process.Kill() }).Stop()
	for line := range p.lines {
		p.unread = append(p.unread, gjson.Parse(line))
	}
	if err := p.cmd.Wait(); err != nil {
		p.t.Fatalf("the bridge ended with %v", err)
	}
}

func TestBridgesAnswerBadMessagesAndGoOn(t *testing.T) {
	t.Parallel()
	for bridge, hello := range map[string]string{"acp": acpHello, "mcp": mcpHello} {
		h := pt.New(t)
		p := startPeer(t, h, bridge)
		for line, code := range map[string]string{
			`{"jsonrpc":`: "-32700", "\xff\x00": "-32700", `[]`: "-32600", `null`: "-32600", `{"id":1,"method":"x"}`: "-32600",
			`{"jsonrpc":"2.0","id":{},"method":"x"}`: "-32600", `{"jsonrpc":"2.0","id":2,"method":7}`: "-32600",
		} {
			p.write("%s", line)
			p.await("error.code", code)
		}
		huge := fmt.Sprintf(`{"x":%q}`, strings.Repeat("x", rpcline.MaxMessageBytes))
		contains(t, bridge, p.ask("initialize", huge)().Raw, "-32600", "MaxMessageBytes")
		contains(t, bridge, p.call("initialize", hello).Raw, `"name":"palyra"`)
		if h.PID() != 0 {
			t.Errorf("%s started the daemon for its handshake", bridge)
		}
		last := p.ask("no/such", "{}")
		p.leave()
		contains(t, "the answer to a request just before the end of input", last().Raw, "-32601")
	}
}

func BenchmarkBridgeAnswersInitialize30ms(b *testing.B) {
	for bridge, hello := range map[string]string{"acp": acpHello, "mcp": mcpHello} {
		b.Run(bridge, func(b *testing.B) {
			h := pt.New(b)
			for b.Loop() {
				p := startPeer(b, h, bridge)
				p.call("initialize", hello)
				b.StopTimer()
				p.leave()
				b.StartTimer()
			}
		})
	}
}
