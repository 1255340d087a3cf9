package model

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/palyra/palyra/pkg/model/modeltest"
	"github.com/palyra/palyra/pkg/store/config"
)

// roundTripper stands in for the network, so that the clock can be a fake one.
type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// stalling returns a router whose servers send the start of a stream, or with none not even headers.
func stalling(start string) *Router {
	return &Router{client: &http.Client{Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
		if start == "" {
			<-r.Context().Done()
			return nil, r.Context().Err()
		}
		rest, w := io.Pipe()
		context.AfterFunc(r.Context(), func() { w.CloseWithError(r.Context().Err()) })
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(io.MultiReader(strings.NewReader(start), rest))}, nil
	})}}
}

// Pitfall 4.
func TestEachDeadlineHoldsWithNothingConfigured(t *testing.T) {
	for _, c := range []struct {
		host, start, setting string
		want                 time.Duration
	}{
		{"a.test", "", "header_timeout", DefaultHeaderTimeout},
		{"a.test", ": keep-alive\n\n", "first_output_timeout", DefaultFirstOutputTimeout},
		{"a.test", stream(content("Hello")).Body, "progress_timeout", DefaultProgressTimeout},
		{"localhost", "", "header_timeout", DefaultOnMachineTimeout},
		{"localhost", ": keep-alive\n\n", "first_output_timeout", DefaultOnMachineTimeout},
	} {
		synctest.Test(t, func(t *testing.T) {
			target := newTarget(endpoint{router: stalling(c.start), protocol: chat{}, base: &url.URL{Scheme: "http", Host: c.host}}, "m", Info{}, config.Profile{})
			began := time.Now()
			_, err := target.try(t.Context(), target.prepare(request()), Credential{}, func(Event) {})
			contains(t, err.Message, c.setting)
			equal(t, c.setting, time.Since(began), c.want)
		})
	}
}

func TestWhatIsExactlyAtEachLimitIsTaken(t *testing.T) {
	t.Parallel()
	req := Request{Messages: []Message{user("hi")}}
	for i := range MaxChatTools {
		req.Tools = append(req.Tools, ToolSpec{Name: fmt.Sprint("t", i)})
	}
	resp := serve(t, modeltest.Chat, scripted{Calls: slices.Repeat([]call{{Name: "t0", Input: "{}"}}, MaxAnswerParts)}).ask(req)
	equal(t, "calls", len(resp.Message.Parts), MaxAnswerParts)

	f := serve(t, modeltest.Chat, scripted{Status: 429, Header: http.Header{"Retry-After": {fmt.Sprint(MaxRetryWait.Seconds())}}})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, _ = f.route.Generate(ctx, request(), func(e Event) { f.record(e); cancel() })
	contains(t, f.shown(RetryEvent), "in 10m0s")
}

func TestAnEventExactlyAtItsLimitIsRead(t *testing.T) {
	t.Parallel()
	for past, want := range []error{nil, errEventTooLong} {
		err := readEvents(strings.NewReader("data: "+strings.Repeat("a", MaxEventBytes+past)+"\r\n\r\n"), func(_, _ string) bool { return true })
		equal(t, "error", err, want)
	}
}
