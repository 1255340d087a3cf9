package client

import "github.com/palyra/palyra/gen/go/palyra/v1/palyrav1connect"

// Vault returns the client of VaultService.
func (c *Client) Vault() palyrav1connect.VaultServiceClient {
	return service(c, palyrav1connect.NewVaultServiceClient)
}

// Auth returns the client of AuthService.
func (c *Client) Auth() palyrav1connect.AuthServiceClient {
	return service(c, palyrav1connect.NewAuthServiceClient)
}

// Tokens returns the client of TokenService.
func (c *Client) Tokens() palyrav1connect.TokenServiceClient {
	return service(c, palyrav1connect.NewTokenServiceClient)
}

// Hooks returns the client of HookService.
func (c *Client) Hooks() palyrav1connect.HookServiceClient {
	return service(c, palyrav1connect.NewHookServiceClient)
}
