package e2e

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/core/budget"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
	"github.com/palyra/palyra/pkg/safety/token"
)

// holding returns h as someone with another token uses it.
func holding(h *pt.Home, secret string) *pt.Home {
	other := *h
	other.Env = append(slices.Clone(h.Env), "PALYRA_TOKEN="+secret)
	return &other
}

func TestATokenWorksOnlyInItsFolders(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, doing)
	documents := filepath.Dir(h.Write(filepath.Join(t.TempDir(), "diary.txt"), "dear diary"))
	h.Write("sub/a.txt", "inside")
	if err := os.Symlink(documents, filepath.Join(h.Workspace, "link")); err != nil {
		t.Fatal(err)
	}
	secret := h.OK("tokens", "create", "ci")
	ci := holding(h, secret)
	const read = `read_file {"path":"diary.txt"}`
	contains(t, "a run in a subfolder", ci.OK("agent", "run", "--workspace", "sub", `read_file {"path":"a.txt"}`), "inside")
	for _, folder := range []string{documents, "link", ".."} {
		ci.Fails(1, "is outside", "agent", "run", "--workspace", folder, read)
		ci.Fails(1, "is outside", "cron", "add", "--every", "1d", "--workspace", folder, read)
	}
	inScratch := must(must(h.Client().WithToken(secret)).Gateway().Run(t.Context(), &v1.RunRequest{Prompt: "hello"}))
	contains(t, "a run with no workspace", inScratch.State.String(), "DONE")

	// Another token of the same principal has other folders, and its sessions' files are as far out of reach.
	wide := holding(h, h.OK("tokens", "create", "ci", "--workspace", documents, "--workspace", "."))
	contains(t, "the wider token's run", wide.OK(in("diary", "--workspace", documents, read)...), "dear diary")
	ci.Fails(1, "is outside", in("diary", "--workspace", documents, read)...)
	ci.Fails(1, "is outside", "sessions", "rollback", "diary", "--yes")
	h.Fails(2, "not the absolute path of a folder", "tokens", "create", "ci", "--workspace", "missing")
	h.Fails(5, "MaxWorkspaces", append([]string{"tokens", "create", "ci"}, slices.Repeat([]string{"--workspace=."}, token.MaxWorkspaces+1)...)...)
}

func TestATokenForPartOfARepositoryReadsNoneOfTheRest(t *testing.T) {
	t.Parallel()
	for _, config := range []string{"", "sandbox.namespaces = false"} {
		h, _ := pt.WithModel(t, doing)
		needsFullSandbox(t, h)
		h.Configure(config)
		h.Write(".git/HEAD", "ref: refs/heads/private-branch\n")
		h.Write("api/plan.txt", "the other team's plan")
		h.Write("web/own.txt", "our page")
		const shell = `shell {"command":"cat own.txt ../api/plan.txt ../.git/HEAD"}`
		calls := []string{shell, `read_file {"path":"../api/plan.txt"}`, fmt.Sprintf(`delegate {"prompt":%q}`, shell)}
		whole, part := holding(h, h.OK("tokens", "create", "all")), holding(h, h.OK("tokens", "create", "web", "--workspace", "web"))
		for _, call := range calls {
			contains(t, "the repository's token", whole.OK("agent", "run", "--workspace", "web", call), "team's plan")
			lacks(t, "the folder's token", part.Run("agent", "run", "--unattended", "--workspace", "web", call).Stdout, "team's plan", "private-branch")
		}
		contains(t, "its own folder", part.OK("agent", "run", "--workspace", "web", shell), "our page")
		part.Fails(1, "a copy holds the whole repository", "agent", "run", "--worktree", "--workspace", "web", shell)
	}
}

func TestATokensRoutinesEndWithIt(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, doing)
	made := pt.Get[v1.CreateTokenResponse](h, "tokens", "create", "ci", "--rights", "run,approve")
	ci, sibling := holding(h, made.Secret), holding(h, h.OK("tokens", "create", "ci"))
	ci.OK("cron", "add", "--name", "by-hand", "--every", "1d", "hello")
	ci.OK("agent", "run", "--approval-mode", "allow", `call_tool {"name":"routine_add","input":{"name":"by-agent","every":"1d","prompt":"hi"}}`)
	sibling.OK("cron", "add", "--name", "kept", "--every", "1d", "hello")
	contains(t, "the revocation", h.OK("tokens", "revoke", made.Token.Id.Ulid), "Routines paused: 2")
	for name, want := range map[string]string{"by-hand": "token was revoked", "by-agent": "token was revoked", "kept": "active"} {
		contains(t, name, sibling.OK("cron", "show", name), want)
	}
	if r := sibling.Run("cron", "run", "by-hand"); r.Code == 0 {
		t.Errorf("the routine of a revoked token ran: %v", r)
	}
	sibling.OK("cron", "resume", "by-hand")
	sibling.OK("cron", "run", "by-hand")
}

