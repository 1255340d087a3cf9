package daemon

import (
	"context"
	"os"

	"github.com/palyra/palyra/gen/go/palyra/v1/palyrav1connect"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/core/run"
	"github.com/palyra/palyra/pkg/model/embed"
	"github.com/palyra/palyra/pkg/server/api"
	"github.com/palyra/palyra/pkg/store/config"
	"github.com/palyra/palyra/pkg/tool"
	"github.com/palyra/palyra/pkg/tool/memory"
)

func (d *daemon) wireMemory(context.Context) error {
	settings := func() config.Memory { return d.settings.Get().Memory }
	models := &embed.Source{Settings: settings, Dir: d.home.Path("models"), Getenv: os.Getenv, OnKey: d.redactor.Add}
	memories := memory.New(memory.Config{
		DB: d.db, Model: models.Model, Session: d.parts.Sessions.Resolve, Agent: d.parts.Agents.Get, Clean: d.clean, Log: d.log,
		ScratchDir: d.parts.ScratchDir, InOrigin: d.parts.Worktrees.InOrigin,
	})
	d.onStop(memories.Close)
	d.memories = memories
	pins := func(ctx context.Context, env *tool.Env, _ *tool.Box) map[string]string {
		notes, err := memories.Pins(ctx, env)
		if err != nil {
			d.log.Warn("read the pinned notes", "error", err)
			return nil
		}
		return map[string]string{"pinned notes": notes}
	}
	d.addFeature(run.Feature{Tools: memories.Tools(), OnDelete: memories.DropSession, Standing: pins})
	d.parts.Recall = func(ctx context.Context, env *tool.Env, prompt string) string {
		if config.Off(settings().Recall) {
			return ""
		}
		return memories.Recall(ctx, env, prompt)
	}
	d.api.Mount(palyrav1connect.NewMemoryServiceHandler(api.Memory{Store: memories, Models: models}, d.api.Options()...))
	return nil
}

// clean returns s as it may be stored.
func (d *daemon) clean(s string) string { return text.Valid(d.redactor.String(s)) }
