package console

import (
	"fmt"
	"strings"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	ct "github.com/palyra/palyra/pkg/dev/consoletest"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
)

// Pitfall 22.
func TestACommentAndTheReaderStayWithALineThatMoves(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scripts{"Write": {
		pt.Shell("seq -f 'step%g()' 200 > steps.py"),
		pt.Shell(after("first") + "rm first; { seq -f 'import m%g' 70; cat steps.py; } > new; mv new steps.py"),
		pt.Shell(after("second") + "rm second; grep -v step121 steps.py > new; mv new steps.py"),
		pt.Say("Written."),
	}})
	p := ct.Open(t, w.Home, ct.Phone)
	p.Go("/sessions/" + w.start(allows("Write it")) + "/changes")
	p.Await(ct.Holding(".line", "step120()") + `.scrollIntoView({block: "center"}) ?? true`)
	p.Click("Comment on line 120")
	p.Await(`document.activeElement.tagName === "TEXTAREA"`)
	p.Type("Why this?")
	p.Press("ArrowLeft")
	before := p.Top(".line", "step120()")

	w.Write("first", "")
	p.Await(ct.Holding(".line", "step120()") + `.textContent.startsWith("190")`)
	if now := p.Top(".line", "step120()"); now < before-1 || now > before+1 {
		t.Errorf("the reader's line moved from %v to %v", before, now)
	}
	p.Type(" step")
	p.Holds("Your comment on line 190", "Why this step?")
	p.Click("Done")

	// A comment whose line goes is still there to finish.
	p.Click("Comment on line 191")
	p.Await(`document.activeElement.tagName === "TEXTAREA"`)
	p.Type("Keep")
	w.Write("second", "")
	p.See("Not in this diff: steps.py, line 191")
	p.Type(" this.")
	p.Holds("Your comment on line 191", "Keep this.")
	p.Look("stray")
	p.Click("Send to the agent")
	p.See("I heard: Please address")
	heard := w.model.Requests()
	want := "steps.py, line 190:\n> step120()\nWhy this step?\n\nsteps.py, line 191:\n> step121()\nKeep this."
	if got := heard[len(heard)-1].LastUserText; !strings.HasSuffix(got, want) {
		t.Errorf("the model heard %q", got)
	}
}

func TestChangesFollowASubTaskAndAnApplyFromElsewhere(t *testing.T) {
	t.Parallel()
	begun, begin := gate(t)
	ended, end := gate(t)
	write := pt.Call("write_file", "path", "NOTES.md", "content", "From the sub-task.\n")
	write.Hold = begun
	w := newWorld(t, scripts{"Share": {pt.Call("delegate", "prompt", "Note it")}, "Note": {write, {Text: "Noted.", Hold: ended}}})
	w.Write("retry.py", retry)
	req := allows("Hello")
	req.Worktree = true
	session := w.finished(req)
	p := ct.Open(t, w.Home, ct.Desk)
	p.Go("/sessions/" + session)
	p.See("I heard: Hello")
	deliver := p.Delay("UndoApply")
	p.Click("Changes")
	p.See("No changes to show")
	if strings.Contains(p.Text(), "Take the apply back") {
		t.Fatal("an apply can be taken back before there is one")
	}
	deliver()
	deliver() // it asks again only once it has drawn the first answer
	if strings.Contains(p.Text(), "Take the apply back") {
		t.Fatal("an apply can be taken back, though the daemon knows of none")
	}

	req = allows("Share it out")
	req.SessionId = &v1.CanonicalId{Ulid: session}
	w.start(req)
	pt.Eventually(t, "the sub-task", func() bool {
		heard := w.model.Requests()
		return strings.HasPrefix(heard[len(heard)-1].LastUserText, "Note")
	})
	p.Reload()
	p.See("No changes to show", "Last turn")
	begin()
	p.See("From the sub-task.")
	end()
	p.Await(`!` + ct.Holding("button", "Apply") + `.disabled`)
	w.OK("sessions", "apply", session, "--yes")
	p.See("No changes to show", "Take the apply back")
}

func TestASlowDiffIsShownThoughTheAgentHasGoneOn(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scripts{"Write": {pt.Shell("echo Early. > a.txt"), pt.Shell(after("first") + "echo Late. > b.txt")}})
	p := ct.Open(t, w.Home, ct.Phone)
	p.Go("/sessions/" + w.start(allows("Write it")))
	p.See("test -e first")
	deliver := p.Delay("GetSessionDiff")
	p.Click("Changes")
	p.Await("window.heldGetSessionDiff.length")
	w.Write("first", "")
	p.Await(fmt.Sprintf("!%s.disabled", ct.Holding("button", "Undo")))
	deliver()
	p.See("Early.")
	deliver()
	p.See("Late.")
}
