package tui

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gdamore/tcell/v2"
	"github.com/rivo/tview"
	"google.golang.org/protobuf/types/known/durationpb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/ui/chat"
)

func filled(tb testing.TB, messages int) *still {
	s := newStill(tb, 120, 40)
	for i := range messages {
		s.tell(piece(fmt.Sprint(i), 1, fmt.Sprintf("Answer number %d, with **bold** and `code`.\n\n- one\n- two\n\n```go\nfunc f() int { return 1 }\n```", i)))
	}
	s.frame()
	return s
}

func topOf(shown string) string { return strings.Join(strings.Split(shown, "\n")[:20], "\n") }

// Pitfall 22.
func TestStreamingKeepsTheReadersPlace(t *testing.T) {
	s := filled(t, 10_000)
	before := s.press(key(tcell.KeyPgUp))
	for range 100 {
		s.tell(piece("new", 1, "a streamed line\n"))
	}
	if after := s.frame(); topOf(after) != topOf(before) {
		t.Errorf("the screen moved from:\n%s\nto:\n%s", before, after)
	}
	if s.talk.blocks[9000].rows != nil {
		t.Error("a block far out of sight was laid out")
	}
	s.MouseHandler()(tview.MouseScrollUp, tcell.NewEventMouse(5, 5, 0, 0), nil)
	if topOf(s.frame()) == topOf(before) {
		t.Error("the wheel did not scroll")
	}
	holds(t, s.press(key(tcell.KeyHome)), "Answer number 0,")
	holds(t, s.press(key(tcell.KeyEnd)), "a streamed line", "!Answer number")
}

// Pitfall 22.
func TestResizingKeepsEveryArea(t *testing.T) {
	s := filled(t, 3)
	s.tell(piece("last", 1, "| 名前 | note |\n|---|---|\n| 日本語 | the end |"))
	s.talk.Questions = []*v1.ToolApprovalRequest{{ApprovalId: &v1.CanonicalId{Ulid: "A"}, Proposal: &v1.ToolProposal{Tool: "shell", Command: strings.Repeat("echo\n", 60) + "last-line"}}}
	s.press(keysOf("my draft")...)
	sim := s.Screen.(tcell.SimulationScreen)
	for _, dialog := range []dialog{nil, newPager("Help", keysHelp), &picker{all: s.commandItems(), list: list{shown: s.commandItems()}}} {
		s.dialog = dialog
		for size := range 50 {
			sim.SetSize(20+size, size/2)
			s.frame()
		}
	}
	s.dialog = nil
	sim.SetSize(40, 10)
	holds(t, s.frame(), "palyra", "Allow shell?", "more", "my draft", "commands", "!last-line")
	holds(t, s.press(key(tcell.KeyTab), key(tcell.KeyEnd)), "last-line", "y once")
	s.talk.Questions = nil
	holds(t, s.frame(), "日本語  the end", "my draft")
}

// Pitfall 22.
func TestNothingTicksWhenIdleOrWithoutAnimation(t *testing.T) {
	s := filled(t, 1)
	s.status.connection = online
	if s.frame(); s.spinner.ticking {
		t.Error("a timer runs while idle")
	}
	s.talk.Active, s.settings.Animation = &v1.Run{State: v1.RunState_RUN_STATE_RUNNING}, false
	if holds(t, s.frame(), "● Working"); s.spinner.ticking {
		t.Error("a timer runs without animation")
	}
	s.settings.Animation = true
	if s.frame(); !s.spinner.ticking {
		t.Error("the spinner stands still")
	}
}

// Pitfall 23.
func TestTheCursorFollowsWideAndCombiningCharacters(t *testing.T) {
	s := newStill(t, 40, 10)
	holds(t, s.press(keysOf("日本e\u0301👍x")...), "› 日本e\u0301👍x")
	s.press(key(tcell.KeyLeft))
	if x, y, shown := s.Screen.(tcell.SimulationScreen).GetCursor(); x != 2+4+1+2 || y != 8 || !shown {
		t.Errorf("the cursor is at %d,%d (shown: %v), want 9,8", x, y, shown)
	}
	long := strings.Repeat("漢字🙂\n", 40)
	s.PasteHandler()(long, nil)
	if holds(t, s.frame(), "[paste 1: 40 lines]x"); s.composer.draft().whole() != "日本e\u0301👍"+long+"x" {
		t.Errorf("the draft is %q", s.composer.draft().whole())
	}
	holds(t, s.press(key(tcell.KeyBackspace2)), "👍x")
}

