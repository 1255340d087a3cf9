package model

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/network"
)

// drainTime is how long a finished stream gets to close, so that its connection can be used again.
const drainTime = 100 * time.Millisecond

// attempt is one HTTP request to a model.
type attempt struct {
	*target
	prompt     *prompt
	credential Credential
	draft      draft
	pulse      *pulse
	cancel     context.CancelCauseFunc
	deadline   *time.Timer
	awaited    string // what the deadline is for
}

// try makes one request. A failure's Message is not yet fit to show.
func (t *target) try(ctx context.Context, p *prompt, c Credential, emit func(Event)) (*Response, *Error) {
	if failure := p.check(); failure != nil {
		return nil, failure
	}
	a := &attempt{target: t, prompt: p, credential: c, pulse: startPulse(emit)}
	a.draft.emit = a.pulse.pass
	ctx, a.cancel = context.WithCancelCause(ctx)
	defer a.cancel(nil)
	body, from := p.protocol.encode(p)
	err := a.run(ctx, body)
	a.pulse.stop()

	a.draft.estimateUsage(p.request, err == nil)
	if a.draft.usage.CostUSD == nil {
		a.draft.usage.CostUSD = p.info.cost(a.draft.usage)
	}
	if err == nil {
		return a.draft.response(t.name, p.request.Tools), nil
	}
	err.Spent = a.draft.usage
	if err.Kind == Rejected {
		err.Item = from.find(err.said)
		err.Image = err.Image && p.hasImages()
	}
	return nil, err
}

// check finds what is known to be wrong with a prompt before it is sent.
func (p *prompt) check() *Error {
	if p.isChat() && len(p.tools) > MaxChatTools {
		return permanent(Rejected, "%d tools is over the limit of %d (MaxChatTools)", len(p.tools), MaxChatTools).
			advise("Offer fewer")
	}
	// Versions of Ollama from before "truncate" would drop the oldest messages without a word.
	if window := p.info.ContextWindow; p.protocol == (ollama{}) && window > 0 {
		if size := EstimateTokens(p.request); size > window {
			return permanent(Overflow, "the prompt has about %d tokens, and the window %d", size, window)
		}
	}
	return nil
}

// expect sets the deadline: within that time, what must come. setting is the provider's key for it.
func (a *attempt) expect(within time.Duration, what, setting string) {
	if a.deadline != nil && a.awaited == what {
		a.deadline.Reset(within)
		return
	}
	if a.deadline != nil {
		a.deadline.Stop()
	}
	a.awaited = what
	a.deadline = time.AfterFunc(within, func() {
		late := transient("no %s within %s (providers.%s.%s)", what, within, a.vendor.Name, setting)
		late.retry = what != quietWork // that would be as long and as costly again
		a.cancel(late)
	})
}

const quietWork = "end to the model's hidden work"

// expectMore sets the deadline for the rest of an answer that has begun.
func (a *attempt) expectMore() {
	patience := a.vendor.ProgressTimeout.Or(DefaultProgressTimeout)
	if a.draft.quiet {
		a.expect(max(patience, MaxQuietWork), quietWork, "progress_timeout")
	} else {
		a.expect(patience, "progress", "progress_timeout")
	}
}

// timeout is how long the start of an answer may take, unless the config says.
func (a *attempt) timeout(usual time.Duration) time.Duration {
	p := a.prompt
	thinksUnseen := p.isChat() && (p.info.Thinks.byDefault() || p.effort.level != "")
	if thinksUnseen || a.vendor.OnMachine || access.IsLoopback(a.base.Host) {
		return DefaultOnMachineTimeout
	}
	return usual
}

func (a *attempt) run(ctx context.Context, body []byte) *Error {
	req, err := a.newRequest(ctx, http.MethodPost, a.prompt.protocol.path(), a.credential, body)
	if err != nil {
		return permanent(Unavailable, "%v", err)
	}
	req.Header.Set("Accept", "text/event-stream")
	// llama.cpp offers to keep the connection, and then closes it after a stream, which a quick next request would meet.
	req.Close = a.prompt.server == llamaCpp
	a.expect(a.vendor.HeaderTimeout.Or(a.timeout(DefaultHeaderTimeout)), "response", "header_timeout")
	defer func() { a.deadline.Stop() }()
	resp, err := a.router.client.Do(req)
	if err != nil {
		return a.broken(ctx, err)
	}
	defer resp.Body.Close()
	if resp.Header.Get("Server") == string(llamaCpp) && a.prompt.server == "" {
		return recognized(llamaCpp)
	}
	if resp.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(io.LimitReader(resp.Body, errorBodyBytes))
		return statusError(resp.StatusCode, resp.Header, string(text))
	}
	if strings.HasPrefix(resp.Header.Get("Content-Type"), "text/html") {
		return permanent(Unavailable, "%s answered with a web page", a.base.Host).advise("Check the base URL, which often ends in /v1")
	}
	a.expect(a.vendor.FirstOutputTimeout.Or(a.timeout(DefaultFirstOutputTimeout)), "output", "first_output_timeout")
	if failure := a.read(ctx, resp.Body); failure != nil {
		return failure
	}
	a.deadline.Reset(drainTime)
	_, _ = io.CopyN(io.Discard, resp.Body, errorBodyBytes) // the answer is whole, whatever happens here
	return nil
}

