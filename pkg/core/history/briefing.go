package history

import (
	"fmt"
	"slices"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/model"
)

// The tags around Palyra's own notes to the model.
const (
	noteOpen  = "<palyra>\n"
	noteClose = "\n</palyra>"
)

// RecallToolName is the name of the tool that reads a blanked result again.
const RecallToolName = "recall_output"

// Told returns the latest briefing on a topic that the model still sees, or "".
func (v *View) Told(topic string) string {
	for _, e := range slices.Backward(v.Events) {
		if b := e.Event.GetBriefing(); b != nil && b.Topic == topic {
			return b.Text
		}
	}
	return ""
}

// briefingsAfter returns the note for the briefings between the item at an index and the next, or "".
func (v *View) briefingsAfter(item int) string {
	var texts []string
	for _, e := range v.Events[item+1:] {
		if isItem(e) {
			break
		}
		if b := e.Event.GetBriefing(); b != nil {
			texts = append(texts, strings.ReplaceAll(b.Text, "</palyra", `<\/palyra`))
		}
	}
	if len(texts) == 0 {
		return ""
	}
	return noteOpen + strings.Join(texts, "\n") + noteClose
}

// briefed adds a note to a prompt or a result. It is no message of its own, since some providers take
// a user's message after a result for a new turn, and drop the thinking before it. In a prompt it goes
// first, so that the request is the last thing that the model reads.
func briefed(m model.Message, note string) model.Message {
	switch {
	case note == "" || m.Role != model.User:
	case len(m.Parts) > 0 && m.Parts[0].Result != nil:
		m.Parts[0].Result.Text += "\n\n" + note
	default:
		m.Parts = slices.Insert(m.Parts, 0, model.Part{Text: note})
	}
	return m
}

// IsNote reports whether a part of a prompt is Palyra's own note.
func IsNote(p model.Part) bool { return strings.HasPrefix(p.Text, noteOpen) }

// blanked returns what the model sees in place of an old result.
func blanked(e *v1.JournalEvent) string {
	return fmt.Sprintf(`[Old output of %d bytes, cleared to save room. If you need it, call_tool %s with {"id":%d} returns it.]`,
		len(e.Event.GetToolResult().Text), RecallToolName, e.Event.Cursor)
}

// Blanked returns the cursors of the results that the model no longer sees.
func (v *View) Blanked() map[uint64]bool {
	cursors := map[uint64]bool{}
	for _, e := range v.Events {
		for _, cursor := range e.Event.GetBlanking().GetCursors() {
			cursors[cursor] = true
		}
	}
	return cursors
}

// Note marks text as Palyra's own word to the model.
func Note(text string) string { return noteOpen + text + noteClose }
