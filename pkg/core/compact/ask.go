package compact

import (
	"context"
	"errors"
	"strings"

	"github.com/palyra/palyra/pkg/core/history"
	"github.com/palyra/palyra/pkg/model"
)

// Model is what a Summarizer needs of a *model.Route.
type Model interface {
	Name() string
	Generate(context.Context, model.Request, func(model.Event)) (*model.Response, error)
}

// Summarizer asks a model for summaries, within a budget.
type Summarizer struct {
	Model Model
	// Clean masks the secrets in a summary.
	Clean func(string) string
	// Check is called before each attempt, and Pay after it, also one that failed.
	Check func(context.Context) error
	Pay   func(model.Usage) error
}

// Ask returns the function for Options.Ask. It is nil for a replay file, which has no summaries in it.
func (s Summarizer) Ask() func(context.Context, model.Request) (string, error) {
	if strings.HasPrefix(s.Model.Name(), "replay/") {
		return nil
	}
	return s.ask
}

func (s Summarizer) ask(ctx context.Context, request model.Request) (string, error) {
	if err := s.Check(ctx); err != nil {
		return "", err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	response, err := s.Model.Generate(ctx, request, func(e model.Event) {
		if err := s.payWasted(ctx, e.Spent); err != nil {
			stop(err)
		}
	})
	if failure, ok := errors.AsType[*model.Error](err); ok {
		err = errors.Join(err, s.payWasted(ctx, failure.Spent))
	}
	if err != nil {
		return "", err
	}
	summary := history.Text(history.EncodeMessage(response.Message, response.Stop))
	return s.Clean(summary), s.Pay(response.Usage)
}

func (s Summarizer) payWasted(ctx context.Context, spent model.Usage) error {
	if spent.Input+spent.Output == 0 {
		return nil
	}
	return errors.Join(s.Pay(spent), s.Check(ctx))
}
