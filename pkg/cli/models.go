package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/urfave/cli/v3"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/output"
	"github.com/palyra/palyra/pkg/text"
)

func modelsCommand() *cli.Command {
	return group("models", "See and fetch models",
		command("list", "", "List profiles and models, and whether each is ready", listModels, &cli.BoolFlag{Name: "ready", Usage: "only those that can be used now"}),
		command("pull", "NAME", "Download a model from Hugging Face for the local provider", func(ctx context.Context, c *call) error {
			if err := c.pull(ctx, c.arg(0)); err != nil {
				return err
			}
			return c.p.Done(&v1.PullModelResponse{}, "%s is ready.", c.arg(0))
		}))
}

func listModels(ctx context.Context, c *call) error {
	all, err := collect(c, func(size int32, token string) ([]*v1.Model, string, error) {
		res, err := c.client.Gateway().ListModels(ctx, &v1.ListModelsRequest{Caller: c.client.Caller, PageSize: size, PageToken: token})
		return slices.DeleteFunc(res.GetModels(), func(m *v1.Model) bool { return c.Bool("ready") && !m.Ready }), res.GetNextPageToken(), err
	})
	if err != nil {
		return err
	}
	return output.List(c.p, all, "No model is ready. `palyra setup` helps.", "NAME WINDOW $/M-IN/OUT STATUS", func(m *v1.Model) []string {
		name, window, price, status := m.Name, "unknown", "unknown", cmp.Or(text.Line(m.Problem, 70), "ready")
		if m.Profile {
			name += " (" + m.Model + ")"
		}
		if m.ContextWindow > 0 {
			window = output.Count(m.ContextWindow)
		}
		if m.InputUsdPerMillion != nil {
			price = fmt.Sprintf("%g / %g", m.GetInputUsdPerMillion(), m.GetOutputUsdPerMillion())
		}
		if m.Default {
			status += ", the default"
		}
		return []string{name, window, price, status}
	})
}

func (c *call) pull(ctx context.Context, name string) error {
	stream, err := c.client.Gateway().PullModel(ctx, &v1.PullModelRequest{Model: name})
	if err != nil {
		return err
	}
	defer stream.Close()
	bar := progressBar{to: c.p.Err}
	defer bar.end()
	for stream.Receive() {
		bar.label = "Downloading " + output.Bytes(stream.Msg().TotalBytes)
		bar.show(stream.Msg().DoneBytes, stream.Msg().TotalBytes)
	}
	return stream.Err()
}
