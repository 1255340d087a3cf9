package daemon

import "context"

func (d *daemon) wireMemory(context.Context) error { return nil }
