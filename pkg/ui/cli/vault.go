package cli

import (
	"cmp"
	"context"

	"github.com/urfave/cli/v3"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
)

func vaultCommand() *cli.Command {
	scope := func() cli.Flag {
		return &cli.StringFlag{Name: "scope", Usage: "the `SCOPE`: global, agent:ID or principal:NAME"}
	}
	return kit.Group("vault", "Keep secrets that an agent can use but not read",
		kit.Command("put", "NAME", "Store a secret, from standard input or a hidden prompt", putSecret, scope()),
		kit.Command("get", "NAME", "Print a secret's value", getSecret, scope()),
		kit.Command("list", "", "List the secrets, without their values", listSecrets, scope()),
		kit.Command("delete", "NAME", "Remove a secret", deleteSecret, scope()),
		kit.Command("status", "", "Show where the master key is", vaultStatus),
		kit.Command("unlock", "", "Give the passphrase, until the daemon stops", unlockVault),
		kit.Command("rotate-key", "", "Replace the master key", rotateKey, &cli.StringFlag{Name: "to", Usage: "move it to a `PLACE`: keyring, passphrase or file"}))
}

func putSecret(ctx context.Context, c *kit.Call) error {
	value, err := readHidden(ctx, c, "Value")
	if err != nil {
		return err
	}
	res, err := c.Client.Vault().PutSecret(ctx, &v1.PutSecretRequest{Name: c.Arg(0), Scope: c.String("scope"), Value: value})
	if err != nil {
		return err
	}
	for _, warning := range res.Warnings {
		c.Err.Linef(output.Yellow, "Warning: %s.", warning)
	}
	return c.Done(res.Secret, "Stored %s (%s). The vault's key is in %s.", res.Secret.Name, res.Secret.Scope, cmp.Or(res.Vault.KeyLocation, "your passphrase"))
}

func getSecret(ctx context.Context, c *kit.Call) error {
	res, err := c.Client.Vault().GetSecret(ctx, &v1.GetSecretRequest{Name: c.Arg(0), Scope: c.String("scope")})
	if err != nil {
		return err
	}
	return c.Record(res, func(out *output.Stream) { out.Content(res.Value + "\n") })
}

func listSecrets(ctx context.Context, c *kit.Call) error {
	all, err := kit.Collect(c, func(size int32, token string) ([]*v1.Secret, string, error) {
		res, err := c.Client.Vault().ListSecrets(ctx, &v1.ListSecretsRequest{Scope: c.String("scope"), PageSize: size, PageToken: token})
		return res.GetSecrets(), res.GetNextPageToken(), err
	})
	if err != nil {
		return err
	}
	return output.List(c.Printer, all, "There are no secrets.", "NAME SCOPE UPDATED", func(s *v1.Secret) []string {
		return []string{s.Name, s.Scope, output.Time(s.UpdateTime)}
	})
}

func deleteSecret(ctx context.Context, c *kit.Call) error {
	res, err := c.Client.Vault().DeleteSecret(ctx, &v1.DeleteSecretRequest{Name: c.Arg(0), Scope: c.String("scope")})
	if err != nil {
		return err
	}
	return c.Done(res.Secret, "Deleted %s (%s).", res.Secret.Name, res.Secret.Scope)
}

func printVault(c *kit.Call, v *v1.Vault, err error) error {
	if err != nil {
		return err
	}
	return c.Record(v, func(out *output.Stream) {
		out.Fields("key", cmp.Or(output.Word(v.KeySource), "none yet"), "in", v.KeyLocation, "because", v.Note, "made", output.Time(v.KeyTime), "problem", v.Problem)
	})
}

func vaultStatus(ctx context.Context, c *kit.Call) error {
	res, err := c.Client.Vault().GetVault(ctx, &v1.GetVaultRequest{})
	return printVault(c, res.GetVault(), err)
}

func unlockVault(ctx context.Context, c *kit.Call) error {
	passphrase, err := readHidden(ctx, c, "Passphrase")
	if err != nil {
		return err
	}
	res, err := c.Client.Vault().UnlockVault(ctx, &v1.UnlockVaultRequest{Passphrase: passphrase})
	return printVault(c, res.GetVault(), err)
}

func rotateKey(ctx context.Context, c *kit.Call) (err error) {
	req := new(v1.RotateKeyRequest)
	if req.KeySource, err = kit.EnumFlag[v1.KeySource](c, "to"); err != nil {
		return err
	}
	now, err := c.Client.Vault().GetVault(ctx, &v1.GetVaultRequest{})
	if err == nil && cmp.Or(req.KeySource, now.Vault.KeySource) == v1.KeySource_KEY_SOURCE_PASSPHRASE {
		req.Passphrase, err = newPassphrase(ctx, c)
	}
	if err != nil {
		return err
	}
	res, err := c.Client.Vault().RotateKey(ctx, req)
	return printVault(c, res.GetVault(), err)
}
