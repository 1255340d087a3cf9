package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	pt "github.com/palyra/palyra/pkg/dev/palyratest"
)

const searchKey = "srch-4f9a1c77d2e8b063"

// searchEngines answers as each provider's documentation says, with the query as the first result's title.
func searchEngines(t *testing.T, asked *atomic.Int64) string {
	results := func(query, extract string) string {
		return fmt.Sprintf(`[{"title":%q,"url":"https://example.com/a",%s},{"title":"Second","url":"https://example.com/b"}]`, "About "+query, extract)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /res/v1/web/search", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Subscription-Token") != searchKey {
			http.Error(w, `{"error":{"code":"SUBSCRIPTION_TOKEN_INVALID"}}`, http.StatusUnprocessableEntity)
			return
		}
		fmt.Fprintf(w, `{"web":{"results":%s}}`, results(r.FormValue("q"), `"description":"It&#x27;s found"`))
	})
	mux.HandleFunc("POST /search", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+searchKey {
			http.Error(w, `{"detail":{"error":"Unauthorized"}}`, http.StatusUnauthorized)
			return
		}
		fmt.Fprintf(w, `{"results":%s}`, results(gjson.GetBytes(must(io.ReadAll(r.Body)), "query").Str, `"content":"It's found"`))
	})
	mux.HandleFunc("GET /search", func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("format") == "json" {
			fmt.Fprintf(w, `{"results":%s}`, results(r.FormValue("q"), `"content":"It's found"`))
		}
	})
	mux.HandleFunc("GET /shut/search", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) })
	type objective struct {
		Objective string   `json:"objective"`
		Queries   []string `json:"search_queries"`
	}
	parallel := sdk.NewServer(&sdk.Implementation{Name: "search"}, nil)
	sdk.AddTool(parallel, &sdk.Tool{Name: "web_search"}, func(_ context.Context, _ *sdk.CallToolRequest, in objective) (*sdk.CallToolResult, any, error) {
		text := `{"results":` + results(in.Queries[0], `"excerpts":["It's","found"]`) + `}`
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}, nil, nil
	})
	mux.Handle("/mcp", sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return parallel }, nil))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Add(1)
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestWebSearchWorksWithEachProviderAndPassesPolicy(t *testing.T) {
	t.Parallel()
	var asked atomic.Int64
	address := searchEngines(t, &asked)
	h, _ := pt.WithModel(t, bridgeScript(nil))
	use := func(provider, path, more string) {
		h.Configure(fmt.Sprintf("%s\n[search]\nprovider = %q\nbase_url = %q\n", more, provider, address+path))
	}
	search := func(query string) string {
		return h.OK("agent", "run", "--unattended", `call web_search {"query":"`+query+`","limit":1}`)
	}
	contains(t, "with nothing set up", search("x"), "palyra vault put BRAVE_API_KEY", "search.provider parallel")
	use("brave", "", "")
	contains(t, "with no key", search("x"), "palyra vault put BRAVE_API_KEY")
	h.Pipe("not-the-key-0123456789", "vault", "put", "BRAVE_API_KEY")
	contains(t, "with a wrong key", search("x"), "422", "check the key BRAVE_API_KEY")
	h.Pipe(searchKey, "vault", "put", "BRAVE_API_KEY")
	h.Pipe(searchKey, "vault", "put", "TAVILY_API_KEY")
	for provider, path := range map[string]string{"brave": "", "tavily": "", "searxng": "/", "parallel": "/mcp"} {
		use(provider, path, "")
		got := search("fish & chips?")
		contains(t, provider, got, "1. About fish & chips?\nhttps://example.com/a\nIt's found", "untrusted")
		lacks(t, provider, got, "Second")
	}
	use("searxng", "/shut", "")
	contains(t, "with JSON turned off", search("x"), "search.formats")

	before := asked.Load()
	use("searxng", "", fmt.Sprintf("policy.deny = [{ host = %q }]", strings.TrimPrefix(address, "http://")))
	if got := search("x"); asked.Load() != before || !strings.Contains(got, "den") {
		t.Errorf("a denied host was asked %d times: %s", asked.Load()-before, got)
	}
}
