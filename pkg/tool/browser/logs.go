package browser

import (
	"cmp"
	"context"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/page"
	"github.com/palyra/palyra/pkg/safety/egress"
)

const (
	masked          = "MASKED"
	maxOpenRequests = 2000
	maxHeaders      = 32
)

// ring is a log that keeps its newest entries.
type ring[T any] struct {
	entries []*T
	dropped int32
}

func (r *ring[T]) add(entry *T, most int32) {
	if r.entries = append(r.entries, entry); len(r.entries) > int(most) {
		r.entries, r.dropped = r.entries[1:], r.dropped+1
	}
}

// request is one that has not ended.
type request struct {
	entry       *v1.BrowserNetworkEntry
	destination string
	// top means that it loads a tab's own document, and awaited that an action waits for it.
	top, awaited bool
}

type remoteValue struct {
	Value       json.RawMessage
	Description string
}

func (v remoteValue) String() string {
	var s string
	if json.Unmarshal(v.Value, &s) == nil {
		return s
	}
	return cmp.Or(v.Description, string(v.Value))
}

func (s *session) onConsole(e *event) {
	level, words := e.Type, []string{}
	switch e.Method {
	case "Runtime.consoleAPICalled":
		for _, arg := range e.Args {
			words = append(words, arg.String())
		}
	case "Runtime.exceptionThrown":
		level, words = "error", []string{e.ExceptionDetails.Text, e.ExceptionDetails.Exception.String()}
	default:
		return
	}
	s.console.add(&v1.BrowserConsoleEntry{Time: timestamppb.Now(), Level: level, Text: s.clean(strings.Join(words, " "))}, s.budget.MaxLogEntries)
}

func (s *session) onNetwork(t *tab, e *event) {
	switch r := s.requests[e.RequestID]; {
	case e.Method == "Network.requestWillBeSent":
		if r != nil {
			r.entry.Status = e.RedirectResponse.Status
		}
		s.begin(t, e)
	case r == nil:
	case e.Method == "Network.responseReceived":
		if r.entry.Status = e.Response.Status; r.top {
			t.status = r.entry.Status
		}
	case e.Method == "Network.loadingFinished":
		delete(s.requests, e.RequestID)
	case e.Method == "Network.loadingFailed":
		delete(s.requests, e.RequestID)
		why := fault.State("%s did not load (%s); check the URL, or try again", r.destination, e.ErrorText)
		if !e.Canceled {
			why = cmp.Or(s.proxy.Failure(r.destination), why)
		}
		if r.entry.Error = why.Error(); r.top && !e.Canceled {
			t.failure = why
		}
	}
}

func (s *session) begin(t *tab, e *event) {
	u, err := url.Parse(e.Request.URL)
	if err != nil || u.Host == "" {
		return
	}
	entry := &v1.BrowserNetworkEntry{Time: timestamppb.Now(), Method: s.clean(e.Request.Method), Url: s.clean(maskURL(e.Request.URL)), RequestHeaders: map[string]string{}}
	for name, value := range e.Request.Headers {
		if isCredential(name) {
			value = masked
		} else if strings.EqualFold(name, "Referer") {
			value = maskURL(value)
		}
		if len(entry.RequestHeaders) < maxHeaders {
			entry.RequestHeaders[s.clean(name)] = s.clean(value)
		}
	}
	if s.network.add(entry, s.budget.MaxLogEntries); len(s.requests) >= maxOpenRequests {
		clear(s.requests)
	}
	s.requests[e.RequestID] = &request{
		entry: entry, destination: egress.Destination(u), top: e.Type == "Document" && e.FrameID == t.id,
		awaited: slices.Contains([]string{"Document", "XHR", "Fetch", "Script"}, e.Type),
	}
}

func isCredential(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc([]string{"auth", "cookie", "token", "key", "secret", "pass", "pw", "sig", "sess", "sid", "code", "credential", "csrf", "xsrf", "jwt", "otp"},
		func(part string) bool { return strings.Contains(name, part) })
}

// maskURL drops a URL's user and fragment, and masks parameters that are named like credentials.
func maskURL(raw string) string {
	u, err := url.Parse(raw)
	if err != nil {
		return masked
	}
	u.User, u.Fragment, u.RawQuery = nil, "", maskQuery(u.RawQuery, isCredential)
	return u.String()
}

func maskQuery(query string, hide func(name string) bool) string {
	pairs := strings.Split(query, "&")
	for i, pair := range pairs {
		if name, _, _ := strings.Cut(pair, "="); hide(name) {
			pairs[i] = name + "=" + masked
		}
	}
	return strings.Join(pairs, "&")
}

// address returns a tab's URL to show. It stays usable, so only a password is
// masked, which a form may have put there and may be too short to know by its value.
func (s *session) address(t *tab) string {
	u, err := url.Parse(t.url)
	if err != nil {
		return s.clean(t.url)
	}
	u.User, u.RawQuery = nil, maskQuery(u.RawQuery, func(name string) bool {
		name = strings.ToLower(name)
		return strings.Contains(name, "passw") || name == "pass" || name == "pwd" || name == "pw"
	})
	return s.clean(u.String())
}

// list returns copies of a page of what read, which runs under the lock, finds in a session.
func list[M proto.Message](ctx context.Context, s *Service, id *v1.CanonicalId, req page.Request, read func(*session) []M) (items []M, next string, err error) {
	one, err := s.find(ctx, id)
	if err != nil {
		return nil, "", err
	}
	one.mu.Lock()
	defer one.mu.Unlock()
	found, next, err := page.Of(read(one), req)
	for _, item := range found {
		items = append(items, proto.CloneOf(item))
	}
	return items, next, cmp.Or(context.Cause(one.life), err)
}

func (s *Service) ConsoleLog(ctx context.Context, req *v1.ConsoleLogRequest) (res *v1.ConsoleLogResponse, err error) {
	res = new(v1.ConsoleLogResponse)
	res.Entries, res.NextPageToken, err = list(ctx, s, req.SessionId, req, func(one *session) []*v1.BrowserConsoleEntry {
		res.Dropped = one.console.dropped
		return one.console.entries
	})
	return res, err
}

func (s *Service) NetworkLog(ctx context.Context, req *v1.NetworkLogRequest) (res *v1.NetworkLogResponse, err error) {
	res = new(v1.NetworkLogResponse)
	res.Entries, res.NextPageToken, err = list(ctx, s, req.SessionId, req, func(one *session) []*v1.BrowserNetworkEntry {
		res.Dropped = one.network.dropped
		return one.network.entries
	})
	return res, err
}
