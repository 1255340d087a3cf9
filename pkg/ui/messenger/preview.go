package messenger

import (
	"slices"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/client"
	"github.com/palyra/palyra/pkg/ui/fold"
)

// These keep a preview to about one message.
const (
	shownAnswers = 20
	shownLines   = 12
)

// A preview is how a run stands.
type preview struct {
	conversation fold.Conversation
	// answers are what the model has said since its last question, which took the earlier ones to the chat.
	answers []*fold.Item
	// calls are at work, or have sub-tasks that are.
	calls []*fold.Item
	// note is Palyra's own word, such as why it waits, until the run goes on.
	note *fold.Item
}

// Preview returns two functions for one run. The first takes its events. The second returns
// Markdown: what the model has said, and below it the calls and sub-tasks at work, if any.
func (Messenger) Preview() (apply func(*v1.RunStreamEvent), show func() string) {
	p := new(preview)
	return p.apply, p.show
}

func (p *preview) apply(e *v1.RunStreamEvent) {
	for _, change := range p.conversation.Apply(e) {
		switch it := change.Item; {
		case change.What == fold.Added && it.Kind == fold.Note:
			p.note = it
		case change.What == fold.Added:
			p.note = nil
			if it.Kind == fold.Answer {
				p.answers = append(p.answers[max(0, len(p.answers)+1-shownAnswers):], it)
			}
		case change.What == fold.Asked && !it.Call.Delegated:
			p.answers = nil
		case (change.What == fold.Started || change.What == fold.SubtaskChanged) && !slices.Contains(p.calls, it):
			p.calls = append(p.calls, it)
		}
	}
	p.calls = slices.DeleteFunc(p.calls, func(it *fold.Item) bool {
		if len(it.Call.Subtasks) > 0 { // one in the background has a result before it ends
			return client.Ended(it.Call.Subtasks[0].State)
		}
		return it.Call.Result != nil
	})
	p.conversation.Trim()
}

func (p *preview) show() string {
	var parts, lines []string
	for _, it := range p.answers {
		if !it.Void() {
			parts = append(parts, it.Text())
		}
	}
	if p.note != nil {
		lines = append(lines, text.Line(p.note.Text(), 300))
	}
	for _, it := range p.calls {
		for _, s := range it.Call.Subtasks {
			lines = append(lines, s.Line())
		}
		if len(it.Call.Subtasks) == 0 {
			lines = append(lines, text.Line(it.Call.Tool()+" "+it.Call.Proposal.GetTitle(), 100))
		}
	}
	if len(lines) > 0 {
		parts = append(parts, text.Fenced("", strings.Join(lines[:min(len(lines), shownLines)], "\n")))
	}
	return strings.Join(parts, "\n\n")
}
