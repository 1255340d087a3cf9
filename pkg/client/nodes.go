package client

import "github.com/palyra/palyra/gen/go/palyra/v1/palyrav1connect"

// Nodes returns the client of NodeRegistryService.
func (c *Client) Nodes() palyrav1connect.NodeRegistryServiceClient {
	return service(c, palyrav1connect.NewNodeRegistryServiceClient)
}