func TestASessionKeyIsRefusedFromAnotherProject(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, doing)
	h.Write("web/index.html", "")
	h.OK(in("fix", "hello")...)
	id := pt.Get[v1.Session](h, "sessions", "show", "fix").Id.Ulid
	for _, other := range []string{t.TempDir(), filepath.Dir(h.Workspace)} {
		h.Fails(1, "--session-id "+id, in("fix", "--workspace", other, "$ echo wrong > file")...)
	}
	if h.Read("file") != "" {
		t.Error("the first project was changed")
	}
	h.OK(in("fix", "--workspace", "web", "from a subfolder")...)
	h.OK("agent", "run", "--session-id", id, "--workspace", t.TempDir(), "as it said")
}

func TestSlowInputIsWaitedFor(t *testing.T) {
	t.Parallel()
	h, server := pt.WithModel(t, doing)
	start := func(args ...string) (*pt.Process, io.WriteCloser) {
		cmd := h.Command(args...)
		stdin := must(cmd.StdinPipe())
		return h.Launch(cmd), stdin
	}
	run, toRun := start("agent", "run", "review this")
	add, toAdd := start("memory", "add")
	for p, stdin := range map[*pt.Process]io.WriteCloser{run: toRun, add: toAdd} {
		p.Await("--no-stdin")
		must(io.WriteString(stdin, "the late caf\xe9\n"))
		must(0, stdin.Close())
		contains(t, "what it said", p.Finish().Stderr, "read as Windows-1252")
	}
	contains(t, "the prompt", lastRequest(server).LastUserText, "review this", "the late café")
	contains(t, "the memories", h.OK("memory", "list"), "the late café")
	if skipping, _ := start("agent", "run", "--no-stdin", "hello"); skipping.Finish().Code != 0 {
		t.Error("--no-stdin failed")
	}
}

// Pitfall 26.
func TestARunWithNoBudgetStopsToAskAboutItsSpending(t *testing.T) {
	t.Parallel()
	// Each call costs a quarter of the default, at $5 for a million tokens.
	usage := &modeltest.Usage{Input: budget.AskAtUSD / 4 * 200_000}
	for name, c := range map[string]struct{ settings, prompt, says string }{
		"at a known price":            {"[models.'openai/scripted']\ninput_usd_per_million = 5.0\noutput_usd_per_million = 25.0", "circle", "has cost $20.00"},
		"unpriced, within a sub-task": {"", "hand over", "4000000 tokens"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h, server := pt.WithModel(t, func(r modeltest.Request) modeltest.Turn {
				turn := pt.Call("list_files", "glob", fmt.Sprint(len(r.Body)))
				if r.LastUserText == "hand over" {
					turn = pt.Call("delegate", "prompt", "circle")
				}
				turn.Usage = usage
				return turn
			})
			h.Configure(c.settings)
			args := []string{"--approval-mode", "allow", c.prompt}
			first := asks(t, h, "k", args...).ApprovalId.Ulid
			contains(t, "the question", h.OK("approvals", "show", first), c.says, "$20 more")
			h.OK("daemon", "restart")
			h.OK("approvals", "allow", first)
			var pending []*v1.ApprovalRecord
			pt.Eventually(t, "the next question", func() bool {
				pending = pt.List[v1.ApprovalRecord](h, "approvals", "list")
				return len(pending) > 0 && pending[0].State == v1.ApprovalState_APPROVAL_STATE_PENDING
			})
			h.OK("approvals", "deny", pending[0].Id.Ulid)
			if h.Fails(5, "told not to go on", "sessions", "watch", "k"); len(server.Requests()) != 8 {
				t.Errorf("the model was called %d times; want four before each question", len(server.Requests()))
			}
			h.Configure(c.settings + "\n[run.budget]\nrun_tokens = 6000000")
			h.Fails(5, "budget.run_tokens", in("budgeted", args...)...)
		})
	}
}
