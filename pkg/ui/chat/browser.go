package chat

import (
	"cmp"
	"context"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/base/text"
)

func (c *Chat) browser(ctx context.Context, args string) (Result, error) {
	service := c.Client.Browser()
	verb, which := firstWord(args)
	if verb != "" && verb != "list" && verb != "show" && verb != "close" {
		return Result{}, fault.Invalid("write /browser list, or /browser show or close with a session's id; to open a page, ask the agent")
	}
	all, err := service.ListSessions(ctx, &v1.BrowserServiceListSessionsRequest{PageSize: MaxListed})
	if verb == "" || verb == "list" || len(all.GetSessions()) == 0 {
		return listed(all.GetSessions(), err, "There are no browser sessions. Ask the agent to open a page.", func(s *v1.BrowserSession) string {
			return text.Code(s.Id.GetUlid()) + aside(s.Profile) + aside(cmp.Or(s.EndReason, s.Url))
		})
	}
	id, err := ids.Parse(cmp.Or(which, all.Sessions[0].Id.GetUlid()))
	if err != nil {
		return Result{}, fault.Invalid("%q is not a browser session's id; /browser lists them", which)
	}
	if verb == "close" {
		_, err := service.CloseSession(ctx, &v1.BrowserServiceCloseSessionRequest{SessionId: id.Proto()})
		return Result{Text: "Closed " + text.Code(string(id)) + "."}, err
	}
	res, err := service.Observe(ctx, &v1.ObserveRequest{SessionId: id.Proto()})
	if err != nil {
		return Result{}, err
	}
	return Result{Text: text.Fenced("", output.BrowserPage(res.Page))}, nil
}
