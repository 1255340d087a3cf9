package e2e

import (
	"crypto/x509"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
	"github.com/palyra/palyra/pkg/ui/tui/tmuxtest"
)

// What a release stored must stay usable. Never change a golden home to make
// this pass, nor weaken a check: mend the product, or add a migration.
func TestGoldenHomesOpenAndWork(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("runs a hundred commands")
	}
	for _, golden := range goldenHomes(t) {
		t.Run(filepath.Base(golden), func(t *testing.T) {
			w := openGolden(t, golden, func(w *goldenWorld) { buildFromText(filepath.Join(golden, "home"), w.Dir) })
			w.checkHistory(t, filepath.Base(golden))
			w.checkUnfinished(t)
			w.checkTrust(t)
			w.checkTokens(t)
			w.checkFeatures(t)
			w.checkNode(t, golden)
			w.checkOtherPrograms(t)
			w.checkCopy(t, filepath.Base(golden))
			w.checkChannels(t, filepath.Base(golden))
			w.OK("journal", "verify")
		})
		t.Run(filepath.Base(golden)+" backup", func(t *testing.T) {
			w := openGolden(t, golden, func(w *goldenWorld) {
				files := t.TempDir()
				buildFromText(golden, files)
				r := w.Pipe(goldenPassphrase, "backup", "restore", "--key", filepath.Join(files, "backup.tar.gz")) // format 1 needs none
				contains(t, "the restore", r.Stdout+r.Stderr, "so that nothing runs twice: 3")
			})
			w.checkHistory(t, filepath.Base(golden))
			w.checkTrust(t)
			w.checkRestoredCopy(t, filepath.Base(golden))
		})
	}
}

func openGolden(t *testing.T, golden string, fill func(*goldenWorld)) *goldenWorld {
	w := newGoldenWorld(t)
	buildFromText(filepath.Join(golden, "work"), goldenWork)
	buildFromText(filepath.Join(golden, "busy"), goldenBusy)
	fill(w)
	w.linkCopies(golden)
	// The servers are on other ports now, and vectors are filed under their server's address.
	w.point()
	db := openSQLite(filepath.Join(w.Dir, "palyra.db"))
	must(db.Exec("UPDATE memories SET model = ? WHERE model LIKE 'topics@%'", "topics@"+w.site.Listener.Addr().String()))
	must(0, db.Close())
	w.OK("config", "validate")
	w.OK("journal", "verify")
	contains(t, "config.toml", w.Read(filepath.Join(w.Dir, "config.toml")), "# A comment")
	return w
}

// wentOn returns the latest request for the prompt "go on". The home's routines and unfinished runs ask the model too, when they please.
func (w *goldenWorld) wentOn(t *testing.T) modeltest.Request {
	t.Helper()
	for _, r := range slices.Backward(w.model.Requests()) {
		if strings.HasSuffix(r.LastUserText, "go on") {
			return r
		}
	}
	t.Fatal("the model was never told to go on")
	return modeltest.Request{}
}

