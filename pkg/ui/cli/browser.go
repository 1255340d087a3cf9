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
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
)

func browserCommands() []*cli.Command {
	on := func(name, usage string) cli.Flag { return &cli.BoolFlag{Name: name, Usage: usage} }
	file := func(name string) cli.Flag {
		return &cli.StringFlag{Name: "file", Aliases: []string{"f"}, Usage: "write to `PATH`, not to a new " + name}
	}
	return []*cli.Command{kit.Group("browser", "Drive a browser; SESSION is an id or a prefix of one, by default the newest, and TARGET a ref or a CSS selector",
		kit.Command("open", "[SESSION] URL", "Open a page, by default in a new session, and print its outline", openPage,
			on("allow-private", "let this session reach loopback and private addresses"), &cli.StringFlag{Name: "profile", Usage: "keep logins under this `NAME`"}),
		browsing("observe", "", "Print the outline", observePage, &cli.Int32Flag{Name: "part", Usage: "print part `N` of a long one", HideDefault: true}),
		browsing("click", "TARGET", "Click, and print what changed", clickPage),
		browsing("type", "TARGET TEXT", "Replace a field's text, and print what changed", typeInPage, on("submit", "press Enter afterwards")),
		browsing("dialog", "ANSWER", "Answer a dialog with accept or dismiss", answerDialog, &cli.StringFlag{Name: "text", Usage: "a prompt's `TEXT`"}),
		browsing("screenshot", "", "Save a picture of the page", screenshotPage, file("screenshot.png"), on("full-page", "take more than what is in view")),
		browsing("pdf", "", "Save the page as a PDF", printPage, file("page.pdf")),
		browsing("download", "NUMBER", "Save a download", saveDownload, file("file of its own name")),
		kit.Command("sessions", "", "List browser sessions, newest first", listBrowserSessions, kit.LimitFlag()),
		browsing("close", "", "Close a session", closeBrowserSession))}
}

// browse is a command in a browser session, with the arguments after the session's.
type browse struct {
	*kit.Call
	id   *v1.CanonicalId
	args []string
}

func browsing(name, args, usage string, run func(context.Context, browse) error, flags ...cli.Flag) *cli.Command {
	return kit.Command(name, strings.TrimSpace("[SESSION] "+args), usage, func(ctx context.Context, c *kit.Call) error {
		named := c.NArg() - len(strings.Fields(args))
		id, err := browserSessionID(ctx, c, named > 0)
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

func browserSessions(ctx context.Context, c *kit.Call) ([]*v1.BrowserSession, error) {
	return kit.Collect(c, func(size int32, token string) ([]*v1.BrowserSession, string, error) {
		res, err := c.Client.Browser().ListSessions(ctx, &v1.BrowserServiceListSessionsRequest{PageSize: size, PageToken: token})
		return res.GetSessions(), res.GetNextPageToken(), err
	})
}

func browserSessionID(ctx context.Context, c *kit.Call, named bool) (*v1.CanonicalId, error) {
	if named {
		return kit.FindID("browser session", c.Arg(0), func() ([]*v1.BrowserSession, error) { return browserSessions(ctx, c) })
	}
	all, err := browserSessions(ctx, c)
	if len(all) == 0 {
		return nil, cmp.Or(err, fault.NotFound("there is no browser session; `palyra browser open URL` starts one"))
	}
	return all[0].Id, nil
}

func showPage(c *kit.Call, page *v1.BrowserPage, err error) error {
	if err != nil {
		return err
	}
	return c.Done(page, "%s", output.BrowserPage(page))
}

func openPage(ctx context.Context, c *kit.Call) (err error) {
	req, fresh := &v1.NavigateRequest{Url: c.Arg(c.NArg() - 1), AllowPrivate: c.Bool("allow-private")}, c.NArg() == 1
	if fresh {
		var made *v1.BrowserServiceCreateSessionResponse
		made, err = c.Client.Browser().CreateSession(ctx, &v1.BrowserServiceCreateSessionRequest{Profile: c.String("profile"), AllowPrivate: req.AllowPrivate})
		req.SessionId = made.GetSession().GetId()
	} else if c.IsSet("profile") {
		err = fault.Invalid("--profile is for a new session; leave out SESSION")
	} else {
		req.SessionId, err = browserSessionID(ctx, c, true)
	}
	if err != nil {
		return err
	}
	res, err := c.Client.Browser().Navigate(ctx, req)
	if err != nil {
		if fresh {
			_, _ = c.Client.Browser().CloseSession(context.WithoutCancel(ctx), &v1.BrowserServiceCloseSessionRequest{SessionId: req.SessionId})
		}
		return explainLoss(err)
	}
	return c.Done(res.Page, "Session %s\n%s", req.SessionId.Ulid, output.BrowserPage(res.Page))
}

func observePage(ctx context.Context, b browse) error {
	res, err := b.Client.Browser().Observe(ctx, &v1.ObserveRequest{SessionId: b.id, Part: b.Int32("part")})
	return showPage(b.Call, res.GetPage(), err)
}

func clickPage(ctx context.Context, b browse) error {
	res, err := b.Client.Browser().Click(ctx, &v1.ClickRequest{SessionId: b.id, Target: b.args[0]})
	return showPage(b.Call, res.GetPage(), err)
}

func typeInPage(ctx context.Context, b browse) error {
	res, err := b.Client.Browser().Type(ctx, &v1.TypeRequest{SessionId: b.id, Target: b.args[0], Text: b.args[1], Submit: b.Bool("submit")})
	return showPage(b.Call, res.GetPage(), err)
}

func answerDialog(ctx context.Context, b browse) error {
	if b.args[0] != "accept" && b.args[0] != "dismiss" {
		return fault.Invalid("%q is no answer; write accept or dismiss", b.args[0])
	}
	res, err := b.Client.Browser().HandleDialog(ctx, &v1.HandleDialogRequest{SessionId: b.id, Accept: b.args[0] == "accept", Text: b.String("text")})
	return showPage(b.Call, res.GetPage(), err)
}

func listBrowserSessions(ctx context.Context, c *kit.Call) error {
	all, err := browserSessions(ctx, c)
	if err != nil {
		return err
	}
	return output.List(c.Printer, all, "There are no browser sessions.", "ID OPENED ACTIONS PROFILE URL", func(s *v1.BrowserSession) []string {
		return []string{s.Id.GetUlid(), output.Time(s.CreateTime), fmt.Sprint(s.Actions), s.Profile, cmp.Or(s.EndReason, s.Url)}
	})
}

func closeBrowserSession(ctx context.Context, b browse) error {
	res, err := b.Client.Browser().CloseSession(ctx, &v1.BrowserServiceCloseSessionRequest{SessionId: b.id})
	if err != nil {
		return err
	}
	return b.Done(res.Session, "Closed %s.", b.id.Ulid)
}
