package e2e

import (
	"slices"
	"strings"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
	"github.com/palyra/palyra/pkg/ui/fold"
)

func toldBy(c *fold.Conversation) (lines []string) {
	for _, it := range c.Items {
		switch {
		case it.Void() || it.Kind == fold.Note:
		case it.Kind == fold.Call:
			lines = append(lines, it.Call.Tool()+" "+string(it.Call.State()))
		default:
			lines = append(lines, string(it.Kind)+": "+it.Text())
		}
	}
	return lines
}

// The cases of the fold are made-up streams. This holds the fold to what a daemon really sends.
func TestAWatcherAndALateReaderSeeTheSameConversation(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, modeltest.Sequence(
		modeltest.Turn{Text: "cut short", Fault: modeltest.Reset}, modeltest.Turn{Thinking: "hm", Text: "the answer", Deltas: 4},
		pt.Call("delegate", "prompt", "write"), pt.Call("write_file", "path", "a", "content", "a"), pt.Say("written"), pt.Say("it is done"),
	))
	h.Configure("[providers.openai]\nretry_delay = '1ms'")
	var watcher fold.Conversation
	catchUp := func(until func() bool) {
		for e, err := range h.Client().FollowSession(t.Context(), "k", watcher.Cursor, nil) {
			if watcher.Apply(must(e, err)); until() {
				return
			}
		}
	}
	agree := func(step string, want []string) {
		page := must(h.Client().Sessions().GetTranscript(t.Context(), &v1.GetTranscriptRequest{Session: "k"}))
		if watcher.Cursor < page.Cursor {
			catchUp(func() bool { return watcher.Cursor >= page.Cursor })
		}
		for who, c := range map[string]*fold.Conversation{"watcher": &watcher, "reader": fold.Of(page)} {
			if got := toldBy(c); !slices.Equal(got, want) || c.Active != nil || c.Question() != nil {
				t.Errorf("%s, the %s has %q, the run %v and the question %v; want %q", step, who, got, c.Active, c.Question(), want)
			}
		}
	}

	h.OK(in("k", "one")...)
	first := []string{"prompt: one", "thinking: hm", "answer: the answer"}
	agree("after a retry", first)

	id := asks(t, h, "k", "--approval-mode", "ask", "two").ApprovalId.Ulid
	catchUp(func() bool { return fold.NeedsPerson(watcher.Active.GetState()) })
	if got := watcher.Question().GetApprovalId().GetUlid(); got != id || !watcher.Items[len(watcher.Items)-1].Call.Delegated {
		t.Errorf("the question is %q among %q; want the sub-task's, %s", got, toldBy(&watcher), id)
	}
	h.Kill()
	h.OK("approvals", "allow", id)
	h.OK("sessions", "watch", "k")
	both := append(slices.Clone(first), "prompt: two", "delegate succeeded", "write_file succeeded", "answer: it is done")
	agree("after a crash and an answer", both)

	_, undo, _ := strings.Cut(h.OK("sessions", "rollback", "k", "--yes"), "To undo that: palyra ")
	agree("after a rollback", first)
	h.OK(append(strings.Fields(undo), "--yes")...)
	agree("after undoing that", both)
}
