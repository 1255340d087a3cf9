package daemon

import (
	"context"
	"os"

	"github.com/palyra/palyra/pkg/base/network"
	"github.com/palyra/palyra/pkg/safety/vault"
	"github.com/palyra/palyra/pkg/store/config"
	"github.com/palyra/palyra/pkg/tool"
	"github.com/palyra/palyra/pkg/tool/web"
)

func (d *daemon) searchTool() tool.Tool {
	return web.Searcher{
		Settings:  func() config.Search { return d.settings.Get().Search },
		Transport: new(network.Transport),
		Key: func(ctx context.Context, name string) (string, error) {
			stored, err := d.vault.Read(ctx, vault.GlobalScope, name)
			if key := os.Getenv(name); stored == "" && key != "" {
				d.redactor.Add(name, key)
				return key, nil
			}
			return stored, err
		},
	}.Tool()
}
