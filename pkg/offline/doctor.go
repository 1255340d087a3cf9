package offline

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	ucli "github.com/urfave/cli/v3"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/cli"
	"github.com/palyra/palyra/pkg/client"
	"github.com/palyra/palyra/pkg/config"
	"github.com/palyra/palyra/pkg/daemon"
	"github.com/palyra/palyra/pkg/home"
	"github.com/palyra/palyra/pkg/model"
	"github.com/palyra/palyra/pkg/output"
	"github.com/palyra/palyra/pkg/sandbox"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/workspace"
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
	running  bool
}

func doctor(ctx context.Context, h home.Home, _ ucli.Args, p *output.Printer) error {
	c, err := cli.Connect(client.Options{NoStart: true})
	if err != nil {
		return err
	}
	e := &examination{home: h, client: c, settings: func() *config.Config { return new(config.Config) }}
	var all []finding
	for _, check := range []func(context.Context) finding{e.folder, e.config, e.daemon, e.database, e.model, e.sandbox, e.checkpoints, e.browser} {
		if f := check(ctx); f.Check != "" {
			all = append(all, f)
		}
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

func (e *examination) folder(context.Context) finding {
	err := e.home.Create()
	if err == nil {
		err = os.WriteFile(e.home.Path("doctor.tmp"), make([]byte, 1<<16), 0o600)
		_ = os.Remove(e.home.Path("doctor.tmp"))
	}
	if err != nil {
		return finding{"home", broken, err.Error(), "Make it writable, free some space on its disk, or set PALYRA_HOME to another folder."}
	}
	return finding{"home", ok, strings.Join(slices.Compact([]string{e.home.Config, e.home.State}), " and "), ""}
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
	return finding{"daemon", ok, fmt.Sprintf("%s at %s (pid %d)", health.Version, health.Url, health.Pid), ""}
}

func (e *examination) database(ctx context.Context) finding {
	info, err := os.Stat(e.home.Database())
	if errors.Is(err, os.ErrNotExist) {
		return finding{"database", ok, "not made yet", ""}
	}
	db, err := store.OpenReadOnly(ctx, e.home.Database())
	if err != nil {
		return finding{"database", broken, err.Error(), ""}
	}
	defer db.Close()
	if verdict, err := store.Column[string](db.QueryRow(ctx, "PRAGMA quick_check(1)")); verdict != "ok" {
		return finding{"database", broken, fmt.Sprint(verdict, err), "Stop the daemon, and restore " + e.home.Database() + " from a backup."}
	}
	return finding{"database", ok, "sound, " + output.Bytes(info.Size()), ""}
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
		return finding{"sandbox", warning, strings.Join(append([]string{"basic: " + status.Reason}, status.Gaps...), "\n"), "See `palyra docs sandbox`."}
	}
}

func (e *examination) checkpoints(ctx context.Context) finding {
	if _, err := os.Stat(e.home.Database()); err != nil {
		return finding{"checkpoints", ok, "none yet", ""}
	}
	db, err := store.OpenReadOnly(ctx, e.home.Database())
	if err != nil {
		return finding{"checkpoints", warning, "unknown until the database is mended", ""}
	}
	defer db.Close()
	files := workspace.New(workspace.Config{DB: db, Dir: e.home.Path("checkpoints"), Settings: func() config.Checkpoints { return e.settings().Checkpoints }})
	defer files.Close()
	usage, err := files.Usage(ctx)
	if err != nil {
		return finding{"checkpoints", warning, err.Error(), ""}
	}
	detail := fmt.Sprintf("%d, in %s of a quota of %s", usage.Checkpoints, output.Bytes(usage.Bytes), output.Bytes(usage.Quota))
	if dir, err := os.Getwd(); err == nil {
		if err := files.Covers([]string{sandbox.Resolve(dir)}); err != nil {
			return finding{"checkpoints", warning, detail + "\nIn this folder, " + err.Error(), "See `palyra docs checkpoints`."}
		}
	}
	return finding{"checkpoints", ok, detail, ""}
}