func (w *goldenWorld) checkHistory(t *testing.T, release string) {
	export := w.OK("sessions", "export", "The lighthouse")
	contains(t, "the export", export, "Look at the lighthouse", "dropped answer", "Count the steps")
	lacks(t, "the export", export, "a turn to take back", "Half of an")
	contains(t, "a search", w.OK("sessions", "search", "lighthouse", "--session", "main"), "Look at the")
	contains(t, "the usage", w.OK("sessions", "usage", "main"), "scripted", "$")
	contains(t, "the sub-task", w.OK("sessions", "list", "--subtasks"), "Count the steps")

	w.OK(in("main", "go on")...)
	asked := w.wentOn(t)
	contains(t, "the history", string(asked.Body), "first draft", "Paint it")
	contains(t, "the stored thinking", w.OK("sessions", "export", "main", "--output", "json"), "A tool will do.")
	if release == "0.1.0" { // later releases bind thinking to the prompt and the tools, which have changed since
		contains(t, "the signed thinking", string(asked.Body), "A tool will do.")
	}
	contains(t, "the system prompt", asked.System, "haiku", "How to tie knots")
	if images := strings.Count(string(asked.Body), `"type":"image"`); images != 1 || asked.Key != goldenKey {
		t.Errorf("the request has %d images and the key %q; want the one that was not rejected, and the stored key", images, asked.Key)
	}
	w.OK(in("branch", "go on")...)
	contains(t, "the branch", string(w.wentOn(t).Body), "Look at the lighthouse", "Find the flaw")
	w.OK(in("compacted", "go on")...)
	contains(t, "the compacted history", said(w.wentOn(t)), "They spoke of lighthouses")
	w.OK("sessions", "compact", "undo", "compacted")
	w.OK(in("compacted", "go on")...)
	contains(t, "the whole history", said(w.wentOn(t)), "Chapter 0")

	sessions := w.Client().Sessions()
	spilled := must(sessions.ListArtifacts(t.Context(), &v1.ListArtifactsRequest{Session: "spilled"})).Artifacts[0]
	output := must(sessions.GetArtifact(t.Context(), &v1.GetArtifactRequest{Session: "spilled", Name: spilled.Name})).Data
	if lines := len(strings.Fields(string(output))); lines != 7000 {
		t.Errorf("the spilled output has %d lines", lines)
	}

	w.OK("sessions", "rollback", "files", "--to", "before", "--yes")
	if got := w.Read("notes.txt") + w.Read("gone.txt") + w.Read("made.txt"); got != "first draft\nbrought back\n" {
		t.Errorf("after a rollback the files hold %q", got)
	}
}

func (w *goldenWorld) checkUnfinished(t *testing.T) {
	state := func(key string) v1.RunState { return pt.Get[v1.Session](w.Home, "sessions", "show", key).State }
	contains(t, "the queue", w.OK("sessions", "queue", "list", "parked"), "read_file")
	w.OK("approvals", "allow", pt.List[v1.ApprovalRecord](w.Home, "approvals", "list", "--session", "parked")[0].Id.Ulid)
	pt.Eventually(t, "the queued prompt to read what the allowed command wrote", func() bool {
		return strings.Contains(w.OK("sessions", "export", "parked"), "result: same")
	})

	// Within an hour of the crash the run goes on by itself; after that it waits to be asked.
	if state("cut") == v1.RunState_RUN_STATE_PARKED {
		w.OK("sessions", "resume", "cut")
	}
	contains(t, "the interrupted run", w.OK("sessions", "watch", "cut"), "unknown")
	if got := w.Read(goldenBusy + "/log"); got != "once\n" {
		t.Errorf("the interrupted command left %q", got)
	}
}

func (w *goldenWorld) checkTrust(t *testing.T) {
	contains(t, "the secrets", w.OK("vault", "get", "DEPLOY")+w.OK("vault", "get", "OWN", "--scope", "principal:ci"), goldenSecret, "example-agent-value")
	if summary := pt.Get[v1.GetAuthHealthResponse](w.Home, "auth", "health").Summary; summary.Ok != 2 {
		t.Errorf("the key and the login are %v", summary)
	}
	for command, want := range map[string]v1.Verdict{"touch granted": v1.Verdict_VERDICT_ALLOW, "mkdir other": v1.Verdict_VERDICT_ASK, "git push": v1.Verdict_VERDICT_DENY} {
		if got := pt.Get[v1.ExplainPolicyResponse](w.Home, "policy", "explain", command, "--approval-mode", "ask"); got.Verdict != want {
			t.Errorf("%s gets %v; want %v", command, got, want)
		}
	}
	contains(t, "settled approvals", w.OK("approvals", "export"), "touch granted", "APPROVAL_STATE_ALLOWED")
	contains(t, "the hook", w.OK(in("hooked", "--approval-mode", "allow", `shell {"command":"echo npm publish"}`)...), "Releases go through CI")
}

