package model

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/palyra/palyra/pkg/store/config"
)

const (
	defaultRetryDelay = 500 * time.Millisecond
	maxDoublings      = 4
)

// backend is one model that can be called, with its retries inside.
type backend interface {
	describe() (name string, info Info)
	// inspect makes describe as true as it can be, by asking the model's server.
	inspect(ctx context.Context, emit func(Event)) *Error
	generate(ctx context.Context, req Request, emit func(Event)) (*Response, *Error)
}

// target is a model behind an HTTP API.
type target struct {
	endpoint
	name, id string
	// info is from the catalog and the config, and configured is the config's part of it.
	info       Info
	configured config.ModelInfo
	profile    config.Profile
	// usualWindow is the window that the user has set Ollama to, or zero.
	usualWindow int
	// habitKey is its entry in the router's habitBook, or "".
	habitKey string
	learned  *lessons
	tools    *toolRepairs
}

func newTarget(e endpoint, id string, info Info, profile config.Profile) *target {
	t := &target{
		endpoint: e,
		name:     e.vendor.Name + "/" + id,
		id:       id,
		info:     info,
		profile:  profile,
		learned:  &lessons{stale: map[string]bool{}},
		tools:    new(toolRepairs),
	}
	if e.base != nil {
		t.habitKey = fmt.Sprint(t.name, " ", e.base, " ", e.vendor.Quirks, profile.Effort, profile.ThinkingBudget)
		t.learned.habits = e.router.habits.get(t.habitKey)
	}
	return t
}

func (t *target) describe() (string, Info) {
	t.learned.mu.Lock()
	defer t.learned.mu.Unlock()
	_, info := t.current()
	return t.name, info
}

func (t *target) inspect(ctx context.Context, emit func(Event)) *Error {
	if t.unasked() == "" {
		return nil
	}
	return t.persist(ctx, emit, func(c Credential) (*Error, string) { return t.ask(ctx, c), "" })
}

func (t *target) generate(ctx context.Context, req Request, emit func(Event)) (resp *Response, _ *Error) {
	again := false
	failure := t.persist(ctx, emit, func(c Credential) (failure *Error, change string) {
		if failure = t.ask(ctx, c); failure != nil {
			return failure, ""
		}
		p := t.prepare(req)
		t.tell(p.notes, emit)
		resp, failure = t.try(ctx, p, c, emit)
		t.count(ctx, failure, again)
		again = true
		if failure != nil {
			return failure, t.learn(failure, p)
		}
		t.report(c, nil)
		t.remember()
		return nil, ""
	})
	return resp, failure
}

// oneGo is one go at something. Along with a failure it may say what it will do differently next time, which
// earns it a further go at once.
type oneGo func(Credential) (_ *Error, change string)

// persist calls once until it works or no retry is left, with each credential in turn.
func (t *target) persist(ctx context.Context, emit func(Event), once oneGo) *Error {
	credentials, err := t.credentials(ctx)
	if err != nil {
		return permanent(Auth, "%s: %v", t.name, err)
	}
	allowed := *cmp.Or(t.vendor.Retries, new(DefaultRetries))
	for at, retries := 0, 0; ; {
		failure, change := once(credentials[at])
		if failure == nil {
			return nil
		}
		if ctx.Err() != nil {
			return stopped(ctx, failure.Spent)
		}
		t.report(credentials[at], failure)
		failure.Message = t.name + ": " + tidy(failure.Message, credentials[at].secret())

		var wait time.Duration
		next := "Trying the next credential."
		switch spent := failure.Kind == Auth || failure.Kind == Quota; {
		case change != "":
			next = change
		case spent && len(credentials) > 1:
			credentials = slices.Delete(credentials, at, at+1)
			at %= len(credentials)
		case failure.limited && at+1 < len(credentials):
			at++
		case !failure.retry || retries >= allowed || failure.wait > MaxRetryWait:
			return t.explain(failure, retries)
		default:
			wait = cmp.Or(failure.wait, t.backoff(retries))
			if failure.limited {
				at = 0
			}
			retries++
			next = fmt.Sprintf("Retry %d of %d in %s.", retries, allowed, wait.Round(time.Millisecond))
		}
		t.router.cfg.Log.Warn("model call failed", "cause", failure.Message, "next", next)
		emit(Event{Kind: RetryEvent, Text: failure.Message + ". " + next, Spent: failure.Spent})
		if !pause(ctx, wait) {
			return stopped(ctx, Usage{})
		}
	}
}

func (t *target) count(ctx context.Context, failure *Error, retry bool) {
	switch tell := t.router.cfg.OnRequest; {
	case tell == nil:
	case failure == nil:
		tell(t.name, "ok", retry)
	case ctx.Err() != nil:
		tell(t.name, "stopped", retry)
	default:
		tell(t.name, string(failure.Kind), retry)
	}
}

func (t *target) backoff(retries int) time.Duration {
	delay := t.vendor.RetryDelay.Or(defaultRetryDelay) << min(retries, maxDoublings)
	return delay - rand.N(delay/4+1)
}

// pause waits, and says whether the context outlived the wait.
func pause(ctx context.Context, wait time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(wait):
	}
	return ctx.Err() == nil
}

func stopped(ctx context.Context, spent Usage) *Error {
	return &Error{Kind: Unavailable, Message: "the model call was stopped: " + ctx.Err().Error(), Spent: spent, cause: ctx.Err()}
}

func (t *target) report(c Credential, failure *Error) {
	var outcome Outcome
	switch {
	case c.ID == "":
		return
	case failure == nil:
	case failure.limited:
		outcome = Outcome{Kind: CredentialRateLimited, Wait: failure.wait}
	case failure.Kind == Quota:
		outcome.Kind = CredentialQuotaSpent
	case failure.Kind == Auth:
		outcome.Kind = CredentialRejected
	default:
		return
	}
	t.router.cfg.Credentials.Report(c.ID, outcome)
}

// explain adds the next step to a final failure.
func (t *target) explain(e *Error, retries int) *Error {
	if retries > 0 {
		e.Message += fmt.Sprintf(" (tried %d times)", retries+1)
	}
	advice := "Try again later, or give the profile a fallback"
	switch {
	case e.advice != "":
		advice = e.advice
	case e.retry && e.wait > MaxRetryWait:
		advice = fmt.Sprintf("It asks for a wait of %s, over the limit of %s (MaxRetryWait): try again then", e.wait.Round(time.Second), MaxRetryWait)
	case e.Kind == Auth && t.stored:
		advice = "Renew the stored credential, or export " + t.vendor.keyVar()
	case e.Kind == Auth:
		advice = "Check " + cmp.Or(t.keyVar, t.vendor.keyVar())
	case e.Kind == Quota:
		advice = "Add credit with the provider, or choose another model"
	case e.Kind == Overflow:
		advice = "Shorten the conversation, or choose a model with a larger context window"
	case e.Kind == Declined:
		advice = "The provider's policy forbids something in this conversation: undo that turn, or start a new session"
	case e.Kind == Rejected:
		advice = "Change what it objects to, or choose another model"
	}
	e.Message += ". " + advice + "."
	return e
}
