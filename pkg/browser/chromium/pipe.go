package chromium

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/go-rod/rod/lib/proto"

	"github.com/palyra/palyra/pkg/browser/child"
)

const (
	maxMessageBytes = 256 << 20
	writeTimeout    = 30 * time.Second
)

// ErrStopped is the error of a call to a browser that has ended.
var ErrStopped = errors.New("the browser stopped, and its pages are lost; the next call starts a new one, so navigate again")

// Browser is a running Chromium. It is safe for concurrent use.
type Browser struct {
	*child.Process
	out *os.File

	mu      sync.Mutex // guards the rest
	last    int
	pending map[int]chan message
}

// Event is something that the browser or one of its targets reports.
type Event struct {
	Session proto.TargetSessionID `json:"sessionId,omitempty"`
	Method  string                `json:"method"`
	Params  json.RawMessage       `json:"params,omitempty"`
}

// Refusal is the browser's answer to a call that it could not carry out.
type Refusal struct{ Message string }

func (r *Refusal) Error() string { return "the browser says: " + r.Message }

type message struct {
	Event
	ID     int             `json:"id"`
	Result json.RawMessage `json:"result,omitempty"`
	Error  *Refusal        `json:"error,omitempty"`
}

func (b *Browser) read(in *os.File, onEvent func(*Browser, Event)) {
	defer b.out.Close()
	defer in.Close()
	defer b.Kill()
	messages, searched := bufio.NewScanner(in), 0
	messages.Buffer(make([]byte, 1<<16), maxMessageBytes)
	messages.Split(func(data []byte, _ bool) (int, []byte, error) {
		end := bytes.IndexByte(data[searched:], 0)
		if end < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		end, searched = end+searched, 0
		return end + 1, data[:end], nil
	})
	for messages.Scan() {
		var m message
		if json.Unmarshal(messages.Bytes(), &m) != nil {
			continue
		}
		if m.ID == 0 {
			onEvent(b, m.Event)
			continue
		}
		b.mu.Lock()
		reply := b.pending[m.ID]
		delete(b.pending, m.ID)
		if b.mu.Unlock(); reply != nil {
			reply <- m
		}
	}
	select { // it may be saving its profile
	case <-b.Done:
	case <-time.After(closeTimeout):
	}
}

func (b *Browser) send(e Event, reply chan message) (id int) {
	b.mu.Lock()
	b.last++
	if id = b.last; reply != nil {
		b.pending[id] = reply
	}
	b.mu.Unlock()
	data, _ := json.Marshal(message{Event: e, ID: id})
	_ = b.out.SetWriteDeadline(time.Now().Add(writeTimeout))
	if _, err := b.out.Write(append(data, 0)); err != nil { // one Write is never mixed with another
		b.Kill()
	}
	return id
}

// Post sends requests in order, and waits for no answer.
func (b *Browser) Post(session proto.TargetSessionID, requests ...proto.Request) {
	for _, r := range requests {
		params, _ := json.Marshal(r)
		b.send(Event{session, r.ProtoReq(), params}, nil)
	}
}

// On returns the client for calls to one target, or to the browser itself if session is empty.
func (b *Browser) On(ctx context.Context, session proto.TargetSessionID) proto.Client {
	return caller{b, ctx, session}
}

type caller struct {
	*Browser
	ctx     context.Context
	session proto.TargetSessionID
}

func (c caller) Call(_ context.Context, _, method string, request any) ([]byte, error) {
	params, err := json.Marshal(request)
	if err = errors.Join(err, context.Cause(c.ctx)); err != nil {
		return nil, err
	}
	reply := make(chan message, 1)
	id := c.send(Event{c.session, method, params}, reply)
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.pending, id)
	}()
	select {
	case m := <-reply:
		if m.Error != nil {
			return nil, m.Error
		}
		return m.Result, nil
	case <-c.Done:
		return nil, ErrStopped
	case <-c.ctx.Done():
		return nil, context.Cause(c.ctx)
	}
}
