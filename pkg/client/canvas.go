package client

import "github.com/palyra/palyra/gen/go/palyra/v1/palyrav1connect"

// Canvases returns the client of CanvasService.
func (c *Client) Canvases() palyrav1connect.CanvasServiceClient {
	return service(c, palyrav1connect.NewCanvasServiceClient)
}
