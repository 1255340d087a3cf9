package host

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	ucli "github.com/urfave/cli/v3"

	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/base/redact"
	"github.com/palyra/palyra/pkg/safety/egress"
	"github.com/palyra/palyra/pkg/server/api"
	"github.com/palyra/palyra/pkg/store/config"
	"github.com/palyra/palyra/pkg/tool/browser"
	"github.com/palyra/palyra/pkg/tool/browser/chromium"
	"github.com/palyra/palyra/pkg/tool/browser/sidecar"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
)

func browserCommands() []*ucli.Command {
	return []*ucli.Command{{
		Name: "browserd", Usage: "Serve BrowserService alone, in the foreground; the daemon starts its own when it needs one", Action: kit.Local(0, 0, browserd),
		Flags: []ucli.Flag{
			&ucli.StringFlag{Name: "listen", Value: "127.0.0.1:7430", Usage: "listen on this loopback `ADDRESS`; port 0 picks a free one", Local: true},
			&ucli.BoolFlag{Name: "sidecar", Hidden: true, Local: true},
		},
		Commands: []*ucli.Command{{Name: "token", Usage: "Print browserd's own token", Action: inHome(0, 0, printBrowserdToken)}},
	}}
}

func browserdToken(h home.Home) (string, error) {
	saved, _ := os.ReadFile(h.Path("browserd.token"))
	if token := strings.TrimSpace(string(saved)); token != "" {
		return token, nil
	}
	token := rand.Text()
	return token, errors.Join(h.Create(), disk.Write(h.Path("browserd.token"), []byte(token+"\n"), 0o600))
}

func printBrowserdToken(_ context.Context, h home.Home, _ ucli.Args, p *output.Printer) error {
	token, err := browserdToken(h)
	if err != nil {
		return err
	}
	return output.Value(p, map[string]string{"token": token}, func(out *output.Stream) { out.Linef(output.Plain, "%s", token) })
}

func browserd(ctx context.Context, cmd *ucli.Command, p *output.Printer) (err error) {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	var o sidecar.Orders
	address, alone := cmd.String("listen"), !cmd.Bool("sidecar")
	if !alone {
		address, err = "127.0.0.1:0", json.NewDecoder(os.Stdin).Decode(&o)
		go func() { _, _ = io.Copy(io.Discard, os.Stdin); stop() }()
	} else if o.Home, err = home.Find(); err == nil {
		o.Token, err = browserdToken(o.Home)
	}
	if err != nil {
		return err
	} else if !access.IsLoopback(address) {
		return fault.Invalid("browserd listens only on loopback; give --listen an address like 127.0.0.1:7430")
	}
	settings, err := config.Open(o.Home.ConfigFile())
	if err != nil {
		return err
	}
	l, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("%w; give --listen another address", err)
	}
	defer l.Close()
	url := "http://" + l.Addr().String()
	if alone {
		if err := disk.Write(sidecar.AddressFile(o.Home), []byte(url), 0o600); err != nil {
			return err
		}
		defer func() { _ = os.Remove(sidecar.AddressFile(o.Home)) }()
	}
	if err := output.Value(p, map[string]string{"url": url}, func(out *output.Stream) { out.Linef(output.Plain, "%s", url) }); err != nil {
		return err
	}
	return serveBrowser(ctx, l, o, settings)
}

func serveBrowser(ctx context.Context, l net.Listener, o sidecar.Orders, settings *config.File) error {
	service := &browser.Service{
		Dir: o.Home.Path("browser"), Settings: func() config.Browser { return settings.Get().Browser },
		Guard: egress.Guard{Own: func() []string {
			daemon, _ := o.Home.Running()
			return sidecar.OwnAddresses(o.Home, settings.Get(), l.Addr().String(), o.DaemonURL, daemon.URL)
		}},
	}
	defer service.Close()
	checks := &api.Server{
		OwnerToken: o.Token, Redactor: redact.New(), Log: slog.Default(),
		AllowedOrigins: func() []string { return settings.Get().Daemon.AllowedOrigins },
	}
	server := &http.Server{Handler: checks.Browserd(service), Protocols: new(http.Protocols), ReadHeaderTimeout: 10 * time.Second}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(l); ctx.Err() == nil {
		return err
	}
	return nil
}

func (e *examination) browser(context.Context) finding {
	path, err := chromium.Find(e.settings().Browser.Executable)
	if err != nil {
		return finding{"browser", warning, err.Error(), "Everything but the browser works without one."}
	}
	return finding{"browser", ok, path, ""}
}
