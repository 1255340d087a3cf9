package mcpclient

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/redact"
	"github.com/palyra/palyra/pkg/store/config"
	"github.com/palyra/palyra/pkg/tool"
)

func newPool(t *testing.T) *Pool {
	settings, err := config.Open(filepath.Join(t.TempDir(), "config.toml"))
	if err != nil {
		t.Fatal(err)
	}
	p := New(Config{Settings: settings, Redactor: redact.New(), Getenv: func(string) string { return "" }, Log: slog.New(slog.DiscardHandler)})
	t.Cleanup(p.Close)
	return p
}

// remoteServer has tools t0, t1 and so on, which answer "pong", or wait if told to.
func remoteServer(tools int, description string, options *sdk.ServerOptions) func(*http.Request) *sdk.Server {
	s := sdk.NewServer(&sdk.Implementation{Name: "remote"}, options)
	for i := range tools {
		s.AddTool(&sdk.Tool{Name: fmt.Sprint("t", i), InputSchema: map[string]string{"type": "object", "description": description}},
			func(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
				if strings.Contains(string(req.Params.Arguments), "wait") {
					<-ctx.Done()
				}
				return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: "pong"}}}, nil
			})
	}
	return func(*http.Request) *sdk.Server { return s }
}

func serve(t *testing.T, handler http.Handler, path string) *server {
	web := httptest.NewServer(handler)
	t.Cleanup(web.Close)
	return newPool(t).newServer("s", config.MCPServer{URL: web.URL + path, Headers: map[string]string{"X-Key": "k"}})
}

func wantAnswer(t *testing.T, s *server, input, want string) {
	t.Helper()
	if got, err := s.call(t.Context(), callTool("t0", json.RawMessage(input))); err != nil || !strings.Contains(got.Text, want) || !got.Untrusted {
		t.Errorf("got %+v, %v; want %q, untrusted", got, err, want)
	}
}

// Pitfall 28.
func TestExpiredHTTPSessionIsReplaced(t *testing.T) {
	t.Parallel()
	var current atomic.Pointer[sdk.StreamableHTTPHandler]
	s := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Key") != "k" {
			t.Error("a request lacks the header")
		}
		current.Load().ServeHTTP(w, r)
	}), "")
	for range 3 {
		current.Store(sdk.NewStreamableHTTPHandler(remoteServer(1, "", nil), nil))
		wantAnswer(t, s, "{}", "pong")
	}
}

func TestOldestAndNewestHTTPServersWork(t *testing.T) {
	t.Parallel()
	wantAnswer(t, serve(t, sdk.NewSSEHandler(remoteServer(1, "", nil), nil), "/sse"), "{}", "pong")
	newest := remoteServer(1, "", &sdk.ServerOptions{SupportedProtocolVersions: []string{"2026-07-28"}})
	wantAnswer(t, serve(t, sdk.NewStreamableHTTPHandler(newest, &sdk.StreamableHTTPOptions{Stateless: true}), ""), "{}", "pong")
}

// Pitfall 28.
func TestFailingServerIsLeftAloneForLongerEachTime(t *testing.T) {
	t.Parallel()
	s := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }), "")
	for range 10 {
		s.check(t.Context())
	}
	wantAnswer(t, s, "{}", "tried again in")
	wantAnswer(t, s, "{}", "Authorization header")
	if backoff(0) != 0 || backoff(3) != 4*time.Second || backoff(1000) != MaxBackoff {
		t.Errorf("got the pauses %s, %s and %s", backoff(0), backoff(3), backoff(1000))
	}
}

func TestAServerThatLogsMuchAndDiesShowsItsLastWordsAndNoHalfSecret(t *testing.T) {
	t.Parallel()
	const secret, rest, last = "0123456789abcdefghijklmnopqrstuv", "klmnopqrstuv", "\nthe port is taken\n"
	said := secret + "\n" + strings.Repeat("log ", stderrBytes)[:stderrBytes-len(rest)-1-len(last)] + last
	p := newPool(t)
	p.c.Redactor.Add("KEY", secret)
	s := p.newServer("s", config.MCPServer{Command: "/bin/sh", Args: []string{"-c", `printf %s "$0" >&2; exit 3`, said}})
	s.check(t.Context())
	if got := s.status().Problem; !strings.Contains(got, "the port is taken") || strings.Contains(got, rest) {
		t.Errorf("got %q, want its last line and nothing of the secret", got)
	}
}

