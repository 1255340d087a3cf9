// Package daemon wires the features together, listens, starts and stops. It has
// no feature logic: each feature has a file here that builds it and plugs it in.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/palyra/palyra/pkg/base/build"
	"github.com/palyra/palyra/pkg/base/callerenv"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/base/redact"
	"github.com/palyra/palyra/pkg/base/rootfs"
	"github.com/palyra/palyra/pkg/core/run"
	"github.com/palyra/palyra/pkg/core/undo"
	"github.com/palyra/palyra/pkg/model/auth"
	"github.com/palyra/palyra/pkg/safety/vault"
	"github.com/palyra/palyra/pkg/server/api"
	"github.com/palyra/palyra/pkg/server/channel"
	"github.com/palyra/palyra/pkg/server/console"
	"github.com/palyra/palyra/pkg/server/notice"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/config"
	"github.com/palyra/palyra/pkg/tool"
	"github.com/palyra/palyra/pkg/tool/shell"
)

// Options say how to run a daemon.
type Options struct {
	Home home.Home
	// Messenger is the client behind chat channels.
	Messenger channel.Messenger
	// Listen overrides daemon.listen.
	Listen string
	// AutoStarted means that a client started it, so a newer build may replace it.
	AutoStarted bool
	// Console, if set, gets a copy of the log.
	Console io.Writer
	// Commands are the chat's, for the web console.
	Commands api.ChatCommands
}

// daemon is what the wiring files share.
type daemon struct {
	home        home.Home
	settings    *config.File
	log         *slog.Logger
	redactor    *redact.Redactor
	db          *store.DB
	vault       *vault.Vault
	credentials *auth.Store
	tokens      api.Tokens
	address     console.Address
	api         *api.Server
	memories    undo.Memories
	notices     *notice.Board
	messenger   channel.Messenger
	// parts are what runs are built from. Features add to them, until wireRuns.
	parts run.Config
	runs  *run.Manager
	// coreTools are the file and shell tools.
	coreTools []tool.Tool
	shell     *shell.Shell
	// url is where the API listens.
	url     string
	started time.Time
	// stop makes the daemon drain and exit.
	stop func()

	starts []func(context.Context) error
	stops  []func()
}

// onStart has start called once all is wired and interrupted runs have been
// resumed, before requests are served. It must be quick. Its context ends as
// the daemon begins to stop.
func (d *daemon) onStart(start func(context.Context) error) { d.starts = append(d.starts, start) }

// addFeature plugs a feature into the runs that wireRuns will build.
func (d *daemon) addFeature(f run.Feature) { d.parts.Features = append(d.parts.Features, f) }

// onStop has stop called once runs and requests have ended, in reverse order.
func (d *daemon) onStop(stop func()) { d.stops = append(d.stops, stop) }

// Run is the daemon. It returns when ctx has ended, or a client has asked it to
// stop, and it has drained.
func Run(ctx context.Context, o Options) error {
	stamp := build.Current()
	d := &daemon{home: o.Home, redactor: redact.New(), messenger: o.Messenger}
	defer func() {
		for _, stop := range slices.Backward(d.stops) {
			stop()
		}
	}()
	if err := d.open(ctx, o); err != nil {
		return err
	}
	l, err := listen(d.settings.Get().Daemon, o.Listen)
	if err != nil {
		return err
	}
	defer l.Close()
	d.url, d.api.AnyHost = l.published.URL, l.tls != nil

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	d.started = time.Now()
	d.stop = stop
	d.address = d.addressOf(l)
	if err := d.wire(ctx); err != nil {
		return err
	}
	if err := d.wireConsole(ctx, o.Commands); err != nil {
		return err
	}
	defer d.drain(d.runs.Drain)
	if err := d.runs.Recover(ctx); err != nil {
		return err
	}
	for _, start := range d.starts {
		if err := start(ctx); err != nil {
			return err
		}
	}
	l.published.Stamp, l.published.PID, l.published.AutoStarted = stamp, os.Getpid(), o.AutoStarted
	return d.serve(ctx, l)
}

// open takes the home's lock, and opens what everything else needs.
func (d *daemon) open(ctx context.Context, o Options) error {
	if err := d.home.Create(); err != nil {
		return err
	}
	lock, err := d.home.Lock()
	if errors.Is(err, home.ErrLocked) {
		return fault.State("a daemon already runs for %s (pid %d); `palyra daemon stop` stops it", d.home.State, d.home.LockHolder())
	} else if err != nil {
		return fmt.Errorf("%w; make Palyra's home writable, or set PALYRA_HOME to another folder", err)
	}
	d.onStop(func() { _ = lock.Close() })
	// No folder of the user's is kept busy, and no relative path can mean one.
	if err := os.Chdir(string(os.PathSeparator)); err != nil {
		return err
	}
	if d.settings, err = config.Open(d.home.ConfigFile()); err != nil {
		return err
	}
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); callerenv.IsKey(name) {
			d.redactor.Add(name, value)
		}
	}
	d.openLog(o.Console)
	if err := CheckDatabase(d.home); err != nil {
		return err
	}
	if d.db, err = store.Open(ctx, d.home.Database()); err != nil {
		return err
	}
	d.onStop(func() {
		if err := d.db.Close(); err != nil {
			d.log.Error("the database did not close cleanly", "error", err)
		}
	})
	// A workspace may hold the home, and file tools run in this process.
	if err := rootfs.Spare(lock.Name(), d.home.Database(), d.home.Database()+"-shm"); err != nil {
		return err
	}
	token, err := d.home.EnsureToken()
	d.redactor.Add("PALYRA_TOKEN", token)
	d.api = &api.Server{
		OwnerToken: token, Redactor: d.redactor, Log: d.log,
		AllowedOrigins: func() []string { return d.settings.Get().Daemon.AllowedOrigins },
	}
	return err
}

// wire builds the stores, then the features that add to runs, then runs, and last what starts runs.
func (d *daemon) wire(ctx context.Context) error {
	for _, wire := range []func(context.Context) error{
		d.wireStores, d.wireNotices, d.wireTrust, d.wireModels, d.wireWorkspace,
		d.wireHooks, d.wireMemory, d.wireMCP, d.wireBrowser, d.wireCanvas, d.wireNodes, d.wireBackup,
		d.wireRuns, d.wireCron, d.wireChannels,
	} {
		if err := wire(ctx); err != nil {
			return err
		}
	}
	return nil
}

// drain gives the runs their time to finish.
func (d *daemon) drain(runs func(context.Context)) {
	ctx, cancel := context.WithTimeout(context.Background(), d.settings.Get().Daemon.DrainTimeout.Or(DefaultDrainTimeout))
	defer cancel()
	runs(ctx)
}
