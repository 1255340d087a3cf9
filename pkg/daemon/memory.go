package daemon

import (
	"context"
	"os"

	"github.com/palyra/palyra/gen/go/palyra/v1/palyrav1connect"
	"github.com/palyra/palyra/pkg/api"
	"github.com/palyra/palyra/pkg/config"
	"github.com/palyra/palyra/pkg/embed"
	"github.com/palyra/palyra/pkg/memory"
	"github.com/palyra/palyra/pkg/text"
	"github.com/palyra/palyra/pkg/tool"
)

func (d *daemon) wireMemory(context.Context) error {
	settings := func() config.Memory { return d.settings.Get().Memory }
	models := &embed.Source{Settings: settings, Dir: d.home.Path("models"), Getenv: os.Getenv, OnKey: d.redactor.Add}
	memories := memory.New(memory.Config{
		DB: d.db, Model: models.Model, Session: d.runs.Sessions.Resolve, Agent: d.runs.Agents.Get, Clean: d.clean, Log: d.log,
	})
	d.onStop(memories.Close)
	d.runs.Tools = append(d.runs.Tools, memories.Tools())
	d.runs.OnDelete = append(d.runs.OnDelete, memories.DropSession)
	d.runs.Recall = func(ctx context.Context, env *tool.Env, prompt string) string {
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
