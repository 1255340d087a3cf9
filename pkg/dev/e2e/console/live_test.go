package console

import (
	"fmt"
	"strings"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	ct "github.com/palyra/palyra/pkg/dev/consoletest"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
)

// Each step here waits until the page has drawn the one before, so no two can arrive in one frame.

func TestACallIsDrawnAgainAsItGoesOn(t *testing.T) {
	t.Parallel()
	// Each line ends in a full stop, since live output keeps back a last letter that could begin a secret.
	const command = `for step in first second third; do until test -e $step; do sleep 0.02; done; echo "After the $step."; done`
	w := newWorld(t, scripts{"Build": {pt.Shell(command)}})
	p := ct.Open(t, w.Home, ct.Phone)
	p.Go("/sessions/" + w.start(allows("Build it")))
	p.Await(`document.querySelector(".call .mark").ariaLabel === "running"`)

	w.Write("first", "")
	p.Await(`document.querySelector(".call .live").innerText === "After the first."`)
	p.Click("for step in")
	w.Write("second", "")
	p.Await(`document.querySelector(".call-body .output").innerText === "After the first.\nAfter the second."`)
	w.Write("third", "")
	p.Await(`document.querySelector(".call .mark").ariaLabel === "succeeded"`)
	p.See("After the third.", "exit 0")
}

func TestACallThatAskedShowsItsEnd(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scripts{"Greet": {pt.Call("write_file", "path", "hello.txt", "content", "hello\n"), pt.Shell("touch published")}})
	session, _ := w.asking(asks("Greet them"))
	p := ct.Open(t, w.Home, ct.Phone)
	p.Go("/sessions/" + session)
	marks := func(want string) {
		t.Helper()
		p.Await(`[...document.querySelectorAll(".call .mark")].map((it) => it.ariaLabel).join() === "` + want + `"`)
	}
	marks("proposed")
	p.Click("Allow once")
	marks("succeeded,proposed")
	p.Await(`document.querySelector(".call summary").innerText.includes("+1")`)
	p.Click("Deny…")
	p.Fill("Why not?", "Not yet")
	p.Press("Enter")
	marks("succeeded,failed")
}

func TestASubTaskIsFollowedToItsEnd(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scripts{
		"Share":  {pt.Call("delegate", "prompt", "Survey the code")},
		"Survey": {pt.Shell("until test -e first; do sleep 0.02; done"), pt.Shell("until test -e second; do sleep 0.02; done")},
	})
	p := ct.Open(t, w.Home, ct.Phone)
	p.Go("/sessions/" + w.start(allows("Share it out")))
	p.Await(`document.querySelector(".call .tree").innerText.includes("test -e first")`)
	w.Write("first", "")
	p.Await(`document.querySelector(".call .tree").innerText.includes("test -e second")`)
	w.Write("second", "")
	p.Await(`document.querySelector(".call .mark").ariaLabel === "succeeded" && !document.querySelector(".call .tree")`)
}

// after returns a command that waits until the test has written a file.
func after(name string) string { return "until test -e " + name + "; do sleep 0.02; done; " }

func TestOpenOutputKeepsToItsEndUntilTheReaderLeavesThat(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scripts{"Build": {pt.Shell("seq -f %g. 40; " + after("first") + "seq -f %g. 41 80; " + after("second") + "seq -f %g. 81 120")}})
	p := ct.Open(t, w.Home, ct.Phone)
	p.Go("/sessions/" + w.start(allows("Build it")))
	p.Click("seq -f")
	const box = `document.querySelector(".call-body .output")`
	p.Await(box + `.innerText.endsWith("40.")`)
	w.Write("first", "")
	p.Await(`(it => it.innerText.endsWith("80.") && it.scrollHeight - it.scrollTop - it.clientHeight < 2)(` + box + `)`)
	p.Eval(box + ".scrollTop = 100")
	w.Write("second", "")
	p.See("exit 0")
	if top := p.Eval(box + ".scrollTop"); top != "100" {
		t.Errorf("more output moved the reader from 100 to %s", top)
	}
}

