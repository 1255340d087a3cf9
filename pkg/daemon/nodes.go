package daemon

import "context"

func (d *daemon) wireNodes(context.Context) error { return nil }
