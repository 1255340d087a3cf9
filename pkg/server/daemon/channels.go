package daemon

import (
	"context"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/gen/go/palyra/v1/palyrav1connect"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/network"
	"github.com/palyra/palyra/pkg/core/run"
	"github.com/palyra/palyra/pkg/server/api"
	"github.com/palyra/palyra/pkg/server/channel"
	"github.com/palyra/palyra/pkg/server/notice"
)

func (d *daemon) wireChannels(ctx context.Context) error {
	transport := new(network.Transport)
	d.onStop(transport.CloseIdleConnections)
	hub, err := channel.New(ctx, channel.Config{
		DB: d.db, Vault: d.vault, Runs: d.runs, Artifacts: d.parts.Sessions.Artifacts,
		Messenger: d.messenger, API: d.api.AsOwner(), Network: transport, Vet: d.vetChannel,
		Console: d.address.Page,
		Clean:   d.clean, Log: d.log, Now: time.Now,
	})
	if err != nil {
		return err
	}
	d.notices.Subscribe(notice.Sink{Wanted: hub.Wanted, Take: hub.Take})
	d.runs.Register(run.Feature{Tools: hub.Tools(), OnStatus: hub.OnStatus})
	d.inBackground(hub.Serve)
	d.api.Mount(palyrav1connect.NewChannelServiceHandler(api.Channels{Hub: hub}, d.api.Options()...))
	return nil
}

func (d *daemon) vetChannel(c *v1.ChatChannel) error {
	if c.Agent == "" {
		return nil
	}
	if _, err := d.parts.Agents.Get(c.Agent); err != nil {
		return fault.Invalid("%v", err)
	}
	return nil
}
