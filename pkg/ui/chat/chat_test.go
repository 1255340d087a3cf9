package chat

import (
	"fmt"
	"os"
	"strings"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/client"
	"github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
	"github.com/palyra/palyra/pkg/store/artifact"
)

func TestMain(m *testing.M) { palyratest.Main(m) }

// typist returns a function that sends a command, checks that its answer or error says something, and returns it.
func typist(t *testing.T, c *Chat) func(line, want string) Result {
	return func(line, want string) Result {
		t.Helper()
		cmd, args, ok := Parse(line)
		if !ok {
			t.Fatalf("%q is no command", line)
		}
		result, err := c.Do(t.Context(), cmd, args)
		if err != nil {
			result.Text = "error: " + client.Message(err)
		}
		if !strings.Contains(result.Text, want) {
			t.Errorf("%s said %q, want %q", line, result.Text, want)
		}
		return result
	}
}

func TestTheTextFormsWorkWithoutAScreen(t *testing.T) {
	h, _ := palyratest.WithModel(t, modeltest.ByStep(palyratest.Call("write_file", "path", "a.txt", "content", "```\n"), palyratest.Say("A *kiwi*.")))
	c := &Chat{Client: h.Client(), Channel: v1.Channel_CHANNEL_ACP, Workspace: h.Workspace}
	do := typist(t, c)
	do("/mode sideways", "error: /mode")
	do("/MODE allow", "**allow**")
	run, err := c.Send(t.Context(), "write it", 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, err := range c.Client.FollowRun(t.Context(), run.Id, 0) {
		if err != nil {
			t.Fatal(err)
		}
	}
	do("/mode", "`/mode allow` **(current)**")
	do("/model", "`/model openai/scripted` **(current)**")
	do("/workspace", "\n````diff\n")
	do("/search kiwi", `\*kiwi\*`)
	do("/export a.txt", "exists already")
	do("/title", "write it as /title TITLE")
	do("/undo everything", "takes no arguments")
	do("/exit", "only in `palyra tui`")
	do("/queue pause", "paused")
	if _, err := c.Send(t.Context(), "next one", 0); err != nil {
		t.Fatal(err)
	}
	do("/queue", "- next one")
	do("/queue clear", "Removed: next one")
	do("/queue resume", "goes on")

	points, err := c.checkpoints(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	first := points[len(points)-1].Args
	do("/rollback", first)
	shown := do("/rollback "+first, "To go ahead, send `/rollback ")
	do(shown.Confirm.Line+"0", "error: ")
	if do(shown.Confirm.Line, "1 file"); h.Read("a.txt") != "" {
		t.Error("the file is still there")
	}

	routine := &v1.Routine{Name: "nightly", Prompt: "tidy", Workspace: h.Workspace, Schedule: &v1.Schedule{Cron: "0 3 1 1 *"}}
	if _, err := c.Client.Cron().CreateRoutine(t.Context(), &v1.CreateRoutineRequest{Routine: routine}); err != nil {
		t.Fatal(err)
	}
	do("/cron next", "`nightly` · active · next ")
	do("/cron pause nightly", "is paused")
	do("/cron next", "No routine is due")
	do("/cron list", "`nightly` · paused")
	do("/cron resume nightly", "active again")
	do("/cron run nightly", "nightly: ")
	do("/cron next nothing", "error: ")
	routine.Name = ""
	unnamed, err := c.Client.Cron().CreateRoutine(t.Context(), &v1.CreateRoutineRequest{Routine: routine})
	if err != nil {
		t.Fatal(err)
	}
	do("/cron list", "`"+unnamed.Routine.Id.Ulid+"` tidy · active")
	do("/memory add tea at four", "Remembered")
	do("/memory", "tea at four")
}

func TestANewSessionKeepsAnyModeButAllow(t *testing.T) {
	h, _ := palyratest.WithModel(t, modeltest.ByStep(palyratest.Say("Hello.")))
	for mode, want := range map[v1.ApprovalMode]v1.ApprovalMode{v1.ApprovalMode_APPROVAL_MODE_ALLOW: 0, v1.ApprovalMode_APPROVAL_MODE_ASK: v1.ApprovalMode_APPROVAL_MODE_ASK} {
		c := &Chat{Client: h.Client(), Channel: v1.Channel_CHANNEL_TUI, Workspace: h.Workspace}
		do := typist(t, c)
		do("/title old", "now called")
		c.Mode = mode // as --approval-mode sets it on a session that exists
		if do("/new", ""); c.Mode != want {
			t.Errorf("after %v: got %v, want %v", mode, c.Mode, want)
		}
	}
}

func TestAttachmentsStopAtTheDaemonsLimits(t *testing.T) {
	c := &Chat{Workspace: t.TempDir()}
	do := typist(t, c)
	for i := range artifact.MaxCount + 1 {
		if err := os.WriteFile(c.path(fmt.Sprint(i)), nil, 0o600); err != nil {
			t.Fatal(err)
		}
		if i < artifact.MaxCount {
			do(fmt.Sprint("/attach ", i), "goes with the next prompt")
		}
	}
	do(fmt.Sprint("/attach ", artifact.MaxCount), "artifact.MaxCount")
	do("/attach clear", "Nothing is attached")
	for size, want := range map[int64]string{artifact.MaxBytes: "goes with", artifact.MaxBytes + 1: "artifact.MaxBytes"} {
		if err := os.Truncate(c.path("0"), size); err != nil {
			t.Fatal(err)
		}
		do("/attach '0'", want)
	}
}

func TestTheHelpAndTheManualListEveryCommand(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/tui.md")
	if err != nil {
		t.Fatal(err)
	}
	help := typist(t, new(Chat))("/help", "/undo").Text
	for _, cmd := range Commands() {
		if !strings.Contains(string(manual), "`/"+cmd.Name) {
			t.Errorf("docs/tui.md lacks /%s", cmd.Name)
		}
		if portable := !cmd.ScreenOnly() && !cmd.Moves; strings.Contains(help, "`/"+cmd.Name) != portable {
			t.Errorf("/%s in the help of editors: want %v", cmd.Name, portable)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"/help", " /Title\ta b\n", "/etc/hosts is wrong", "/", "undo"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		if cmd, args, ok := Parse(line); ok && (strings.ToLower(strings.Fields(line)[0]) != "/"+cmd.Name || !strings.Contains(line, args)) {
			t.Errorf("%q became /%s with %q", line, cmd.Name, args)
		}
	})
}
