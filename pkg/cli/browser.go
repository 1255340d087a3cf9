package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"

	"github.com/urfave/cli/v3"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/fault"
	"github.com/palyra/palyra/pkg/output"
)

func browserCommands() []*cli.Command {
	on := func(name, usage string) cli.Flag { return &cli.BoolFlag{Name: name, Usage: usage} }
	file := func(name string) cli.Flag {
		return &cli.StringFlag{Name: "file", Aliases: []string{"f"}, Usage: "write to `PATH`, not to a new " + name}
	}
	return []*cli.Command{group("browser", "Drive a browser; SESSION is an id or a prefix of one, by default the newest, and TARGET a ref or a CSS selector",
		command("open", "[SESSION] URL", "Open a page, by default in a new session, and print its outline", openPage,
			on("allow-private", "let this session reach loopback and private addresses"), &cli.StringFlag{Name: "profile", Usage: "keep logins under this `NAME`"}),
		browsing("observe", "", "Print the outline", observePage, &cli.Int32Flag{Name: "part", Usage: "print part `N` of a long one", HideDefault: true}),
		browsing("click", "TARGET", "Click, and print what changed", clickPage),
		browsing("type", "TARGET TEXT", "Replace a field's text, and print what changed", typeInPage, on("submit", "press Enter afterwards")),
		browsing("dialog", "ANSWER", "Answer a dialog with accept or dismiss", answerDialog, &cli.StringFlag{Name: "text", Usage: "a prompt's `TEXT`"}),
		browsing("screenshot", "", "Save a picture of the page", screenshotPage, file("screenshot.png"), on("full-page", "take more than what is in view")),
		browsing("pdf", "", "Save the page as a PDF", printPage, file("page.pdf")),
		browsing("download", "NUMBER", "Save a download", saveDownload, file("file of its own name")),
		command("sessions", "", "List browser sessions, newest first", listBrowserSessions, limitFlag()),
		browsing("close", "", "Close a session", closeBrowserSession))}
}

// browse is a command in a browser session, with the arguments after the session's.
type browse struct {
	*call
	id   *v1.CanonicalId
	args []string
}

func browsing(name, args, usage string, run func(context.Context, browse) error, flags ...cli.Flag) *cli.Command {
	return command(name, strings.TrimSpace("[SESSION] "+args), usage, func(ctx context.Context, c *call) error {
		named := c.NArg() - len(strings.Fields(args))
		id, err := c.browserSessionID(ctx, named > 0)
		if err != nil {
			return err
		}
		return explainLoss(run(ctx, browse{c, id, c.Args().Slice()[named:]}))
	}, flags...)
}

// explainLoss says what it means that the connection broke during a call.
func explainLoss(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) {
		return errors.New("the daemon stopped, and its browser sessions are lost; `palyra browser open URL` starts afresh")
	}
	return err
}

func (c *call) browserSessions(ctx context.Context) ([]*v1.BrowserSession, error) {
	return collect(c, func(size int32, token string) ([]*v1.BrowserSession, string, error) {
		res, err := c.client.Browser().ListSessions(ctx, &v1.BrowserServiceListSessionsRequest{PageSize: size, PageToken: token})
		return res.GetSessions(), res.GetNextPageToken(), err
	})
}

func (c *call) browserSessionID(ctx context.Context, named bool) (*v1.CanonicalId, error) {
	if named {
		return findID("browser session", c.arg(0), func() ([]*v1.BrowserSession, error) { return c.browserSessions(ctx) })
	}
	all, err := c.browserSessions(ctx)
	if len(all) == 0 {
		return nil, cmp.Or(err, fault.NotFound("there is no browser session; `palyra browser open URL` starts one"))
	}
	return all[0].Id, nil
}

func (c *call) showPage(page *v1.BrowserPage, err error) error {
	if err != nil {
		return err
	}
	return c.p.Done(page, "%s", output.BrowserPage(page))
}

func openPage(ctx context.Context, c *call) (err error) {
	req, fresh := &v1.NavigateRequest{Url: c.arg(c.NArg() - 1), AllowPrivate: c.Bool("allow-private")}, c.NArg() == 1
	if fresh {
		var made *v1.BrowserServiceCreateSessionResponse
		made, err = c.client.Browser().CreateSession(ctx, &v1.BrowserServiceCreateSessionRequest{Profile: c.String("profile"), AllowPrivate: req.AllowPrivate})
		req.SessionId = made.GetSession().GetId()
	} else if c.IsSet("profile") {
		err = fault.Invalid("--profile is for a new session; leave out SESSION")
	} else {
		req.SessionId, err = c.browserSessionID(ctx, true)
	}
	if err != nil {
		return err
	}
	res, err := c.client.Browser().Navigate(ctx, req)
	if err != nil {
		if fresh {
			_, _ = c.client.Browser().CloseSession(context.WithoutCancel(ctx), &v1.BrowserServiceCloseSessionRequest{SessionId: req.SessionId})
		}
		return explainLoss(err)
	}
	return c.p.Done(res.Page, "Session %s\n%s", req.SessionId.Ulid, output.BrowserPage(res.Page))
}

func observePage(ctx context.Context, b browse) error {
	res, err := b.client.Browser().Observe(ctx, &v1.ObserveRequest{SessionId: b.id, Part: b.Int32("part")})
	return b.showPage(res.GetPage(), err)
}

func clickPage(ctx context.Context, b browse) error {
	res, err := b.client.Browser().Click(ctx, &v1.ClickRequest{SessionId: b.id, Target: b.args[0]})
	return b.showPage(res.GetPage(), err)
}

func typeInPage(ctx context.Context, b browse) error {
	res, err := b.client.Browser().Type(ctx, &v1.TypeRequest{SessionId: b.id, Target: b.args[0], Text: b.args[1], Submit: b.Bool("submit")})
	return b.showPage(res.GetPage(), err)
}

func answerDialog(ctx context.Context, b browse) error {
	if b.args[0] != "accept" && b.args[0] != "dismiss" {
		return fault.Invalid("%q is no answer; write accept or dismiss", b.args[0])
	}
	res, err := b.client.Browser().HandleDialog(ctx, &v1.HandleDialogRequest{SessionId: b.id, Accept: b.args[0] == "accept", Text: b.String("text")})
	return b.showPage(res.GetPage(), err)
}

func listBrowserSessions(ctx context.Context, c *call) error {
	all, err := c.browserSessions(ctx)
	if err != nil {
		return err
	}
	return output.List(c.p, all, "There are no browser sessions.", "ID OPENED ACTIONS PROFILE URL", func(s *v1.BrowserSession) []string {
		return []string{s.Id.GetUlid(), output.Time(s.CreateTime), fmt.Sprint(s.Actions), s.Profile, cmp.Or(s.EndReason, s.Url)}
	})
}

func closeBrowserSession(ctx context.Context, b browse) error {
	res, err := b.client.Browser().CloseSession(ctx, &v1.BrowserServiceCloseSessionRequest{SessionId: b.id})
	if err != nil {
		return err
	}
	return b.p.Done(res.Session, "Closed %s.", b.id.Ulid)
}
