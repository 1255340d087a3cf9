package cli

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/urfave/cli/v3"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
)

func mcpLoginCommands() []*cli.Command {
	return []*cli.Command{
		kit.Command("login", "NAME", "Log in to an MCP server, in a browser", logInToMCP,
			&cli.StringFlag{Name: "client-id", Usage: "an OAuth client's `ID`, if the server registers none by itself"},
			&cli.BoolFlag{Name: "client-secret", Usage: "read that client's secret, from standard input or a hidden prompt"},
			&cli.StringSliceFlag{Name: "scope", Usage: "a `SCOPE` to ask for, in place of those that the server names"},
			&cli.Int32Flag{Name: "redirect-port", Usage: "the redirect's `PORT` on 127.0.0.1", DefaultText: "a free one"}),
		kit.Command("logout", "NAME", "Forget the login to an MCP server", logOutOfMCP),
	}
}

func logInToMCP(ctx context.Context, c *kit.Call) (err error) {
	req := &v1.LoginMcpServerRequest{Server: c.Arg(0), ClientId: c.String("client-id"), Scopes: c.StringSlice("scope"), RedirectPort: c.Int32("redirect-port")}
	if c.Bool("client-secret") {
		if req.ClientSecret, err = readHidden(ctx, c, "Client secret"); err != nil {
			return err
		}
	}
	stream, err := c.Client.MCP().LoginMcpServer(ctx, req)
	if err != nil {
		return err
	}
	defer stream.Close()
	var status *v1.McpServerStatus
	for stream.Receive() {
		if status = stream.Msg().Status; status != nil {
			continue
		}
		c.Err.Linef(output.Plain, "Open %s", stream.Msg().Url)
		if c.CanAsk() {
			go visitPasted(ctx, c, stream.Msg().Url)
		}
		c.Err.Linef(output.Dim, "Waiting for the login.")
	}
	if err := stream.Err(); err != nil {
		return err
	}
	if status.GetProblem() != "" {
		return kit.Exit{Code: kit.ExitFailed, Message: "you are logged in, but " + req.Server + " does not work: " + status.Problem}
	}
	return c.Done(status, "Logged in to %s, which has %d tools.", req.Server, len(status.GetTools()))
}

// visitPasted goes to the redirect in place of a browser that cannot reach it, as over SSH.
func visitPasted(ctx context.Context, c *kit.Call, authorize string) {
	start, err := url.Parse(authorize)
	for err == nil {
		var pasted string
		if pasted, err = c.Ask(ctx, "If the browser is on another machine, paste the whole address that it ends on:"); err != nil {
			return
		}
		_, query, _ := strings.Cut(pasted, "?")
		req, bad := http.NewRequestWithContext(ctx, http.MethodGet, start.Query().Get("redirect_uri")+"?"+query, nil)
		if bad != nil {
			continue
		}
		if res, failed := http.DefaultClient.Do(req); failed == nil && res.Body.Close() == nil && res.StatusCode == http.StatusOK {
			return
		}
	}
}

func logOutOfMCP(ctx context.Context, c *kit.Call) error {
	res, err := c.Client.MCP().LogoutMcpServer(ctx, &v1.LogoutMcpServerRequest{Server: c.Arg(0)})
	if err != nil {
		return err
	}
	return c.Done(res.Status, "Logged out of %s.", c.Arg(0))
}
