package client

import "github.com/palyra/palyra/gen/go/palyra/v1/palyrav1connect"

// Gateway returns the client of GatewayService.
func (c *Client) Gateway() palyrav1connect.GatewayServiceClient {
	return service(c, palyrav1connect.NewGatewayServiceClient)
}

// Sessions returns the client of SessionService.
func (c *Client) Sessions() palyrav1connect.SessionServiceClient {
	return service(c, palyrav1connect.NewSessionServiceClient)
}

// Work returns the client of WorkService.
func (c *Client) Work() palyrav1connect.WorkServiceClient {
	return service(c, palyrav1connect.NewWorkServiceClient)
}

// Approvals returns the client of ApprovalsService.
func (c *Client) Approvals() palyrav1connect.ApprovalsServiceClient {
	return service(c, palyrav1connect.NewApprovalsServiceClient)
}

// Browser returns the client of BrowserService.
func (c *Client) Browser() palyrav1connect.BrowserServiceClient {
	return service(c, palyrav1connect.NewBrowserServiceClient)
}

// Canvases returns the client of CanvasService.
func (c *Client) Canvases() palyrav1connect.CanvasServiceClient {
	return service(c, palyrav1connect.NewCanvasServiceClient)
}

// Console returns the client of ConsoleService.
func (c *Client) Console() palyrav1connect.ConsoleServiceClient {
	return service(c, palyrav1connect.NewConsoleServiceClient)
}

// MCP returns the client of McpService.
func (c *Client) MCP() palyrav1connect.McpServiceClient {
	return service(c, palyrav1connect.NewMcpServiceClient)
}

// Memory returns the client of MemoryService.
func (c *Client) Memory() palyrav1connect.MemoryServiceClient {
	return service(c, palyrav1connect.NewMemoryServiceClient)
}

// Cron returns the client of CronService.
func (c *Client) Cron() palyrav1connect.CronServiceClient {
	return service(c, palyrav1connect.NewCronServiceClient)
}

// Channels returns the client of ChannelService.
func (c *Client) Channels() palyrav1connect.ChannelServiceClient {
	return service(c, palyrav1connect.NewChannelServiceClient)
}

// Usage returns the client of UsageService.
func (c *Client) Usage() palyrav1connect.UsageServiceClient {
	return service(c, palyrav1connect.NewUsageServiceClient)
}

// Nodes returns the client of NodeRegistryService.
func (c *Client) Nodes() palyrav1connect.NodeRegistryServiceClient {
	return service(c, palyrav1connect.NewNodeRegistryServiceClient)
}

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
