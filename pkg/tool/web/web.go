// Package web is the web_fetch tool: a page as readable Markdown.
package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/palyra/palyra/pkg/egress"
	"github.com/palyra/palyra/pkg/tool"
)

type input struct {
	URL          string `json:"url"`
	AllowPrivate bool   `json:"allow_private"`
}

// Tool returns web_fetch, which dials through guard.
func Tool(guard egress.Guard) tool.Tool {
	return tool.New(tool.Spec{
		Name: "web_fetch", OnDemand: true,
		Description: "Fetch a URL and read the page as Markdown. It runs no scripts. Set allow_private to ask for a server on this machine or a private network.",
		Schema:      json.RawMessage(`{"type":"object","properties":{"url":{"type":"string"},"allow_private":{"type":"boolean"}},"required":["url"]}`),
	}, func(_ context.Context, _ *tool.Env, in input) (*tool.Action, error) {
		u, err := egress.ParseURL(in.URL)
		if err != nil {
			return nil, err
		}
		guard := guard
		guard.Private = func(to string) bool { return in.AllowPrivate && to == egress.Destination(u) }
		return &tool.Action{
			Title: u.Redacted(), Kind: tool.Fetch, Effects: tool.Effects{Hosts: []tool.Host{{Name: u.Host, Private: in.AllowPrivate}}},
			Run: func(ctx context.Context, _ tool.Permit, _ io.Writer) (tool.Result, error) {
				return fetch(ctx, guard, u)
			},
		}, nil
	})
}

func fetch(ctx context.Context, guard egress.Guard, u *url.URL) (tool.Result, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, Timeout, fmt.Errorf("the page took more than %v (web.Timeout); try again later", Timeout))
	defer cancel()
	client := http.Client{Transport: guard.Transport(), CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if len(via) > MaxRedirects {
			return fmt.Errorf("it redirects more than %d times (web.MaxRedirects); try the browser", MaxRedirects)
		}
		// Policy judged only the first host, so another needs a call of its own.
		if strings.TrimPrefix(strings.ToLower(next.URL.Host), "www.") != strings.TrimPrefix(u.Host, "www.") {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	defer client.CloseIdleConnections()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return tool.Result{}, err
	}
	req.Header.Set("User-Agent", "Mozilla/5.0 (compatible; Palyra)")
	req.Header.Set("Accept", "text/markdown, text/html;q=0.9, */*;q=0.5")
	res, err := client.Do(req)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return tool.Result{}, failed.Err
	}
	defer res.Body.Close()
	if next, err := res.Location(); err == nil && res.StatusCode/100 == 3 {
		return tool.Result{Text: "It redirects to another host. To follow, fetch " + next.String(), Untrusted: true}, nil
	}
	body, err := io.ReadAll(io.LimitReader(res.Body, MaxBytes+1))
	if err != nil {
		return tool.Result{}, fmt.Errorf("read %s: %w", u.Host, err)
	}
	head := fmt.Sprintf("%s (status %d)\n", res.Request.URL.Redacted(), res.StatusCode)
	if len(body) > MaxBytes {
		body, head = body[:MaxBytes], head+fmt.Sprintf("Only the first %d MiB were read (web.MaxBytes).\n", MaxBytes>>20)
	}
	page, err := readable(body, res.Header.Get("Content-Type"), res.Request.URL)
	return tool.Result{Text: head + "\n" + page, Failed: res.StatusCode >= 400, Untrusted: true}, err
}
