package client

import "github.com/palyra/palyra/gen/go/palyra/v1/palyrav1connect"

// Memory returns the client of MemoryService.
func (c *Client) Memory() palyrav1connect.MemoryServiceClient {
	return service(c, palyrav1connect.NewMemoryServiceClient)
}

// Cron returns the client of CronService.
func (c *Client) Cron() palyrav1connect.CronServiceClient {
	return service(c, palyrav1connect.NewCronServiceClient)
}
