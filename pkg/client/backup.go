package client

import "github.com/palyra/palyra/gen/go/palyra/v1/palyrav1connect"

// Backups returns the client of BackupService.
func (c *Client) Backups() palyrav1connect.BackupServiceClient {
	return service(c, palyrav1connect.NewBackupServiceClient)
}
