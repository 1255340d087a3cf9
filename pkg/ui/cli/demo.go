package cli

import (
	"context"
	"os"
	"time"

	"github.com/urfave/cli/v3"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/ui/cli/demo"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
	"github.com/palyra/palyra/pkg/ui/cli/runview"
)

func demoCommand() *cli.Command {
	return kit.Command("demo", "", "Watch a whole run in a scratch folder, with no model", runDemo, approvalTimeoutFlag(),
		&cli.BoolFlag{Name: "console", Usage: "watch it in the web console, and answer its questions there"}, noOpenFlag())
}

// startDemo starts the recording in a new copy of its project.
func startDemo(ctx context.Context, c *kit.Call, mode v1.ApprovalMode) (*v1.Run, error) {
	dir, err := os.MkdirTemp("", "palyra-demo-")
	if err != nil {
		return nil, err
	}
	workspace, model, err := demo.Unpack(dir)
	if err != nil {
		return nil, err
	}
	return c.Client.StartRun(ctx, &v1.RunRequest{
		Message:   &v1.MessageEnvelope{Text: demo.Prompt, Origin: &v1.Origin{Channel: v1.Channel_CHANNEL_CLI}},
		Workspace: workspace, Model: model, Agent: "default", ApprovalMode: mode,
	})
}

const recorded = "No model is running: its part is recorded. The tools, the sandbox and the journal are real, in %s"

func runDemo(ctx context.Context, c *kit.Call) error {
	began := time.Now()
	// The recording is known, so where there is no sandbox it need not ask.
	run, err := startDemo(ctx, c, v1.ApprovalMode_APPROVAL_MODE_ALLOW)
	if err != nil {
		return err
	}
	if c.Bool("console") {
		return demoInConsole(ctx, c, run)
	}
	c.Err.Linef(output.Dim, recorded, run.Workspace)
	c.Err.Linef(output.Bold, "> %s", demo.Prompt)
	if err := runview.Follow(ctx, c, run, began, true); err != nil {
		return err
	}
	c.Err.Linef(output.Dim, "Now undo it: palyra sessions rollback %s", run.SessionId.GetUlid())
	return nil
}

// demoInConsole adds a run that asks, so that the console has a question beside the one that finishes alone.
func demoInConsole(ctx context.Context, c *kit.Call, alone *v1.Run) error {
	asking, err := startDemo(ctx, c, v1.ApprovalMode_APPROVAL_MODE_ASK)
	if err != nil {
		return err
	}
	link, err := c.Client.Console().CreateConsoleLink(ctx, &v1.CreateConsoleLinkRequest{})
	if err != nil {
		return err
	}
	c.Err.Linef(output.Dim, recorded, alone.Workspace+" and "+asking.Workspace)
	return showLink(c, link)
}