func (a *attempt) read(ctx context.Context, body io.Reader) (failure *Error) {
	d := &a.draft
	dec := a.prompt.protocol.decoder(a.prompt, d)
	readAll := readEvents
	if a.prompt.protocol == (ollama{}) {
		readAll = readLines
	}
	silent := true
	err := readAll(body, func(name, data string) bool {
		silent = false
		size, quiet := d.size, d.quiet
		var last bool
		last, failure = a.take(dec, name, data)
		if d.size != size || d.quiet != quiet { // a keep-alive is not progress
			a.expectMore()
			a.pulse.note(d.doing, d.unseen)
		}
		if failure == nil {
			failure = d.checkSize()
		}
		return failure == nil && !last
	})
	switch {
	case failure != nil:
		return failure
	case d.failure != nil:
		return d.failure
	case errors.Is(err, errEventTooLong):
		return permanent(Unavailable, "an event passed the limit of %d MiB (MaxEventBytes)", MaxEventBytes>>20)
	case err != nil && !d.ended:
		return a.broken(ctx, err)
	}
	failure = dec.finish()
	if failure != nil && silent {
		return transient("%s sent no event of a model's stream", a.base.Host).advise("Check the base URL, and any proxy on the way")
	}
	return failure
}

// take handles one event, and says whether it was the last.
func (a *attempt) take(dec decoder, name, data string) (last bool, _ *Error) {
	switch {
	case name == "error":
		return true, streamError(data)
	case isObject(data):
		return dec.event(gjson.Parse(data))
	case strings.TrimSpace(data) == "[DONE]":
		a.draft.ended = a.draft.ended || a.prompt.isChat()
		return true, nil
	case strings.HasPrefix(data, "[") && validJSON(data):
		return true, streamError(data)
	case name != "ping" && !blank(data):
		return true, transient("the stream held something that is not JSON")
	}
	return false, nil
}

// broken explains a failed connection, by the deadline that closed it if one did.
func (e endpoint) broken(ctx context.Context, err error) *Error {
	if late, ok := errors.AsType[*Error](context.Cause(ctx)); ok {
		return late
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // the URL may hold a key
	}
	failure := transient("the connection to %s failed: %v", e.base.Host, err)
	if errors.Is(err, network.ErrUntrusted) {
		failure.retry = false
		return failure.advise("Then try again")
	}
	return failure.advise("Check that the server is running and can be reached")
}

// address returns the URL of a path, as a protocol gives it. The path may have a query.
func (e endpoint) address(path string) string {
	base := *e.base
	root, versioned := strings.CutSuffix(strings.TrimRight(base.Path, "/"), "/v1")
	if versioned && (strings.HasPrefix(path, "/") || strings.HasPrefix(path, "v1/")) {
		base.Path = root
		base.RawPath = ""
	}
	path, query, _ := strings.Cut(path, "?")
	base.RawQuery = strings.Trim(base.RawQuery+"&"+query, "&")
	return base.JoinPath(path).String()
}

func (e endpoint) newRequest(ctx context.Context, method, path string, c Credential, body []byte) (*http.Request, error) {
	if strings.ContainsFunc(c.secret(), func(r rune) bool { return r < ' ' || r > '~' }) {
		return nil, errors.New("the key holds a line break or another character that no key has: copy it again")
	}
	req, err := http.NewRequestWithContext(ctx, method, e.address(path), bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("the base URL is not valid")
	}
	req.Header.Set("User-Agent", "palyra")
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	_, isAnthropic := e.protocol.(anthropic)
	if isAnthropic {
		req.Header.Set("Anthropic-Version", "2023-06-01")
	}
	for name, value := range e.vendor.Headers {
		req.Header.Set(name, value)
	}
	switch {
	case isAnthropic && c.APIKey != "":
		req.Header.Set("X-Api-Key", c.APIKey)
	case c.secret() != "":
		req.Header.Set("Authorization", "Bearer "+c.secret())
	}
	return req, nil
}
