package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"connectrpc.com/connect"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/base/page"
	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/safety/egress"
	"github.com/palyra/palyra/pkg/tool"
)

func (b *Browsing) navigate() tool.Tool {
	return tool.New(spec("navigate", "Open a URL in a real web browser, and get the page's outline, whose refs such as [e12] the other browser tools take. "+
		"allow_private asks for a server on this machine or a private network. profile names saved logins.",
		`"url":{"type":"string"},"new_tab":{"type":"boolean"},"allow_private":{"type":"boolean"},"profile":{"type":"string"}`, `"url"`),
		func(_ context.Context, env *tool.Env, in input) (*tool.Action, error) {
			u, err := egress.ParseURL(in.URL)
			if err != nil {
				return nil, err
			}
			effects := effect.Effects{Hosts: []effect.Host{{Name: u.Host, URL: u.String(), Private: in.AllowPrivate, Browses: true}}}
			app := env.ProxyFor(u)
			if app != nil {
				effects.Hosts[0].Own = true
				effects.Hosts[0].Private = true
				in.Profile = "" // a page that the agent wrote gets no saved logins
			}
			if in.Profile != "" {
				effects.External = fmt.Sprintf("browsing with the saved logins of the profile %q", in.Profile)
			}
			return &tool.Action{Title: u.Redacted(), Kind: tool.Fetch, InOrder: true, Effects: effects, Run: func(ctx context.Context, _ effect.Permit, _ io.Writer) (tool.Result, error) {
				ctx = as(ctx, env)
				id, err := b.open(ctx, env, strings.ToLower(in.Profile), app)
				if err != nil {
					return tool.Result{}, err
				}
				var res paged
				if in.NewTab {
					res, err = b.service.OpenTab(ctx, &v1.OpenTabRequest{SessionId: id, Url: u.String(), AllowPrivate: in.AllowPrivate})
				} else {
					res, err = b.service.Navigate(ctx, &v1.NavigateRequest{SessionId: id, Url: u.String(), AllowPrivate: in.AllowPrivate})
				}
				return visit{b, env, id, u}.show(ctx, res, err)
			}}, nil
		})
}

func (b *Browsing) observe() tool.Tool {
	return onPage(b, spec("observe", "Get the open page's whole outline, or a later part of a long one. With text or target, first wait until that shows, or is gone, and get what changed.",
		`"part":{"type":"integer"},"text":{"type":"string"},`+targetProperty+`,"gone":{"type":"boolean"}`, ""),
		func(v visit, in input) (*tool.Action, error) {
			return v.action(v.url.String(), func(ctx context.Context, _ effect.Permit) (paged, error) {
				if in.Text != "" || in.Target != "" {
					return b.service.WaitFor(ctx, &v1.WaitForRequest{SessionId: v.id, Text: in.Text, Target: in.Target, Gone: in.Gone})
				}
				return b.service.Observe(ctx, &v1.ObserveRequest{SessionId: v.id, Part: in.Part})
			}), nil
		})
}

func (b *Browsing) move() tool.Tool {
	return onPage(b, spec("move", "Go back, reload, hover over target, or scroll by x and y pixels.",
		`"action":{"type":"string","enum":["back","reload","hover","scroll"]},`+targetProperty+`,"x":{"type":"integer"},"y":{"type":"integer"}`, `"action"`),
		func(v visit, in input) (*tool.Action, error) {
			if in.Action == "reload" { // it may send a form again
				return v.sending("reload", false, func(ctx context.Context, _ effect.Permit) (paged, error) {
					return b.service.Reload(ctx, &v1.ReloadRequest{SessionId: v.id})
				})
			}
			return v.action(in.Action+" "+in.Target, func(ctx context.Context, _ effect.Permit) (paged, error) {
				switch in.Action {
				case "back":
					return b.service.GoBack(ctx, &v1.GoBackRequest{SessionId: v.id})
				case "hover":
					return b.service.Hover(ctx, &v1.HoverRequest{SessionId: v.id, Target: in.Target})
				case "scroll":
					return b.service.Scroll(ctx, &v1.ScrollRequest{SessionId: v.id, Target: in.Target, X: in.X, Y: in.Y})
				}
				return nil, errors.New("action must be back, reload, hover or scroll")
			}), nil
		})
}

// reading returns an action whose text, which write makes, comes from pages.
func reading(env *tool.Env, title string, write func(context.Context, *strings.Builder) error) *tool.Action {
	return &tool.Action{Title: title, Kind: tool.Read, InOrder: true, Run: func(ctx context.Context, _ effect.Permit, _ io.Writer) (tool.Result, error) {
		var out strings.Builder
		err := write(as(ctx, env), &out)
		return tool.Result{Text: cmp.Or(out.String(), "There is nothing."), Untrusted: true}, plain(err)
	}}
}

