package daemon

import "context"

func (d *daemon) wireMCP(context.Context) error { return nil }