func TestTheComposerGrowsAndRecalls(t *testing.T) {
	s := newStill(t, 60, 24)
	s.composer.record("an earlier prompt")
	s.press(keysOf("one")...)
	s.press(key(tcell.KeyCtrlJ))
	holds(t, s.press(keysOf("two")...), "› one", "  two", "~2 tokens")
	holds(t, s.press(key(tcell.KeyUp), key(tcell.KeyUp)), "an earlier prompt", "!two")
	holds(t, s.press(key(tcell.KeyDown)), "› one", "  two")
	for i := range MaxHistory + 1 {
		s.composer.record(fmt.Sprint(i))
	}
	if got := s.composer.history; len(got) != MaxHistory || got[0] != "1" {
		t.Errorf("the history has %d entries from %q", len(got), got[0])
	}
}

func TestTheEditorChangesTheDraft(t *testing.T) {
	s := newStill(t, 60, 24)
	s.press(keysOf("rough")...)
	t.Setenv("VISUAL", `f() { printf ' and polished\r\n' >>"$1"; }; f`)
	holds(t, s.press(key(tcell.KeyCtrlG)), "rough and polished")
	t.Setenv("VISUAL", "false")
	holds(t, s.press(key(tcell.KeyCtrlG)), "rough and polished", `the editor "false" failed`)
}

func TestEscapesAndTagsStayText(t *testing.T) {
	s := newStill(t, 80, 24)
	const hostile = "[red]a\x1b[2Jb\u202e"
	id := &v1.CanonicalId{Ulid: "C"}
	s.tell(piece("m", 1, hostile))
	s.tell(&v1.RunStreamEvent{Event: &v1.RunStreamEvent_ToolProposal{ToolProposal: &v1.ToolProposal{CallId: id, Tool: "shell", Title: hostile}}})
	s.tell(&v1.RunStreamEvent{Event: &v1.RunStreamEvent_ToolOutput{ToolOutput: &v1.ToolOutput{CallId: id, Text: hostile}}})
	if shown := s.frame(); strings.Count(shown, "[red]a␛[2Jb\uFFFD") != 3 {
		t.Errorf("want it as text three times on:\n%s", shown)
	}
}

func TestTheTranscriptFoldsDiscardsAndKeepsOnePlan(t *testing.T) {
	s := newStill(t, 80, 40)
	s.tell(&v1.RunStreamEvent{Event: &v1.RunStreamEvent_Thinking{Thinking: &v1.TextPiece{Text: strings.Repeat("hmm ", 40) + "conclusion"}}})
	s.tell(piece("m", 1, "void"))
	s.tell(&v1.RunStreamEvent{Event: &v1.RunStreamEvent_Discard{Discard: &v1.Discard{MessageId: &v1.CanonicalId{Ulid: "m"}, Attempt: 1}}})
	s.tell(piece("m", 2, "it stands"))
	for _, status := range []v1.PlanStatus{v1.PlanStatus_PLAN_STATUS_PENDING, v1.PlanStatus_PLAN_STATUS_COMPLETED} {
		s.tell(&v1.RunStreamEvent{Event: &v1.RunStreamEvent_Plan{Plan: &v1.Plan{Items: []*v1.PlanItem{{Text: "a task", Status: status}}}}})
	}
	s.tell(&v1.RunStreamEvent{Event: &v1.RunStreamEvent_ToolResult{ToolResult: &v1.ToolResult{Tool: "canvas", Text: "a detail", Link: "http://127.0.0.1:1/page"}}})
	holds(t, s.frame(), "▸ Thinking", "!conclusion", "!void", "it stands", "✓ a task", "!○ a task", "http://127.0.0.1:1/page", "!a detail")
	s.MouseHandler()(tview.MouseLeftClick, tcell.NewEventMouse(5, s.view.area.y, 0, 0), nil)
	holds(t, s.frame(), "▾ Thinking", "conclusion")
	s.press(key(tcell.KeyCtrlF))
	holds(t, s.press(keysOf("A DETAIL")...), "│ a detail")
	s.press(key(tcell.KeyEscape), key(tcell.KeyCtrlY))
	if got := string(s.Screen.(tcell.SimulationScreen).GetClipboardData()); got != "it stands" {
		t.Errorf("copied %q", got)
	}
}

func TestTheFooterWarnsNearALimit(t *testing.T) {
	s := newStill(t, 120, 24)
	s.status.Session = &v1.Session{ContextTokens: 500, ContextWindow: 1000}
	s.talk.Active = &v1.Run{Budget: &v1.Budget{RunTokens: 100}, Usage: &v1.Usage{InputTokens: 10}}
	holds(t, s.frame(), "context 50%", "!/compact", "!budget")
	s.status.Session.ContextTokens, s.talk.Usage = 850, &v1.UsageReport{Run: &v1.Usage{InputTokens: 90}}
	holds(t, s.frame(), "context 85%, /compact", "budget 90% spent")
}

