package e2e

import (
	"encoding/base64"
	"strings"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/auth/authtest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

// Pitfall 16.
// Pitfall 17.
func TestCanaryIsUsedButFoundNowhere(t *testing.T) {
	t.Parallel()
	const canary = "canary-7f3a9c1e-value"
	use := modeltest.Turn{Calls: []modeltest.Call{{Name: "shell", Input: `{"secrets":["CANARY"],"command":"echo $CANARY | tee used; printf %s $CANARY | base64"}`}}}
	h, model := palyratest.WithModel(t, func(r modeltest.Request) modeltest.Turn {
		switch r.Step {
		case 0:
			return use
		case 1:
			return palyratest.Call("read_file", "path", "used")
		case 2:
			return palyratest.Call("write_file", "path", "used", "content", r.Results[0].Text+"\nrewritten")
		}
		return palyratest.Say("done")
	})
	contains(t, "put", h.Pipe(canary+"\n", "vault", "put", "CANARY").Stdout, "vault.key")
	contains(t, "rotate-key", h.Pipe("a passphrase\n", "vault", "rotate-key", "--to", "passphrase").Stdout, "passphrase")
	h.OK("daemon", "restart")
	h.Fails(1, "palyra vault unlock", "vault", "get", "CANARY")
	h.Pipe("a passphrase\n", "vault", "unlock")
	contains(t, "get", h.OK("vault", "get", "CANARY"), canary)

	seen := h.Run("agent", "run", "--session-key", "k", "--approval-mode", "allow", "is it "+canary).String()
	contains(t, "the run", seen, "done")
	contains(t, "the file", h.Read("used"), canary)
	seen += h.OK("sessions", "export", "k") + h.OK("approvals", "export") + h.OK("daemon", "logs")
	for _, r := range model.Requests() {
		seen += string(r.Body)
	}
	for _, form := range []string{canary, base64.StdEncoding.EncodeToString([]byte(canary))} {
		lacks(t, "what was shown and sent", seen, form)
		if paths := h.Holding(form); len(paths) > 0 {
			t.Errorf("%q is in %v", form, paths)
		}
	}
}

func TestTokenKeepsToItsPrincipalAndRights(t *testing.T) {
	t.Parallel()
	h, _ := palyratest.WithModel(t, modeltest.ByStep(palyratest.Say("done")))
	h.OK("agent", "run", "--session-key", "owners", "hello")
	made := palyratest.Get[v1.CreateTokenResponse](h, "tokens", "create", "ci")
	ci := *h
	ci.Env = append([]string{"PALYRA_TOKEN=" + made.Secret}, h.Env...)
	ci.OK("agent", "run", "hello")
	if all := palyratest.List[v1.Session](&ci, "sessions", "list"); len(all) != 1 || all[0].Principal != "ci" {
		t.Errorf("ci sees %v", all)
	}
	ci.Fails(1, "owners", "sessions", "show", "owners")
	ci.Fails(1, "approve right", "agent", "run", "--approval-mode", "allow", "hello")
	ci.Fails(1, "admin right", "vault", "get", "X")
	h.OK("tokens", "revoke", made.Token.Id.Ulid)
	ci.Fails(1, "revoked", "sessions", "list")
	if paths := h.Holding(made.Secret); len(paths) > 0 {
		t.Errorf("the token is in %v", paths)
	}
}

func TestRateLimitedKeyGivesWayToALogin(t *testing.T) {
	t.Parallel()
	oauth := authtest.Start(t)
	model := modeltest.NewFunc(t, func(r modeltest.Request) modeltest.Turn {
		if !oauth.Accepts(t, r.Key) {
			return modeltest.Turn{Status: 429, Message: "slow down"}
		}
		return palyratest.Say("done")
	})
	h := palyratest.New(t)
	h.Configure("model = 'gateway/m'\n[providers.gateway]\nbase_url = '" + model.URL + "/v1'\n")
	h.Pipe("the-first-key\n", "auth", "add", "gateway", "--name", "first")
	login := h.Start("auth", "login", "gateway", "--client-id", authtest.ClientID, "--token-url", oauth.URL+"/token", "--device-url", oauth.URL+"/device")
	login.Await(authtest.UserCode)
	authtest.Visit(t, oauth.URL+"/activate")
	contains(t, "the login", login.Finish().Stdout, "Logged in")
	contains(t, "the run", h.OK("agent", "run", "hello"), "done")
	contains(t, "health", h.OK("auth", "health"), "cooling-down", "ok")
}

func TestHooksVetoAndNotify(t *testing.T) {
	t.Parallel()
	h, model := palyratest.WithModel(t, modeltest.ByStep(palyratest.Shell("touch forbidden"), palyratest.Shell("touch asked"), palyratest.Say("done")))
	h.Configure(`hooks = [
{event = "before_tool", command = "if grep -q forbidden; then echo not today; exit 1; fi"},
{event = "approval_pending", command = "cat >> told"},
{event = "run_ended", command = "cat >> told", name = "end"}]`)
	told := func(what string) {
		palyratest.Eventually(t, what, func() bool { return strings.Contains(h.Read(h.Dir+"/told"), what) })
	}
	h.OK("agent", "run", "--detach", "--approval-mode", "ask", "hello")
	told("Approval needed")
	h.OK("approvals", "allow", palyratest.List[v1.ApprovalRecord](h, "approvals", "list")[0].Id.Ulid)
	told("Run done")
	contains(t, "the vetoed call's result", model.Requests()[1].Results[0].Text, "not today")
	contains(t, "the hooks", h.OK("hooks", "list")+h.OK("hooks", "test", "end"), "before_tool-1", `"test":true`)
}
