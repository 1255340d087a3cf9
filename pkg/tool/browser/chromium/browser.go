package chromium

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/go-rod/rod/lib/cdp"
	"github.com/go-rod/rod/lib/proto"

	"github.com/palyra/palyra/pkg/base/tether"
	"github.com/palyra/palyra/pkg/tool/browser/chromium/rodflag"
)

func init() { rodflag.Restore() } // rod has been initialized by now

// ErrStopped is the error of a call to a browser that has ended.
var ErrStopped = errors.New("the browser stopped, and its pages are lost; the next call starts a new one, so navigate again")

// Refusal is the browser's answer to a call that it could not carry out.
type Refusal struct{ Message string }

func (r *Refusal) Error() string { return "the browser says: " + r.Message }

// Browser is a running Chromium. It is safe for concurrent use.
type Browser struct {
	*tether.Process
	client *cdp.Client
}

// connect speaks to a process through its pipes, which it closes once the process has ended.
func connect(process *tether.Process, in, out *os.File, onEvent func(*Browser, Event)) *Browser {
	b := &Browser{Process: process, client: cdp.New()}
	b.client.Start(&pipe{out: out, messages: scanMessages(in), onEvent: func(e Event) { onEvent(b, e) }})
	go func() {
		<-b.client.Event() // closed when nothing more can be read
		b.awaitEnd()
		_ = errors.Join(in.Close(), out.Close())
	}()
	return b
}

// awaitEnd gives a browser that is leaving a moment to save its profile, and then ends it.
func (b *Browser) awaitEnd() {
	select {
	case <-b.Done:
	case <-time.After(closeTimeout):
		b.Kill()
	}
}

// Post sends requests in order, and waits for no answer.
func (b *Browser) Post(session proto.TargetSessionID, requests ...proto.Request) {
	// rod sends a request before it looks at the context.
	over, cancel := context.WithCancel(context.Background())
	cancel()
	for _, r := range requests {
		_, _ = b.call(over, session, r.ProtoReq(), r)
	}
}

// On returns the client for calls to one target, or to the browser itself if session is empty.
func (b *Browser) On(ctx context.Context, session proto.TargetSessionID) proto.Client {
	return caller{b, ctx, session}
}

type caller struct {
	browser *Browser
	ctx     context.Context
	session proto.TargetSessionID
}

func (c caller) Call(_ context.Context, _, method string, request any) ([]byte, error) {
	if err := context.Cause(c.ctx); err != nil {
		return nil, err
	}
	return c.browser.call(c.ctx, c.session, method, request)
}

func (b *Browser) call(ctx context.Context, session proto.TargetSessionID, method string, request any) ([]byte, error) {
	// rod holds an answer for its caller until the context ends, even for one that has left.
	waiting, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-b.Done: // rod does not fail a call that began after the pipe ended
			cancel()
		case <-waiting.Done():
		}
	}()
	result, err := b.client.Call(waiting, string(session), method, request)
	refused, isRefusal := errors.AsType[*cdp.Error](err)
	switch {
	case err == nil:
		return result, nil
	case isRefusal:
		return nil, &Refusal{Message: refused.Message}
	case errors.Is(err, ctx.Err()):
		return nil, context.Cause(ctx)
	case errors.Is(err, os.ErrDeadlineExceeded):
		b.Kill() // it no longer reads
	default:
		b.awaitEnd()
	}
	return nil, ErrStopped
}
