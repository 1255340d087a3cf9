package web

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/palyra/palyra/pkg/base/build"
	"github.com/palyra/palyra/pkg/base/text"
)

const extractRunes = 600

// provider is a search engine.
type provider struct {
	name, address, keyName string
	search                 func(context.Context, *service, searchInput) (string, error)
}

func providers() []provider {
	return []provider{
		{"brave", "https://api.search.brave.com", "BRAVE_API_KEY", searchBrave},
		{"tavily", "https://api.tavily.com", "TAVILY_API_KEY", searchTavily},
		{"searxng", "", "", searchSearXNG},
		{"parallel", "https://search.parallel.ai/mcp", "", searchParallel},
	}
}

func searchBrave(ctx context.Context, s *service, in searchInput) (string, error) {
	u := s.base.JoinPath("res/v1/web/search")
	u.RawQuery = url.Values{"q": {in.Query}, "count": {strconv.Itoa(in.Limit)}, "text_decorations": {"false"}}.Encode()
	answer, err := s.ask(ctx, u, http.Header{"X-Subscription-Token": {s.key}}, nil)
	found := append(resultsOf(answer.Get("web.results"), "description"), resultsOf(answer.Get("news.results"), "description")...)
	for i, r := range found { // its words are HTML, and its addresses are not
		found[i].title, found[i].extract = html.UnescapeString(r.title), html.UnescapeString(r.extract)
	}
	return listResults(found, in.Limit), err
}

func searchTavily(ctx context.Context, s *service, in searchInput) (string, error) {
	body, _ := json.Marshal(map[string]any{"query": in.Query, "max_results": in.Limit}) // these types cannot fail
	answer, err := s.ask(ctx, s.base.JoinPath("search"), http.Header{"Authorization": {"Bearer " + s.key}}, body)
	return listResults(resultsOf(answer.Get("results"), "content"), in.Limit), err
}

func searchSearXNG(ctx context.Context, s *service, in searchInput) (string, error) {
	u := s.base.JoinPath("search")
	if strings.HasSuffix(s.base.Path, "/search") {
		u = s.base.JoinPath()
	}
	u.RawQuery = url.Values{"q": {in.Query}, "format": {"json"}}.Encode()
	answer, err := s.ask(ctx, u, http.Header{}, nil)
	var boxes []result // what Wikipedia has comes in these, and not among the results
	for _, box := range answer.Get("infoboxes").Array() {
		boxes = append(boxes, result{box.Get("infobox").Str, box.Get("id").Str, box.Get("content").Str})
	}
	found := listResults(append(boxes, resultsOf(answer.Get("results"), "content")...), in.Limit)
	if down := answer.Get("unresponsive_engines"); found == "" && len(down.Array()) > 0 {
		return "", fmt.Errorf("its engines did not answer: %s", text.Line(down.Raw, 300))
	}
	return found, err
}

// searchParallel calls its public MCP server.
func searchParallel(ctx context.Context, s *service, in searchInput) (string, error) {
	transport := &sdk.StreamableClientTransport{Endpoint: s.base.String(), HTTPClient: s.client, MaxEventSize: MaxBytes, DisableStandaloneSSE: true}
	session, err := sdk.NewClient(&sdk.Implementation{Name: "palyra", Version: build.Version}, nil).Connect(ctx, transport, nil)
	if err != nil {
		return "", err
	}
	defer session.Close()
	res, err := session.CallTool(ctx, &sdk.CallToolParams{Name: "web_search", Arguments: map[string]any{"objective": in.Query, "search_queries": []string{in.Query}}})
	if err != nil {
		return "", err
	}
	var answer string
	for _, content := range res.Content {
		if c, ok := content.(*sdk.TextContent); ok {
			answer += c.Text
		}
	}
	if res.IsError {
		return "", errors.New(text.Line(answer, 300))
	}
	if results := gjson.Get(answer, "results"); gjson.Valid(answer) && results.IsArray() {
		return listResults(resultsOf(results, "excerpts"), in.Limit), nil
	}
	return answer, nil
}

// ask posts body, or gets if there is none, and returns the JSON answer.
func (s *service) ask(ctx context.Context, u *url.URL, header http.Header, body []byte) (gjson.Result, error) {
	method := http.MethodGet
	if header.Set("Accept", "application/json"); body != nil {
		method = http.MethodPost
		header.Set("Content-Type", "application/json")
	}
	req, err := http.NewRequestWithContext(ctx, method, u.String(), bytes.NewReader(body))
	if err != nil {
		return gjson.Result{}, err
	}
	req.Header = header
	res, err := s.client.Do(req)
	if err != nil {
		return gjson.Result{}, err
	}
	defer res.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(res.Body, MaxBytes))
	switch {
	case err != nil:
		return gjson.Result{}, err
	case res.StatusCode != http.StatusOK:
		return gjson.Result{}, fmt.Errorf("it answered %s (%s); %s", res.Status, text.Line(string(answer), 200), s.advice(res.StatusCode))
	case !gjson.ValidBytes(answer):
		return gjson.Result{}, errors.New("its answer is not JSON; the user should check search.base_url")
	}
	return gjson.ParseBytes(answer), nil
}

func (s *service) advice(status int) string {
	switch {
	case status == http.StatusTooManyRequests || status >= http.StatusInternalServerError:
		return "try again later"
	case s.keyName != "":
		return "the user should check the key " + s.keyName + ", and their plan"
	case status == http.StatusForbidden:
		return "the user should add json to search.formats in its settings.yml"
	}
	return "the user should check search.base_url"
}

type result struct{ title, address, extract string }

// resultsOf takes each result's extract from a field that holds a text, or a list of them.
func resultsOf(list gjson.Result, extract string) (all []result) {
	for _, r := range list.Array() {
		var about string
		for _, part := range r.Get(extract).Array() {
			about += part.Str + " "
		}
		all = append(all, result{r.Get("title").Str, r.Get("url").Str, about})
	}
	return all
}

func listResults(all []result, limit int) string {
	var listed []string
	for i, r := range all[:min(len(all), limit)] {
		listed = append(listed, fmt.Sprintf("%d. %s\n%s\n%s", i+1, text.Line(r.title, 200), text.Line(r.address, 2000), text.Line(r.extract, extractRunes)))
	}
	return strings.Join(listed, "\n\n")
}
