package e2e

import (
	"strings"
	"testing"

	"github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
	"github.com/palyra/palyra/pkg/ui/tui/tmuxtest"
)

func TestTUIInTmux(t *testing.T) {
	t.Parallel()
	palyratest.Program(t, "tmux")
	h, _ := palyratest.WithModel(t, modeltest.ByStep(palyratest.Call("edit_file", "path", "notes.txt", "old_text", "old", "new_text", "new"), palyratest.Say("It is **written**.")))
	h.Write("notes.txt", "old\n")
	term := tmuxtest.Start(h.Workspace, append(h.Env, "BINARY="+h.Binary), 100, 30, `"$BINARY" tui --approval-mode ask; read line; exec "$BINARY" agent interactive --continue`)
	defer term.Close()
	file := func(want string) {
		if got := h.Read("notes.txt"); got != want && term.Err == nil {
			t.Errorf("the file holds %q, want %q", got, want)
		}
	}
	term.Await("scripted ✓")
	term.Type("Change the notes\r")
	term.Await("y once")
	file("old\n")
	term.Press("y")
	term.Await("It is written.")
	term.Await("ctrl+j")
	file("new\n")

	term.Type("/rollback\r")
	term.Await("Type to filter")
	term.Press("Enter")
	term.Await("Roll back?")
	term.Press("y")
	term.Await("Rolled back 1 prompt and 1 file")
	file("old\n")

	term.Do("set-buffer", "下書き one\nand two")
	term.Do("paste-buffer", "-p", "-r")
	term.Await("and two")
	term.Do("resize-window", "-x", "40", "-y", "10")
	term.Until("one whole screen at 40×10", func(screen string) bool {
		return strings.HasPrefix(screen, "palyra") && strings.Count(screen, "\n› 下書き one\n  and two\n") == 1 && !strings.Contains(screen, "╭")
	})
	term.Press("C-c")
	term.Await("Come back with")
	term.Press("Enter")
	term.Await("› 下書き one\n  and two")
	if term.Err != nil {
		t.Fatal(term.Err)
	}
}

func TestTUINeedsATerminal(t *testing.T) {
	t.Parallel()
	palyratest.New(t).Fails(2, "palyra agent run", "tui")
}
