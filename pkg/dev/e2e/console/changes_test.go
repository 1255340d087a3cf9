package console

import (
	"fmt"
	"strings"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	ct "github.com/palyra/palyra/pkg/dev/consoletest"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
)

const retry = `def backoff(attempt: int, base: float = 0.5) -> float:
    """Seconds to wait before a retry."""
    return base * 2**attempt
`

func TestChangesAreReviewedUndoneAndRedone(t *testing.T) {
	atBothSizes(t, func(t *testing.T, size ct.Size) {
		w := newWorld(t, scripts{
			"Cap":      {pt.Call("edit_file", "path", "retry.py", "old_text", "base * 2**attempt", "new_text", "min(base * 2**attempt, 30)")},
			"Document": {pt.Call("write_file", "path", "docs/retry.md", "content", "# Retries\n\nThe wait stops at 30 seconds.\n"), pt.Say("Documented.")},
		})
		w.Write("retry.py", retry)
		session := w.finished(allows("Cap the delay"))
		second := allows("Document it")
		second.SessionId = &v1.CanonicalId{Ulid: session}
		w.finished(second)
		p := ct.Open(t, w.Home, size)
		p.Go("/sessions/" + session)
		p.Click("Changes")
		p.See("retry.py", "docs/retry.md", "stops at 30 seconds")
		p.Await(`document.querySelectorAll(".file").length === 2`) // the new folder is no entry
		p.Choose("Which changes", "Last turn")
		p.Gone("retry.py")
		p.See("docs/retry.md")

		p.Click("Undo")
		p.See("Takes back “Document it”")
		p.Look("undo")
		if w.Read("docs/retry.md") == "" {
			t.Fatal("the preview changed a file")
		}
		p.Click("Undo")
		p.See("Undone.")
		p.Gone("docs/retry.md")
		if w.Read("docs/retry.md") != "" || !strings.Contains(w.Read("retry.py"), "min(") {
			t.Fatal("the undo did not take back just the last turn")
		}
		p.Click("Redo")
		p.See("Bring back what was undone?")
		p.Click("Redo")
		p.See("What was undone is back.", "stops at 30 seconds")
		if w.Read("docs/retry.md") == "" {
			t.Fatal("the redo brought no file back")
		}

		p.Choose("Which changes", "Whole session")
		p.Click("Comment on removed line 3")
		p.Await(`document.activeElement.tagName === "TEXTAREA"`)
		p.Type("Why was this wrong?")
		p.Press("Escape", "ArrowDown", "Enter")
		p.Await(`document.activeElement.ariaLabel === "Your comment on line 3"`)
		p.Type("Name the 30.")
		p.Click("Done")
		p.Reload()
		p.See("2 comments", "Name the 30.")
		p.Await(`document.querySelector(".line .hljs-keyword") !== null`)
		p.Look("changes")
		p.Click("Send to the agent")
		p.See("Documented.", "I heard: Please address")
		heard := w.model.Requests()
		want := "retry.py, removed line 3:\n> return base * 2**attempt\nWhy was this wrong?\n\nretry.py, line 3:\n> return min(base * 2**attempt, 30)\nName the 30."
		if got := heard[len(heard)-1].LastUserText; !strings.HasSuffix(got, want) {
			t.Errorf("the model heard %q", got)
		}
	})
}

func TestWorkInACopyMeetsItsGoalAndIsApplied(t *testing.T) {
	atBothSizes(t, func(t *testing.T, size ct.Size) {
		w := newWorld(t, scripts{"Cap": {pt.Call("edit_file", "path", "retry.py", "old_text", "base * 2**attempt", "new_text", "min(base * 2**attempt, 30)"), pt.Say("Capped.")}})
		w.Write("retry.py", retry)
		p := ct.Open(t, w.Home, size)
		p.Click("Start a session")
		p.Fill("What should the agent do?", "Cap the delay")
		p.Choose("Workspace", "Another folder")
		p.Fill("Its full path", w.Workspace+"-missing")
		p.Click("Start")
		p.Await(`(({x, bottom}) => document.elementFromPoint(x + 20, bottom - 5).closest("[role=alert]") !== null)(document.querySelector("[role=alert]").getBoundingClientRect())`)
		p.Fill("Its full path", w.Workspace)
		p.Choose("Mode", "Allow")
		p.Fill("Goal", "grep -q min retry.py")
		p.Click("Work in a copy")
		p.Click("Start")
		p.See("Capped.", "in a copy", "The check passed in round 1.", "Goes on until")
		if size.Touch {
			p.Click("Details")
		}
		p.See("Goal", "Met")
		if w.Read("retry.py") != retry {
			t.Fatal("the agent worked in the user's folder")
		}

		w.Write("retry.py", strings.Replace(retry, "2**attempt", "3**attempt", 1))
		p.Click("Changes")
		p.Click("Apply")
		p.See("Have the agent resolve 1 conflict")
		p.Click("Cancel")
		w.Write("retry.py", "import math\n"+retry)
		p.Click("Apply")
		p.See("Apply to “work”?", "min(base")
		p.Look("apply")
		p.Click("Apply")
		p.See("Applied to “work”.")
		if got := w.Read("retry.py"); !strings.HasPrefix(got, "import math\n") || !strings.Contains(got, "min(") {
			t.Fatalf("the file is %q", got)
		}
		p.Click("Take the apply back")
		p.Click("Take it back")
		p.See("out of your folder again")
		if got := w.Read("retry.py"); got != "import math\n"+retry {
			t.Errorf("the file is %q", got)
		}
	})
}

func TestALongDiffIsShownToItsEnd(t *testing.T) {
	t.Parallel()
	var code strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&code, "const value%d = compute(%d, \"some words\");\n", i, i)
	}
	w := newWorld(t, scripts{"Generate": {pt.Shell("cp source big.js"), pt.Say("Done.")}})
	w.Write("source", code.String())
	session := w.finished(allows("Generate it"))
	p := ct.Open(t, w.Home, ct.Desk)
	p.Go("/sessions/" + session + "/changes")
	p.Await(`document.querySelectorAll(".line.added").length === 5000`)
	p.Await(`(last => (last.scrollIntoView(), last.querySelector(".hljs-string") && last.innerText.includes("value4999")))([...document.querySelectorAll(".line")].at(-1))`)
}

func TestTheUndoOfManyFilesDoesNotReadAsDeletingTheirFolder(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scripts{"Fill": {pt.Shell("for i in $(seq 1200); do : > f$i; done")}})
	session := w.finished(allows("Fill it"))
	p := ct.Open(t, w.Home, ct.Phone)
	p.Go("/sessions/" + session + "/changes?preview=undo")
	if got := p.Await(`document.querySelector("dialog .path")?.innerText`); strings.ReplaceAll(got, ",", "") != "1200 paths in work/" {
		t.Errorf("the preview deletes %q", got)
	}
}
