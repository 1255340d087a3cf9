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

	"github.com/palyra/palyra/pkg/loopback"
)

// drainTime is how long a finished stream gets to close, so that its connection can be used again.
const drainTime = 100 * time.Millisecond

// attempt is one HTTP request to a model.
type attempt struct {
	*target
	prompt     *prompt
	credential Credential
	draft      draft
	cancel     context.CancelCauseFunc
	deadline   *time.Timer
}

// try makes one request. A failure's Message is not yet fit to show.
func (t *target) try(ctx context.Context, p *prompt, c Credential, emit func(Event)) (*Response, *Error) {
	a := &attempt{target: t, prompt: p, credential: c, draft: draft{emit: emit}}
	ctx, a.cancel = context.WithCancelCause(ctx)
	defer a.cancel(nil)
	body, from := t.protocol.encode(p)
	err := a.run(ctx, body)
	if a.draft.usage.CostUSD == nil {
		a.draft.usage.CostUSD = t.info.cost(a.draft.usage)
	}
	if err == nil {
		return a.draft.response(t.name, p.request.Tools), nil
	}
	if err.Spent = a.draft.usage; err.Kind == Rejected {
		err.Item, err.Image = from.find(err.said), err.Image && p.hasImages()
	}
	return nil, err
}

// expect replaces the running deadline.
func (a *attempt) expect(within time.Duration, what, setting string) {
	if a.deadline != nil {
		a.deadline.Stop()
	}
	a.deadline = time.AfterFunc(within, func() {
		a.cancel(transient("no %s within %s (providers.%s.%s)", what, within, a.vendor.Name, setting))
	})
}

func (a *attempt) timeout(usual time.Duration) time.Duration {
	if a.vendor.OnMachine || loopback.Is(a.base.Host) {
		return DefaultOnMachineTimeout
	}
	return usual
}

func (a *attempt) run(ctx context.Context, body []byte) *Error {
	req, err := a.newRequest(ctx, http.MethodPost, a.protocol.path(), a.credential, body)
	if err != nil {
		return permanent(Unavailable, "%v", err)
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "text/event-stream")
	a.expect(a.vendor.HeaderTimeout.Or(a.timeout(DefaultHeaderTimeout)), "response", "header_timeout")
	defer func() { a.deadline.Stop() }()
	resp, err := a.router.client().Do(req)
	if err != nil {
		return a.broken(ctx, err)
	}
	defer resp.Body.Close()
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
	d, dec := &a.draft, a.protocol.decoder(a.prompt, &a.draft)
	patience := a.vendor.ProgressTimeout.Or(DefaultProgressTimeout)
	_, isChat := a.protocol.(chat)
	silent := true
	a.router.streams.Add(1)
	defer a.router.streams.Add(-1)
	err := readEvents(&pacedReader{Reader: body, open: &a.router.streams, begun: func() bool { return d.size > unpacedBytes }}, func(name, data string) bool {
		silent = false
		before, last := d.size, false
		switch {
		case name == "error":
			failure = streamError(data)
		case isObject(data):
			last, failure = dec.event(gjson.Parse(data))
		case strings.TrimSpace(data) == "[DONE]":
			last, d.ended = true, d.ended || isChat
		case strings.HasPrefix(data, "[") && validJSON(data):
			failure = streamError(data)
		case name != "ping" && !blank(data):
			failure = transient("the stream held something that is not JSON")
		}
		switch {
		case d.size == before: // a keep-alive is not progress
		case before == 0:
			a.expect(patience, "progress", "progress_timeout")
		default:
			a.deadline.Reset(patience)
		}
		if failure == nil {
			failure = d.checkSize()
		}
		return failure == nil && !last
	})
	switch {
	case failure != nil:
		return failure
	case errors.Is(err, errEventTooLong):
		return permanent(Unavailable, "an event passed the limit of %d MiB (MaxEventBytes)", MaxEventBytes>>20)
	case err != nil && !d.ended:
		return a.broken(ctx, err)
	}
	if failure = dec.finish(); failure != nil && silent {
		return transient("%s sent no event of a model's stream", a.base.Host).advise("Check the base URL, and any proxy on the way")
	}
	return failure
}

// broken explains a failed connection, by the deadline that closed it if one did.
func (a *attempt) broken(ctx context.Context, err error) *Error {
	if late, ok := errors.AsType[*Error](context.Cause(ctx)); ok {
		return late
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // the URL may hold a key
	}
	return transient("the connection to %s failed: %v", a.base.Host, err).advise("Check that the server is running and can be reached")
}

func (e endpoint) newRequest(ctx context.Context, method, path string, c Credential, body []byte) (*http.Request, error) {
	if strings.ContainsFunc(c.secret(), func(r rune) bool { return r < ' ' || r > '~' }) {
		return nil, errors.New("the key holds a line break or another character that no key has: copy it again")
	}
	if strings.HasSuffix(strings.TrimRight(e.base.Path, "/"), "/v1") {
		path = strings.TrimPrefix(path, "v1/")
	}
	req, err := http.NewRequestWithContext(ctx, method, e.base.JoinPath(path).String(), bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("the base URL is not valid")
	}
	req.Header.Set("User-Agent", "palyra")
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
