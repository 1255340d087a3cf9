// Package console tests the web console in Chromium, against the real binary. Only the model is scripted.
package console

import (
	"encoding/json"
	"os"
	"strings"
	"sync"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/client"
	ct "github.com/palyra/palyra/pkg/dev/consoletest"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

func TestMain(m *testing.M) { ct.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// atBothSizes runs a test on a phone and on a desk. Each takes seconds, so a plain `go test` leaves the desk to the other tests.
func atBothSizes(t *testing.T, test func(*testing.T, ct.Size)) {
	t.Parallel()
	ct.NeedAxe(t)
	ct.Need(t)
	sizes := []ct.Size{ct.Phone}
	if os.Getenv("PALYRA_TEST_ALL") != "" || os.Getenv("PALYRA_TEST_SHOTS") != "" {
		sizes = append(sizes, ct.Desk)
	}
	for _, size := range sizes {
		t.Run(size.Name, func(t *testing.T) {
			t.Parallel()
			test(t, size)
		})
	}
}

const priced = `[models."openai/scripted"]
context_window = 200000
input_usd_per_million = 3.0
output_usd_per_million = 15.0
`

// scripts are the model's turns, by how the latest prompt begins. After them, and for any other prompt, it says what it heard last.
type scripts map[string][]modeltest.Turn

type world struct {
	*pt.Home
	t     *testing.T
	api   *client.Client
	model *modeltest.Server
}

func newWorld(t *testing.T, all scripts) *world {
	h, model := pt.WithModel(t, func(r modeltest.Request) modeltest.Turn {
		for start, turns := range all {
			if strings.HasPrefix(r.LastUserText, start) && r.Step < len(turns) {
				return turns[r.Step]
			}
		}
		if r.Step > 0 && len(r.Results) > 0 {
			return pt.Say("The result was: " + r.Results[len(r.Results)-1].Text)
		}
		return pt.Say("I heard: " + r.LastUserText)
	})
	h.Configure(priced)
	return &world{Home: h, t: t, api: h.Client(), model: model}
}

// start starts a run that nobody watches, and returns its session's id.
func (w *world) start(req *v1.RunRequest) string { return w.startRun(req).SessionId.Ulid }

func (w *world) startRun(req *v1.RunRequest) *v1.Run {
	if req.Workspace == "" && req.SessionId == nil {
		req.Workspace = w.Workspace
	}
	req.Attended = true
	return must(w.api.Gateway().StartRun(w.t.Context(), req)).Run
}

// await waits until a session's last run is in a state.
func (w *world) await(session string, state v1.RunState) {
	w.t.Helper()
	pt.Eventually(w.t, "a session in "+state.String(), func() bool {
		return must(w.api.Sessions().GetSession(w.t.Context(), &v1.GetSessionRequest{Session: session})).Session.State == state
	})
}

// finished is start for a run that needs nobody, and waits for its end.
func (w *world) finished(req *v1.RunRequest) string {
	w.t.Helper()
	run := w.startRun(req)
	pt.Eventually(w.t, "the run to be done", func() bool {
		return must(w.api.Gateway().GetRun(w.t.Context(), &v1.GetRunRequest{RunId: run.Id})).Run.State == v1.RunState_RUN_STATE_DONE
	})
	return run.SessionId.Ulid
}

// asking is start for a run that asks, and returns its question too.
func (w *world) asking(req *v1.RunRequest) (session string, approval *v1.CanonicalId) {
	w.t.Helper()
	req.ApprovalMode = max(req.ApprovalMode, v1.ApprovalMode_APPROVAL_MODE_DENY)
	session = w.start(req)
	w.await(session, v1.RunState_RUN_STATE_WAITING_APPROVAL)
	pending := must(w.api.Approvals().ListApprovals(w.t.Context(), &v1.ListApprovalsRequest{Session: session, State: v1.ApprovalState_APPROVAL_STATE_PENDING}))
	return session, pending.Approvals[0].Id
}

func inMode(mode v1.ApprovalMode, prompt string) *v1.RunRequest {
	return &v1.RunRequest{Prompt: prompt, ApprovalMode: mode}
}

func asks(prompt string) *v1.RunRequest   { return inMode(v1.ApprovalMode_APPROVAL_MODE_ASK, prompt) }
func allows(prompt string) *v1.RunRequest { return inMode(v1.ApprovalMode_APPROVAL_MODE_ALLOW, prompt) }

type object = map[string]any

func call(tool string, input object) modeltest.Turn {
	return modeltest.Turn{Calls: []modeltest.Call{{Name: tool, Input: string(must(json.Marshal(input)))}}}
}

// gate returns a channel that holds a turn of the model's, until open is called or the test ends.
func gate(t *testing.T) (held chan struct{}, open func()) {
	held = make(chan struct{})
	open = sync.OnceFunc(func() { close(held) })
	t.Cleanup(open)
	return held, open
}

func send(p *ct.Page, text string) {
	p.Fill("Message", text)
	p.Click("Send")
}

func once(t *testing.T, p *ct.Page, texts ...string) {
	t.Helper()
	p.See(texts...)
	shown := p.Eval(`document.querySelector(".items").innerText`)
	for _, text := range texts {
		if n := strings.Count(shown, text); n != 1 {
			t.Errorf("%q is shown %d times in:\n%s", text, n, shown)
		}
	}
}
