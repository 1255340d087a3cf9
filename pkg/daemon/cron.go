package daemon

import "context"

func (d *daemon) wireCron(context.Context) error { return nil }
