package daemon

import (
	"context"
	"net"
	"net/http"

	"github.com/palyra/palyra/gen/go/palyra/v1/palyrav1connect"
	"github.com/palyra/palyra/pkg/server/api"
	"github.com/palyra/palyra/pkg/server/console"
	"github.com/palyra/palyra/pkg/server/notice"
	"github.com/palyra/palyra/pkg/store/config"
)

func (d *daemon) addressOf(l *listener) console.Address {
	address := console.Address{URL: d.url, Bound: l.Addr().(*net.TCPAddr), Public: func() string { return d.settings.Get().Console.Origin() }}
	if l.tls != nil {
		address.Certificate = l.tls.Certificates[0].Leaf
	}
	return address
}

// wireConsole comes after wireCron, since signing a device out pauses its routines.
func (d *daemon) wireConsole(ctx context.Context, commands api.ChatCommands) error {
	push, err := console.NewPush(ctx, console.PushConfig{
		DB: d.db, Tokens: d.api.Tokens, Cipher: d.vault, Log: d.log,
		Settings: func() config.Console { return d.settings.Get().Console },
	})
	if err != nil {
		return err
	}
	d.notices.Subscribe(notice.Sink{Wanted: push.Wanted, Take: push.Take})
	d.inBackground(push.Serve)

	d.api.PublicOrigin = d.address.Public
	d.api.Handle("GET "+console.Path, new(console.Assets))
	d.api.Handle("GET /{$}", http.RedirectHandler(console.Path, http.StatusFound))
	d.api.Mount(palyrav1connect.NewConsoleServiceHandler(api.Console{
		Server: d.api, Tokens: d.tokens, Commands: commands, Doctor: &console.Doctor{Life: ctx},
		Devices: console.Devices{Tokens: d.api.Tokens, Address: d.address, Push: push},
	}, d.api.Options()...))
	return nil
}