func (w *goldenWorld) checkTokens(t *testing.T) {
	for token, principal := range map[string]string{goldenCIToken: "ci", goldenOwnerToken: "owner"} {
		if got := must(must(w.Client().WithToken(token)).Gateway().GetHealth(t.Context(), &v1.GetHealthRequest{})).Principal; got != principal {
			t.Errorf("the token of %s is taken for %s's", principal, got)
		}
	}
}

func (w *goldenWorld) checkFeatures(t *testing.T) {
	contains(t, "a search by meaning", w.OK("memory", "search", "puppy", "--limit", "1"), "Biscuit")
	contains(t, "a search by keyword", w.OK("memory", "search", "E4012", "--session", "main", "--limit", "1"), "The lamp")
	contains(t, "a memory", w.OK("memory", "show", "pet"), "home")
	if w.reembedded.Load() {
		t.Error("the stored vectors were not used")
	}
	contains(t, "a routine's history", w.OK("cron", "runs", "yearly", "--limit", "0"), "done")
	contains(t, "the routines", w.OK("cron", "list"), "Europe/Prague", "paused")
	contains(t, "a routine's run", w.OK("cron", "run", "hourly"), "Noted.")
	contains(t, "the canvas", w.OK("canvas", "export"), "217 steps")
	contains(t, "the MCP server's tools", w.OK("mcp", "list", "--output", "json"), "measure")
	contains(t, "an MCP call", w.OK(in("tools", "--approval-mode", "allow", `mcp_ruler_measure {"a":1}`)...), fmt.Sprint("length ", len(goldenSecret)))
	contains(t, "the agent", w.OK("agents", "show", "critic"), "Find the flaw.", "deny")
}

func (w *goldenWorld) checkNode(t *testing.T, golden string) {
	awaitNode(t, w.Home, v1.NodeState_NODE_STATE_OFFLINE)
	stored := must(os.ReadFile(filepath.Join(golden, "node", "node.json")))
	var identity struct {
		Address     string
		Certificate []byte
	}
	must(0, json.Unmarshal(stored, &identity))
	address := pt.Get[v1.PairNodeResponse](w.Home, "node", "pair").Address // which needs the authority's key
	if c := must(x509.ParseCertificate(identity.Certificate)); time.Now().Before(c.NotBefore) || time.Now().After(c.NotAfter) {
		t.Logf("the node is not started: by this clock, its certificate of %v to %v is not valid", c.NotBefore, c.NotAfter)
		return
	}
	box := pt.New(t)
	box.Write(filepath.Join(box.Dir, "node.json"), strings.Replace(string(stored), identity.Address, address, 1))
	box.Write("far.txt", "from the node")
	node := box.Start("node", "run", "--root", ".")
	defer func() { _ = node.Process.Signal(os.Interrupt); node.Finish() }()
	awaitNode(t, w.Home, v1.NodeState_NODE_STATE_ONLINE)
	contains(t, "a call on the node", w.OK(in("far", "--approval-mode", "allow", `read_file {"node":"box","path":"far.txt"}`)...), "from the node")
}

func (w *goldenWorld) checkOtherPrograms(t *testing.T) {
	relayed := must(w.Client().Browser().ListRelayedContexts(t.Context(), &v1.ListRelayedContextsRequest{}))
	contains(t, "the relayed pages", relayed.String(), "A relayed page.")
	t.Run("browser profile", func(t *testing.T) {
		pt.Program(t, "chromium")
		r := w.Run("browser", "open", "--allow-private", "--profile", "shop", w.site.URL)
		contains(t, "the page", r.Stdout+r.Stderr, "user=example")
	})
	t.Run("draft", func(t *testing.T) {
		pt.Program(t, "tmux")
		term := tmuxtest.Start(w.Workspace, append(w.Env, "BINARY="+w.Binary), 100, 30, `"$BINARY" tui --session-key recalled`)
		defer term.Close()
		if term.Await("an unsent draft"); term.Err != nil {
			t.Error(term.Err)
		}
	})
}
