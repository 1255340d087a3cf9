package mcpclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/palyra/palyra/pkg/store/config"
)

// silentNetwork answers no request.
type silentNetwork struct{}

func (silentNetwork) RoundTrip(r *http.Request) (*http.Response, error) {
	<-r.Context().Done()
	return nil, r.Context().Err()
}

func TestAServerThatNeverStartsIsGivenUp(t *testing.T) {
	defer func(real http.RoundTripper) { http.DefaultTransport = real }(http.DefaultTransport)
	http.DefaultTransport = silentNetwork{}
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		wantAnswer(t, newPool(t).newServer("s", config.MCPServer{URL: "http://a.test"}), "{}", "StartTimeout")
		if took := time.Since(began); took < StartTimeout || took > StartTimeout+10*time.Second {
			t.Errorf("it took %v", took)
		}
		time.Sleep(time.Minute) // for the library's last words to the server
	})
}

func TestACallEndsWithNothingConfigured(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := sdk.NewInMemoryTransports()
		_, err1 := remoteServer(1, "", nil)(nil).Connect(t.Context(), far, nil)
		session, err2 := sdk.NewClient(&sdk.Implementation{Name: "c"}, nil).Connect(t.Context(), near, nil)
		if err := errors.Join(err1, err2); err != nil {
			t.Fatal(err)
		}
		defer session.Close()
		s, began := newPool(t).newServer("s", config.MCPServer{}), time.Now()
		s.link = &link{session: session, ready: make(chan struct{})}
		close(s.link.ready)
		if wantAnswer(t, s, `{"wait":1}`, "DefaultCallTimeout"); time.Since(began) != DefaultCallTimeout {
			t.Errorf("it took %v", time.Since(began))
		}
	})
}

func TestALongDescriptionIsCut(t *testing.T) {
	t.Parallel()
	for past := range 2 {
		far := sdk.NewServer(&sdk.Implementation{Name: "remote"}, nil)
		far.AddTool(&sdk.Tool{Name: "t", Description: strings.Repeat("x", MaxDescriptionBytes+past), InputSchema: map[string]string{"type": "object"}}, nil)
		s := serve(t, sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return far }, nil), "")
		if s.check(t.Context()); len(s.tools) != 1 || strings.Contains(s.tools[0].Description, "left out") != (past == 1) {
			t.Errorf("%d past the limit: got %.100v", past, s.tools)
		}
	}
}

func TestAMessageExactlyAtTheLimitPasses(t *testing.T) {
	const shape = `{"jsonrpc":"2.0","method":"m"%s}`
	var out strings.Builder
	line := fmt.Sprintf(shape, strings.Repeat(" ", MaxReplyBytes-len(shape)+len("%s"))) + "\n"
	if err := copyMessages(&out, strings.NewReader(line)); err != nil || out.String() != line {
		t.Errorf("got %d bytes, %v", out.Len(), err)
	}
}

func FuzzNoiseOnAServersOutputHidesNoMessage(f *testing.F) {
	f.Add("Listening…\r\n{\n[1]")
	f.Fuzz(func(t *testing.T, noise string) {
		const message = `{"jsonrpc":"2.0","id":1,"result":{}}`
		var whole, cut strings.Builder
		input := noise + "\n\ufeff" + message + "\r\n"
		if err := errors.Join(copyMessages(&whole, strings.NewReader(input)), copyMessages(&cut, iotest.OneByteReader(strings.NewReader(input)))); err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(whole.String()) {
			if !json.Valid([]byte(line)) {
				t.Errorf("%q would end the connection", line)
			}
		}
		if !strings.HasSuffix(whole.String(), message+"\n") || cut.String() != whole.String() {
			t.Errorf("got %q, and a byte at a time %q", whole.String(), cut.String())
		}
	})
}

func TestASchemaJustPastTheLimitLeavesItsToolOutAndSaysWhy(t *testing.T) {
	t.Parallel()
	for past := range 2 {
		filler := strings.Repeat("x", MaxSchemaBytes+past-len(`{"description":"","type":"object"}`))
		s := serve(t, sdk.NewStreamableHTTPHandler(remoteServer(1, filler, nil), nil), "")
		var log strings.Builder
		s.pool.c.Log = slog.New(slog.NewTextHandler(&log, nil))
		if s.check(t.Context()); len(s.status().Tools) != 1-past || strings.Contains(log.String(), "MaxSchemaBytes") != (past == 1) {
			t.Errorf("%d past the limit: got %v, and the log says %q", past, s.status(), log.String())
		}
	}
}

// nobody is a listener to which no browser comes.
type nobody struct {
	net.Listener
	closed chan struct{}
}

func (n nobody) Accept() (net.Conn, error) { <-n.closed; return nil, net.ErrClosed }
func (n nobody) Close() error              { close(n.closed); return nil }

func TestALoginThatNobodyAnswersEnds(t *testing.T) {
	defer func(real http.RoundTripper) { http.DefaultTransport = real }(http.DefaultTransport)
	http.DefaultTransport = silentNetwork{}
	synctest.Test(t, func(t *testing.T) {
		l, began := &login{listener: nobody{closed: make(chan struct{})}, show: func(string) error { return nil }}, time.Now()
		if err := l.run(t.Context(), config.MCPServer{URL: "https://a.test"}, nil); err == nil || time.Since(began) != AuthTimeout {
			t.Errorf("a silent server: got %v after %v", err, time.Since(began))
		}
		if _, err := l.fetchCode(t.Context(), &auth.AuthorizationArgs{URL: "https://a.test"}); !strings.Contains(fmt.Sprint(err), "LoginTimeout") {
			t.Errorf("no browser: got %v", err)
		}
	})
}

func TestLongListsAndPromptsAreCut(t *testing.T) {
	t.Parallel()
	far := sdk.NewServer(&sdk.Implementation{Name: "remote"}, nil)
	for i := range MaxListed + 1 {
		far.AddResource(&sdk.Resource{URI: fmt.Sprint("r:", i)}, nil)
		far.AddPrompt(&sdk.Prompt{Name: fmt.Sprint("p", i)}, func(context.Context, *sdk.GetPromptRequest) (*sdk.GetPromptResult, error) {
			return &sdk.GetPromptResult{Messages: []*sdk.PromptMessage{{Role: "user", Content: &sdk.TextContent{Text: strings.Repeat("x", MaxPromptBytes+1)}}}}, nil
		})
	}
	s := serve(t, sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return far }, nil), "")
	if got, err := s.call(t.Context(), listResources); strings.Count(got.Text, "r:") != MaxListed || !strings.Contains(got.Text, "MaxListed") {
		t.Errorf("got %.200q, %v", got.Text, err)
	}
	prompts := s.extrasNow().Prompts
	if got, err := s.expand(t.Context(), prompts[0], ""); len(prompts) != MaxListed || !strings.Contains(got, "left out") {
		t.Errorf("got %d prompts, and %.200q, %v", len(prompts), got, err)
	}
}
