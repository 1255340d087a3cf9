package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/urfave/cli/v3"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
)

func modelsCommand() *cli.Command {
	return kit.Group("models", "See, fetch and test models",
		kit.Command("list", "", "List profiles and models, and whether each is ready", listModels, &cli.BoolFlag{Name: "ready", Usage: "only those that can be used now"}),
		kit.Command("test", "[NAME]", "Spend a few tokens to try a model: an answer, a tool call, an image and usage",
			func(ctx context.Context, c *kit.Call) error { return testModel(ctx, c, c.Arg(0)) }),
		kit.Command("pull", "NAME", "Download a model from Hugging Face for the local provider", func(ctx context.Context, c *kit.Call) error {
			if err := downloadModel(ctx, c, c.Arg(0)); err != nil {
				return err
			}
			return c.Done(&v1.PullModelResponse{}, "%s is ready.", c.Arg(0))
		}))
}

func listModels(ctx context.Context, c *kit.Call) error {
	all, err := kit.Collect(c, func(size int32, token string) ([]*v1.Model, string, error) {
		res, err := c.Client.Gateway().ListModels(ctx, &v1.ListModelsRequest{Caller: c.Client.Caller, PageSize: size, PageToken: token})
		return slices.DeleteFunc(res.GetModels(), func(m *v1.Model) bool { return c.Bool("ready") && !m.Ready }), res.GetNextPageToken(), err
	})
	if err != nil {
		return err
	}
	return output.List(c.Printer, all, "No model is ready. `palyra setup` helps.", "NAME WINDOW $/M-IN/OUT STATUS", func(m *v1.Model) []string {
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

func downloadModel(ctx context.Context, c *kit.Call, name string) error {
	stream, err := c.Client.Gateway().PullModel(ctx, &v1.PullModelRequest{Model: name, Caller: c.Client.Caller})
	if err != nil {
		return err
	}
	return kit.ShowDownload(c, "Downloading", stream)
}
