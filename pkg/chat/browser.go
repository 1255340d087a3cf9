package chat

import (
	"cmp"
	"context"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/fault"
	"github.com/palyra/palyra/pkg/ids"
	"github.com/palyra/palyra/pkg/output"
	"github.com/palyra/palyra/pkg/text"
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
			return code(s.Id.GetUlid()) + aside(s.Profile) + aside(cmp.Or(s.EndReason, s.Url))
		})
	}
	id, err := ids.Parse(cmp.Or(which, all.Sessions[0].Id.GetUlid()))
	if err != nil {
		return Result{}, fault.Invalid("%q is not a browser session's id; /browser lists them", which)
	}
	if verb == "close" {
		_, err := service.CloseSession(ctx, &v1.BrowserServiceCloseSessionRequest{SessionId: id.Proto()})
		return Result{Text: "Closed " + code(string(id)) + "."}, err
	}
	res, err := service.Observe(ctx, &v1.ObserveRequest{SessionId: id.Proto()})
	if err != nil {
		return Result{}, err
	}
	return Result{Text: text.Fenced("", output.BrowserPage(res.Page))}, nil
}
