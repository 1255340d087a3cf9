package e2e

import (
	"bytes"
	"image"
	"image/png"
	"slices"
	"strings"
	"testing"

	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
	"github.com/palyra/palyra/pkg/ui/tui/tmuxtest"
)

// chatty is doing, with a short answer that cannot be taken for anything else on the screen.
func chatty(r modeltest.Request) modeltest.Turn {
	if r.Step > 0 && slices.Contains(r.Tools, "write_file") && r.Results[len(r.Results)-1].Name == "submit_plan" {
		return planner(r)
	}
	if r.Step > 0 {
		return pt.Say("Heard: " + strings.ToUpper(strings.SplitN(r.Results[len(r.Results)-1].Text, "\n", 2)[0]))
	}
	if turn := doing(r); len(turn.Calls) > 0 {
		return turn
	}
	return pt.Say("Heard: " + strings.ToUpper(r.LastUserText[strings.LastIndexByte(r.LastUserText, '\n')+1:]))
}

// chatWindow is the TUI in tmux.
type chatWindow struct{ *tmuxtest.Terminal }

func openChat(t *testing.T, h *pt.Home, flags string) chatWindow {
	pt.Program(t, "tmux")
	w := chatWindow{tmuxtest.Start(h.Workspace, append(h.Env, "BINARY="+h.Binary), 130, 50, `"$BINARY" tui `+flags+`; echo gone; read line`)}
	t.Cleanup(func() {
		if w.Err != nil {
			t.Error(w.Err)
		}
		w.Close()
	})
	w.Await("scripted ✓")
	return w
}

// enter sends a line, and waits for texts.
func (w chatWindow) enter(line string, texts ...string) {
	w.Type(line + "\r")
	for _, text := range texts {
		w.Await(text)
	}
}

// turn is enter for a line that starts a run.
func (w chatWindow) turn(line string, texts ...string) {
	w.enter(line, texts...)
	w.Await("ctrl+j")
}

func (w chatWindow) page(line string, texts ...string) {
	w.enter(line, append(texts, "─ esc close")...)
	w.Press("Escape")
	w.Until("no pager", func(screen string) bool { return !strings.Contains(screen, "esc close") })
}

func TestTheChatShowsUndoesAndEditsTurnsInTmux(t *testing.T) {
	t.Parallel()
	h, server := pt.WithModel(t, chatty)
	w := openChat(t, h, "--approval-mode allow")
	files := func(want string) {
		t.Helper()
		if got := h.Read("a.txt") + h.Read("b.txt"); got != want && w.Err == nil {
			t.Errorf("the files hold %q, want %q", got, want)
		}
	}
	w.turn("!echo one >a.txt; echo got-$((6*7))", "got-42")
	if n := len(server.Requests()); n > 0 {
		t.Errorf("the user's command took %d requests", n)
	}
	w.turn(`write_file {"path":"b.txt","content":"two"}`, "Heard: CREATED")
	contains(t, "what the model got", sentTo(server), "ran the next command themselves", `got-42\n`)
	w.page("/diff", "create b.txt")
	w.page("/diff session", "create a.txt", "create b.txt")
	w.page("/context", "system prompt", "output of shell", "In all")

	w.enter("/undo", "Rolled back")
	w.Until("one turn", func(screen string) bool { return !strings.Contains(screen, "Heard") })
	w.enter("/undo")
	w.Until("no turn", func(screen string) bool { return !strings.Contains(screen, "got-42") })
	files("")
	w.enter("/redo", "is back", "got-42")
	files("one\n")
	w.enter("/redo", "Heard: CREATED")
	files("one\ntwo")
	w.enter("/redo", "nothing to redo")

	w.Press("Escape")
	w.Await("esc again")
	w.Press("Escape")
	w.Await("Type to filter")
	w.Press("Enter")
	w.Await(`› write_file {"path":"b.txt"`)
	w.Until("the turn to go", func(screen string) bool { return !strings.Contains(screen, "Heard") })
	files("one\n")
	w.Press("BSpace", "BSpace")
	w.turn(` more"}`, "Heard: CREATED")
	files("one\ntwo more")
	w.enter("/quit", "gone")
}

