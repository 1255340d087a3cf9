package cli

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"
	"google.golang.org/protobuf/types/known/durationpb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
)

func tokensCommand() *cli.Command {
	return kit.Group("tokens", "Give other callers their own principal and rights",
		kit.Command("create", "PRINCIPAL", "Make a token, and print it once", createToken,
			&cli.StringFlag{Name: "rights", Value: "read,run", Usage: "a `LIST` of read, run, approve and admin; or relay"},
			&cli.StringSliceFlag{Name: "workspace", Usage: "a `FOLDER` that its runs may work in; the current one by default"},
			kit.DurationFlag("ttl", "end it after a `DURATION`, such as 24h or 30d", ""),
			&cli.StringFlag{Name: "label", Usage: "what it is for, as `TEXT`"}),
		kit.Command("list", "", "List the tokens", listTokens),
		kit.Command("confirm", "TOKEN", "Turn on a token that came from a backup, by its id", confirmToken),
		kit.Command("revoke", "TOKEN", "End a token, by its id, and pause its routines", revokeToken))
}

func createToken(ctx context.Context, c *kit.Call) error {
	req := &v1.CreateTokenRequest{Principal: c.Arg(0), Label: c.String("label")}
	for word := range strings.SplitSeq(c.String("rights"), ",") {
		right, err := output.ParseWord[v1.Right](strings.TrimSpace(word))
		if err != nil {
			return fault.Invalid("--rights: %w", err)
		}
		req.Rights = append(req.Rights, right)
	}
	folders := c.StringSlice("workspace")
	if len(folders) == 0 && os.Getenv("PALYRA_URL") == "" { // a daemon elsewhere has other folders
		folders = []string{"."}
	}
	for _, folder := range folders {
		path, err := filepath.Abs(home.ExpandTilde(folder))
		if err != nil {
			return fault.Invalid("--workspace: %w", err)
		}
		req.Workspaces = append(req.Workspaces, path)
	}
	if c.IsSet("ttl") {
		req.Ttl = durationpb.New(c.Duration("ttl"))
	}
	res, err := c.Client.Tokens().CreateToken(ctx, req)
	if err != nil {
		return err
	}
	return c.Record(res, func(out *output.Stream) {
		c.Err.Linef(output.Dim, "Token %s, for %s, in %s. It cannot be shown again.",
			res.Token.Id.GetUlid(), res.Token.Principal, foldersOf(res.Token))
		out.Linef(output.Plain, "%s", res.Secret)
	})
}

func allTokens(ctx context.Context, c *kit.Call) ([]*v1.Token, error) {
	return kit.Collect(c, func(size int32, token string) ([]*v1.Token, string, error) {
		res, err := c.Client.Tokens().ListTokens(ctx, &v1.ListTokensRequest{PageSize: size, PageToken: token})
		return res.GetTokens(), res.GetNextPageToken(), err
	})
}

func listTokens(ctx context.Context, c *kit.Call) error {
	all, err := allTokens(ctx, c)
	if err != nil {
		return err
	}
	return output.List(c.Printer, all, "There are no tokens but the owner's.", "ID PRINCIPAL RIGHTS FOLDERS EXPIRES LABEL", func(t *v1.Token) []string {
		var rights []string
		for _, right := range t.Rights {
			rights = append(rights, output.Word(right))
		}
		if t.Suspended {
			rights = []string{"none until confirmed"}
		}
		return []string{t.Id.GetUlid(), t.Principal, strings.Join(rights, ","), foldersOf(t), output.Time(t.ExpireTime), t.Label}
	})
}

func revokeToken(ctx context.Context, c *kit.Call) error {
	id, err := kit.FindID("token", c.Arg(0), func() ([]*v1.Token, error) { return allTokens(ctx, c) })
	if err != nil {
		return err
	}
	res, err := c.Client.Tokens().RevokeToken(ctx, &v1.RevokeTokenRequest{TokenId: id})
	if err != nil {
		return err
	}
	return c.Done(res.Token, "Revoked token %s, of %s. Routines paused: %d.", id.Ulid, res.Token.Principal, res.PausedRoutines)
}

func confirmToken(ctx context.Context, c *kit.Call) error {
	id, err := kit.FindID("token", c.Arg(0), func() ([]*v1.Token, error) { return allTokens(ctx, c) })
	if err != nil {
		return err
	}
	res, err := c.Client.Tokens().ConfirmToken(ctx, &v1.ConfirmTokenRequest{TokenId: id})
	if err != nil {
		return err
	}
	return c.Done(res.Token, "Token %s, of %s, works again.", id.Ulid, res.Token.Principal)
}

func foldersOf(t *v1.Token) string {
	if t.Device || slices.Contains(t.Rights, v1.Right_RIGHT_ADMIN) {
		return "any folder"
	}
	return cmp.Or(strings.Join(t.Workspaces, ", "), "scratch folders")
}
