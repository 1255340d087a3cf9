package client

import "github.com/palyra/palyra/gen/go/palyra/v1/palyrav1connect"

// Browser returns the client of BrowserService.
func (c *Client) Browser() palyrav1connect.BrowserServiceClient {
	return service(c, palyrav1connect.NewBrowserServiceClient)
}
