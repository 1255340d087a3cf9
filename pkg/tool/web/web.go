// Package web holds the tools web_fetch, which gives a page as Markdown, and web_search.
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

	"github.com/palyra/palyra/pkg/base/document"
	"github.com/palyra/palyra/pkg/base/webpage"
	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/safety/egress"
	"github.com/palyra/palyra/pkg/tool"
)

type input struct {
	URL          string `json:"url"`
	AllowPrivate bool   `json:"allow_private"`
	Page         int    `json:"page"`
}

// Tool returns web_fetch, which dials through guard.
func Tool(guard egress.Guard) tool.Tool {
	return tool.New(tool.Spec{
		Name: "web_fetch", OnDemand: true,
		Description: "Fetch a URL and read the page, or the PDF, Word or Excel file, as Markdown. It runs no scripts. Set allow_private to ask for a server on this machine or a private network.",
		Schema: json.RawMessage(`{"type":"object","properties":{"url":{"type":"string"},"allow_private":{"type":"boolean"},` +
			`"page":{"type":"integer","description":"First page of a PDF"}},"required":["url"]}`),
	}, func(_ context.Context, env *tool.Env, in input) (*tool.Action, error) {
		u, err := egress.ParseURL(in.URL)
		if err != nil {
			return nil, err
		}
		guard := guard
		guard.Private = func(to string) bool { return in.AllowPrivate && to == egress.Destination(u) }
		guard.Via = env.ProxyFor(u)
		own := guard.Via != nil
		return &tool.Action{
			Title: u.Redacted(), Kind: tool.Fetch,
			Effects: effect.Effects{Hosts: []effect.Host{{Name: u.Host, URL: u.String(), Private: in.AllowPrivate || own, Own: own}}},
			Run: func(ctx context.Context, _ effect.Permit, _ io.Writer) (tool.Result, error) {
				return fetch(ctx, guard, u, in.Page)
			},
		}, nil
	})
}

func fetch(ctx context.Context, guard egress.Guard, u *url.URL, firstPage int) (tool.Result, error) {
	timed, cancel := context.WithTimeoutCause(ctx, Timeout, fmt.Errorf("the page took more than %v (web.Timeout); try again later", Timeout))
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
	req, err := http.NewRequestWithContext(timed, http.MethodGet, u.String(), nil)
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
	body, err := readBody(res.Body)
	if err != nil {
		return tool.Result{}, fmt.Errorf("read %s: %w", u.Host, err)
	}
	head := fmt.Sprintf("%s (status %d)\n", res.Request.URL.Redacted(), res.StatusCode)
	if document.KindOf(body) != "" {
		read, err := document.Read(ctx, u.Redacted(), body, document.Span{Page: firstPage, Bytes: MaxPDFTextBytes})
		return tool.Result{Text: head + "\n" + read.Markdown + read.Rest(), Failed: res.StatusCode >= 400, Untrusted: true}, err
	}
	if len(body) > MaxBytes {
		body, head = body[:MaxBytes], head+fmt.Sprintf("Only the first %d MiB were read (web.MaxBytes).\n", MaxBytes>>20)
	}
	page, err := webpage.Text(body, res.Header.Get("Content-Type"), res.Request.URL)
	return tool.Result{Text: head + "\n" + page, Failed: res.StatusCode >= 400, Untrusted: true}, err
}

// readBody reads just past MaxBytes, or further in a document, which cannot be read from its start alone.
func readBody(r io.Reader) ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(r, MaxBytes+1))
	if err != nil || len(body) <= MaxBytes || document.KindOf(body) == "" {
		return body, err
	}
	rest, err := io.ReadAll(io.LimitReader(r, document.MaxBytes-MaxBytes))
	return append(body, rest...), err
}
