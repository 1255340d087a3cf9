package client

import "github.com/palyra/palyra/gen/go/palyra/v1/palyrav1connect"

// MCP returns the client of McpService.
func (c *Client) MCP() palyrav1connect.McpServiceClient {
	return service(c, palyrav1connect.NewMcpServiceClient)
}
