package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
	"github.com/palyra/palyra/pkg/server/channel/ntfytest"
)

func arrives[T any](t *testing.T, from <-chan T) (got T) {
	t.Helper()
	select {
	case got = <-from:
	case <-time.After(pt.Patience):
		t.Fatal("nothing came")
	}
	return got
}

// A receiver is the far end of a webhook.
type receiver struct {
	*httptest.Server
	down atomic.Bool
	got  chan string
}

func addWebhook(t *testing.T, h *pt.Home) *receiver {
	r := &receiver{got: make(chan string, 100)}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if r.down.Load() {
			http.Error(w, "back soon", http.StatusServiceUnavailable)
			return
		}
		r.got <- string(must(io.ReadAll(req.Body)))
	}))
	t.Cleanup(r.Close)
	contains(t, "add", h.OK("channels", "add", "webhook", "--url", r.URL+"/T0KEN4567890abcdef"), "whsec_")
	return r
}

func (r *receiver) next(t *testing.T) *v1.Notice {
	t.Helper()
	return pt.Decode[v1.Notice](t, arrives(t, r.got))
}

// killAtRest kills the daemon once it has recorded what it sent, so that nothing may come twice.
func killAtRest(t *testing.T, h *pt.Home) {
	t.Helper()
	pt.Eventually(t, "empty outboxes", func() bool {
		waiting := int32(0)
		for _, c := range pt.List[v1.ChatChannel](h, "channels", "list") {
			waiting += c.Waiting
		}
		return waiting == 0
	})
	h.Kill()
}

func TestAnAnswerOutlastsAnOutageAndAKill(t *testing.T) {
	t.Parallel()
	const secret = "canary-8f3Kq9Zx71LmPw"
	h, _ := pt.WithModel(t, modeltest.ByStep(pt.Say("The key is "+secret+".")))
	h.Pipe(secret, "vault", "put", "KEY")
	h.OK("config", "set", "console.url", "https://desk.example")
	hook := addWebhook(t, h)
	h.OK("channels", "test")
	if n := hook.next(t); n.Kind != v1.NoticeKind_NOTICE_KIND_TEST {
		t.Errorf("got %v", n)
	}

	hook.down.Store(true)
	h.OK("cron", "add", "--name", "briefing", "--cron", notSoon, "brief me")
	h.OK("cron", "run", "briefing")
	pt.Eventually(t, "the failure", func() bool { return strings.Contains(h.Run("channels", "list").Stderr, "503: back soon") })
	h.Kill()
	contains(t, "doctor", h.Run("doctor").Stdout, "webhook (1 waiting): it cannot send")
	hook.down.Store(false)
	h.OK("daemon", "token")
	n := hook.next(t)
	if n.Title != "Routine “briefing”" || !strings.HasPrefix(n.Text, "The key is ") || strings.Contains(n.Text, secret) || n.Url != "https://desk.example/console/#/sessions/"+n.SessionId.Ulid {
		t.Errorf("got %v", n)
	}
	killAtRest(t, h)
	if held := h.Holding("T0KEN4567890abcdef"); len(held) > 0 {
		t.Errorf("the URL is in the clear in %v", held)
	}
	h.OK("channels", "remove", "webhook")
	h.Fails(1, "no channel", "channels", "test", "webhook")
}

func TestOnlyWhatNobodyWatchedReachesAChannel(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, func(r modeltest.Request) modeltest.Turn {
		switch {
		case r.LastUserText == "fail":
			return modeltest.Turn{Status: http.StatusBadRequest, Message: "no *such* thing"}
		case r.LastUserText == "delegate" && r.Step == 0:
			return pt.Call("delegate", "prompt", "write")
		case r.LastUserText == "write" && r.Step == 0:
			return pt.Call("write_file", "path", "a.txt", "content", "hello\n")
		}
		return pt.Say("answer to " + r.LastUserText)
	})
	hook := addWebhook(t, h)
	h.OK("agent", "run", "watched")
	h.Fails(2, "no channel", "cron", "add", "--cron", notSoon, "--channel", "phone", "hi")
	h.OK("cron", "add", "--name", "quiet", "--cron", notSoon, "--channel", "none", "quiet")
	h.OK("cron", "run", "quiet")
	h.OK("cron", "add", "--name", "broken", "--cron", notSoon, "--channel", "webhook", "fail")
	h.Run("cron", "run", "broken")
	if n := hook.next(t); n.Title != "Routine “broken” failed" || !strings.Contains(n.Text, `no \*such\* thing`) {
		t.Errorf("got %v", n)
	}

	h.OK("agent", "run", "--detach", "--session-key", "left", "--approval-mode", "ask", "delegate")
	asked := hook.next(t)
	contains(t, "the question", asked.Title+asked.Text, "Session “left” needs your answer", "write_file", "+hello")
	must(h.Client().Approvals().DecideApproval(t.Context(), &v1.ToolApprovalResponse{ApprovalId: asked.Approval.ApprovalId, Allow: true}))
	if n := hook.next(t); n.Title != "Session “left” is done" || n.Text != "answer to delegate" {
		t.Errorf("got %v", n)
	}
}

