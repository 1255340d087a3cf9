package cli

import (
	"cmp"
	"context"

	"github.com/urfave/cli/v3"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/output"
)

func vaultCommand() *cli.Command {
	scope := func() cli.Flag {
		return &cli.StringFlag{Name: "scope", Usage: "the `SCOPE`: global, agent:ID or principal:NAME"}
	}
	return group("vault", "Keep secrets that an agent can use but not read",
		command("put", "NAME", "Store a secret, from standard input or a hidden prompt", putSecret, scope()),
		command("get", "NAME", "Print a secret's value", getSecret, scope()),
		command("list", "", "List the secrets, without their values", listSecrets, scope()),
		command("delete", "NAME", "Remove a secret", deleteSecret, scope()),
		command("status", "", "Show where the master key is", vaultStatus),
		command("unlock", "", "Give the passphrase, until the daemon stops", unlockVault),
		command("rotate-key", "", "Replace the master key", rotateKey, &cli.StringFlag{Name: "to", Usage: "move it to a `PLACE`: keyring, passphrase or file"}))
}

func putSecret(ctx context.Context, c *call) error {
	value, err := c.hidden(ctx, "Value")
	if err != nil {
		return err
	}
	res, err := c.client.Vault().PutSecret(ctx, &v1.PutSecretRequest{Name: c.arg(0), Scope: c.String("scope"), Value: value})
	if err != nil {
		return err
	}
	for _, warning := range res.Warnings {
		c.p.Err.Linef(output.Yellow, "Warning: %s.", warning)
	}
	return c.p.Done(res.Secret, "Stored %s (%s). The vault's key is in %s.", res.Secret.Name, res.Secret.Scope, cmp.Or(res.Vault.KeyLocation, "your passphrase"))
}

func getSecret(ctx context.Context, c *call) error {
	res, err := c.client.Vault().GetSecret(ctx, &v1.GetSecretRequest{Name: c.arg(0), Scope: c.String("scope")})
	if err != nil {
		return err
	}
	return c.p.Record(res, func(out *output.Stream) { out.Content(res.Value + "\n") })
}

func listSecrets(ctx context.Context, c *call) error {
	all, err := collect(c, func(size int32, token string) ([]*v1.Secret, string, error) {
		res, err := c.client.Vault().ListSecrets(ctx, &v1.ListSecretsRequest{Scope: c.String("scope"), PageSize: size, PageToken: token})
		return res.GetSecrets(), res.GetNextPageToken(), err
	})
	if err != nil {
		return err
	}
	return output.List(c.p, all, "There are no secrets.", "NAME SCOPE UPDATED", func(s *v1.Secret) []string {
		return []string{s.Name, s.Scope, output.Time(s.UpdateTime)}
	})
}

func deleteSecret(ctx context.Context, c *call) error {
	res, err := c.client.Vault().DeleteSecret(ctx, &v1.DeleteSecretRequest{Name: c.arg(0), Scope: c.String("scope")})
	if err != nil {
		return err
	}
	return c.p.Done(res.Secret, "Deleted %s (%s).", res.Secret.Name, res.Secret.Scope)
}

func (c *call) printVault(v *v1.Vault, err error) error {
	if err != nil {
		return err
	}
	return c.p.Record(v, func(out *output.Stream) {
		out.Fields("key", cmp.Or(output.Word(v.KeySource), "none yet"), "in", v.KeyLocation, "because", v.Note, "made", output.Time(v.KeyTime), "problem", v.Problem)
	})
}

func vaultStatus(ctx context.Context, c *call) error {
	res, err := c.client.Vault().GetVault(ctx, &v1.GetVaultRequest{})
	return c.printVault(res.GetVault(), err)
}

func unlockVault(ctx context.Context, c *call) error {
	passphrase, err := c.hidden(ctx, "Passphrase")
	if err != nil {
		return err
	}
	res, err := c.client.Vault().UnlockVault(ctx, &v1.UnlockVaultRequest{Passphrase: passphrase})
	return c.printVault(res.GetVault(), err)
}

func rotateKey(ctx context.Context, c *call) (err error) {
	req := new(v1.RotateKeyRequest)
	if req.KeySource, err = enumFlag[v1.KeySource](c, "to"); err != nil {
		return err
	}
	now, err := c.client.Vault().GetVault(ctx, &v1.GetVaultRequest{})
	if err == nil && cmp.Or(req.KeySource, now.Vault.KeySource) == v1.KeySource_KEY_SOURCE_PASSPHRASE {
		req.Passphrase, err = c.newPassphrase(ctx)
	}
	if err != nil {
		return err
	}
	res, err := c.client.Vault().RotateKey(ctx, req)
	return c.printVault(res.GetVault(), err)
}
