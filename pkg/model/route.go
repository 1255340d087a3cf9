package model

import (
	"context"
	"strings"
	"sync/atomic"
)

// Route is a resolved choice of model, with its fallbacks. It is meant to last
// for one run: once a fallback has answered, the route stays with it. It is
// safe for concurrent use.
type Route struct {
	profile  string
	backends []backend
	current  atomic.Int64
	skipped  []string // why models of the profile are not among the backends
	told     atomic.Bool
}

// Name is the "provider/model" in use.
func (r *Route) Name() string {
	name, _ := r.backends[r.current.Load()].describe()
	return name
}

// Profile is the name of the profile that chose the model, or "".
func (r *Route) Profile() string { return r.profile }

// Info describes the model in use.
func (r *Route) Info() Info {
	_, info := r.backends[r.current.Load()].describe()
	return info
}

// Generate gets the model's next turn. It calls emit, which may be nil, on the
// caller's goroutine. Its error is always an *Error.
func (r *Route) Generate(ctx context.Context, req Request, emit func(Event)) (*Response, error) {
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
		resp, failure := r.backends[at].generate(ctx, req, emit)
		switch {
		case failure == nil:
			return resp, nil
		case failure.Kind == Overflow, failure.Kind == Rejected, ctx.Err() != nil:
			return nil, failure
		case tried == n-1:
			r.current.Store(int64(first))
			return nil, failure
		}
		next, _ := r.backends[(at+1)%n].describe()
		emit(Event{Kind: RetryEvent, Text: failure.Message + " Falling back to " + next + ".", Spent: failure.Spent})
	}
}
