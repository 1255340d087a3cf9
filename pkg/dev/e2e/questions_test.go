package e2e

import (
	"fmt"
	"strings"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
	"github.com/palyra/palyra/pkg/tool/browser/browsertest"
)

// inOneReply takes each line of a prompt as a tool and its input, and makes all the calls at once. <Name> stands for a ref.
func inOneReply(r modeltest.Request) modeltest.Turn {
	seen := ""
	for _, m := range r.Messages {
		for _, result := range m.Results {
			seen += result.Text + "\n"
		}
	}
	if r.Step > 0 {
		return pt.Say(r.Results[len(r.Results)-1].Text)
	}
	var turn modeltest.Turn
	for line := range strings.Lines(r.LastUserText) {
		name, input, _ := strings.Cut(strings.TrimSpace(line), " ")
		if before, rest, is := strings.Cut(input, "<"); is {
			label, after, _ := strings.Cut(rest, ">")
			input = before + browsertest.Ref(seen, label) + after
		}
		turn.Calls = append(turn.Calls, onDemand(name, input).Calls...)
	}
	return turn
}

func TestOneGrantCoversASiteButNoPayment(t *testing.T) {
	needChromium(t)
	site := browsertest.New(t, map[string]string{"/admin": `<input aria-label=Name id=n>
		<button id=add onclick="out.textContent='added '+n.value">Create user</button><p id=out></p>`,
		"/shop": `<button id=b>Place your order</button>`})
	host := strings.TrimPrefix(site.URL, "http://")
	h, _ := pt.WithModel(t, inOneReply)
	h.Configure(fmt.Sprintf("policy.allow = [{ host = %q, access = 'read', private = true }]", host))
	open := func(path string) string {
		return fmt.Sprintf(`browser_navigate "allow_private":true,"url":%q`, site.URL+path)
	}
	unasked := func(lines ...string) string {
		return h.OK(in("k", "--approval-timeout", "1ms", strings.Join(lines, "\n"))...)
	}

	unasked(open("/admin"))
	question := asks(t, h, "k", `browser_click "target":"<Create user>"`)
	contains(t, "the question", h.OK("approvals", "show", question.ApprovalId.Ulid), "click ‘Create user’ on "+host)
	h.OK("approvals", "allow", question.ApprovalId.Ulid, "--scope", "session")
	contains(t, "the page", unasked(open("/admin"), `browser_type "target":"#n","text":"ada"`, `browser_click "target":"#add"`), "added ada")

	unasked(open("/shop"))
	for _, call := range []string{`browser_click "target":"<Place your order>"`, `browser_click "target":"#b"`, `browser_press "key":"Enter"`} {
		id := asks(t, h, "k", call).ApprovalId.Ulid
		if a := pt.Get[v1.ApprovalRecord](h, "approvals", "show", id); a.Request.Rule != "builtin:payment" || len(a.Rules) > 0 {
			t.Errorf("%s: got %v", call, a.Request)
		}
		h.OK("approvals", "deny", id)
		unasked(`browser_tabs "action":"list"`)
	}
}

func TestLoggingInWithASecretTiedToTheSiteTakesOneQuestion(t *testing.T) {
	needChromium(t)
	site := browsertest.New(t, map[string]string{"/admin": `<input aria-label=User id=u><input aria-label=Password type=password id=p>
		<button id=in onclick="out.textContent='in with '+p.value.length">Log in</button><p id=out></p>`})
	host := strings.TrimPrefix(site.URL, "http://")
	h, _ := pt.WithModel(t, inOneReply)
	h.Configure(fmt.Sprintf("sandbox.secrets = { ADMIN = [%q], BANK = ['bank.test'] }", host))
	h.Pipe("canary-admin-71c3", "vault", "put", "ADMIN")
	h.Pipe("canary-bank-90d2e", "vault", "put", "BANK")
	question := asks(t, h, "k", fmt.Sprintf(`browser_navigate "allow_private":true,"url":%q`, site.URL+"/admin"))
	h.OK("approvals", "allow", question.ApprovalId.Ulid, "--scope", "session")
	contains(t, "the page", h.OK(in("k", "--approval-timeout", "1ms", `browser_type "target":"#u","text":"ada"
		browser_type "target":"#p","secret":"ADMIN"
		browser_click "target":"#in"`)...), "in with 17")
	contains(t, "another site's secret", asks(t, h, "k", `browser_type "target":"#p","secret":"BANK"`).Reason, "the secret BANK")
}

func TestAGrantForAnMCPToolOutlastsItsOwnOutput(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, inOneReply)
	for _, server := range []string{"one", "two"} {
		if r := addFixture(h, server, "plain"); r.Code != 0 {
			t.Fatal(r)
		}
		h.OK("approvals", "allow", asks(t, h, server, "mcp_"+server+"_who").ApprovalId.Ulid, "--scope", "always")
	}
	contains(t, "the result", h.OK(in("one", "--approval-timeout", "1ms", "mcp_one_who\nmcp_one_who")...), "pid")
	id := asks(t, h, "one", "mcp_two_who").ApprovalId.Ulid
	contains(t, "the question after another server's output", h.OK("approvals", "show", id), "builtin:tainted")
}
