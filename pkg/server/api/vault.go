package api

import (
	"context"
	"fmt"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/redact"
	"github.com/palyra/palyra/pkg/core/agent"
	"github.com/palyra/palyra/pkg/safety/vault"
)

// Vault serves VaultService.
type Vault struct {
	Vault  *vault.Vault
	Agents *agent.Registry
}

// scope names an agent by its key, as runs do. If there is no such agent, it
// returns the scope as given beside the error: a deleted agent's secrets can
// still be listed, read and removed.
func (s Vault) scope(given string) (string, error) {
	kind, name, _ := strings.Cut(given, ":")
	if !strings.EqualFold(kind+":", vault.AgentScope) || name == "" || name == agent.FallbackKey {
		return given, nil
	}
	a, err := s.Agents.Get(name)
	if err != nil {
		return given, err
	}
	return vault.AgentScope + a.GetKey(), nil
}

// PutSecret stores a secret.
func (s Vault) PutSecret(ctx context.Context, req *v1.PutSecretRequest) (*v1.PutSecretResponse, error) {
	scope, err := s.scope(req.GetScope())
	if err != nil {
		return nil, err
	}
	resp := &v1.PutSecretResponse{}
	if resp.Secret, err = s.Vault.Put(ctx, scope, req.GetName(), req.GetValue()); err != nil {
		return nil, err
	}
	if len(req.GetValue()) < redact.MinValueBytes {
		resp.Warnings = []string{fmt.Sprintf("the value has fewer than %d bytes (MinValueBytes), so it will not be masked", redact.MinValueBytes)}
	}
	resp.Vault, err = s.Vault.Status(ctx)
	return resp, err
}

// GetSecret returns a secret's value.
func (s Vault) GetSecret(ctx context.Context, req *v1.GetSecretRequest) (*v1.GetSecretResponse, error) {
	scope, _ := s.scope(req.GetScope())
	secret, value, err := s.Vault.Get(ctx, scope, req.GetName())
	return &v1.GetSecretResponse{Secret: secret, Value: value}, err
}

// ListSecrets lists secrets.
func (s Vault) ListSecrets(ctx context.Context, req *v1.ListSecretsRequest) (*v1.ListSecretsResponse, error) {
	req.Scope, _ = s.scope(req.GetScope())
	secrets, next, err := s.Vault.List(ctx, req)
	return &v1.ListSecretsResponse{Secrets: secrets, NextPageToken: next}, err
}

// DeleteSecret removes a secret.
func (s Vault) DeleteSecret(ctx context.Context, req *v1.DeleteSecretRequest) (*v1.DeleteSecretResponse, error) {
	scope, _ := s.scope(req.GetScope())
	secret, err := s.Vault.Delete(ctx, scope, req.GetName())
	return &v1.DeleteSecretResponse{Secret: secret}, err
}

// GetVault says where the key is.
func (s Vault) GetVault(ctx context.Context, _ *v1.GetVaultRequest) (*v1.GetVaultResponse, error) {
	status, err := s.Vault.Status(ctx)
	return &v1.GetVaultResponse{Vault: status}, err
}

// UnlockVault opens the vault with its passphrase.
func (s Vault) UnlockVault(ctx context.Context, req *v1.UnlockVaultRequest) (*v1.UnlockVaultResponse, error) {
	if err := s.Vault.Unlock(ctx, req.GetPassphrase()); err != nil {
		return nil, err
	}
	status, err := s.Vault.Status(ctx)
	return &v1.UnlockVaultResponse{Vault: status}, err
}

// RotateKey replaces the master key.
func (s Vault) RotateKey(ctx context.Context, req *v1.RotateKeyRequest) (*v1.RotateKeyResponse, error) {
	if err := s.Vault.Rotate(ctx, req.GetKeySource(), req.GetPassphrase()); err != nil {
		return nil, err
	}
	status, err := s.Vault.Status(ctx)
	return &v1.RotateKeyResponse{Vault: status}, err
}
