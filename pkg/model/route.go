package model

import (
	"context"
	"strings"
	"sync/atomic"

	"github.com/palyra/palyra/pkg/base/network"
)

// Route is a resolved choice of model, with its fallbacks. It is meant to last
// for one run: once a fallback has answered, the route stays with it. It is
// safe for concurrent use.
type Route struct {
	profile  string
	backends []backend
	current  atomic.Int64
	skipped  []string // why models of the profile are not among the backends
	unready  error    // why the first choice is not, if it is not
	told     atomic.Bool
	network  network.Settings // the caller's
}

// Name is the "provider/model" in use.
func (r *Route) Name() string {
	name, _ := r.backends[r.current.Load()].describe()
	return name
}

// Profile is the name of the profile that chose the model, or "".
func (r *Route) Profile() string { return r.profile }

// Info describes the model in use. What only its server knows is there after Inspect or Generate.
func (r *Route) Info() Info {
	_, info := r.backends[r.current.Load()].describe()
	return info
}

// Inspect asks the model's server what the model can do, if it is one that can say, so that Info has its real
// window. It starts the server of a local model. emit and the error are as for Generate.
func (r *Route) Inspect(ctx context.Context, emit func(Event)) error {
	return r.withFallbacks(ctx, emit, func(ctx context.Context, b backend, emit func(Event)) *Error {
		return b.inspect(ctx, emit)
	})
}

// Generate gets the model's next turn. It calls emit, which may be nil, for one event at a time, and never after
// it has returned. Its error is always an *Error.
func (r *Route) Generate(ctx context.Context, req Request, emit func(Event)) (resp *Response, _ error) {
	err := r.withFallbacks(ctx, emit, func(ctx context.Context, b backend, emit func(Event)) (failure *Error) {
		resp, failure = b.generate(ctx, req, emit)
		return failure
	})
	return resp, err
}

type backendCall func(context.Context, backend, func(Event)) *Error

func (r *Route) withFallbacks(ctx context.Context, emit func(Event), call backendCall) error {
	ctx = network.With(ctx, r.network)
	if emit == nil {
		emit = func(Event) {}
	}
	if len(r.skipped) > 0 && !r.told.Swap(true) {
		emit(Event{Kind: NoticeEvent, Text: strings.Join(r.skipped, "\n")})
	}
	first, n := int(r.current.Load()), len(r.backends)
	for tried := 0; ; tried++ {
		at := (first + tried) % n
		r.current.Store(int64(at))
		failure := call(ctx, r.backends[at], emit)
		switch {
		case failure == nil:
			return nil
		case failure.Kind == Overflow, failure.Kind == Rejected, failure.Kind == Declined, ctx.Err() != nil:
			return failure
		case tried == n-1:
			r.current.Store(int64(first))
			return failure
		}
		next, _ := r.backends[(at+1)%n].describe()
		emit(Event{Kind: RetryEvent, Text: failure.Message + " Falling back to " + next + ".", Spent: failure.Spent})
	}
}
