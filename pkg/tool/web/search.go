package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/store/config"
	"github.com/palyra/palyra/pkg/tool"
)

const defaultResults = 8

var errNoProvider = errors.New("web search is not set up. Tell the user to do one of these:\n" +
	"- Brave or Tavily, with a key: `palyra vault put BRAVE_API_KEY` or `palyra vault put TAVILY_API_KEY`\n" +
	"- Parallel, which needs no key: `palyra config set search.provider parallel`\n" +
	"- a SearXNG server: `palyra config set search.provider searxng` and `palyra config set search.base_url URL`\n" +
	"Until then, web_fetch reads any URL that you know")

// Searcher makes the tool web_search.
type Searcher struct {
	Settings func() config.Search
	// Key returns the secret with a name, or "".
	Key func(ctx context.Context, name string) (string, error)
	// Transport is not guarded, since it goes only where the user's settings say.
	Transport http.RoundTripper
}

type searchInput struct {
	Query string `json:"query"`
	Limit int    `json:"limit"`
}

// Tool returns web_search.
func (s Searcher) Tool() tool.Tool {
	return tool.New(tool.Spec{
		Name: "web_search", OnDemand: true,
		Description: "Search the web. It gives titles, URLs and extracts; web_fetch reads a result whole.",
		Schema:      json.RawMessage(`{"type":"object","properties":{"query":{"type":"string"},"limit":{"type":"integer"}},"required":["query"]}`),
	}, s.prepare)
}

func (s Searcher) prepare(ctx context.Context, env *tool.Env, in searchInput) (*tool.Action, error) {
	if in.Query = strings.TrimSpace(in.Query); in.Query == "" || len(in.Query) > MaxQueryBytes {
		return nil, fmt.Errorf("a query has 1 to %d bytes (web.MaxQueryBytes)", MaxQueryBytes)
	}
	if env.Mask != nil {
		in.Query = env.Mask(in.Query)
	}
	in.Limit = min(cmp.Or(max(in.Limit, 0), defaultResults), MaxResults)
	chosen, err := s.choose(ctx)
	if err != nil {
		return nil, err
	}
	return &tool.Action{
		Title: in.Query, Kind: tool.Fetch,
		Effects: effect.Effects{Hosts: []effect.Host{{Name: strings.ToLower(chosen.base.Host), Chosen: true}}},
		Run: func(ctx context.Context, _ effect.Permit, _ io.Writer) (tool.Result, error) {
			ctx, cancel := context.WithTimeoutCause(ctx, Timeout, fmt.Errorf("it took more than %v (web.Timeout)", Timeout))
			defer cancel()
			found, err := chosen.search(ctx, chosen, in)
			if err != nil { // which may quote the server
				return tool.Result{Text: fmt.Sprintf("The search with %s failed: %v", chosen.name, err), Failed: true, Untrusted: true}, nil
			}
			return tool.Result{Text: cmp.Or(found, "Nothing was found."), Untrusted: true}, nil
		},
	}, nil
}

// service is a provider that is ready for use.
type service struct {
	provider
	base   *url.URL
	key    string
	client *http.Client
}

func (s Searcher) choose(ctx context.Context) (*service, error) {
	settings := s.Settings()
	for _, p := range providers() {
		named := strings.EqualFold(settings.Provider, p.name)
		if !named && (settings.Provider != "" || settings.BaseURL != "" || p.keyName == "") {
			continue
		}
		chosen, err := s.open(ctx, p, cmp.Or(settings.BaseURL, p.address))
		if named || err == nil {
			return chosen, err
		}
	}
	return nil, errNoProvider
}

func (s Searcher) open(ctx context.Context, p provider, address string) (_ *service, err error) {
	// A redirect is not followed, since policy judged only this host, and the key is for it alone.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	chosen := &service{provider: p, client: &http.Client{Transport: s.Transport, CheckRedirect: stay}}
	if chosen.base, err = url.Parse(address); err != nil || address == "" {
		return nil, fmt.Errorf("%s has no address. Tell the user to run `palyra config set search.base_url URL`", p.name)
	}
	if p.keyName == "" {
		return chosen, nil
	}
	if chosen.key, err = s.Key(ctx, p.keyName); err == nil && chosen.key == "" {
		err = fmt.Errorf("%s has no key. Tell the user to run `palyra vault put %s`", p.name, p.keyName)
	}
	return chosen, err
}
