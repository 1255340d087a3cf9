package cli

import (
	"context"

	"github.com/urfave/cli/v3"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
)

func authCommand() *cli.Command {
	name := func() cli.Flag {
		return &cli.StringFlag{Name: "name", Usage: "the profile's `NAME`; the default is the provider's"}
	}
	return kit.Group("auth", "Save API keys and logins for model providers",
		kit.Command("add", "PROVIDER", "Save an API key, from standard input or a hidden prompt", addAuth, name(),
			&cli.BoolFlag{Name: "replace", Usage: "replace the profile of that name"}),
		kit.Command("login", "PROVIDER", "Log in with OAuth", logIn, name(),
			&cli.StringFlag{Name: "client-id", Usage: "the OAuth client's `ID`"},
			&cli.BoolFlag{Name: "client-secret", Usage: "read the client's secret, from standard input or a hidden prompt"},
			&cli.StringFlag{Name: "token-url", Usage: "the token endpoint's `URL`"},
			&cli.StringFlag{Name: "authorize-url", Usage: "the authorization endpoint's `URL`, for the code flow with PKCE"},
			&cli.StringFlag{Name: "device-url", Usage: "the device endpoint's `URL`, for the device flow"},
			&cli.StringSliceFlag{Name: "scope", Usage: "a `SCOPE` to ask for"},
			&cli.Int32Flag{Name: "redirect-port", Usage: "the redirect's `PORT` on 127.0.0.1", DefaultText: "a free one"}),
		kit.Command("list", "", "List the profiles", listAuth),
		kit.Command("health", "", "Say which profiles are fit for use", authHealth),
		kit.Command("remove", "PROFILE", "Remove a profile and its secrets", removeAuth))
}

func addAuth(ctx context.Context, c *kit.Call) error {
	key, err := readHidden(ctx, c, "API key")
	if err != nil {
		return err
	}
	res, err := c.Client.Auth().AddAuthProfile(ctx, &v1.AddAuthProfileRequest{Replace: c.Bool("replace"), Profile: &v1.AuthProfile{
		Provider: c.Arg(0), Name: c.String("name"), Credential: &v1.AuthProfile_ApiKey{ApiKey: &v1.ApiKeyCredential{Key: key}},
	}})
	if err != nil {
		return err
	}
	return c.Done(res.Profile, "Saved the auth profile %s.", res.Profile.Name)
}

func logIn(ctx context.Context, c *kit.Call) (err error) {
	client := &v1.OAuthCredential{ClientId: c.String("client-id"), TokenUrl: c.String("token-url"), Scopes: c.StringSlice("scope")}
	req := &v1.StartLoginRequest{
		Profile: &v1.AuthProfile{Provider: c.Arg(0), Name: c.String("name"), Credential: &v1.AuthProfile_Oauth{Oauth: client}},
		Flow:    &v1.StartLoginRequest_AuthorizeUrl{AuthorizeUrl: c.String("authorize-url")}, RedirectPort: c.Int32("redirect-port"),
	}
	if c.IsSet("device-url") == c.IsSet("authorize-url") {
		return kit.Misuse(c.Command, "give --authorize-url or --device-url, with --token-url and --client-id")
	} else if c.IsSet("device-url") {
		req.Flow = &v1.StartLoginRequest_DeviceUrl{DeviceUrl: c.String("device-url")}
	}
	if c.Bool("client-secret") {
		if client.ClientSecret, err = readHidden(ctx, c, "Client secret"); err != nil {
			return err
		}
	}
	login, err := c.Client.Auth().StartLogin(ctx, req)
	if err != nil {
		return err
	}
	c.Err.Linef(output.Plain, "Open %s", login.Url)
	if login.UserCode != "" {
		c.Err.Linef(output.Plain, "and enter the code %s", login.UserCode)
	} else if c.CanAsk() {
		go relayRedirect(ctx, c, login.LoginId)
	}
	c.Err.Linef(output.Dim, "Waiting for the login.")
	res, err := c.Client.Auth().FinishLogin(ctx, &v1.FinishLoginRequest{LoginId: login.LoginId})
	if err != nil {
		return err
	}
	return c.Done(res.Profile, "Logged in, as the auth profile %s.", res.Profile.Name)
}

// relayRedirect passes on what the user pastes, until that fits or the command ends.
func relayRedirect(ctx context.Context, c *kit.Call, login *v1.CanonicalId) {
	for {
		address, err := c.Ask(ctx, "If the browser is on another machine, paste the whole address that it ends on:")
		if err != nil {
			return
		}
		if address != "" {
			if _, err := c.Client.Auth().FinishLogin(ctx, &v1.FinishLoginRequest{LoginId: login, RedirectUrl: address}); err == nil {
				return
			}
		}
	}
}

func listAuth(ctx context.Context, c *kit.Call) error {
	all, err := kit.Collect(c, func(size int32, token string) ([]*v1.AuthProfile, string, error) {
		res, err := c.Client.Auth().ListAuthProfiles(ctx, &v1.ListAuthProfilesRequest{PageSize: size, PageToken: token})
		return res.GetProfiles(), res.GetNextPageToken(), err
	})
	if err != nil {
		return err
	}
	return output.List(c.Printer, all, "There are no auth profiles.", "NAME PROVIDER KIND UPDATED", func(p *v1.AuthProfile) []string {
		kind := "api-key"
		if p.GetOauth() != nil {
			kind = "oauth"
		}
		return []string{p.Name, p.Provider, kind, output.Time(p.UpdateTime)}
	})
}

func authHealth(ctx context.Context, c *kit.Call) (err error) {
	health := new(v1.GetAuthHealthResponse)
	health.Profiles, err = kit.Collect(c, func(size int32, token string) ([]*v1.AuthHealth, string, error) {
		res, err := c.Client.Auth().GetAuthHealth(ctx, &v1.GetAuthHealthRequest{PageSize: size, PageToken: token})
		health.Summary = res.GetSummary()
		return res.GetProfiles(), res.GetNextPageToken(), err
	})
	if err != nil {
		return err
	}
	if c.Format != output.Text {
		return c.Record(health, nil)
	}
	return output.List(c.Printer, health.Profiles, "There are no auth profiles.", "NAME PROVIDER STATE UNTIL DETAIL", func(h *v1.AuthHealth) []string {
		return []string{h.Name, h.Provider, output.Word(h.State), output.Time(h.UntilTime), h.Detail}
	})
}

func removeAuth(ctx context.Context, c *kit.Call) error {
	res, err := c.Client.Auth().RemoveAuthProfile(ctx, &v1.RemoveAuthProfileRequest{Profile: c.Arg(0)})
	if err != nil {
		return err
	}
	return c.Done(res.Profile, "Removed the auth profile %s.", res.Profile.Name)
}
