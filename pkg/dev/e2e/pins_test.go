package e2e

import (
	"fmt"
	"strings"
	"testing"

	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/embed/embedtest"
)

func TestAPinnedNoteIsInEveryPromptAndTheAgentMustAskToPin(t *testing.T) {
	t.Parallel()
	h, model := pt.WithModel(t, bridgeScript(nil))
	sent := func(key, prompt string) string {
		h.OK(in(key, prompt)...)
		return string(lastRequestTo(model).Body)
	}
	h.OK("memory", "add", "--pin", "--key", "diet", "The user is vegetarian")
	sent("a", "thanks!")
	if got := sent("a", "Is the user vegetarian?"); strings.Count(got, "The user is vegetarian") != 1 {
		t.Errorf("the pin is not there exactly once: %s", got)
	}
	h.Fails(5, "memory.MaxPinnedBytes", "memory", "add", "--pin", strings.Repeat("long ", 810))

	for _, proposal := range []string{`{"text":"The user rides a bike","pin":true}`, `{"text":"The user eats anything","key":"diet","scope":"user"}`} {
		question := asks(t, h, "b", "call memory_save "+proposal)
		contains(t, "the question", h.OK("approvals", "show", question.ApprovalId.Ulid), "every later prompt")
		if strings.Contains(proposal, "bike") {
			h.OK("approvals", "allow", question.ApprovalId.Ulid)
		} else {
			h.OK("approvals", "deny", question.ApprovalId.Ulid)
		}
		sent("b", "hello")
	}
	contains(t, "a new session", sent("c", "hello"), "is vegetarian", "rides a bike")

	exported := h.OK("memory", "export")
	h.OK("memory", "purge", "--all", "--yes")
	contains(t, "an open session", sent("c", "hello"), "pinned notes that you were given no longer hold")
	h.Pipe(exported, "memory", "import", "-")
	h.OK("memory", "edit", "diet", "--pin=false")
	got := sent("d", "hello")
	contains(t, "after an import", got, "rides a bike")
	lacks(t, "after unpinning", got, "vegetarian")
}

func TestRecallSendsTheUsersNoteAndNothingUnrelated(t *testing.T) {
	t.Parallel()
	folder := embedtest.Folder(t)
	h, model := pt.WithModel(t, bridgeScript(nil))
	h.Configure(fmt.Sprintf("[memory]\nmodel = %q\n", folder))
	for i := range 30 {
		h.Write(fmt.Sprintf("man/%d.txt", i), fmt.Sprintf("stty%d sets the terminal to raw or cooked mode. You should thank its authors, and report bugs.", i))
	}
	h.Write("man/cp.txt", "cp copies files and directories. With -r it copies directories recursively.")
	h.Write("notes/house.md", "# House\n\nThe boiler was serviced in October. The engineer said the pump needs replacing within a year.")
	h.Write("notes/trip.md", "We fly to Rome")
	h.OK("memory", "import", "man", "notes")
	h.OK("memory", "add", "The user is vegetarian")
	h.OK("memory", "add", "The staging database is on port 5433")
	for prompt, want := range map[string]string{
		"What should I cook tonight?": "vegetarian", "How do I copy a folder with all that is in it?": "cp copies", "thanks!": "", "Refactor this function": "",
		"when is our flight?": "Rome", "what's wrong with the heating?": "boiler",
	} {
		h.OK("agent", "run", prompt)
		got := lastRequestTo(model).LastUserText
		if recalled := strings.Count(got, "\n- ["); recalled != min(len(want), 1) || !strings.Contains(got, want) {
			t.Errorf("%q recalled %d, and should only %q: %s", prompt, recalled, want, got)
		}
	}
}
