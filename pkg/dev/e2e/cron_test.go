package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

// notSoon is a yearly schedule that is months away, whenever the tests run.
var notSoon = fmt.Sprintf("0 9 1 %d *", (time.Now().Month()+5)%12+1)

func awaitSlot(t *testing.T, h *palyratest.Home, routine string, want v1.RoutineOutcome) (slots []*v1.RoutineRun) {
	t.Helper()
	palyratest.Eventually(t, want.String(), func() bool {
		slots = palyratest.List[v1.RoutineRun](h, "cron", "runs", routine)
		return len(slots) > 0 && slots[0].Outcome == want
	})
	return slots
}

func TestCronNextNeedsNoDaemon(t *testing.T) {
	t.Parallel()
	h := palyratest.New(t)
	got := h.OK("cron", "next", "30 2 * * *", "--tz", "America/New_York", "--from", "2026-03-08T00:00:00Z", "--count", "2")
	if got != "2026-03-08T03:00:00-04:00\n2026-03-09T02:30:00-04:00" {
		t.Errorf("got %q", got)
	}
	h.Fails(2, "never comes", "cron", "next", "0 0 31 4 *")
	h.Fails(2, "IANA", "cron", "next", "@daily", "--tz", "Nowhere")
	if h.PID() != 0 {
		t.Error("a daemon was started")
	}
}

// Pitfalls 7, 24.
func TestCronRoutineParksSurvivesAKillAndFiresOnce(t *testing.T) {
	t.Parallel()
	h, _ := palyratest.WithModel(t, modeltest.ByStep(palyratest.Call("write_file", "path", "report", "content", "ok"), palyratest.Say("written")))
	h.Configure("[[hooks]]\nevent = \"approval_pending\"\ncommand = 'echo asked > \"" + h.Workspace + "/hooked\"'\n")
	added := h.Run("cron", "add", "--name", "r", "--at", "1h", "--approval-mode", "ask", "write the report")
	contains(t, "add", added.Stderr, "palyra auth add openai")
	palyratest.Eventually(t, "a time that has not passed", func() bool { return h.Run("cron", "edit", "r", "--at", "300ms").Code == 0 })
	awaitSlot(t, h, "r", v1.RoutineOutcome_ROUTINE_OUTCOME_WAITING_APPROVAL)
	palyratest.Eventually(t, "the hook", func() bool { return h.Read("hooked") != "" })
	h.Kill()
	h.OK("approvals", "allow", palyratest.List[v1.ApprovalRecord](h, "approvals", "list")[0].Id.Ulid)
	slots := awaitSlot(t, h, "r", v1.RoutineOutcome_ROUTINE_OUTCOME_DONE)
	sessions := palyratest.List[v1.Session](h, "sessions", "list")
	if len(slots) != 1 || len(sessions) != 1 || sessions[0].Channel != v1.Channel_CHANNEL_CRON || h.Read("report") != "ok" {
		t.Errorf("got %v and %v, want one slot with one session", slots, sessions)
	}
}

// Pitfall 7.
func TestCronAgentSchedulesWithApprovalAndItsOwnRights(t *testing.T) {
	t.Parallel()
	h, _ := palyratest.WithModel(t, callsOnce("routine_add", `{"name":"r","prompt":"check","cron":"`+notSoon+`"}`))
	if asked := h.Run("agent", "run", "--approval-mode", "ask", "--approval-timeout", "1ms", "do"); asked.Code != 4 || len(palyratest.List[v1.Routine](h, "cron", "list")) > 0 {
		t.Fatalf("got %v, want a question and no routine", asked)
	}
	h.OK("approvals", "allow", palyratest.List[v1.ApprovalRecord](h, "approvals", "list")[0].Id.Ulid)
	palyratest.Eventually(t, "the routine", func() bool { return h.Run("cron", "show", "r").Code == 0 })
	r := palyratest.Get[v1.Routine](h, "cron", "pause", "r")
	if r.ApprovalMode != v1.ApprovalMode_APPROVAL_MODE_ASK || r.Workspace != h.Workspace || len(r.Rights) != 1 || r.Rights[0] != v1.Right_RIGHT_RUN {
		t.Errorf("got %v, want the run's mode and workspace", r)
	}
	contains(t, "run", h.OK("cron", "run", "r"), "finished")
	contains(t, "edit", h.OK("cron", "edit", "r", "--tz", "Asia/Tokyo", "--overlap", "queue"), notSoon+" Asia/Tokyo", "queue", "paused")
	contains(t, "resume", h.OK("cron", "resume", "r"), "active")
	h.OK("cron", "delete", "r")
	h.Fails(1, "no routine", "cron", "show", "r")
}

func TestCronDaemonInstallWritesAndRemovesAUnit(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("needs Linux")
	}
	h := palyratest.New(t)
	if err := os.Symlink("/bin/true", filepath.Join(h.Workspace, "systemctl")); err != nil {
		t.Fatal(err)
	}
	h.Env = append(h.Env, "PATH="+h.Workspace, "XDG_CONFIG_HOME="+h.Workspace)
	h.OK("daemon", "token")
	contains(t, "install", h.OK("daemon", "install"), "at each login")
	contains(t, "the unit", h.Read("systemd/user/palyra.service"), "PALYRA_HOME="+h.Dir, `" daemon`)
	if h.OK("daemon", "uninstall"); h.PID() != 0 || h.Read("systemd/user/palyra.service") != "" {
		t.Error("the old daemon or the unit is still there")
	}
}

func TestCronSaysAtOnceWhyARoutineCannotRunOrWasStopped(t *testing.T) {
	t.Parallel()
	h, _ := palyratest.WithModel(t, modeltest.ByStep(modeltest.Turn{Text: "So", Fault: modeltest.Stall}))
	h.Fails(2, "too much to copy", "cron", "add", "--every", "1d", "--worktree", "--workspace", filepath.Dir(h.Workspace), "tidy")
	h.Fails(2, "Palyra's own home", "cron", "add", "--every", "1d", "--workspace", h.Dir, "tidy")
	h.Write(filepath.Join(h.Dir, "agents.toml"), fmt.Sprintf("[agents.scribe]\nworkspace_roots = [%q]\n", t.TempDir()))
	h.Fails(2, "works only in", "cron", "add", "--every", "1d", "--agent", "scribe", "--workspace", h.Workspace, "tidy")
	h.OK("cron", "add", "--name", "r", "--every", "1d", "--timeout", "300ms", "think")
	h.Fails(130, "after 300ms, its timeout", "cron", "run", "r")
}

func TestCronAgentHearsTheUsersClockAndOfATakenNameBeforeItAsks(t *testing.T) {
	t.Parallel()
	h, _ := palyratest.WithModel(t, bridgeScript(nil))
	const add = `routine_add {"name":"tea","prompt":"Tea","at":"2099-01-05 17:00","time_zone":"Asia/Tokyo"}`
	if got := h.OK("agent", "run", "--approval-mode", "allow", "call "+add); strings.Count(got, "2099-01-05T17:00:00+09:00") != 2 {
		t.Errorf("the model was told %s", got)
	}
	contains(t, "a second of that name", h.OK("agent", "run", "--approval-timeout", "1ms", "call "+add), "choose another name")
}