func TestWhatNoEventTellsOfASessionIsKeptCurrent(t *testing.T) {
	t.Parallel()
	never, _ := gate(t)
	w := newWorld(t, scripts{"The check failed": {{Hold: never}}})
	req := allows("Mend it")
	req.Until = after("checked") + "false"
	session := w.start(req)
	p := ct.Open(t, w.Home, ct.Desk)
	p.Go("/sessions/" + session)
	p.See("Tried 0 times")
	w.Write("checked", "")
	p.See("Tried 1 time,", "The check failed, in round 1")
	if said := p.Eval(`[...document.querySelectorAll(".prompt")].map((it) => it.innerText).join()`); said != "Mend it" {
		t.Errorf("the user seems to have said %q", said)
	}
	w.OK("sessions", "rename", session, "Mending")
	p.Await(`document.querySelector("h1").innerText === "Mending"`)
}

// Pitfall 22.
func TestTheReaderKeepsTheirPlaceWhenSomethingAboveGoes(t *testing.T) {
	t.Parallel()
	held, goOn := gate(t)
	var story strings.Builder
	for i := range 80 {
		fmt.Fprintf(&story, "Paragraph %d.\n\n", i)
	}
	second := plan(1)
	second.Text, second.HoldEnd = story.String(), held
	w := newWorld(t, scripts{"Tell": {plan(0), second, pt.Say("Told.")}})
	p := ct.Open(t, w.Home, ct.Phone)
	p.Go("/sessions/" + w.start(allows("Tell it")))
	p.See("Paragraph 79.")
	p.Top(".prose p", "Paragraph 79.")
	p.Eval(ct.Holding(".prose p", "Paragraph 30.") + ".scrollIntoView()")
	p.Await(`document.querySelector(".to-end") !== null`)
	before := p.Top(".prose p", "Paragraph 30.")
	goOn() // the new plan takes the place of the one above
	p.See("Told.")
	if now := p.Top(".prose p", "Paragraph 30."); now < before-1 || now > before+1 {
		t.Errorf("the reader's line moved from %v to %v", before, now)
	}
}

func TestWhatIsDoneDuringASlowCommandStays(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	p := ct.Open(t, w.Home, ct.Phone)
	p.Go("/sessions/" + w.finished(allows("Hello")))
	send(p, "/until true")
	p.See("Goes on until")
	p.Holds("Message", "")
	deliver := p.Delay("RunChatCommand")
	send(p, "/title Greetings")
	p.Click("Remove the goal")
	p.Attach(w.photo("photo.png"))
	p.See("photo.png")
	deliver()
	p.Holds("Message", "")
	if shown := p.Text(); strings.Contains(shown, "Goes on until") || !strings.Contains(shown, "photo.png") {
		t.Errorf("the goal is back, or the photo is gone:\n%s", shown)
	}
}

func TestTypingOnAfterAQuestionIsAnsweredElsewhereIsNoShortcut(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scripts{"Make": {pt.Shell("touch made")}})
	session, approval := w.asking(asks("Make it"))
	p := ct.Open(t, w.Home, ct.Desk)
	p.Go("/sessions/" + session)
	p.Click("Deny…")
	p.Await(`document.activeElement.tagName === "INPUT"`)
	p.Press("w")
	must(w.api.Approvals().DecideApproval(t.Context(), &v1.ToolApprovalResponse{ApprovalId: approval}))
	p.Gone("Why not?")
	p.Press("h", "e", "n")
	if at := p.Eval("location.hash"); at != "#/sessions/"+session {
		t.Errorf("the rest of a word led to %s", at)
	}
	p.Press("Escape", "h")
	p.Await(`location.hash === "#/"`)
}

func TestOpenScreensShowWhatIsDoneElsewhere(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scripts{"Make": {pt.Shell("mkdir made")}})
	first := ct.Open(t, w.Home, ct.Phone)
	tab := func(route string, texts ...string) *ct.Page {
		p := ct.Blank(t, ct.Phone)
		p.Visit(w.api.URL() + "/console/#" + route)
		p.See(texts...)
		return p
	}
	first.Go("/memory")
	first.See("Nothing is remembered yet")
	usage, settings := tab("/usage", "No model was called"), tab("/settings", "None. When you answer", "this device")

	w.OK("memory", "add", "The staging server is called heron.")
	_, approval := w.asking(asks("Make it"))
	must(w.api.Approvals().DecideApproval(t.Context(), &v1.ToolApprovalResponse{ApprovalId: approval, Allow: true, Scope: v1.GrantScope_GRANT_SCOPE_WORKSPACE}))
	w.device()
	w.webhook("team")
	first.See("heron")
	usage.See("openai/scripted")
	settings.See("mkdir", "a test", "webhook · 127.0.0.1")
}