func (b *Browsing) tabs() tool.Tool {
	return onPage(b, spec("tabs", "List the tabs, or switch to or close one.", `"action":{"type":"string","enum":["list","switch","close"]},"tab":{"type":"integer"}`, ""),
		func(v visit, in input) (*tool.Action, error) {
			if in.Action != "switch" && in.Action != "close" {
				return reading(v.env, "list", func(ctx context.Context, out *strings.Builder) error {
					res, err := b.service.ListTabs(ctx, &v1.ListTabsRequest{SessionId: v.id, PageSize: page.MaxSize})
					for _, t := range res.GetTabs() {
						fmt.Fprintf(out, "Tab %d: %q %s active=%v\n", t.Number, t.Title, t.Url, t.Active)
					}
					return err
				}), nil
			}
			return v.action(fmt.Sprint(in.Action, " ", in.Tab), func(ctx context.Context, _ effect.Permit) (paged, error) {
				if in.Action == "close" {
					return b.service.CloseTab(ctx, &v1.CloseTabRequest{SessionId: v.id, Tab: in.Tab})
				}
				return b.service.SwitchTab(ctx, &v1.SwitchTabRequest{SessionId: v.id, Tab: in.Tab})
			}), nil
		})
}

func (b *Browsing) capture() tool.Tool {
	return onPage(b, spec("screenshot", "See the open page as a picture, or with pdf save it as a PDF.", `"full_page":{"type":"boolean"},"pdf":{"type":"boolean"}`, ""),
		func(v visit, in input) (*tool.Action, error) {
			return &tool.Action{Title: v.url.String(), Kind: tool.Read, InOrder: true, Run: func(ctx context.Context, _ effect.Permit, _ io.Writer) (tool.Result, error) {
				if ctx = as(ctx, v.env); in.PDF {
					printed, err := b.service.ExportPdf(ctx, &v1.ExportPdfRequest{SessionId: v.id})
					if err != nil {
						return tool.Result{}, plain(err)
					}
					path, err := v.keep("page.pdf", printed.Pdf)
					return tool.Result{Text: "It is saved as " + path, Untrusted: true}, err
				}
				req := &v1.ScreenshotRequest{SessionId: v.id, FullPage: in.FullPage}
				shot, err := b.service.Screenshot(ctx, req)
				if req.Jpeg = true; connect.CodeOf(err) == connect.CodeResourceExhausted {
					shot, err = b.service.Screenshot(ctx, req)
				}
				if err != nil {
					return tool.Result{}, plain(err)
				}
				return tool.Result{Text: v.url.String(), Images: []tool.Image{{MediaType: shot.MediaType, Data: shot.Image}}, Untrusted: true}, nil
			}}, nil
		})
}

func (b *Browsing) logs() tool.Tool {
	return onPage(b, spec("logs", "Read the console's messages, or the network's requests.", `"log":{"type":"string","enum":["console","network"]}`, `"log"`),
		func(v visit, in input) (*tool.Action, error) {
			return reading(v.env, in.Log, func(ctx context.Context, out *strings.Builder) error {
				if in.Log == "network" {
					res, err := b.service.NetworkLog(ctx, &v1.NetworkLogRequest{SessionId: v.id, PageSize: page.MaxSize})
					for _, e := range res.GetEntries() {
						fmt.Fprintln(out, e.Method, e.Url, e.Status, e.Error)
					}
					return err
				}
				res, err := b.service.ConsoleLog(ctx, &v1.ConsoleLogRequest{SessionId: v.id, PageSize: page.MaxSize})
				for _, e := range res.GetEntries() {
					fmt.Fprintln(out, e.Level+":", e.Text)
				}
				return err
			}), nil
		})
}

func (b *Browsing) relayed() tool.Tool {
	return tool.New(tool.Spec{
		Name: "browser_relayed_pages", OnDemand: true, Schema: []byte(`{"type":"object","properties":{}}`),
		Description: "Read the selections and page snapshots that the user handed over from their own browser, newest first.",
	}, func(_ context.Context, env *tool.Env, _ struct{}) (*tool.Action, error) {
		return reading(env, "", func(ctx context.Context, out *strings.Builder) error {
			res, err := b.service.ListRelayedContexts(ctx, new(v1.ListRelayedContextsRequest))
			for _, c := range res.GetContexts() {
				fmt.Fprintf(out, "%s, %s: %q %s\n%s\n\n", output.Time(c.CreateTime), output.Word(c.Kind), c.Title, c.Url, c.Text)
			}
			return err
		}), nil
	})
}
