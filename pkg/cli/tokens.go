package cli

import (
	"context"
	"strings"

	"github.com/urfave/cli/v3"
	"google.golang.org/protobuf/types/known/durationpb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/fault"
	"github.com/palyra/palyra/pkg/output"
)

func tokensCommand() *cli.Command {
	return group("tokens", "Give other callers their own principal and rights",
		command("create", "PRINCIPAL", "Make a token, and print it once", createToken,
			&cli.StringFlag{Name: "rights", Value: "read,run", Usage: "a `LIST` of read, run, approve and admin; or relay"},
			durationFlag("ttl", "end it after a `DURATION`, such as 24h or 30d", ""),
			&cli.StringFlag{Name: "label", Usage: "what it is for, as `TEXT`"}),
		command("list", "", "List the tokens", listTokens),
		command("revoke", "TOKEN", "End a token, by its id", revokeToken))
}

func createToken(ctx context.Context, c *call) error {
	req := &v1.CreateTokenRequest{Principal: c.arg(0), Label: c.String("label")}
	for word := range strings.SplitSeq(c.String("rights"), ",") {
		right, err := output.ParseWord[v1.Right](strings.TrimSpace(word))
		if err != nil {
			return fault.Invalid("--rights: %w", err)
		}
		req.Rights = append(req.Rights, right)
	}
	if c.IsSet("ttl") {
		req.Ttl = durationpb.New(c.duration("ttl"))
	}
	res, err := c.client.Tokens().CreateToken(ctx, req)
	if err != nil {
		return err
	}
	return c.p.Record(res, func(out *output.Stream) {
		c.p.Err.Linef(output.Dim, "Token %s, for %s. It cannot be shown again.", res.Token.Id.GetUlid(), res.Token.Principal)
		out.Linef(output.Plain, "%s", res.Secret)
	})
}

func (c *call) allTokens(ctx context.Context) ([]*v1.Token, error) {
	return collect(c, func(size int32, token string) ([]*v1.Token, string, error) {
		res, err := c.client.Tokens().ListTokens(ctx, &v1.ListTokensRequest{PageSize: size, PageToken: token})
		return res.GetTokens(), res.GetNextPageToken(), err
	})
}

func listTokens(ctx context.Context, c *call) error {
	all, err := c.allTokens(ctx)
	if err != nil {
		return err
	}
	return output.List(c.p, all, "There are no tokens but the owner's.", "ID PRINCIPAL RIGHTS EXPIRES LABEL", func(t *v1.Token) []string {
		var rights []string
		for _, right := range t.Rights {
			rights = append(rights, output.Word(right))
		}
		return []string{t.Id.GetUlid(), t.Principal, strings.Join(rights, ","), output.Time(t.ExpireTime), t.Label}
	})
}

func revokeToken(ctx context.Context, c *call) error {
	id, err := findID("token", c.arg(0), func() ([]*v1.Token, error) { return c.allTokens(ctx) })
	if err != nil {
		return err
	}
	res, err := c.client.Tokens().RevokeToken(ctx, &v1.RevokeTokenRequest{TokenId: id})
	if err != nil {
		return err
	}
	return c.p.Done(res.Token, "Revoked token %s, of %s.", id.Ulid, res.Token.Principal)
}
