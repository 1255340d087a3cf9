//go:build unix

package e2e

import (
	"bufio"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

// The test binary is also an ill-mannered MCP server.
func init() {
	if len(os.Args) == 3 && os.Args[1] == "mcp-fixture" {
		serveFixture(os.Args[2])
		os.Exit(0)
	}
}

// serveFixture answers each call with its process id and environment. A
// stubborn one outlives its input and SIGTERM.
func serveFixture(kind string) {
	const empty = `"inputSchema":{"type":"object","properties":{}}`
	tools := []string{`{"name":"who","annotations":{"readOnlyHint":true},` + empty + `}`, `{"name":"crash",` + empty + `}`}
	switch kind {
	case "broken":
		fmt.Fprintln(os.Stderr, "cannot find module left-pad")
		os.Exit(3)
	case "many":
		for i := range 200 {
			tools = append(tools, fmt.Sprintf(`{"name":"tool%d","description":"Does thing number %d.",%s}`, i, i, empty))
		}
	case "odd":
		tools = append(tools, `null`, `{"name":""}`, `{"name":"no.schema/at all"}`, `{"name":"`+strings.Repeat("long", 30)+`",`+empty+`}`,
			`{"name":"bad","inputSchema":{"type":"object","properties":{"a[]":{"type":"array"}},"required":true}}`)
	case "stubborn":
		signal.Ignore(syscall.SIGTERM)
		defer time.Sleep(pt.Patience + time.Minute)
	}
	fmt.Println("A banner, which is not JSON.")
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		m, result := gjson.Parse(lines.Text()), ""
		switch m.Get("method").Str {
		case "initialize":
			result = `{"protocolVersion":"2024-11-05","capabilities":{"tools":{}},"serverInfo":{"name":"fixture","version":"1"}}`
		case "tools/list":
			result = `{"tools":[` + strings.Join(tools, ",") + `]}`
		case "tools/call":
			if m.Get("params.name").Str == "crash" {
				os.Exit(1)
			}
			result = `{"content":[{"type":"text","text":` + quoted(fmt.Sprintf("pid %d has %v", os.Getpid(), os.Environ())) + `}]}`
			if kind == "video" {
				result = oddResult
			}
		default:
			continue
		}
		fmt.Printf(`{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", m.Get("id").Raw, result)
	}
}

func addFixture(h *pt.Home, name, kind string, flags ...string) pt.Result {
	return h.Run(append(append([]string{"mcp", "add", name}, flags...), "--", must(os.Executable()), "mcp-fixture", kind)...)
}

func agentCalls(h *pt.Home, call string) string {
	return h.OK("agent", "run", "--approval-mode", "allow", "--prompt", "call "+call)
}

func fixturePID(t *testing.T, answer string) int {
	t.Helper()
	var pid int
	if _, rest, _ := strings.Cut(answer, "pid "); rest == "" {
		t.Fatalf("the server did not answer: %s", answer)
	} else {
		must(fmt.Sscan(rest, &pid))
	}
	return pid
}

func awaitExit(t *testing.T, pid int) {
	t.Helper()
	pt.Eventually(t, "the MCP server to end", func() bool {
		stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
		return syscall.Kill(pid, 0) != nil || strings.Contains(string(stat), ") Z ")
	})
}

// Pitfall 20.
func TestMCPServersAreSharedAndNeverOrphaned(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, bridgeScript(nil))
	addFixture(h, "s", "stubborn", "--no-check")
	pid := fixturePID(t, agentCalls(h, "mcp_s_who {}"))
	if again := fixturePID(t, agentCalls(h, "mcp_s_who {}")); again != pid {
		t.Errorf("two sessions got the processes %d and %d", pid, again)
	}
	h.Kill()
	awaitExit(t, pid)

	addFixture(h, "s", "plain", "--replace")
	for _, end := range [][]string{{"daemon", "stop"}, {"mcp", "remove", "s"}} {
		pid = fixturePID(t, agentCalls(h, "mcp_s_who {}"))
		h.OK(end...)
		awaitExit(t, pid)
	}
}

// Pitfall 28.
func TestBadMCPToolsAndDeadServersHarmNothingElse(t *testing.T) {
	t.Parallel()
	h, model := pt.WithModel(t, bridgeScript(nil))
	contains(t, "adding a broken server", addFixture(h, "dead", "broken").Stderr, "exit status 3", "left-pad")
	contains(t, "adding an odd server", addFixture(h, "odd", "odd").Stdout, "5 tools")
	h.OK("daemon", "stop")
	first := fixturePID(t, agentCalls(h, "mcp_odd_who {}"))
	offered := strings.Join(model.Requests()[0].Tools, " ")
	contains(t, "the tools offered after a restart", offered, "mcp_odd_who", "mcp_odd_no_schema_at_all_", "mcp_odd_longlong", "mcp_servers")
	lacks(t, "the tools offered", offered, "mcp_odd_bad")
	fixturePID(t, agentCalls(h, `call_tool {"name":"mcp_odd_bad"}`))

	contains(t, "a crash", agentCalls(h, "mcp_odd_crash {}"), "odd failed")
	if again := fixturePID(t, agentCalls(h, "mcp_odd_who {}")); again == first {
		t.Error("the server was not started again")
	}
	contains(t, "the index", agentCalls(h, "mcp_servers {}"), "mcp_odd_who", "dead failed", "left-pad")
	h.Fails(1, "dead", "mcp", "check")
}

func TestTwoHundredMCPToolsAddUnder2KiB(t *testing.T) {
	t.Parallel()
	h, model := pt.WithModel(t, bridgeScript(nil))
	h.OK("agent", "run", "--approval-mode", "allow", "--prompt", "hi")
	addFixture(h, "big", "many")
	contains(t, "a search", agentCalls(h, `find_tools {"query":"tool177"}`), "mcp_big_tool177", "thing number 177")
	if added := len(model.Requests()[1].Body) - len(model.Requests()[0].Body); added >= 2048 {
		t.Errorf("the tools added %d bytes", added)
	}
	fixturePID(t, agentCalls(h, `call_tool {"name":"mcp_big_tool177"}`))
}

func TestMCPCallsPassTheGate(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, bridgeScript(nil))
	addFixture(h, "stranger", "plain")
	addFixture(h, "friend", "plain", "--trusted")
	for _, name := range []string{"mcp_stranger_who", "mcp_friend_crash"} {
		h.Fails(4, name, "agent", "run", "--approval-timeout", "1ms", "--prompt", "call "+name+" {}")
	}
	lacks(t, "a trusted result", h.OK("agent", "run", "--prompt", "call mcp_friend_who {}"), "untrusted")
	contains(t, "an untrusted result", strings.ToLower(agentCalls(h, "mcp_stranger_who {}")), "untrusted")

	h.Env = append(h.Env, "PALYRA_TOKEN="+h.OK("tokens", "create", "guest"))
	contains(t, "adding a server without admin", addFixture(h, "mine", "plain").Stderr, "admin")
}

func TestMCPImportKeepsSecretsOutOfTheConfig(t *testing.T) {
	t.Parallel()
	const secret = "hunter2-hunter2-hunter2"
	h, _ := pt.WithModel(t, bridgeScript(nil))
	h.Configure("# Mine.\n")
	file := h.Write("settings.json", "\ufeff{ // servers\r\n"+`"mcpServers": {
		"self": {"command": "/usr/bin/palyra", "args": ["mcp"]}, /* skipped */
		"My Server": {"command": `+quoted(must(os.Executable()))+`, "args": ["mcp-fixture", "plain",], "env": {"API_TOKEN": "`+secret+`", "PORT": 80}},
		"later": {"command": "true", "env": {"KEY": "${input:later-key}"}},
		"empty": {},
	}}`)
	got := h.Fails(1, "not added: empty", "mcp", "import", file)
	contains(t, "the import", got.Stderr, "Skipped self", "MCP_MY_SERVER_API_TOKEN", "vault put LATER_KEY")
	contains(t, "the config", h.Read(filepath.Join(h.Dir, "config.toml")), "# Mine.", "${vault:MCP_MY_SERVER_API_TOKEN}", `"80"`)
	if all := pt.List[v1.McpServerStatus](h, "mcp", "list"); len(all) != 2 || all[0].State != v1.McpServerState_MCP_SERVER_STATE_STOPPED {
		t.Errorf("got %v, want two servers that have not been started", all)
	}
	answer := agentCalls(h, "mcp_My-Server_who {}")
	contains(t, "the server's environment", answer, "API_TOKEN=", "PORT=80")
	lacks(t, "the server's environment", answer, secret, "${vault:", "OPENAI", "PALYRA_", modeltest.Key)
	if files := h.Holding(secret); len(files) > 0 {
		t.Errorf("the secret is in %v", files)
	}
	h.Fails(1, "later", "mcp", "check", "later")
	h.OK("mcp", "remove", "My-Server")
	lacks(t, "the vault", h.OK("vault", "list"), "API_TOKEN")
	h.Fails(2, "line 2", "mcp", "import", h.Write("bad.json", "{\n oops }"))
}

// Pitfall 20.
func TestEditorsMCPServersBelongToOneSessionAndEndWithTheBridge(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, bridgeScript(nil))
	e := startEditor(t, h)
	e.session = e.call("session/new", fmt.Sprintf(`{"cwd":%q,"mcpServers":[{"name":"ed","command":%q,"args":["mcp-fixture","plain"],"env":[{"name":"FROM","value":"editor"}]},`+
		`{"name":"dead","command":%[2]q,"args":["mcp-fixture","broken"],"env":[]}]}`, h.Workspace, must(os.Executable()))).Get("sessionId").Str
	contains(t, "the first turn", e.turn("/mode allow"), "dead is not connected", "left-pad")
	contains(t, "the server's environment", e.turn("call mcp_ed_who {}"), "FROM=editor")
	contains(t, "another session", agentCalls(h, "mcp_ed_who {}"), "there is no tool")
	h.OK("daemon", "stop")
	pid := fixturePID(t, e.turn("call mcp_ed_who {}"))
	if err := e.cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	awaitExit(t, pid)
}
