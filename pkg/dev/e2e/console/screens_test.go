package console

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	ct "github.com/palyra/palyra/pkg/dev/consoletest"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

const publicURL = "https://desk.example.ts.net"

// webhook adds a channel, on a daemon that a phone can reach, and returns a way to read its latest message.
func (w *world) webhook(name string) (latest func() string) {
	var body atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		data, _ := io.ReadAll(r.Body)
		body.Store(string(data))
	}))
	w.t.Cleanup(server.Close)
	w.OK("config", "set", "console.url", publicURL)
	must(w.api.Channels().CreateChannel(w.t.Context(), &v1.CreateChannelRequest{
		Channel: &v1.ChatChannel{Name: name, Kind: v1.ChannelKind_CHANNEL_KIND_WEBHOOK}, Url: server.URL,
	}))
	return func() string { return fmt.Sprint(body.Load()) }
}

func TestRoutinesMemoryAndUsage(t *testing.T) {
	atBothSizes(t, func(t *testing.T, size ct.Size) {
		notes := pt.Call("routine_notes", "notes", "Seen up to issue 12.")
		notes.Usage = &modeltest.Usage{Input: 50_000}
		w := newWorld(t, scripts{"Sum up": {
			notes,
			{Text: "There are **three** new issues.", Usage: &modeltest.Usage{Input: 100_000, Output: 20_000}},
		}})
		told := w.webhook("team")
		p := ct.Open(t, w.Home, size)
		p.Click("Usage")
		p.See("No model was called")

		p.Click("Routines")
		p.See("No routines yet")
		p.Click("Add")
		p.Fill("Name", "triage")
		p.Fill("Prompt", "Sum up the new issues")
		p.Fill("When", "61 * * * *")
		p.Await(`!document.querySelector("dialog").innerText.includes("Next:")`)
		p.Fill("When", "0 0 29 2 *")
		p.See("Next: Feb 29")
		p.Choose("Workspace", "Another folder")
		p.Fill("Its full path", w.Workspace)
		p.Fill("Goal", "ls")
		p.Click("Work in a copy")
		p.Choose("Send its answers to", "team")
		p.Look("routine-new")
		p.Click("Save")
		p.Await(`location.hash.startsWith("#/routines/") || document.querySelector("dialog [role=alert]")?.closest("dialog").close()`)
		p.Click("Run now")
		p.See("There are three new issues.", "Seen up to issue 12.", "team", "each run in a copy")
		p.Look("routine")
		pt.Eventually(t, "the channel's message, with a link that a phone can open", func() bool {
			return strings.Contains(told(), publicURL+"/console/#/sessions/")
		})
		p.Click("Forget")
		p.See("start afresh?")
		p.Click("Forget")
		p.Gone("Seen up to issue 12.")
		p.Click("Pause")
		p.See("paused")
		if got := pt.Get[v1.Routine](w.Home, "cron", "show", "triage"); got.State != v1.RoutineState_ROUTINE_STATE_PAUSED || got.Until != "ls" {
			t.Errorf("the routine is %v", got)
		}
		p.Click("Back")
		p.See("triage", "done")
		p.Look("routines")

		p.Click("Usage")
		p.See("$0.75", "170K", "openai/scripted", "triage")
		p.Await(`[...document.querySelectorAll(".bar > span")].map((bar) => bar.offsetHeight > 140).join() === "true"`)
		p.Look("usage")
		p.Click("7 days")
		p.Await(`document.querySelectorAll(".bar").length === 7`)

		w.OK("memory", "add", "The staging server is called heron.")
		p.Click("Memory")
		p.Click("Add")
		p.Fill("What agents should know", "Tests run with make check.")
		p.Click("Pin it")
		p.Click("Save")
		p.See("heron", "make check", "Pinned")
		p.Look("memory")
		p.Fill("Search memory", "staging")
		p.Gone("make check")
		p.Click("Edit")
		p.Fill("What agents should know", "The staging server is called egret.")
		p.Click("Save")
		p.See("egret")
		p.Click("Forget")
		p.See("Forget this for good?")
		p.Click("Forget")
		p.See("No memory matches")
		if left := pt.List[v1.MemoryItem](w.Home, "memory", "list"); len(left) != 1 || left[0].Text != "Tests run with make check." || !left[0].Pinned {
			t.Errorf("the memories are %v", left)
		}
	})
}

func TestSettingsShowGrantsDevicesAndTheDoctor(t *testing.T) {
	atBothSizes(t, func(t *testing.T, size ct.Size) {
		w := newWorld(t, scripts{"Make": {pt.Shell("mkdir made")}})
		_, approval := w.asking(asks("Make it"))
		must(w.api.Approvals().DecideApproval(t.Context(), &v1.ToolApprovalResponse{ApprovalId: approval, Allow: true, Scope: v1.GrantScope_GRANT_SCOPE_WORKSPACE}))
		other, _ := w.device()
		w.webhook("team")
		p := ct.Open(t, w.Home, size)
		p.Click("Settings")
		p.See("mkdir", "a test", "this device", "webhook · 127.0.0.1", "config.toml and agents.toml are valid", "Sandbox")
		p.Look("settings")

		p.SetDark(false)
		p.Click("Dark")
		p.Reload()
		p.Await(`document.documentElement.dataset.theme === "dark"`)
		p.Click("Revoke")
		p.See("None. When you answer")
		if grants := must(w.api.Approvals().ListGrants(t.Context(), &v1.ListGrantsRequest{})).Grants; len(grants) > 0 {
			t.Errorf("the grants are %v", grants)
		}
		p.Click("Sign out a test")
		p.See("Sign out a test?")
		p.Click("Sign out")
		p.Gone("a test")
		if _, err := other.Gateway().GetHealth(t.Context(), &v1.GetHealthRequest{}); err == nil {
			t.Error("the other device still gets in")
		}
		p.Click("Sign out this device")
		p.See("It loses its access")
		p.Click("Sign out")
		p.See("Sign in to Palyra")
		p.Await("localStorage.length === 0")
		if devices := pt.List[v1.Device](w.Home, "console", "devices"); len(devices) > 0 {
			t.Errorf("the devices are %v", devices)
		}
	})
}
