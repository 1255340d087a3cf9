package tui

import (
	"context"
	"errors"
	"slices"

	"connectrpc.com/connect"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/ui/chat"
)

type connection int

const (
	connecting connection = iota
	online
	reconnecting
	offline
)

// status is what the daemon says of the chat, for the header and the footer.
type status struct {
	chat.Setting
	connection connection
	endpoint   string
	models     []*v1.Model

	asking, again bool // a refresh is under way; another is due after it
	modelsDue     bool
	offeredSetUp  bool
}

// model returns the listing of the model that the next prompt gets, or nil.
func (s *status) model() *v1.Model {
	if i := slices.IndexFunc(s.models, func(m *v1.Model) bool { return m.Name == s.Model || s.Model == "" && m.Default }); i >= 0 {
		return s.models[i]
	}
	return nil
}

func (s *status) noModel() bool { return len(s.models) > 0 && s.Model == "" && s.model() == nil }

func (a *app) setConnected(up bool) {
	if was := a.status.connection; !up {
		a.status.connection = reconnecting
	} else if a.status.connection = online; was == reconnecting {
		a.refresh(true)
	}
}

// refresh asks for the status again, with one request at a time however often it is called.
func (a *app) refresh(withModels bool) {
	s := &a.status
	if s.modelsDue = s.modelsDue || withModels; s.asking {
		s.again = true
		return
	}
	withModels = s.modelsDue
	s.asking, s.again, s.modelsDue = true, false, false
	a.ask(func(ctx context.Context, c *chat.Chat) (func(), error) {
		setting, err := c.Setting(ctx)
		var listed *v1.ListModelsResponse
		if err == nil && withModels {
			listed, err = c.Client.Gateway().ListModels(ctx, &v1.ListModelsRequest{Caller: c.Client.Caller, PageSize: chat.MaxListed})
		}
		endpoint := c.Client.URL()
		return func() {
			if s.asking = false; listed != nil {
				s.models = listed.Models
			}
			if c.Session == a.Chat.Session {
				a.learn(setting, endpoint, err)
			}
			if s.again {
				a.refresh(false)
			}
		}, nil
	})
}

func (a *app) learn(setting chat.Setting, endpoint string, err error) {
	s := &a.status
	if err != nil {
		if a.Chat.Session == "" { // else following the session tells of it
			s.connection = offline
			a.fail(err)
		}
		return
	}
	if s.Setting, s.endpoint = setting, endpoint; s.connection != reconnecting || a.Chat.Session == "" {
		s.connection = online
	}
	if a.link.stop == nil {
		a.follow()
	}
	if s.noModel() && a.Chat.Session == "" && !s.offeredSetUp {
		s.offeredSetUp = true
		problem := connect.NewError(connect.CodeFailedPrecondition, errors.New("no model is set up yet"))
		if detail, err := connect.NewErrorDetail(&v1.ModelProblem{}); err == nil {
			problem.AddDetail(detail)
		}
		a.setUp(problem)
	}
}
