package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/gate"
	"github.com/palyra/palyra/pkg/model"
	"github.com/palyra/palyra/pkg/text"
)

const (
	// The conversation is compacted when it fills this share of the model's window.
	compactAt = 0.85
	// maxMends bounds the compactions and exclusions tried for one answer.
	maxMends = 4
)

// answer gets the model's next message into the conversation. Where the
// provider refuses the history, it mends that and asks again, so that no
// session is ever stuck.
func (l *loop) answer(ctx context.Context) error {
	if err := l.connect(ctx); err != nil {
		return err
	}
	var trial []*v1.Exclusion
	var firstRefusal error
	window := l.route.Info().ContextWindow
	for mends := 0; ; mends++ {
		if err := l.m.checkBudget(ctx, l.row); err != nil {
			return err
		}
		request := l.request
		var sources []*v1.JournalEvent
		request.Messages, sources = l.view.Messages(trial...)
		size := max(model.EstimateTokens(request), l.contextTokens)
		if mends == 0 && window > 0 && float64(size) > compactAt*float64(window) {
			if _, err := l.compact(ctx, window); err != nil {
				return err
			}
			continue
		}
		err := l.generate(ctx, request, trial)
		refusal, _ := errors.AsType[*model.Error](err)
		if refusal == nil || ctx.Err() != nil {
			return err
		}
		if firstRefusal == nil {
			firstRefusal = err
		}
		switch {
		case mends >= maxMends:
		case refusal.Kind == model.Overflow:
			window = min(cmp.Or(window, size), size) // whatever the catalog says, it is less than this
			if freed, err := l.compact(ctx, window); err != nil {
				return err
			} else if freed {
				continue
			}
			return fmt.Errorf("compacting frees nothing more, so send a shorter prompt: %w", err)
		case refusal.Kind == model.Rejected:
			if more := suspects(refusal, request.Messages, sources, trial); len(more) > 0 {
				trial = append(trial, more...)
				continue
			}
			return firstRefusal
		}
		return err
	}
}

// connect resolves the run's model. If its key is lost, the run parks.
func (l *loop) connect(ctx context.Context) (err error) {
	if l.route != nil {
		return nil
	}
	env, lost := l.m.modelEnv(l.row)
	l.route, err = l.m.route(ctx, l.row.stored.Request.Model, env, l.row.Workspace)
	// Without a lost key, the same name could mean another model or another account.
	provider, _, _ := strings.Cut(l.row.Model, "/")
	needed := slices.ContainsFunc(lost, func(name string) bool { return strings.HasPrefix(name, strings.ToUpper(provider)+"_") })
	if needed || len(lost) > 0 && (err != nil || l.route.Name() != l.row.Model) || errors.Is(err, model.ErrNoCredential) || errors.Is(err, model.ErrNoModel) {
		return status{parked, v1.StopReason_STOP_REASON_CREDENTIAL, fmt.Sprintf(
			"the key for %s is gone, since a caller's key is kept only in memory; with it set, run `palyra sessions resume %s`", l.row.Model, l.row.session())}
	}
	if b := l.row.Budget; err == nil && l.turns == 0 && l.route.Info().Price == nil && b.GetRunUsd()+b.GetDayUsd()+l.m.Settings.Get().Run.Budget.DayUSD > 0 {
		l.record.Add(gate.Warning(fmt.Sprintf("the price of %s is unknown, so a budget in dollars cannot limit it; set its price in config.toml, or a budget in tokens", l.route.Name())))
	}
	return err
}

// suspects returns the items to try leaving out after a provider rejected a
// request: the one that it names, else the images if it blames one, else all
// that it has never accepted. They are left out for good only if that helps.
// The prompt that is being answered loses at most its images.
func suspects(refusal *model.Error, messages []model.Message, sources []*v1.JournalEvent, tried []*v1.Exclusion) []*v1.Exclusion {
	accepted := len(sources) - 1
	for accepted >= 0 && sources[accepted].GetMessage() == nil {
		accepted--
	}
	var found []*v1.Exclusion
	for i, e := range slices.Backward(sources) {
		named := refusal.Item != nil && refusal.Item.Message == i
		images := refusal.Image && slices.ContainsFunc(messages[i].Parts, func(p model.Part) bool {
			return p.Image != nil || p.Result != nil && len(p.Result.Images) > 0
		})
		current := i == len(sources)-1 && e.GetEvent().GetPrompt() != nil
		if e == nil || current && !images || slices.ContainsFunc(tried, func(x *v1.Exclusion) bool { return x.Cursor == e.Event.Cursor }) {
			continue
		}
		x := &v1.Exclusion{Cursor: e.Event.Cursor, ImagesOnly: images, Reason: text.Line(refusal.Message, 300)}
		switch {
		case named:
			return []*v1.Exclusion{x}
		case images && (i > accepted || len(found) == 0 || found[0].Cursor < sources[accepted].Event.Cursor), !refusal.Image && i > accepted:
			found = append(found, x)
		}
	}
	return found
}

// describe names an item of the conversation for people.
func (l *loop) describe(x *v1.Exclusion) string {
	what := "a message of the model"
	for _, e := range l.view.Events {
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
