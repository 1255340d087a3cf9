package model

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/palyra/palyra/pkg/config"
)

const (
	defaultRetryDelay = 500 * time.Millisecond
	maxDoublings      = 4
)

// backend is one model that can be called, with its retries inside.
type backend interface {
	describe() (name string, info Info)
	generate(ctx context.Context, req Request, emit func(Event)) (*Response, *Error)
}

// target is a model behind an HTTP API.
type target struct {
	endpoint
	name, id string
	info     Info
	profile  config.Profile
	learned  *lessons
	tools    *toolRepairs
}

func (t *target) describe() (string, Info) { return t.name, t.info }

func (t *target) generate(ctx context.Context, req Request, emit func(Event)) (*Response, *Error) {
	credentials, err := t.credentials(ctx)
	if err != nil {
		return nil, permanent(Auth, "%s: %v", t.name, err)
	}
	p := t.prepare(req)
	if _, isChat := t.protocol.(chat); isChat && len(p.tools) > MaxChatTools {
		return nil, permanent(Rejected, "%s: %d tools is over the limit of %d (MaxChatTools). Offer fewer.", t.name, len(p.tools), MaxChatTools)
	}
	allowed := *cmp.Or(t.vendor.Retries, new(DefaultRetries))
	for at, retries, again := 0, 0, false; ; again = true {
		resp, failure := t.try(ctx, p, credentials[at], emit)
		t.count(ctx, failure, again)
		if failure != nil && ctx.Err() != nil {
			return nil, stopped(ctx, failure.Spent)
		}
		if t.report(credentials[at], failure); failure == nil {
			return resp, nil
		}
		failure.Message = t.name + ": " + tidy(failure.Message, credentials[at].secret())
		var wait time.Duration
		next, spent := "Trying the next credential.", failure.Kind == Auth || failure.Kind == Quota
		switch {
		case spent && len(credentials) > 1:
			credentials = slices.Delete(credentials, at, at+1)
			at %= len(credentials)
		case failure.limited && at+1 < len(credentials):
			at++
		case failure.Kind == Rejected && t.learn(failure.said, p):
			p, next = t.prepare(req), "Trying again in a form that it may accept."
		case !failure.retry || retries >= allowed || failure.wait > MaxRetryWait:
			return nil, t.explain(failure, retries)
		default:
			if wait = cmp.Or(failure.wait, t.backoff(retries)); failure.limited {
				at = 0
			}
			retries++
			next = fmt.Sprintf("Retry %d of %d in %s.", retries, allowed, wait.Round(time.Millisecond))
		}
		t.router.cfg.Log.Warn("model call failed", "cause", failure.Message, "next", next)
		emit(Event{Kind: RetryEvent, Text: failure.Message + ". " + next, Spent: failure.Spent})
		if !pause(ctx, wait) {
			return nil, stopped(ctx, Usage{})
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
		advice = "Check " + t.vendor.keyVar()
	case e.Kind == Quota:
		advice = "Add credit with the provider, or choose another model"
	case e.Kind == Overflow:
		advice = "Shorten the conversation, or choose a model with a larger context window"
	case e.Kind == Rejected:
		advice = "Change what it objects to, or choose another model"
	}
	e.Message += ". " + advice + "."
	return e
}
