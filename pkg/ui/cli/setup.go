package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/urfave/cli/v3"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/client"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
)

func setupCommand() *cli.Command {
	return kit.Command("setup", "", "Choose a model, in a question or two", func(ctx context.Context, c *kit.Call) error {
		if !c.CanAsk() {
			return fault.Invalid("set-up needs a terminal; `palyra docs models` has the ways to do without")
		}
		name, err := chooseModel(ctx, c)
		if err != nil {
			return err
		}
		answer, err := c.Ask(ctx, "Try it now? That spends a few tokens. [y/N]")
		if err != nil || !strings.HasPrefix(strings.ToLower(answer), "y") {
			c.Err.Linef(output.Dim, "`palyra models test` tries it at any time.")
			return err
		}
		return testModel(ctx, c, name)
	})
}

// setUp takes an error that has a client.ModelProblem, and at a terminal helps
// to mend it. It returns nil if the run is worth trying again.
func setUp(ctx context.Context, c *kit.Call, cause error) error {
	problem := client.ModelProblem(cause)
	if !c.CanAsk() || problem == nil {
		return cause
	}
	if problem.Download == "" {
		first, _, _ := strings.Cut(client.Message(cause), ". Do one of these")
		c.Err.Linef(output.Yellow, "palyra: %s", first)
		_, err := chooseModel(ctx, c)
		return err
	}
	size := ""
	if problem.SizeBytes > 0 {
		size = " (" + output.Bytes(problem.SizeBytes) + ")"
	}
	if c.Confirm(ctx, fmt.Sprintf("Download the model %s%s from Hugging Face, to run on this machine?", problem.Download, size)) != nil {
		_, err := chooseModel(ctx, c)
		return err
	}
	return downloadModel(ctx, c, problem.Download)
}

// chooseModel sets a model up, and returns its name.
func chooseModel(ctx context.Context, c *kit.Call) (string, error) {
	c.Err.Print(output.Plain, `Which model should Palyra use?
  1  Anthropic, with an API key
  2  OpenAI, with an API key
  3  OpenRouter, with an API key
  4  An OpenAI-compatible server, by its URL
  5  A GGUF file, run here by llama.cpp's llama-server
`)
	choice, err := c.Ask(ctx, "Choose 1 to 5, or press Enter to leave:")
	switch {
	case err != nil:
		return "", err
	case choice == "1":
		return "anthropic/", storeKey(ctx, c, "anthropic")
	case choice == "2":
		return "openai/", storeKey(ctx, c, "openai")
	case choice == "3":
		return "openrouter/", storeKey(ctx, c, "openrouter")
	case choice == "4":
		return chooseServer(ctx, c)
	case choice == "5":
		file, err := c.Ask(ctx, "The file's path:")
		if err != nil {
			return "", err
		}
		name := home.AbsModel("local/" + file)
		return name, hostOf(ctx).SetConfig("model", name)
	}
	return "", fault.Invalid("no model was set up; `palyra demo` shows a run without one")
}

func storeKey(ctx context.Context, c *kit.Call, provider string) error {
	key, err := readHidden(ctx, c, "The key, which is kept encrypted in the vault")
	if err != nil {
		return err
	}
	_, err = c.Client.Auth().AddAuthProfile(ctx, &v1.AddAuthProfileRequest{Replace: true, Profile: &v1.AuthProfile{
		Name: provider, Provider: provider, Credential: &v1.AuthProfile_ApiKey{ApiKey: &v1.ApiKeyCredential{Key: strings.TrimSpace(key)}},
	}})
	return err
}

func chooseServer(ctx context.Context, c *kit.Call) (string, error) {
	address, err := c.Ask(ctx, "The server's URL, such as http://localhost:8000/v1:")
	if err != nil {
		return "", err
	}
	id, err := c.Ask(ctx, "The model's name there:")
	if err != nil {
		return "", err
	}
	if err := hostOf(ctx).SetConfig("providers.server.base_url", address); err != nil {
		return "", err
	}
	name := "server/" + id
	if err := hostOf(ctx).SetConfig("model", name); err != nil {
		return "", err
	}
	answer, err := c.Ask(ctx, "Does the server want a key? [y/N]")
	if err == nil && strings.HasPrefix(strings.ToLower(answer), "y") {
		err = storeKey(ctx, c, "server")
	}
	return name, err
}
