package node

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
)

// abortWait is how long an aborted call waits for the node to confirm.
const abortWait = 3 * time.Second

// exchange is a call that waits for its result. The node knows it by its id, so
// sending it again after a partition never runs it twice.
type exchange struct {
	id     ids.ID
	call   *v1.NodeCall
	result chan *v1.NodeResult // has room for the one result

	writing  sync.Mutex // keeps output in order across two links
	out      io.Writer
	received atomic.Int64
}

func (x *exchange) order() *v1.WorkResponse {
	call := proto.CloneOf(x.call)
	call.Offset = x.received.Load()
	return &v1.WorkResponse{ExchangeId: x.id.Proto(), Order: &v1.WorkResponse_Call{Call: call}}
}

func (x *exchange) write(o *v1.NodeOutput) {
	x.writing.Lock()
	defer x.writing.Unlock()
	have, end := x.received.Load(), o.Offset+int64(len(o.Data))
	if o.Offset < 0 || end <= have {
		return
	}
	if o.Offset > have {
		fmt.Fprintf(x.out, "\n[… %d bytes were lost while the link was down …]\n", o.Offset-have)
	}
	_, _ = x.out.Write(o.Data[max(0, have-o.Offset):])
	x.received.Store(end)
}

func unknown(why string) *v1.NodeResult {
	return &v1.NodeResult{Failed: true, Text: "The call's outcome is unknown, because " + why + ". It may have done none, some or all of its work, and was not run again."}
}

// finish gives an exchange its result, unless it has one. The lock is held.
func (m *member) finish(id ids.ID, result *v1.NodeResult) {
	if x := m.waiting[id]; x != nil {
		delete(m.waiting, id)
		x.result <- result
	}
	m.order(&v1.WorkResponse{ExchangeId: id.Proto(), Order: &v1.WorkResponse_Forget{Forget: true}})
}

func (m *member) abandon(why string) {
	for id := range m.waiting {
		m.finish(id, unknown(why))
	}
}

func (h *Hub) take(m *member, report *v1.WorkRequest) {
	h.mu.Lock()
	x := m.waiting[ids.Of(report.ExchangeId)]
	if result := report.GetResult(); x != nil && result != nil {
		m.finish(x.id, result)
	}
	h.mu.Unlock()
	if output := report.GetOutput(); x != nil && output != nil {
		x.write(output)
	}
}

// choose returns a principal's node with a name, or else the least busy with that label.
func (h *Hub) choose(ctx context.Context, principal, name, tool string) (*member, *v1.Node, error) {
	if err := h.lock(ctx); err != nil {
		return nil, nil, err
	}
	defer h.mu.Unlock()
	var best *member
	var known []string
	for _, m := range h.sorted() {
		n := m.record
		if n.Principal != principal || m.revoked() {
			continue
		}
		named, usable := strings.EqualFold(n.Name, name), m.link != nil && slices.Contains(n.Info.GetTools(), tool)
		if named && usable {
			return m, n, nil
		} else if named {
			return nil, nil, fmt.Errorf("the node %s is offline, or has no %s; nothing was run", n.Name, tool)
		}
		if usable && slices.Contains(n.Info.GetLabels(), name) && (best == nil || len(m.waiting) < len(best.waiting)) {
			best = m
		}
		if usable && len(known) < 50 {
			known = append(known, fmt.Sprintf("%s (%s; labels %v)", n.Name, n.Info.GetPlatform(), n.Info.GetLabels()))
		}
	}
	if best == nil {
		return nil, nil, fmt.Errorf("no node that is online has the name or label %.80q. Online: [%s]", name, strings.Join(known, ", "))
	}
	return best, best.record, nil
}

// exchange sends a call to a node, and waits for its result through partitions.
func (h *Hub) exchange(ctx context.Context, m *member, call *v1.NodeCall, out io.Writer) *v1.NodeResult {
	x := &exchange{id: ids.New(), call: call, out: out, result: make(chan *v1.NodeResult, 1)}
	locked := func(act func()) { h.mu.Lock(); defer h.mu.Unlock(); act() }
	locked(func() {
		if m.link == nil || m.revoked() {
			x.result <- &v1.NodeResult{Failed: true, Text: "The node is offline; nothing was run."}
			return
		}
		m.waiting[x.id] = x
		m.order(x.order())
	})
	check := time.NewTicker(h.heartbeat())
	defer check.Stop()
	var gaveUp <-chan time.Time
	for aborted := ctx.Done(); ; {
		select {
		case result := <-x.result:
			return result
		case <-aborted:
			aborted, gaveUp = nil, time.After(abortWait)
			locked(func() {
				m.order(&v1.WorkResponse{ExchangeId: x.id.Proto(), Order: &v1.WorkResponse_Abort{Abort: true}})
			})
		case <-gaveUp:
			locked(func() { m.finish(x.id, unknown("the node did not confirm the abort")) })
		case <-check.C:
			patience := h.Settings().ReconnectTimeout.Or(DefaultReconnectTimeout)
			locked(func() {
				if m.link == nil && (time.Since(m.seen) > patience || call.PrepareOnly) {
					m.finish(x.id, unknown("the node went offline and has not come back"))
				}
			})
		}
	}
}
