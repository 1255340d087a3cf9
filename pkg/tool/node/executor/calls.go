package executor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"connectrpc.com/connect"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/safety/policy"
	"github.com/palyra/palyra/pkg/safety/sandbox"
	"github.com/palyra/palyra/pkg/safety/sensitive"
	"github.com/palyra/palyra/pkg/tool"
)

const outputPartBytes = 256 << 10

// link is one Work stream.
type link struct {
	ctx     context.Context
	stream  *connect.BidiStreamForClientSimple[v1.WorkRequest, v1.WorkResponse]
	sending sync.Mutex
}

func (l *link) send(report *v1.WorkRequest) error {
	l.sending.Lock()
	defer l.sending.Unlock()
	return l.stream.Send(report)
}

// call is held from when it first arrives until the daemon says to forget it.
type call struct {
	cancel  context.CancelFunc
	changed *sync.Cond // on the node's lock
	// output holds what was written from the offset kept on.
	output     []byte
	kept, sent int64
	result     *v1.NodeResult
	link       *link // where it reports, if anywhere
}

func (n *node) receive(life context.Context, l *link) error {
	for {
		order, err := l.stream.Receive()
		if err != nil {
			return err
		}
		switch id := ids.Of(order.ExchangeId); {
		case order.GetCall() != nil:
			go n.report(l, id, n.begin(life, l, id, order.GetCall()))
		case order.GetAbort():
			n.mu.Lock()
			if c := n.calls[id]; c != nil {
				c.cancel()
			}
			n.mu.Unlock()
		default:
			n.forget(id)
		}
	}
}

func (n *node) forget(id ids.ID) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if c := n.calls[id]; c != nil {
		delete(n.calls, id)
		c.cancel()
		c.link = nil
		c.changed.Broadcast()
	}
}

// begin starts a call, unless it is held already, and has it report on l.
func (n *node) begin(life context.Context, l *link, id ids.ID, order *v1.NodeCall) *call {
	n.mu.Lock()
	defer n.mu.Unlock()
	c := n.calls[id]
	if c == nil {
		ctx, cancel := context.WithCancel(life)
		c = &call{cancel: cancel, changed: sync.NewCond(&n.mu)}
		n.calls[id] = c
		n.running.Go(func() {
			result := n.execute(ctx, id, order, callWriter{n, c})
			n.mu.Lock()
			defer n.mu.Unlock()
			c.result = result
			c.changed.Broadcast()
		})
	}
	c.link, c.sent = l, min(max(order.Offset, 0), c.kept+int64(len(c.output)))
	c.changed.Broadcast()
	return c
}

// callWriter takes a call's output. While a link is up the call waits for it;
// while none is, it runs on and the oldest output is dropped.
type callWriter struct {
	n *node
	c *call
}

func (w callWriter) Write(p []byte) (int, error) {
	w.n.mu.Lock()
	defer w.n.mu.Unlock()
	c := w.c
	for c.link != nil && c.kept+int64(len(c.output))-c.sent > MaxKeptOutputBytes/4 {
		c.changed.Wait()
	}
	if c.output = append(c.output, p...); len(c.output) > 2*MaxKeptOutputBytes {
		drop := len(c.output) - MaxKeptOutputBytes
		c.output, c.kept = slices.Clone(c.output[drop:]), c.kept+int64(drop)
	}
	c.changed.Broadcast()
	return len(p), nil
}

// report sends a call's output and then its result, for as long as l is its link.
func (n *node) report(l *link, id ids.ID, c *call) {
	unlink := func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		if c.link == l {
			c.link = nil
		}
		c.changed.Broadcast()
	}
	defer unlink()
	defer context.AfterFunc(l.ctx, unlink)()
	for {
		report := n.next(l, c)
		if report == nil {
			return
		}
		if report.ExchangeId = id.Proto(); l.send(report) != nil || report.GetResult() != nil {
			return
		}
	}
}

