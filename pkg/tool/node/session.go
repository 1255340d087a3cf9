package node

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/store"
)

const missedBeats = 3

// link is a node's open Work stream.
type link struct {
	end    context.CancelCauseFunc
	silent *time.Timer
	// orders wait to be sent, under the Hub's lock. There are at most three for each call.
	orders []*v1.WorkResponse
	wake   chan struct{}
}

// order sends something to a node, if it is online. The lock is held.
func (m *member) order(o *v1.WorkResponse) {
	if l := m.link; l != nil {
		l.orders = append(l.orders, o)
		select {
		case l.wake <- struct{}{}:
		default:
		}
	}
}

func (h *Hub) heartbeat() time.Duration { return h.Settings().HeartbeatInterval.Or(DefaultHeartbeat) }

// Register begins the session of the node that calls.
func (h *Hub) Register(ctx context.Context, req *v1.RegisterNodeRequest) (*v1.RegisterNodeResponse, error) {
	if req.InstanceId == nil {
		return nil, fault.Invalid("instance_id is missing")
	} else if proto.Size(req.Info) > MaxInfoBytes {
		return nil, fault.Limit("the node declares more than %d bytes (node.MaxInfoBytes); give it fewer labels or roots", MaxInfoBytes)
	}
	m, err := h.lockCaller(ctx)
	if err != nil {
		return nil, err
	}
	defer h.mu.Unlock()
	if m.link != nil {
		m.link.end(fault.Busy("the node has connected again"))
		m.link = nil
	}
	// A new process cannot tell which calls the old one ran, so it gets none of them.
	if instance := ids.Of(req.InstanceId); instance != m.instance {
		m.instance = instance
		m.abandon("the node restarted")
	}
	result := &v1.RegisterNodeResponse{HeartbeatInterval: durationpb.New(h.heartbeat())}
	for _, id := range req.HeldIds {
		if m.waiting[ids.Of(id)] == nil {
			result.ForgetIds = append(result.ForgetIds, id)
		}
	}
	return result, h.save(ctx, m, store.Lazy, func(n *v1.Node) { n.Info = req.Info })
}

// Heartbeat keeps the node that calls online.
func (h *Hub) Heartbeat(ctx context.Context) error {
	m, err := h.lockCaller(ctx)
	if err != nil {
		return err
	}
	defer h.mu.Unlock()
	if m.link != nil {
		m.link.silent.Reset(missedBeats * h.heartbeat())
	}
	return nil
}

// Stream is the daemon's end of Work.
type Stream interface {
	Send(*v1.WorkResponse) error
	Receive() (*v1.WorkRequest, error)
}

// Work has the node that calls online, until its stream or its heartbeats end.
func (h *Hub) Work(ctx context.Context, stream Stream) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	m, l, err := h.attach(ctx, end)
	if err != nil {
		return err
	}
	// Detaching does not wait for this goroutine, which a dead link can hold in Send.
	context.AfterFunc(ctx, func() { h.detach(m, l) })
	go func() { // ends when this returns, which closes the stream
		for {
			report, err := stream.Receive()
			if err != nil {
				end(err)
				return
			}
			h.take(m, report)
		}
	}()
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-l.wake:
		}
		h.mu.Lock()
		orders := l.orders
		l.orders = nil
		h.mu.Unlock()
		for _, o := range orders {
			if err := stream.Send(o); err != nil {
				return err
			}
		}
	}
}

func (h *Hub) attach(ctx context.Context, end context.CancelCauseFunc) (*member, *link, error) {
	m, err := h.lockCaller(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer h.mu.Unlock()
	if m.link != nil || m.instance == "" {
		return nil, nil, fault.State("call RegisterNode before Work")
	}
	m.link = &link{end: end, wake: make(chan struct{}, 1), silent: time.AfterFunc(missedBeats*h.heartbeat(), func() {
		end(fault.Busy("the node's heartbeats stopped"))
	})}
	for _, x := range m.waiting {
		m.order(x.order())
	}
	return m, m.link, nil
}

func (h *Hub) detach(m *member, l *link) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if l.silent.Stop(); m.link == l {
		m.link = nil
	}
}
