package e2e

import (
	"testing"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/output"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

func TestAGuessedCommandWorks(t *testing.T) {
	t.Parallel()
	h := pt.New(t)
	h.OK("agents", "add", "one")
	h.OK("agents", "edit", "one", "--instructions", "Be brief.")
	contains(t, "get", h.OK("agents", "get", "one"), "Be brief.")
	h.OK("agents", "create", "two")
	if got := pt.List[v1.AgentRecord](h, "agents", "ls", "-n", "1"); len(got) != 1 {
		t.Errorf("-n 1 listed %d", len(got))
	}
	h.OK("agents", "rm", "one", "-y")
	h.Fails(1, "one", "agents", "show", "one")
	h.Fails(2, `"palyra agents list"`, "agent", "ls")
	h.Fails(2, `"palyra agent run"`, "agents", "run")

	h.OK("token", "add", "ci", "--ttl", "30d")
	token := pt.List[v1.Token](h, "tokens", "list")[0]
	if days := token.ExpireTime.AsTime().Sub(token.CreateTime.AsTime()).Round(time.Hour).Hours() / 24; days != 30 {
		t.Errorf("a token for 30d lasts %v days", days)
	}
	h.OK("tokens", "delete", token.Id.Ulid, "--yes")
	h.Fails(2, "length of time", "tokens", "create", "ci", "--ttl", "soon")
	h.OK("config", "set", "nodes.certificate_lifetime", "7d")
}

func TestPolicyExplainTakesACommandWithOrWithoutQuotes(t *testing.T) {
	t.Parallel()
	h := pt.New(t)
	h.Configure("[[policy.deny]]\ncommand = 'git push'")
	for _, c := range []struct {
		args []string
		want string
	}{
		{[]string{"git push --force", "--approval-mode", "allow"}, "deny"},
		{[]string{"git", "push", "--force"}, "deny"},
		{[]string{"ls", "-la", "--approval-mode=deny"}, "allow"},
		{[]string{"--approval-mode", "deny", "sort", "-o", "out", "in"}, "deny"},
		{[]string{"echo", "a; git push", "--approval-mode", "deny"}, "allow"},
		{[]string{"ls", ";", "git", "push"}, "deny"},
		{[]string{".env", "--tool", "read_file", "--approval-mode", "deny"}, "deny"},
	} {
		r := h.Run(append(append([]string{"policy", "explain"}, c.args...), "-o", "json")...)
		if got := output.Word(pt.Decode[v1.ExplainPolicyResponse](t, r.Stdout).Verdict); got != c.want {
			t.Errorf("%q: got %s, want %s", c.args, got, c.want)
		}
	}
	contains(t, "after --", h.OK("policy", "explain", "--", "git", "push", "--output", "json"), "verdict ", "deny")
}

func TestASessionKeepsItsModelAndAStricterModeButNoLooserOne(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, modeltest.ByStep(pt.Say("ok")))
	h.Configure("[run]\napproval_mode = 'ask'")
	const deny, ask, allow = v1.ApprovalMode_APPROVAL_MODE_DENY, v1.ApprovalMode_APPROVAL_MODE_ASK, v1.ApprovalMode_APPROVAL_MODE_ALLOW
	api := h.Client()
	expect := func(model string, mode v1.ApprovalMode, flags ...string) string {
		t.Helper()
		r := h.Run(append([]string{"agent", "run", "hi", "--output", "json"}, flags...)...)
		run := must(api.Gateway().GetRun(t.Context(), &v1.GetRunRequest{RunId: pt.Decode[v1.RunResponse](t, r.Stdout).RunId})).Run
		if run.Model != model || run.ApprovalMode != mode {
			t.Errorf("%q: got %s and %v, want %s and %v", flags, run.Model, run.ApprovalMode, model, mode)
		}
		return r.Stderr
	}
	expect("openai/one", deny, "--session-key", "k", "--model", "openai/one", "--approval-mode", "deny")
	contains(t, "a kept mode", expect("openai/one", deny, "--continue"), "keeps the approval mode deny")
	expect("openai/two", allow, "--session", "k", "--model", "openai/two", "--approval-mode", "allow")
	lacks(t, "the usual mode", expect("openai/two", ask, "--continue"), "keeps")
	must(api.Sessions().UpdateSession(t.Context(), &v1.UpdateSessionRequest{Session: "k", ApprovalMode: new(allow)}))
	contains(t, "a mode set for the session", expect("openai/two", allow, "--continue"), "keeps the approval mode allow")
	expect("openai/scripted", ask)
}