func (n *node) next(l *link, c *call) *v1.WorkRequest {
	n.mu.Lock()
	defer n.mu.Unlock()
	for ; c.link == l; c.changed.Wait() {
		from := max(c.sent, c.kept)
		if unsent := c.output[from-c.kept:]; len(unsent) > 0 {
			part := unsent[:min(len(unsent), outputPartBytes)] // never written again, so it needs no copy
			c.sent = from + int64(len(part))
			c.changed.Broadcast()
			return &v1.WorkRequest{Report: &v1.WorkRequest_Output{Output: &v1.NodeOutput{Offset: from, Data: part}}}
		}
		if c.result != nil {
			return &v1.WorkRequest{Report: &v1.WorkRequest_Result{Result: c.result}}
		}
	}
	return nil
}

func (n *node) execute(ctx context.Context, id ids.ID, order *v1.NodeCall, out io.Writer) *v1.NodeResult {
	action, permit, err := n.prepare(ctx, id, order)
	if err == nil && order.PrepareOnly {
		result := encode(tool.Result{Diffs: action.Diffs})
		e := action.Effects
		result.Effects = &v1.NodeEffects{Title: text.Valid(action.Title), Kind: string(action.Kind), Reads: valid(e.Reads), Writes: valid(e.Writes), Other: e.Internal}
		return result
	}
	var result tool.Result
	if err == nil {
		n.Log.Info("running", "tool", order.Tool, "call", id)
		result, err = action.Run(ctx, permit, out)
	}
	if err != nil {
		result.Text, result.Failed = err.Error(), true
	}
	return encode(result)
}

// prepare validates a call, and gives it what this node's operator allows, whatever the daemon would.
func (n *node) prepare(ctx context.Context, id ids.ID, order *v1.NodeCall) (*tool.Action, effect.Permit, error) {
	permit := effect.Permit{Secrets: order.Secrets}
	at := slices.IndexFunc(n.Tools, func(t tool.Tool) bool { return t.Name == order.Tool })
	if at < 0 {
		return nil, permit, fmt.Errorf("this node has no tool %.80q", order.Tool)
	}
	own := []string{disk.Resolve(n.Home.Config), disk.Resolve(n.Home.State)}
	action, err := n.Tools[at].Prepare(ctx, &tool.Env{
		Session: ids.Of(order.SessionId), Call: id, Roots: n.Roots, Path: os.Getenv("PATH"), Hidden: policy.Hidden(nil, policy.Auto, n.Roots, own...),
	}, []byte(order.Input))
	if err != nil {
		return nil, permit, err
	}
	e := action.Effects
	if slices.ContainsFunc(slices.Concat(e.Reads, e.Writes), func(path string) bool { return disk.WithinAny(own, path) }) {
		return nil, permit, errors.New("that is in the node's own Palyra home, which no call may touch")
	}
	permit.Unsandboxed = e.Command != nil && (e.Command.Unsandboxed || n.Sandbox == sandbox.None)
	if (permit.Unsandboxed || slices.ContainsFunc(e.Writes, sensitive.RunsLater)) && !n.AllowUnsandboxed {
		return nil, permit, errors.New("this node runs nothing outside its sandbox, now or later; only its operator can change that, with `palyra node run --allow-unsandboxed`")
	}
	return action, permit, nil
}

func valid(paths []string) []string {
	all := make([]string, len(paths))
	for i, path := range paths {
		all[i] = text.Valid(path)
	}
	return all
}

func encode(r tool.Result) *v1.NodeResult {
	result := &v1.NodeResult{Text: text.Valid(r.Text), Failed: r.Failed}
	if r.ExitCode != nil {
		result.ExitCode = new(int32(*r.ExitCode))
	}
	for _, d := range r.Diffs {
		result.Diffs = append(result.Diffs, &v1.FileDiff{Path: text.Valid(d.Path), Unified: text.Valid(d.Unified), Added: int32(d.Added), Removed: int32(d.Removed), Created: d.Created})
	}
	for _, image := range r.Images {
		result.Images = append(result.Images, &v1.Attachment{MediaType: image.MediaType, Data: image.Data})
	}
	return result
}
