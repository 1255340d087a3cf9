package daemon

import "context"

func (d *daemon) wireCanvas(context.Context) error { return nil }