func TestHeadersDoNotFollowARedirect(t *testing.T) {
	t.Parallel()
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the other server was called") }))
	defer other.Close()
	wantAnswer(t, serve(t, http.RedirectHandler(other.URL, http.StatusTemporaryRedirect), ""), "{}", "redirects")
}

// Pitfall 28.
func TestServerThatNeverAnswersHoldsUpNoSearch(t *testing.T) {
	t.Parallel()
	good := serve(t, sdk.NewStreamableHTTPHandler(remoteServer(1, "", nil), nil), "")
	silent := good.pool.newServer("silent", config.MCPServer{Command: "/bin/sh", Args: []string{"-c", "while read line; do :; done"}})
	silent.mu.Lock()
	if err := silent.start(false); err != nil {
		t.Fatal(err)
	}
	silent.link.began = time.Now().Add(-SearchWait)
	silent.mu.Unlock()
	good.pool.attachments = []*attachment{{servers: []*server{good, silent}}}
	if found := good.pool.Tools().Find(t.Context(), &tool.Env{}); len(found) != 1 || silent.status().Problem != "" {
		t.Errorf("found %d tools; the silent server, which should still be starting, is %v", len(found), silent.status())
	}
}

func TestSlowCallTimesOut(t *testing.T) {
	t.Parallel()
	s := serve(t, sdk.NewStreamableHTTPHandler(remoteServer(1, "", nil), nil), "")
	s.entry.Timeout.Duration = 50 * time.Millisecond
	wantAnswer(t, s, `{"wait":1}`, "did not answer within 50ms")
}

func TestLimitsOnWhatAServerOffers(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		tools, schemaBytes, known, offered int
	}{
		{MaxOfferedTools, 0, MaxOfferedTools, MaxOfferedTools}, {MaxOfferedTools + 1, 0, MaxOfferedTools + 1, 0},
		{1, MaxOfferedBytes, 1, 0}, {1, MaxSchemaBytes, 0, 0}, {MaxTools + 1, 0, 0, 0},
	} {
		s := serve(t, sdk.NewStreamableHTTPHandler(remoteServer(c.tools, strings.Repeat("x", c.schemaBytes), nil), nil), "")
		s.check(t.Context())
		s.pool.attachments = []*attachment{{servers: []*server{s}}}
		offered := 0
		for _, given := range s.pool.ready(t.Context(), &tool.Env{}) {
			if !given.OnDemand && given.Name != "mcp_servers" {
				offered++
			}
		}
		if status := s.status(); len(status.Tools) != c.known || offered != c.offered || strings.Contains(status.Problem, "MaxTools") != (c.tools > MaxTools) {
			t.Errorf("%+v: %d are known and %d offered, with the error %q", c, len(status.Tools), offered, status.Problem)
		}
	}
	if err := copyMessages(io.Discard, strings.NewReader(strings.Repeat("x", MaxReplyBytes+1)+"\n")); err == nil || !strings.Contains(err.Error(), "MaxReplyBytes") {
		t.Errorf("past MaxReplyBytes, got %v", err)
	}
	if err := newPool(t).Attach(t.Context(), nil, make([]*v1.McpServer, MaxAttached+1), nil); err == nil || !strings.Contains(err.Error(), "MaxAttached") {
		t.Errorf("past MaxAttached, got %v", err)
	}
}

// Pitfall 28.
func TestToolsThatWouldShareANameGetTheirOwn(t *testing.T) {
	tools := gather([]*server{{name: "a", tools: []remote{{Name: "b.c"}, {Name: "b/c"}, {Name: "b_c"}}}, {name: "a_b", tools: []remote{{Name: "c"}}}})
	names := map[string]bool{}
	for _, given := range tools {
		names[given.Name] = true
	}
	if len(names) != 4 || !names["mcp_a_b_c"] {
		t.Errorf("got %v", names)
	}
}
