package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	ucli "github.com/urfave/cli/v3"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/build"
	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/client"
	"github.com/palyra/palyra/pkg/model"
	"github.com/palyra/palyra/pkg/safety/sandbox"
	"github.com/palyra/palyra/pkg/server/daemon"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/config"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
)

func doctorCommand() *ucli.Command {
	return &ucli.Command{Name: "doctor", Usage: "Check the set-up, and say how to mend it; exits 1 if something is broken", Action: inHome(0, 0, doctor)}
}

type level string

const (
	ok      level = "ok"
	warning level = "warning"
	broken  level = "error"
)

type finding struct {
	Check  string `json:"check"`
	Status level  `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

// examination is what the checks share. None of them starts the daemon.
type examination struct {
	home     home.Home
	settings func() *config.Config
	client   *client.Client

	// Each of these is set by one check, for those after it.
	running, full, unreadable bool
	db                        *store.DB // nil if there is none, or it does not open
}

func doctor(ctx context.Context, h home.Home, _ ucli.Args, p *output.Printer) error {
	c, err := kit.Connect(client.Options{NoStart: true})
	if err != nil {
		return err
	}
	e := &examination{home: h, client: c, settings: func() *config.Config { return new(config.Config) }}
	var all []finding
	for _, check := range []func(context.Context) finding{e.folder, e.config, e.disk, e.daemon, e.database, e.vault, e.model, e.sandbox, e.checkpoints, e.channels, e.browser} {
		if f := check(ctx); f.Check != "" {
			all = append(all, f)
		}
	}
	if e.db != nil {
		_ = e.db.Close()
	}
	err = output.Value(p, all, func(out *output.Stream) {
		indent := "\n" + strings.Repeat(" ", 22)
		for _, f := range all {
			out.Print(map[level]output.Style{ok: output.Green, warning: output.Yellow, broken: output.Red}[f.Status], fmt.Sprintf("%-9s", f.Status))
			out.Linef(output.Plain, "%-13s%s", f.Check, strings.ReplaceAll(strings.TrimSpace(f.Detail+"\n"+f.Fix), "\n", indent))
		}
	})
	if err == nil && slices.ContainsFunc(all, func(f finding) bool { return f.Status == broken }) {
		return errors.New("something needs mending; see above")
	}
	return err
}

func (e *examination) config(context.Context) finding {
	if file, err := config.Open(e.home.ConfigFile()); err == nil {
		e.settings = file.Get
	}
	if err := validate(e.home); err != nil {
		return finding{"config", broken, err.Error(), "Mend that line, and check it with `palyra config validate`."}
	}
	return finding{"config", ok, "config.toml and agents.toml are valid", ""}
}

func (e *examination) daemon(ctx context.Context) finding {
	health, err := e.client.Gateway().GetHealth(ctx, &v1.GetHealthRequest{})
	if errors.Is(err, client.ErrNotRunning) {
		return finding{"daemon", ok, "not running; it starts when it is needed", ""}
	} else if err != nil {
		return finding{"daemon", broken, client.Message(err), "See `palyra daemon logs`, and check PALYRA_URL and PALYRA_TOKEN."}
	}
	e.running = true
	detail := fmt.Sprintf("%s at %s (pid %d)", health.Version, health.Url, health.Pid)
	if (build.Stamp{Version: build.Version}).After(build.Stamp{Version: health.Version}) {
		return finding{"daemon", warning, detail + ", but this program is " + build.Version, "Replace it with `palyra daemon restart`, on its machine."}
	}
	return finding{"daemon", ok, detail, ""}
}

func (e *examination) model(ctx context.Context) finding {
	if e.running { // only the daemon knows the stored credentials
		res, err := e.client.Gateway().ListModels(ctx, &v1.ListModelsRequest{Caller: e.client.Caller, PageSize: 1000})
		if at := slices.IndexFunc(res.GetModels(), func(m *v1.Model) bool { return m.Default && m.Ready }); err == nil && at >= 0 {
			return finding{"model", ok, res.Models[at].Model, ""}
		}
	}
	router := model.NewRouter(model.RouterConfig{Config: e.settings, Getenv: os.Getenv, Dir: e.home.Path("models")})
	defer router.Close()
	route, err := router.Resolve(ctx, "", nil)
	if err != nil {
		return finding{"model", warning, err.Error(), "`palyra setup` helps. Stored credentials count only while the daemon runs."}
	}
	return finding{"model", ok, route.Name(), ""}
}

func (e *examination) sandbox(context.Context) finding {
	box := daemon.NewSandbox(e.home, e.settings, nil)
	defer box.Close()
	switch status := box.Status(nil); status.Level {
	case sandbox.Full:
		return finding{"sandbox", ok, strings.Join(append([]string{"Landlock, seccomp and namespaces"}, status.Gaps...), "\n"), ""}
	case sandbox.None:
		return finding{"sandbox", warning, "none, so the approval mode auto falls to ask: " + status.Reason, "See `palyra docs sandbox`."}
	default:
		return finding{"sandbox", warning, strings.Join(append([]string{"basic: " + status.Reason}, status.Gaps...), "\n"), towardsFull()}
	}
}

// towardsFull says how to get from the basic level of the sandbox to the full one.
func towardsFull() string {
	binary, err := os.Executable()
	if err != nil || runtime.GOOS != "linux" {
		return "See `palyra docs sandbox`."
	}
	return "Where AppArmor keeps namespaces from programs, as on Ubuntu 24.04, save this as /etc/apparmor.d/palyra, then run " +
		"`sudo apparmor_parser -r /etc/apparmor.d/palyra` and `palyra daemon restart`:\n" + sandbox.AppArmorProfile(disk.Resolve(binary))
}
