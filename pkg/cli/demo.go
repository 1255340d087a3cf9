package cli

import (
	"context"
	"os"
	"time"

	"github.com/urfave/cli/v3"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/demo"
	"github.com/palyra/palyra/pkg/output"
)

func demoCommand() *cli.Command {
	return command("demo", "", "Watch a whole run in a scratch folder, with no model", runDemo, approvalTimeoutFlag())
}

func runDemo(ctx context.Context, c *call) error {
	dir, err := os.MkdirTemp("", "palyra-demo-")
	if err != nil {
		return err
	}
	workspace, model, err := demo.Unpack(dir)
	if err != nil {
		return err
	}
	c.p.Err.Linef(output.Dim, "No model is running: its part is recorded. The tools, the sandbox and the journal are real, in %s", workspace)
	c.p.Err.Linef(output.Bold, "> %s", demo.Prompt)
	// The recording is known, so where there is no sandbox it need not ask.
	run, err := c.client.StartRun(ctx, &v1.RunRequest{
		Message:   &v1.MessageEnvelope{Text: demo.Prompt, Origin: &v1.Origin{Channel: v1.Channel_CHANNEL_CLI}},
		Workspace: workspace, Model: model, Agent: "default", ApprovalMode: v1.ApprovalMode_APPROVAL_MODE_ALLOW,
	})
	if err == nil {
		err = c.follow(ctx, run, time.Now(), true)
	}
	if err == nil {
		c.p.Err.Linef(output.Dim, "Now undo it: palyra sessions rollback %s", run.SessionId.GetUlid())
	}
	return err
}
