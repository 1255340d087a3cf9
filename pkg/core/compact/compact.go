// Package compact works out how to shorten a conversation: where to cut, and a
// summary of what lies before the cut. It changes nothing.
package compact

import (
	"context"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/core/history"
	"github.com/palyra/palyra/pkg/model"
)

// Options steer Plan.
type Options struct {
	// Window is the most tokens that the model takes.
	Window int
	// Automatic keeps as much recent history as fits a quarter of the window.
	// Otherwise no more than the latest turn is kept.
	Automatic    bool
	Instructions string
	// Ask calls the model. If it is nil or fails, the summary is an extract.
	Ask func(context.Context, model.Request) (string, error)
}

// Plan returns a compaction of view.
func Plan(ctx context.Context, view *history.View, o Options) (*v1.Compaction, error) {
	messages, sources := view.Messages()
	cut := cutPoint(messages, sources, o)
	older := slices.DeleteFunc(slices.Clone(sources[:cut]), func(e *v1.JournalEvent) bool { return e == nil })
	if len(older) == 0 {
		return nil, fault.State("there is nothing to compact yet: the conversation is only its latest messages")
	}
	c := &v1.Compaction{
		KeepFrom: view.Cursor() + 1, SummarizedMessages: int32(len(older)), KeptMessages: int32(len(messages) - cut),
		TokensBefore: int64(tokens(messages)), Automatic: o.Automatic,
	}
	if cut < len(sources) {
		c.KeepFrom = sources[cut].Event.Cursor
	}
	c.Requests = requests(view, c.KeepFrom)

	earlier := view.Summary.GetCompaction()
	previous := earlier.GetSummary()
	for _, request := range earlier.GetRequests() {
		if !slices.Contains(c.Requests, request) {
			previous += "\nUser: " + request
		}
	}
	lines := render(messages[cut-len(older) : cut])
	var err error
	if c.Summary, err = summarize(ctx, previous, lines, o); ctx.Err() != nil {
		return nil, context.Cause(ctx)
	} else if err != nil {
		c.Summary, c.WithoutModel = extract(previous, lines, summaryBytes(o.Window)), true
	}
	after, _ := view.With(c).Messages()
	c.TokensAfter = int64(tokens(after))
	return c, nil
}

func tokens(messages []model.Message) int {
	return model.EstimateTokens(model.Request{Messages: messages})
}

// cutPoint returns the index of the first message to keep. That is never a
// result, so a call and its result stay on one side.
func cutPoint(messages []model.Message, sources []*v1.JournalEvent, o Options) int {
	first := slices.IndexFunc(sources, func(e *v1.JournalEvent) bool { return e != nil })
	cut, kept := len(messages), 0
	for i := len(messages) - 1; first >= 0 && i > first; i-- {
		if kept += tokens(messages[i : i+1]); kept > o.Window/4 {
			break
		}
		prompt := sources[i].Event.GetPrompt() != nil
		if prompt || sources[i].Message != nil && (o.Automatic || cut == len(messages)) {
			cut = i
		}
		if prompt && !o.Automatic {
			break
		}
	}
	if unseen := unseenResults(messages); o.Automatic && unseen >= 0 && tokens(messages[unseen:unseen+1]) <= o.Window/4 {
		return min(cut, unseen) // FitResults makes room for them
	}
	// A prompt that has no answer yet stays as it is, attachments and all.
	if last := len(sources) - 1; cut > last && last >= 0 && sources[last].GetEvent().GetPrompt() != nil {
		return last
	}
	return cut
}

// unseenResults returns the index of the model's latest message if results follow it, or else -1.
func unseenResults(messages []model.Message) int {
	results := false
	for i, m := range slices.Backward(messages) {
		switch {
		case m.Role != model.Assistant:
			results = results || slices.ContainsFunc(m.Parts, func(p model.Part) bool { return p.Result != nil })
		case results:
			return i
		default:
			return -1
		}
	}
	return -1
}

// requests returns the prompts of the latest run that the cut would take away.
func requests(view *history.View, keepFrom uint64) []string {
	run := ids.Of(view.Last().Event.RunId)
	var all []string
	began := false
	for _, e := range view.Events {
		if p := e.Event.GetPrompt(); p != nil && ids.Of(e.Event.RunId) == run && !p.GetOrigin().GetAutomatic() {
			began = true
			if e.Event.Cursor < keepFrom {
				all = append(all, requestOf(e))
			}
		}
	}
	// An earlier compaction of the same run holds those that are gone already.
	if !began || ids.Of(view.Summary.GetRunId()) == run {
		return slices.Concat(view.Summary.GetCompaction().GetRequests(), all)
	}
	return all
}

// requestOf returns a prompt's text. That of a command, such as /review, means nothing without what it stands for.
func requestOf(e *v1.JournalEvent) string {
	text := e.Event.GetPrompt().Text
	if strings.HasPrefix(text, "/") && e.Context != "" {
		return e.Context + "\n\n" + text
	}
	return text
}

// line is one thing that was said or done.
type line struct{ who, what string }

func (l line) String() string { return l.who + ": " + l.what + "\n" }

const user = "User"

func render(messages []model.Message) []line {
	var lines []line
	for _, m := range messages {
		for _, part := range m.Parts {
			switch {
			case part.Kind == model.CallPart:
				lines = append(lines, line{"Call", fmt.Sprintf("%s %s", part.Call.Name, part.Call.Input)})
			case part.Kind == model.ResultPart && part.Result.IsError:
				lines = append(lines, line{"Failed", part.Result.Text})
			case part.Kind == model.ResultPart:
				lines = append(lines, line{"Result", part.Result.Text})
			case part.Kind != model.TextPart || strings.TrimSpace(part.Text) == "" || history.IsNote(part):
			case m.Role == model.User:
				lines = append(lines, line{user, part.Text})
			default:
				lines = append(lines, line{"Assistant", part.Text})
			}
		}
	}
	return lines
}
