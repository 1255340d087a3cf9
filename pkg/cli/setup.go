package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/urfave/cli/v3"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/client"
	"github.com/palyra/palyra/pkg/fault"
	"github.com/palyra/palyra/pkg/home"
	"github.com/palyra/palyra/pkg/output"
)

func setupCommand() *cli.Command {
	return command("setup", "", "Choose a model, in a question or two", func(ctx context.Context, c *call) error {
		if !c.canAsk() {
			return fault.Invalid("set-up needs a terminal; `palyra docs models` has the ways to do without")
		}
		return c.chooseModel(ctx)
	})
}

// setUp takes an error that has a client.ModelProblem, and at a terminal helps
// to mend it. It returns nil if the run is worth trying again.
func (c *call) setUp(ctx context.Context, cause error) error {
	problem := client.ModelProblem(cause)
	if !c.canAsk() || problem == nil {
		return cause
	}
	if problem.Download == "" {
		first, _, _ := strings.Cut(client.Message(cause), ". Do one of these")
		c.p.Err.Linef(output.Yellow, "palyra: %s", first)
		return c.chooseModel(ctx)
	}
	size := ""
	if problem.SizeBytes > 0 {
		size = " (" + output.Bytes(problem.SizeBytes) + ")"
	}
	if c.confirm(ctx, fmt.Sprintf("Download the model %s%s from Hugging Face, to run on this machine?", problem.Download, size)) != nil {
		return c.chooseModel(ctx)
	}
	return c.pull(ctx, problem.Download)
}

func (c *call) chooseModel(ctx context.Context) error {
	c.p.Err.Print(output.Plain, `Which model should Palyra use?
  1  Anthropic, with an API key
  2  OpenAI, with an API key
  3  OpenRouter, with an API key
  4  An OpenAI-compatible server, by its URL
  5  A GGUF file, run here by llama.cpp's llama-server
`)
	choice, err := c.ask(ctx, "Choose 1 to 5, or press Enter to leave:")
	switch {
	case err != nil:
		return err
	case choice == "1":
		return c.storeKey(ctx, "anthropic")
	case choice == "2":
		return c.storeKey(ctx, "openai")
	case choice == "3":
		return c.storeKey(ctx, "openrouter")
	case choice == "4":
		return c.chooseServer(ctx)
	case choice == "5":
		file, err := c.ask(ctx, "The file's path:")
		if err != nil {
			return err
		}
		return hostOf(ctx).SetConfig("model", home.AbsModel("local/"+file))
	}
	return fault.Invalid("no model was set up; `palyra demo` shows a run without one")
}

func (c *call) storeKey(ctx context.Context, provider string) error {
	key, err := c.hidden(ctx, "The key, which is kept encrypted in the vault")
	if err != nil {
		return err
	}
	_, err = c.client.Auth().AddAuthProfile(ctx, &v1.AddAuthProfileRequest{Replace: true, Profile: &v1.AuthProfile{
		Name: provider, Provider: provider, Credential: &v1.AuthProfile_ApiKey{ApiKey: &v1.ApiKeyCredential{Key: strings.TrimSpace(key)}},
	}})
	return err
}

func (c *call) chooseServer(ctx context.Context) error {
	address, err := c.ask(ctx, "The server's URL, such as http://localhost:8000/v1:")
	if err != nil {
		return err
	}
	name, err := c.ask(ctx, "The model's name there:")
	if err != nil {
		return err
	}
	if err := hostOf(ctx).SetConfig("providers.server.base_url", address); err != nil {
		return err
	}
	c.p.Err.Linef(output.Dim, "If the server wants a key, store it with `palyra auth add`.")
	return hostOf(ctx).SetConfig("model", "server/"+name)
}
