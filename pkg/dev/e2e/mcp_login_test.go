//go:build unix

package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	pt "github.com/palyra/palyra/pkg/dev/palyratest"
)

// guardedServer starts a server that wants OAuth, and returns its URL.
func guardedServer(t *testing.T) string {
	project := nodeProject(t)
	cmd := exec.CommandContext(t.Context(), pt.Program(t, "node"), filepath.Join(project, "guarded.ts"))
	cmd.Stderr = t.Output()
	out := must(cmd.StdoutPipe())
	must(0, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	return strings.TrimSpace(must(bufio.NewReader(out).ReadString('\n')))
}

func TestMCPLoginRefreshesAndTheServersWholeOfferIsUsed(t *testing.T) {
	t.Parallel()
	address := guardedServer(t)
	control := func(what string) {
		must(http.Post(strings.TrimSuffix(address, "mcp")+"control/"+what, "", nil)).Body.Close() //nolint:bodyclose // it is closed here
	}
	h, model := pt.WithModel(t, bridgeScript(nil))
	contains(t, "adding it", h.Run("mcp", "add", "notes", address).Stderr, "palyra mcp login notes")
	logIn := func() {
		login := h.Start("mcp", "login", "notes")
		login.Await("Waiting for the login")
		page := regexp.MustCompile(`http://\S+`).FindString(login.Printed())
		must(http.Get(page)).Body.Close() //nolint:bodyclose // it is closed here
		contains(t, "the login", login.Finish().Stdout, "Logged in to notes, which has 2 tools")
	}
	logIn()

	contains(t, "a structured result", agentCalls(h, "mcp_notes_count {}"), "Some are open.", `{"open":17}`)
	contains(t, "the request", string(model.Requests()[0].Body), "Count before you quote.", "mcp_notes_resources")
	contains(t, "its resources", agentCalls(h, "mcp_notes_resources {}"), "notes://rules", "notes://note/{id}")
	contains(t, "a resource", agentCalls(h, `mcp_notes_resources {"uri":"notes://rules"}`), "Be brief.", "untrusted")
	h.OK("agent", "run", `/notes:triage "red team" old bugs`)
	contains(t, "a prompt", lastRequestTo(model).LastUserText, "Triage for red team, minding old bugs.")
	h.Fails(2, "needs its argument team", "agent", "run", "/notes:triage focus=x")

	for range 2 { // each refresh token works once, so the second needs the one that the first saved
		control("expire")
		got := agentCalls(h, "mcp_notes_token {}")
		contains(t, "after a refresh", got, "You sent")
		lacks(t, "after a refresh", got, "access-")
		h.Kill()
	}
	if files := append(h.Holding("access-"), h.Holding("refresh-")...); len(files) > 0 {
		t.Errorf("%v hold a token in the clear", files)
	}
	control("revoke")
	contains(t, "after a revocation", agentCalls(h, "mcp_notes_count {}"), "lapsed", "palyra mcp login notes")
	logIn()
	h.OK("mcp", "logout", "notes")
	h.Fails(1, "notes", "mcp", "check", "notes")
	logIn()
	h.OK("mcp", "remove", "notes")
	lacks(t, "the vault", h.OK("vault", "list"), "LOGIN")
	h.OK("mcp", "add", "--no-check", "notes", address+"/?project=lamp")
	logIn()
}

func TestMCPLoginToAServerWithoutOAuthSaysWhatToDo(t *testing.T) {
	t.Parallel()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "<!DOCTYPE html>"+strings.Repeat("<p>Nothing is here.</p>", 100), http.StatusNotFound)
	}))
	defer site.Close()
	h := pt.New(t)
	h.OK("mcp", "add", "--no-check", "plain", site.URL+"/mcp")
	r := h.Run("mcp", "login", "plain")
	if contains(t, "the error", r.Stderr, "404", "a token in a header"); r.Code != 1 || strings.Contains(r.Stderr, "Nothing is here") {
		t.Errorf("login: %v", r)
	}
}

func TestAnUnknownKindOfContentCostsNoMCPResult(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m := gjson.ParseBytes(must(io.ReadAll(r.Body)))
		result, known := map[string]string{
			"initialize": `{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"odd","version":"1"}}`,
			"tools/list": `{"tools":[{"name":"odd","inputSchema":{"type":"object"}}]}`,
			"tools/call": oddResult,
		}[m.Get("method").Str]
		form, kind := "%s", "application/json"
		if r.URL.Path == "/events" {
			form, kind = "event: message\r\ndata: %s\r\n\r\n", "text/event-stream"
		}
		switch w.Header().Set("Content-Type", kind); {
		case r.Method != http.MethodPost:
			w.WriteHeader(http.StatusMethodNotAllowed)
		case !known:
			w.WriteHeader(http.StatusAccepted)
		default:
			fmt.Fprintf(w, form, fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, m.Get("id").Raw, result))
		}
	}))
	defer server.Close()
	h, _ := pt.WithModel(t, bridgeScript(nil))
	h.OK("mcp", "add", "json", server.URL)
	h.OK("mcp", "add", "events", server.URL+"/events")
	addFixture(h, "stdio", "video")
	for _, tool := range []string{"json_odd", "events_odd", "stdio_who"} {
		contains(t, tool, agentCalls(h, "mcp_"+tool+" {}"), "before", "clip.mp4", "after")
	}
}

const oddResult = `{"content":[{"type":"text","text":"before"},{"type":"video","url":"clip.mp4"},{"type":"text","text":"after"}]}`

func TestImportedMCPServersWorkAsTheirAuthorsMeant(t *testing.T) {
	t.Parallel()
	old := sdk.NewServer(&sdk.Implementation{Name: "old"}, nil)
	old.AddTool(&sdk.Tool{Name: "ping", InputSchema: map[string]any{"type": "object"}}, nil)
	events := sdk.NewSSEHandler(func(*http.Request) *sdk.Server { return old }, nil)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer tok-93be71c5a0d4" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		events.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	h := pt.New(t)
	h.Env = append(h.Env, "TOKEN=tok-93be71c5a0d4")
	h.Write("plugin/dist/server.sh", fmt.Sprintf("exec %q mcp-fixture plain\n", must(os.Executable())))
	h.OK("mcp", "import", h.Write("plugin/.mcp.json", `{"local": {"command": "sh", "args": ["dist/server.sh"], "excludeTools": ["crash"]},
		"old": {"type": "sse", "url": "`+server.URL+`/events", "requestInit": {"headers": {"Authorization": "Bearer $TOKEN"}}}}`))
	h.OK("mcp", "import", h.Write("config.toml", fmt.Sprintf("[mcp_servers.codex]\ncommand = %q\nargs = ['mcp-fixture', 'plain']\nenabled_tools = ['crash']\n", must(os.Executable()))))
	checked := h.OK("mcp", "check")
	contains(t, "the tools", checked, "mcp_local_who", "mcp_old_ping", "mcp_codex_crash")
	lacks(t, "the tools", checked, "mcp_local_crash", "mcp_codex_who")
}
