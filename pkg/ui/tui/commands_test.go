package tui

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gdamore/tcell/v2"

	"github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

// pick chooses from an open picker.
func (u *user) pick(title, filter string) {
	u.t.Helper()
	u.sees("╭─ " + title)
	u.enter(filter)
}

func TestCommandsThatTakeBack(t *testing.T) {
	u, h, model := begin(t, echo, allowing)
	u.enter("/undo")
	u.sees("nothing has happened in this chat yet")
	u.ask("write one")
	u.enter("/checkpoint safe")
	u.sees("Checkpoint saved")
	u.ask("write two")
	u.enter("/workspace")
	u.pick("Changed files", "notes")
	u.sees("create notes.txt")
	u.press(key(tcell.KeyEscape), key(tcell.KeyEscape))

	u.enter("/rollback")
	u.pick("Return to", "safe")
	if u.sees("Roll back?", "Takes back: write two", "modify notes.txt"); h.Read("notes.txt") != "two\n" {
		t.Error("the preview changed the file")
	}
	u.write("y")
	u.sees("Rolled back 1 prompt and 1 file")
	if u.seesNo("Heard: write two"); h.Read("notes.txt") != "one\n" {
		t.Errorf("after the rollback, the file holds %q", h.Read("notes.txt"))
	}
	u.enter("/undo")
	u.sees("Rolled back")
	u.seesNo("write_file")
	u.ask("again")
	asked := len(model.Requests())
	u.enter("/retry")
	palyratest.Eventually(t, "the retry", func() bool { return len(model.Requests()) > asked })
	u.ask("and on")
	if shown := u.text(); strings.Count(shown, "Heard: again") != 1 {
		t.Errorf("want the retried turn once on:\n%s", shown)
	}
}

func TestCommandsThatMoveAndChoose(t *testing.T) {
	u, h, model := begin(t, echo, 0)
	h.Write(h.Dir+"/agents.toml", "[agents.reviewer]\ninstructions = \"Be strict.\"\n")
	u.ask("about kiwis")
	u.enter("/title Fruit")
	u.sees("palyra  Fruit")
	u.enter("/branch Copy")
	u.sees("palyra  Copy", "Heard: about kiwis")
	u.enter("/new")
	u.sees("What shall we work on?")
	u.enter("/search kiwis")
	u.pick("Messages with kiwis", "")
	u.sees("Heard: about kiwis", "ctrl+j")
	u.enter("/new")
	u.sees("What shall we work on?")
	u.enter("/session")
	u.pick("Open another session", "copy")
	u.sees("palyra  Copy")
	u.write("/fruit")
	u.sees("Fruit  ", " session ")
	u.hit(tcell.KeyEnter)
	u.sees("palyra  Fruit")

	u.enter("/nonsense x")
	u.sees("there is no command /nonsense", "› /nonsense x")
	u.hit(tcell.KeyCtrlU)

	u.enter("/mode")
	u.pick("Choose what runs", "deny")
	u.enter("/agent")
	u.pick("Choose this session's agent", "rev")
	u.enter("/model openai/other")
	u.sees("reviewer · openai/other · deny")
	u.ask("as whom")
	if last := model.Requests()[1]; last.Model != "other" || !strings.Contains(last.System, "Be strict.") {
		t.Errorf("the run used %s, with %q", last.Model, last.System)
	}
	u.enter("/usage")
	u.sees("Calls", "In all:")
	u.hit(tcell.KeyEscape)
	u.enter("/export out.md")
	if u.sees("Saved as out.md"); !strings.Contains(h.Read("out.md"), "Heard: as whom") {
		t.Errorf("the export is %q", h.Read("out.md"))
	}
	u.enter("/background dig")
	u.sees("Started in the background")
	u.enter("/background")
	u.sees(" dig 0")
	u.enter("/resume")
	u.sees("No run is parked")
	u.enter("/memory add the cat is called Tofu")
	u.sees("Remembered.")
	u.enter("/memory search tofu")
	u.sees("the cat is called Tofu")
	u.enter("/exit")
	<-u.app.ctx.Done()
}

func TestContextGoesWithTheNextPrompt(t *testing.T) {
	u, h, model := begin(t, echo, allowing)
	h.Write("src/kiwi.txt", "green inside")
	h.Write("plum.txt", "purple outside")
	u.write("see @kw")
	u.sees("src/kiwi.txt")
	u.hit(tcell.KeyTab)
	u.sees("› see @src/kiwi.txt ")
	u.hit(tcell.KeyCtrlU)
	u.enter("/checkpoint start")
	u.sees("Checkpoint saved")
	u.enter("/attach missing.txt")
	u.sees("missing.txt is not a file", "› /attach missing.txt")
	u.hit(tcell.KeyCtrlU)
	u.ask("write fresh")
	u.enter("/attach plum.txt")
	for filter, tag := range map[string]string{"/kiwi": "attach file", "/start": "attach checkpoint"} {
		u.write(filter)
		u.sees(tag)
		u.hit(tcell.KeyTab)
	}
	u.sees("+ plum.txt", "+ src/kiwi.txt", "+ changes since start")
	u.enter("look")
	u.sees("┃ + plum.txt")
	u.until("the request", func(string) bool { return len(model.Requests()) == 3 })
	holds(t, string(model.Requests()[2].Body), "green inside", "purple outside", "+fresh")
	if err := os.Remove(filepath.Join(h.Workspace, "plum.txt")); err != nil {
		t.Fatal(err)
	}
	u.write("/plum")
	u.sees("attach artifact")
	u.seesNo("attach file")
	u.hit(tcell.KeyTab)
	u.enter("once more")
	u.until("the request", func(string) bool { return len(model.Requests()) == 4 })
	if got := strings.Count(string(model.Requests()[3].Body), "purple outside"); got != 2 {
		t.Errorf("the model saw the artifact %d times, want twice", got)
	}
}

func TestCompactShowsTheSummaryFirst(t *testing.T) {
	u, _, _ := begin(t, func(r modeltest.Request) modeltest.Turn {
		if strings.HasPrefix(r.LastUserText, "turn") {
			return palyratest.Say(strings.Repeat("Many words. ", 300) + "Heard: " + r.LastUserText)
		}
		return palyratest.Say("The gist of it.")
	}, 0)
	for _, prompt := range []string{"turn-1", "turn-2", "turn-3"} {
		u.enter(prompt)
		u.until("the answer", func(shown string) bool {
			return strings.Contains(strings.Join(strings.Fields(shown), " "), "Heard: "+prompt)
		})
		u.sees("ctrl+j")
	}
	u.enter("/compact")
	u.sees("Apply this summary?", "The gist of it.")
	holds(t, u.text(), "!Summarized")
	u.write("y")
	u.sees("▸ Summarized")
	u.enter("/compact undo")
	u.sees("The summary was undone.")
}
