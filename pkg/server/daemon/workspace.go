package daemon

import (
	"context"
	"log/slog"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/core/gate"
	"github.com/palyra/palyra/pkg/core/run"
	"github.com/palyra/palyra/pkg/safety/sandbox"
	"github.com/palyra/palyra/pkg/safety/workspace"
	"github.com/palyra/palyra/pkg/store/config"
	"github.com/palyra/palyra/pkg/tool"
	"github.com/palyra/palyra/pkg/tool/files"
	"github.com/palyra/palyra/pkg/tool/shell"
)

// wireWorkspace builds the file and shell tools, and what guards them: the
// sandbox, checkpoints and the gate.
func (d *daemon) wireWorkspace(ctx context.Context) error {
	own := []string{disk.Resolve(d.home.Config), disk.Resolve(d.home.State)}
	checkpoints := workspace.New(workspace.Config{
		DB: d.db, Dir: d.home.Path("checkpoints"), StagingDir: d.home.Path("staging"), Cipher: d.vault, Exclude: own, Log: d.log,
		Settings: func() config.Checkpoints { return d.settings.Get().Checkpoints },
	})
	d.onStop(func() { _ = checkpoints.Close() })
	box := NewSandbox(d.home, d.settings.Get, d.log)
	d.onStop(box.Close)
	commands := shell.New(box)
	d.onStop(commands.Close)
	d.shell = commands

	d.coreTools = append(files.Tools(), commands.Tools()...)
	d.parts.Sandbox = box
	d.parts.Workspace = checkpoints
	d.parts.EndJobs = commands.EndRuns
	d.parts.Gate = &gate.Gate{
		Config: d.settings.Get, Redactor: d.redactor, Approvals: d.parts.Approvals, Artifacts: d.parts.Sessions.Artifacts,
		Protected: own, Workspace: checkpoints, Secret: d.vault.Secret, Journal: d.parts.Journal, Sandbox: d.parts.Sandbox,
	}
	d.addFeature(run.Feature{
		Tools: tool.Fixed(d.coreTools...),
		News:  commands.News,
		Busy:  commands.Busy,
		OnDelete: func(ctx context.Context, id ids.ID) error {
			commands.EndSession(id)
			return checkpoints.DeleteSession(ctx, id)
		},
	})
	// A daemon that cannot finish this, as with a locked vault, is still of use.
	if err := checkpoints.Recover(ctx); err != nil {
		d.log.Error("checkpoints were not recovered", "error", err)
	}
	return nil
}

// NewSandbox returns the sandbox that a home's daemon runs commands in.
func NewSandbox(h home.Home, settings func() *config.Config, log *slog.Logger) *sandbox.Sandbox {
	copies := worktreesOf(h)
	return sandbox.New(sandbox.Config{
		CopyOf: func(root string) sandbox.Copy {
			place, _ := copies.Find(root)
			return sandbox.Copy{Tree: place.Tree, Origin: place.Origin, Borrowed: place.Borrowed}
		},
		Dir: h.Outside("sandbox"), Protected: []string{h.Config, h.State}, Log: log,
		Settings: func() config.Sandbox { return settings().Sandbox },
	})
}
