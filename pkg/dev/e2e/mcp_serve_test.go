package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
	"github.com/palyra/palyra/pkg/ui/mcpserver"
)

// bridgeScript acts on the first word of the prompt.
func bridgeScript(hold <-chan struct{}) modeltest.Script {
	return func(r modeltest.Request) modeltest.Turn {
		prompts := strings.Split(r.LastUserText, "\n") // one that failed is joined to the next
		verb, rest, _ := strings.Cut(prompts[len(prompts)-1], " ")
		switch {
		case r.Step > 0:
			return pt.Say("Result: " + r.Results[len(r.Results)-1].Text)
		case verb == "write":
			return pt.Call("write_file", "path", rest, "content", "written\n")
		case verb == "call":
			name, input, _ := strings.Cut(rest, " ")
			return modeltest.Turn{Calls: []modeltest.Call{{Name: name, Input: input}}}
		case verb == "hold":
			return modeltest.Turn{Text: "Holding.", HoldEnd: hold}
		case verb == "fail":
			return modeltest.Turn{Status: http.StatusBadRequest, Message: "the model is broken"}
		}
		return modeltest.Turn{Thinking: "Hmm.", Text: "Hello."}
	}
}

const askFirst = "[run]\napproval_mode = \"ask\"\n"

func startMCP(t *testing.T, h *pt.Home, args ...string) *rpcPeer {
	p := startPeer(t, h, append([]string{"mcp"}, args...)...)
	p.call("initialize", mcpHello)
	p.notify("notifications/initialized", "{}")
	return p
}

// tool returns the structured output of a call that must succeed.
func (p *rpcPeer) tool(name, format string, args ...any) gjson.Result {
	p.t.Helper()
	result := p.call("tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, name, fmt.Sprintf(format, args...)))
	if result.Get("isError").Bool() {
		p.t.Fatalf("%s: %s", name, result.Raw)
	}
	return result.Get("structuredContent")
}

func TestMCPClientPromptsAndReadsSessions(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, bridgeScript(nil))
	p := startMCP(t, h, "serve")
	first := p.tool("session_prompt", `{"prompt":"hi"}`)
	contains(t, "the outcome", first.Raw, `"text":"Hello."`, `"state":"done"`)
	lacks(t, "a session with no workspace", first.Raw, h.Workspace)

	p.tool("session_create", `{"key":"notes","workspace":%q}`, h.Workspace)
	p.tool("session_prompt", `{"prompt":"hi again","session":"notes"}`)
	contains(t, "the list", p.tool("sessions_list", "{}").Raw, `"key":"notes"`, first.Get("session_id").Str)
	contains(t, "the transcript", p.tool("session_transcript_read", `{"session":"notes"}`).Get("messages.#.text").Raw, `["hi again","Hello."]`)
	contains(t, "the export", p.tool("session_export", `{"session":"notes"}`).Get("text").Str, "hi again", "Hello.")
	must(h.Client().Memory().IngestMemory(t.Context(), pt.Decode[v1.IngestMemoryRequest](t, `{"items":[{"text":"The kettle is blue."}]}`)))
	contains(t, "the hits", p.tool("memory_search", `{"query":"kettle"}`).Raw, "is blue")
	for arguments, says := range map[string]string{
		`{"prompt":"fail"}`: "the model is broken", `{}`: "prompt", `{"prompt":"hi","session":"nope"}`: "nope", `{"prompt":"hi","wait_seconds":3601}`: "MaxWait",
	} {
		contains(t, arguments, p.call("tools/call", `{"name":"session_prompt","arguments":`+arguments+`}`).Raw, `"isError":true`, says)
	}
	contains(t, "the tokens", h.OK("tokens", "list"), "read,run ")
	p.leave()
	lacks(t, "the tokens once the bridge has ended", h.OK("tokens", "list"), "mcp")
}

func TestMCPModelCannotWaveItselfThrough(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, bridgeScript(nil))
	h.Configure(askFirst)
	must(h.Client().Sessions().CreateSession(t.Context(), &v1.CreateSessionRequest{Key: "loose", Workspace: h.Workspace, ApprovalMode: v1.ApprovalMode_APPROVAL_MODE_ALLOW}))
	p := startMCP(t, h)
	waiting := p.tool("session_prompt", `{"prompt":"write a.txt","session":"loose"}`)
	contains(t, "a prompt in a session that allows all", waiting.Raw, `"state":"waiting_approval"`, "a.txt")
	id := waiting.Get("approval.id").Str
	contains(t, "the approvals", p.tool("approvals_list", "{}").Raw, id)
	contains(t, "a prompt behind it", p.tool("session_prompt", `{"prompt":"hi","session":"loose","wait_seconds":600}`).Raw, `"state":"queued"`)
	allow := fmt.Sprintf(`{"name":"approval_decide","arguments":{"approval_id":%q,"decision":"allow"}}`, id)
	contains(t, "allowing", p.call("tools/call", allow).Raw, `"isError":true`, "--allow-approvals")

	reader := startMCP(t, h, "--read-only", "serve")
	lacks(t, "the read-only tools", reader.call("tools/list", "{}").Get("tools.#.name").Raw, "session_prompt", "session_create", "approval_decide", "run_abort")
	contains(t, "a read-only bridge", reader.ask("tools/call", allow)().Raw, `"error"`)
	p.tool("approval_decide", `{"approval_id":%q,"decision":"deny","reason":"not today"}`, id)
	contains(t, "the denied run", reader.tool("run_wait", `{"run_id":%s}`, waiting.Get("run_id").Raw).Raw, "not today", `"state":"done"`)

	trusted := startMCP(t, h, "serve", "--allow-approvals", "--workspace", ".")
	waiting = trusted.tool("session_prompt", `{"prompt":"write b.txt"}`)
	trusted.tool("approval_decide", `{"approval_id":%s,"decision":"allow"}`, waiting.Get("approval.id").Raw)
	trusted.tool("run_wait", `{"run_id":%s}`, waiting.Get("run_id").Raw)
	if h.Read("a.txt") != "" || h.Read("b.txt") != "written\n" {
		t.Errorf("a.txt is %q and b.txt is %q; want only b.txt", h.Read("a.txt"), h.Read("b.txt"))
	}

	// A token that is not an admin's cannot be narrowed, so the bridge holds back.
	h.Env = append(h.Env, "PALYRA_TOKEN="+h.OK("tokens", "create", "owner", "--rights", "run,approve"))
	contains(t, "a bridge whose own token may approve", startMCP(t, h).tool("session_prompt", `{"prompt":"write c.txt","session":"loose"}`).Raw, "waiting_approval")
}