// Pitfall 7.
func TestNtfyBringsARoutinesQuestionAndItsButtonAnswersAcrossKills(t *testing.T) {
	t.Parallel()
	server := ntfytest.New(t)
	phone, stranger := server.Subscribe("private"), server.Subscribe("open")
	h, _ := pt.WithModel(t, modeltest.ByStep(pt.Call("write_file", "path", "report", "content", "ok"), pt.Say("It is **written**.")))
	h.Fails(2, "needs an access token", "channels", "add", "ntfy", "--url", server.URL, "--topic", "private")
	added := h.Pipe(ntfytest.Token+"\r\n", "channels", "add", "ntfy", "--url", server.URL, "--topic", "private", "--token-stdin")
	lacks(t, "add", added.String(), "no buttons", "exit 2")
	contains(t, "add", h.OK("channels", "add", "ntfy", "--name", "public", "--url", server.URL+"/open"), "no buttons")
	h.OK("cron", "add", "--name", "report", "--cron", notSoon, "--approval-mode", "ask", "write the report")
	h.OK("cron", "run", "report", "--detach")

	asked := arrives(t, phone)
	if link := arrives(t, stranger).Actions; len(link) != 1 || link[0].Action != "view" || !strings.Contains(link[0].URL, "/console/#/questions/") {
		t.Errorf("an open topic has the actions %+v", link)
	}
	killAtRest(t, h)
	forged := asked.Actions[0]
	forged.Body = forged.Body[:len(forged.Body)-4] + "AAAA"
	server.Press(ntfytest.Action{URL: forged.URL, Body: asked.Actions[1].Body + "x"})
	server.Press(forged)
	server.Press(asked.Actions[0]) // allow
	server.Press(asked.Actions[1]) // deny, too late
	h.OK("daemon", "token")
	if done := arrives(t, phone); done.Title != "Routine “report”" || done.Message != "It is written." || done.Click != "" || h.Read("report") != "ok" {
		t.Errorf("got %+v", done)
	}
	if held := h.Holding(ntfytest.Token); len(held) > 0 {
		t.Errorf("the token is in the clear in %v", held)
	}
}

func TestARoutineTellsOnlyWhatIsNew(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, func(r modeltest.Request) modeltest.Turn {
		known := notesOf(r)
		switch {
		case r.LastUserText == "new?" && strings.Contains(known, "seen: 41") && strings.Contains(known, "Release 41 is out."):
			return pt.Say("NOTHING_TO_REPORT")
		case r.Step == 0:
			return pt.Call("routine_notes", "notes", "seen: 41")
		}
		return pt.Say("Release 41 is out.")
	})
	hook := addWebhook(t, h)
	h.OK("cron", "add", "--name", "news", "--cron", notSoon, "--approval-mode", "ask", "new?")
	h.OK("cron", "run", "news")
	contains(t, "the first report", hook.next(t).Text, "Release 41")
	killAtRest(t, h)
	h.OK("cron", "run", "news")
	if slots := awaitSlot(t, h, "news", v1.RoutineOutcome_ROUTINE_OUTCOME_DONE); !slots[0].Quiet {
		t.Errorf("the second slot is %v", slots[0])
	}
	contains(t, "show", h.OK("cron", "show", "news"), "Release 41 is out.", "seen: 41")
	h.OK("cron", "edit", "news", "--forget")
	h.OK("cron", "run", "news")
	contains(t, "the report after the quiet one", hook.next(t).Text, "Release 41")
}

func TestARoutinesQuestionIsRemindedOfAndGivenUp(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, modeltest.ByStep(pt.Call("write_file", "path", "report", "content", "ok")))
	hook := addWebhook(t, h)
	h.OK("cron", "add", "--name", "r", "--cron", notSoon, "--approval-mode", "ask", "--channel", "webhook", "--question-timeout", "300ms", "write")
	h.OK("cron", "run", "r", "--detach")
	n := hook.next(t)
	for n.Approval != nil { // on a busy machine the question expires before it or its reminder is sent
		n = hook.next(t)
	}
	contains(t, "the report", n.Title+n.Text, "gave up waiting", "report")
	awaitSlot(t, h, "r", v1.RoutineOutcome_ROUTINE_OUTCOME_EXPIRED)
	contains(t, "the next slot", h.OK("cron", "run", "r", "--detach"), "It is ")
	if slots := pt.List[v1.RoutineRun](h, "cron", "runs", "r"); slots[0].SessionId == nil {
		t.Errorf("the next slot is %v", slots[0])
	}
}

func TestCronAddChecksForAModelThatNeedsNoShell(t *testing.T) {
	t.Parallel()
	h := pt.New(t)
	add := []string{"cron", "add", "--cron", notSoon, "hi"}
	h.Fails(1, "palyra setup", add...)
	h.Env = append(h.Env, "ANTHROPIC_API_KEY=key-of-this-shell-0123456789") // the daemon runs already, without it
	h.Fails(1, "palyra auth add anthropic", add...)
	if all := pt.List[v1.Routine](h, "cron", "list"); len(all) > 0 {
		t.Errorf("got %v", all)
	}
	contains(t, "--force", h.Run(append(add, "--force")...).String(), "exit 0", "Warning", "There is no channel")
	h.Pipe("a-stored-key-0123456789", "auth", "add", "anthropic")
	lacks(t, "with a stored key", h.Run(add...).String(), "exit 1", "Warning")
	h.Env = append(h.Env, "ANTHROPIC_BASE_URL=http://127.0.0.1:1")
	contains(t, "with an address in the shell", h.Run(add...).Stderr, "providers.anthropic.base_url")
}