func TestThePaletteHelpAndRegistryAgree(t *testing.T) {
	s := newStill(t, 120, 80)
	views := s.views()
	views["help"]("")
	help := s.frame()
	s.dialog = nil
	for _, cmd := range chat.Commands() {
		holds(t, help, "/"+cmd.Name, cmd.Description)
		if cmd.ScreenOnly() && views[cmd.Name] == nil {
			t.Errorf("nothing implements /%s", cmd.Name)
		}
		s.composer.setText("/" + cmd.Name)
		if s.typed(); s.palette.shown[0].name != "/"+cmd.Name {
			t.Errorf("/%s offers %s first", cmd.Name, s.palette.shown[0].name)
		}
		delete(views, cmd.Name)
	}
	for name := range views {
		t.Errorf("/%s is not in the registry", name)
	}
}

func TestThePaletteOpensNarrowsAndCloses(t *testing.T) {
	s := newStill(t, 100, 30)
	for _, closer := range []tcell.Key{tcell.KeyEscape, tcell.KeyBackspace2} {
		s.palette.sources.fresh = true
		holds(t, s.press(keysOf("/")...), "/help", "/plan")
		holds(t, s.press(key(closer)), "!/help", "Ask anything")
	}
	s.palette.sources.fresh = true
	holds(t, s.press(keysOf("/rlbk")...), "/rollback", "!/help")
	holds(t, s.press(key(tcell.KeyTab)), "› /rollback ", "!esc close")
}

func TestSettingsAreSaved(t *testing.T) {
	s := newStill(t, 100, 30)
	s.composer.setText("/settings")
	s.press(key(tcell.KeyEnter))
	s.press(append(keysOf("steers"), key(tcell.KeyEnter))...)
	s.saver.flush()
	if got, err := s.Files.settings(); err != nil || !got.Steer || !got.Mouse {
		t.Errorf("saved %+v, %v", got, err)
	}
	if err := os.WriteFile(s.Files.settingsFile(), []byte("{oops"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := s.Files.settings(); err == nil || !got.Mouse {
		t.Errorf("a damaged file gave %+v, %v; want the defaults and an error", got, err)
	}
}

func TestCompletionStopsAtItsLimit(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{".gitignore": "a\n", "a": "", "b": "", "c": ""} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if got := fmt.Sprint(listFiles(t.Context(), dir, 2)); got != "[.gitignore b]" {
		t.Errorf("listed %s", got)
	}
}

// The target is 5 ms, however long the session or the answer.
func BenchmarkTUIFrameWhileStreaming(b *testing.B) {
	for _, messages := range []int{10, 10_000} {
		b.Run(fmt.Sprint(messages), func(b *testing.B) {
			s := filled(b, messages)
			pieces := []string{"Some more ", "**words** of ", "an answer.\n\n"}
			for i := 0; b.Loop(); i++ {
				s.tell(piece("new", 1, pieces[i%len(pieces)]))
				s.loop.ForceDraw()
			}
		})
	}
}

func TestANarrowFooterStillSaysHowToInterrupt(t *testing.T) {
	s := newStill(t, 60, 20)
	s.status.Session = &v1.Session{Usage: &v1.Usage{InputTokens: 7381, OutputTokens: 144}, ContextTokens: 2849}
	s.talk.Active = &v1.Run{State: v1.RunState_RUN_STATE_RUNNING}
	holds(t, s.frame(), "esc interrupt", "context 2849")
}

func TestASheetThatHidesAQuestionSaysSo(t *testing.T) {
	s := newStill(t, 100, 20)
	s.talk.Active = &v1.Run{State: v1.RunState_RUN_STATE_RUNNING}
	s.dialog = newPager("Help", keysHelp)
	holds(t, s.frame(), "!esc interrupt", "!A question waits")
	id := &v1.CanonicalId{Ulid: "C"}
	s.tell(&v1.RunStreamEvent{Event: &v1.RunStreamEvent_ApprovalRequest{ApprovalRequest: &v1.ToolApprovalRequest{
		ApprovalId: id, Proposal: &v1.ToolProposal{CallId: id, Tool: "shell"},
	}}})
	holds(t, s.frame(), "!Allow shell?", "A question waits")
	holds(t, s.press(key(tcell.KeyEscape)), "Allow shell?", "!A question waits")
}

func TestASubtaskShowsNoTimeThatIsNotItsOwn(t *testing.T) {
	s := newStill(t, 100, 20)
	for tool, took := range map[string]time.Duration{"delegate": 41 * time.Millisecond, "shell": 52 * time.Millisecond} {
		s.tell(&v1.RunStreamEvent{Event: &v1.RunStreamEvent_ToolResult{ToolResult: &v1.ToolResult{
			CallId: &v1.CanonicalId{Ulid: tool}, Tool: tool, Duration: durationpb.New(took),
		}}})
	}
	holds(t, s.frame(), "✓ delegate", "!41ms", "52ms")
}
