package loop

import (
	"fmt"
	"slices"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/model"
)

// suspects are the items to try leaving out after a provider has rejected a
// request. They are left out for good only if that helps. The prompt that is
// being answered loses at most its images.
type suspects struct {
	excluded []*v1.Exclusion
	// guesses are what is left to try when the provider names nothing.
	guesses [][]*v1.Exclusion
	// first is the refusal of the request as it was, which is the one to report.
	first error
}

// next chooses what to leave out of the next try, and reports whether there is anything.
func (s *suspects) next(refusal *model.Error, messages []model.Message, sources []*v1.JournalEvent) bool {
	if more := blamed(refusal, messages, sources, s.excluded); len(more) > 0 {
		s.excluded = append(s.excluded, more...)
		return true
	}
	if s.guesses == nil {
		s.guesses = neverAccepted(refusal, sources)
	}
	if len(s.guesses) == 0 {
		return false
	}
	s.excluded = s.guesses[0]
	s.guesses = s.guesses[1:]
	return true
}

func exclusion(e *v1.JournalEvent, refusal *model.Error, imagesOnly bool) *v1.Exclusion {
	return &v1.Exclusion{Cursor: e.Event.Cursor, ImagesOnly: imagesOnly, Reason: text.Line(refusal.Message, 300)}
}

// lastAnswer returns the index of the model's latest message, or -1. The
// provider has accepted all that comes before it.
func lastAnswer(sources []*v1.JournalEvent) int {
	at := len(sources) - 1
	for at >= 0 && sources[at].GetMessage() == nil {
		at--
	}
	return at
}

func isCurrentPrompt(sources []*v1.JournalEvent, i int) bool {
	return i == len(sources)-1 && sources[i].GetEvent().GetPrompt() != nil
}

// blamed returns the item that the provider names; or, if it blames an image,
// the new images, and failing those the older ones.
func blamed(refusal *model.Error, messages []model.Message, sources []*v1.JournalEvent, tried []*v1.Exclusion) []*v1.Exclusion {
	var found []*v1.Exclusion
	answered := lastAnswer(sources)
	for i, e := range slices.Backward(sources) {
		images := refusal.Image && slices.ContainsFunc(messages[i].Parts, func(p model.Part) bool {
			return p.Image != nil || p.Result != nil && len(p.Result.Images) > 0
		})
		switch {
		case i == answered && len(found) > 0 && refusal.Item == nil:
			return found
		case e == nil, isCurrentPrompt(sources, i) && !images, slices.ContainsFunc(tried, func(x *v1.Exclusion) bool { return x.Cursor == e.Event.Cursor }):
		case refusal.Item != nil && refusal.Item.Message == i:
			return []*v1.Exclusion{exclusion(e, refusal, images)}
		case images:
			found = append(found, exclusion(e, refusal, true))
		}
	}
	return found
}

// neverAccepted returns the guesses to try in turn: the results and prompts
// since the model's latest message, then that message, then both.
func neverAccepted(refusal *model.Error, sources []*v1.JournalEvent) [][]*v1.Exclusion {
	var since, own []*v1.Exclusion
	answered := lastAnswer(sources)
	for i, e := range sources {
		if i == answered {
			own = append(own, exclusion(e, refusal, false))
		} else if i > answered && e != nil && !isCurrentPrompt(sources, i) {
			since = append(since, exclusion(e, refusal, false))
		}
	}
	guesses := [][]*v1.Exclusion{since, own}
	if len(since) > 0 && len(own) > 0 {
		return append(guesses, slices.Concat(own, since))
	}
	return slices.DeleteFunc(guesses, func(guess []*v1.Exclusion) bool { return len(guess) == 0 })
}

// describe names an item of the conversation for people.
func (l *Loop) describe(x *v1.Exclusion) string {
	what := "a message of the model"
	for _, e := range l.cfg.View.Events {
		if e.Event.Cursor != x.Cursor {
			continue
		}
		if p := e.Event.GetPrompt(); p != nil {
			what = fmt.Sprintf("the prompt %q", text.Line(p.Text, 40))
		} else if r := e.Event.GetToolResult(); r != nil {
			what = "a result of " + r.Tool
		}
	}
	if x.ImagesOnly {
		what = "the images in " + what
	}
	return fmt.Sprintf("%s (event %d)", what, x.Cursor)
}
