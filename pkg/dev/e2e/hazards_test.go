package e2e

import (
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

// Pitfall 3.
func TestProjectRulesOutlastACompactionWordForWord(t *testing.T) {
	t.Parallel()
	const rules = "Never  push on a Friday.\n\t- not even once"
	h, server := pt.WithModel(t, obedient)
	h.Write("AGENTS.md", rules)
	h.OK(in("k", "$ seq 2000")...)
	h.OK(in("k", "the latest")...)
	h.OK("sessions", "compact", "apply", "k", "--without-model")
	h.OK(in("k", "next")...)
	lacks(t, "the history", string(lastRequest(server).Body), `1999\n2000`)
	contains(t, "the system prompt", lastRequest(server).System, rules)
}

// Pitfalls 4, 7.
func TestAStalledRunEndsOnceAndAsAFailure(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, modeltest.ByStep(modeltest.Turn{Text: "half an ans", Fault: modeltest.Stall}))
	h.Configure("[providers.openai]\nprogress_timeout = '20ms'\nretries = 1\nretry_delay = '1ms'")
	r := h.Run("agent", "run", "--session-key", "k", "--output", "ndjson", "go")
	if contains(t, "the events", r.Stdout, "progress_timeout", "RUN_STATE_FAILED"); r.Code != 1 {
		t.Errorf("got %v", r)
	}
	h.Run("sessions", "abort", "k")
	h.OK("daemon", "restart")
	checkSawTheJournal(t, h.Client(), r.Stdout, nil)
}

// Pitfall 18.
func TestAWebSocketUpgradeIsCheckedLikeAnyRequest(t *testing.T) {
	t.Parallel()
	w := webOf(t, pt.New(t))
	for _, path := range []string{"/", "/mcp", "/metrics", "/canvas/a/b/", "/palyra.v1.GatewayService/RunStream"} {
		for _, foreign := range []string{"Origin", "Host"} {
			r := must(http.NewRequestWithContext(t.Context(), http.MethodGet, w.url+path, nil))
			r.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {"websocket"}, "Sec-Websocket-Version": {"13"}}
			if foreign == "Host" {
				r.Host = "evil.test"
			} else {
				r.Header.Set("Origin", "https://evil.test")
			}
			response, err := w.Do(r)
			if err != nil {
				t.Fatal(err)
			}
			said := string(must(io.ReadAll(response.Body)))
			if _ = response.Body.Close(); response.StatusCode != http.StatusForbidden || !strings.Contains(strings.ToLower(said), strings.ToLower(foreign)) {
				t.Errorf("%s with a foreign %s got %d: %s", path, foreign, response.StatusCode, said)
			}
		}
	}
}

// Pitfall 20.
func TestACrashEndsOnlyThatDaemonsChildren(t *testing.T) {
	t.Parallel()
	var homes [2]*pt.Home
	var pids [2]int
	for i := range homes {
		homes[i], _ = pt.WithModel(t, bridgeScript(nil))
		addFixture(homes[i], "s", "stubborn", "--no-check")
		pids[i] = fixturePID(t, agentCalls(homes[i], "mcp_s_who {}"))
	}
	homes[0].Kill()
	awaitExit(t, pids[0])
	fixturePID(t, agentCalls(homes[0], "mcp_s_who {}"))
	if now := fixturePID(t, agentCalls(homes[1], "mcp_s_who {}")); now != pids[1] {
		t.Errorf("the other daemon's server, of the same name and command, went from %d to %d", pids[1], now)
	}
}

// Pitfall 26.
func TestRetriesAndCompactionSpendTheBudgetToo(t *testing.T) {
	t.Parallel()
	h, server := pt.WithModel(t, func(r modeltest.Request) modeltest.Turn {
		costly := &modeltest.Usage{Input: 60_000}
		switch {
		case summarizing(r) && !strings.Contains(string(r.Body), "flaky"):
			return modeltest.Turn{Text: "summary", Usage: costly}
		case summarizing(r) || r.LastUserText == "retry":
			return modeltest.Turn{Body: `data: {"choices":[{"delta":{"content":"half"}}],"usage":{"prompt_tokens":60000}}` + "\n\n"}
		case r.LastUserText == "overflow" && strings.Contains(string(r.Body), `1999\n2000`):
			return modeltest.Turn{Overflow: true}
		}
		return obedient(r)
	})
	const settings = "[providers.openai]\nretry_delay = '1ms'\n[run.budget]\n"
	h.Configure(settings + "run_tokens = 50000")
	if h.Fails(5, "budget.run_tokens", "agent", "run", "retry"); len(server.Requests()) != 1 {
		t.Errorf("an attempt that spent the budget was followed by %d more", len(server.Requests())-1)
	}
	for _, key := range []string{"steady", "flaky"} {
		h.OK(in(key, "$ seq 2000 # "+key)...)
		h.OK(in(key, "more")...)
		before := len(server.Requests())
		if h.Fails(5, "budget.run_tokens", in(key, "overflow")...); len(server.Requests()) != before+2 {
			t.Errorf("a %s summary that spent the budget was followed by %d calls", key, len(server.Requests())-before-2)
		}
	}
	h.OK(in("asked", "$ seq 2000")...)
	h.OK(in("asked", "more")...)
	h.Configure(settings + "day_tokens = 100000")
	before := len(server.Requests())
	if r := h.Run("sessions", "compact", "apply", "asked"); len(server.Requests()) != before {
		t.Errorf("with the day's budget spent, a compaction called the model: %v", r)
	}
}

// Pitfall 29.
func TestAnEditorIsOfferedOnlyWhatWorks(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, bridgeScript(nil))
	e := &acpEditor{rpcPeer: startPeer(t, h, "acp"), workspace: h.Workspace}
	offered := e.call("initialize", acpHello).Get("agentCapabilities")
	e.open("new", "")
	e.turn("hi")
	methods := slices.Collect(maps.Keys(offered.Get("sessionCapabilities").Map()))
	if len(methods) == 0 || !offered.Get("loadSession").Bool() {
		t.Fatalf("it offers %s", offered.Raw)
	}
	for _, method := range append(methods, "load") {
		e.open(method, e.session) // which fails the test on an error
	}
	// Each of these has a test of its own, and another would need one.
	for _, group := range []string{"promptCapabilities", "mcpCapabilities"} {
		for name, on := range offered.Get(group).Map() {
			if on.Bool() && !slices.Contains([]string{"image", "embeddedContext", "http"}, name) {
				t.Errorf("it offers %s", name)
			}
		}
	}
}

// Pitfall 30.
func TestAConfigEditLeavesSecretReferencesAsTheyAre(t *testing.T) {
	t.Parallel()
	const secret, entry = "correct-horse-battery", "[mcp.servers.a]\ncommand = 'x'\nenv.TOKEN = '${vault:T}' # mine\n"
	h := pt.New(t)
	h.Pipe(secret, "vault", "put", "T")
	h.Configure(entry)
	h.OK("config", "set", "run.max_turns", "9")
	h.OK("mcp", "add", "b", "--no-check", "--", "y")
	h.OK("mcp", "remove", "b")
	if got := h.Read(h.OK("config", "path")); !strings.HasPrefix(got, entry) || len(h.Holding(secret)) > 0 {
		t.Errorf("the file became %q, and the secret is in %v", got, h.Holding(secret))
	}
}