func TestTheChatsOtherCommandsInTmux(t *testing.T) {
	t.Parallel()
	h, server := pt.WithModel(t, chatty)
	h.Write(".claude/commands/fix.md", "---\ndescription: Mend an issue\n---\nFix issue $1.")
	h.Write("notes/zoology.txt", "")
	var picture bytes.Buffer
	must(0, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 4, 4))))
	shot := h.Write(t.TempDir()+"/my shot.png", picture.String())
	h.Configure("[models.'" + modeltest.Chat.Provider() + "/scripted']\nimages = true\n[mcp.servers.docs]\ncommand = 'false'")
	w := openChat(t, h, "--approval-mode allow")

	w.Type("/zoo")
	w.Await("zoology.txt")
	w.enter("", "there is no command /zoo")
	w.Press("C-u")
	w.Type("/fi")
	w.Await("Mend an issue")
	w.turn("x 12", "Heard: /FIX 12")
	w.turn("/review main", "Heard: /REVIEW MAIN")
	w.turn("/init", "Heard: /INIT")
	contains(t, "what the model got", sentTo(server), "Fix issue 12.", "git diff NAME...HEAD", "Write an AGENTS.md")
	w.page("/cost", "In all")
	w.enter("/mcp", "docs · stopped")

	w.turn(`shell {"command":"echo serving; sleep 600","background":true}`, "Job 1 is running")
	w.enter("/jobs", "sleep 600 · running")
	w.page("/jobs 1", "serving")
	w.enter("/jobs stop 1", "Job 1 is stopped")

	w.Do("set-buffer", strings.ReplaceAll(shot, " ", `\ `)+" ")
	w.Do("paste-buffer", "-p")
	w.Await("+ " + shot)
	w.turn("see this", "Heard: SEE THIS")
	if w.Err == nil {
		r := lastRequest(server)
		if r.Messages[len(r.Messages)-1].Images != 1 || !strings.Contains(notesOf(r), "stopped by the user") {
			t.Errorf("the last request has %+v, and the notes %q", r.Messages[len(r.Messages)-1], r.Notes)
		}
	}
}

func TestTheChatAnswersQuestionsAndPlansInTmux(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, chatty)
	needsFullSandbox(t, h)
	w := openChat(t, h, "")
	w.enter(`ask_user {"question":"Which?","choices":["red","blue"]}`, "2  blue", "choose")
	w.Press("2")
	w.Await("ANSWERED: BLUE")
	w.Await("ctrl+j")
	w.enter(`ask_user {"question":"And why?"}`, "send your answer")
	w.turn("it is calm", "ANSWERED: IT IS CALM")

	// The key takes effect while the run goes on.
	w.enter(`$ echo yes >began; until [ -e go ]; do sleep 0.02; done`, "interrupt")
	w.Until("the command to begin", func(string) bool { return h.Read("began") != "" })
	w.Press("BTab")
	w.Await("now ask")
	w.Until("the run's mode", func(screen string) bool { return strings.Contains(strings.SplitN(screen, "\n", 2)[0], " ask ") })
	h.Write("go", "")
	w.Await("ctrl+j")
	w.enter("$ touch made", "say why not")
	w.Press("r")
	w.Await("› /deny")
	w.turn("use make", "DENIED THIS CALL: USE MAKE")

	w.enter(`/plan submit_plan {"plan":"Write a.txt."}`, "Go ahead with this plan?", "accept")
	w.Press("e")
	w.Await("› /answer")
	w.turn(" Keep it short.", "Keep it short.", "Heard: CREATED A.TXT")
	w.Until("auto", func(screen string) bool { return strings.Contains(strings.SplitN(screen, "\n", 2)[0], " auto ") })
}

func TestAnEditorGetsCommandsQuestionsAndPlans(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, chatty)
	h.Write(".claude/skills/ship/SKILL.md", "---\ndescription: Ships it\n---\nShip $ARGUMENTS.")
	e := startEditor(t, h)
	e.open("new", "")
	contains(t, "the commands", e.await("params.update.sessionUpdate", "available_commands_update").Raw,
		`"ship"`, `"diff"`, `"review"`, `"init"`, `"redo"`, `"jobs"`, `"mcp"`, `"context"`, `"edit"`)
	contains(t, "a skill", e.turn("/ship today"), "/SHIP TODAY")
	e.turn("!echo one >b.txt")
	contains(t, "a diff", e.turn("/diff"), "+one")
	contains(t, "an edit", e.turn("/edit 2 hello")+h.Read("b.txt"), "Rolled back 2 prompts", "Heard: HELLO")

	done := e.prompt(`ask_user {"question":"Which?","choices":["red","blue"]}`)
	e.answer(e.question(), "choice_1")
	done()
	contains(t, "the answer", e.updates("agent_message_chunk", "content.text"), "ANSWERED: BLUE")
	e.seen = nil
	done = e.prompt(`/plan submit_plan {"plan":"Write a.txt."}`)
	plan := e.question()
	contains(t, "the plan", plan.Raw, "Write a.txt.", "Accept the plan")
	e.answer(plan, "allow_once")
	done()
	contains(t, "the file", h.Read("a.txt"), "hello")
}