func TestMCPCancelAbortsARunButLeavingDoesNot(t *testing.T) {
	t.Parallel()
	hold := make(chan struct{})
	h, _ := pt.WithModel(t, bridgeScript(hold))
	p := startMCP(t, h)
	begin := func() string {
		p.ask("tools/call", `{"name":"session_prompt","arguments":{"prompt":"hold"},"_meta":{"progressToken":"p"}}`)
		return strings.Fields(p.await("method", "notifications/progress").Get("params.message").Str)[1]
	}
	cancelled := begin()
	p.notify("notifications/cancelled", fmt.Sprintf(`{"requestId":"r%d"}`, p.id))
	p.await("id", fmt.Sprint("r", p.id)) // or it would count as pending for ever
	contains(t, "the cancelled run", p.tool("run_wait", `{"run_id":%q}`, cancelled).Raw, `"state":"aborted"`)
	long := p.tool("session_prompt", `{"prompt":"hold","wait_seconds":0}`)
	contains(t, "a long run", long.Raw, "run_wait")
	contains(t, "an aborted run", p.tool("run_abort", `{"run_id":%s}`, long.Get("run_id").Raw).Raw, `"state":"aborted"`)

	left := begin()
	p.leave()
	close(hold)
	contains(t, "the run that was left", startMCP(t, h).tool("run_wait", `{"run_id":%q}`, left).Raw, `"state":"done"`, "Holding.")
}

func TestMCPExportPastItsLimitNamesTheOtherWay(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, modeltest.ByStep(modeltest.Turn{Text: strings.Repeat("word ", mcpserver.MaxExportBytes/5+1), Deltas: 64}))
	h.OK("agent", "run", "--session-key", "long", "--prompt", "hi")
	got := startMCP(t, h).call("tools/call", `{"name":"session_export","arguments":{"session":"long"}}`)
	contains(t, "the refusal", got.Raw, "MaxExportBytes", "session_transcript_read")
}

// serveMCPOverHTTP returns the URL of `mcp serve --http`.
func serveMCPOverHTTP(t *testing.T, h *pt.Home) string {
	cmd := h.Command("mcp", "serve", "--http", "127.0.0.1:0")
	stderr := bufio.NewReader(must(cmd.StderrPipe()))
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Process.Kill(); _ = cmd.Wait() })
	return strings.TrimSpace(strings.TrimPrefix(must(stderr.ReadString('\n')), "Serving MCP at "))
}

// Pitfall 18.
func TestMCPOverHTTPChecksTokenAndOrigin(t *testing.T) {
	t.Parallel()
	h := pt.New(t)
	h.Fails(2, "loopback", "mcp", "serve", "--http=0.0.0.0:0")
	url, token := serveMCPOverHTTP(t, h), pt.Get[v1.CreateTokenResponse](h, "tokens", "create", "guest")
	post := func(token, origin, body string) string {
		req := must(http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body)))
		req.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "Authorization": {"Bearer " + token}, "Origin": {origin}}
		res, err := http.DefaultClient.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		defer res.Body.Close()
		return res.Status + " " + string(must(io.ReadAll(res.Body)))
	}
	hello := `{"jsonrpc":"2.0","id":1,"method":"initialize","params":` + mcpHello + `}`
	contains(t, "no token", post("", "", hello), "401")
	contains(t, "a wrong token", post("palyra_wrong", "", hello), "401")
	contains(t, "a web page", post(token.Secret, "https://example.com", hello), "403")
	contains(t, "broken JSON", post(token.Secret, "", "{"), "400")
	contains(t, "a good request", post(token.Secret, "", hello), "200", "serverInfo")
	h.OK("tokens", "revoke", token.Token.Id.Ulid)
	contains(t, "a revoked token", post(token.Secret, "", hello), "401")

	snippet := gjson.Get(h.OK("mcp", "config", "--read-only"), "mcpServers.palyra")
	contains(t, "the snippet", snippet.Raw, h.Binary, "--read-only", h.Dir)
}
