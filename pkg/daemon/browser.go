package daemon

import "context"

func (d *daemon) wireBrowser(context.Context) error { return nil }
