package daemon

import (
	"context"

	"github.com/palyra/palyra/pkg/model"
)

// wireTrust returns the stored credentials. d.runs exists, but not yet its Models.
func (d *daemon) wireTrust(context.Context) (model.Credentials, error) { return nil, nil }
