package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"connectrpc.com/connect"
	"github.com/urfave/cli/v3"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/client"
	"github.com/palyra/palyra/pkg/fault"
	"github.com/palyra/palyra/pkg/fspath"
	"github.com/palyra/palyra/pkg/home"
	"github.com/palyra/palyra/pkg/ids"
	"github.com/palyra/palyra/pkg/output"
)

func agentCommand() *cli.Command {
	run := command("run", "[PROMPT...]", "Have an agent work on a prompt in this folder", runAgent, append(placeFlags(),
		&cli.StringFlag{Name: "prompt", Aliases: []string{"p"}, Usage: "what to do, as `TEXT`; piped input is added to it, and - waits for that"},
		&cli.StringSliceFlag{Name: "attach", Usage: "attach a text `FILE` or an image; may be repeated", TakesFile: true},
		approvalTimeoutFlag(),
		&cli.StringFlag{Name: "auto-resume", Value: "never", Usage: "the `POLICY` at a token or turn limit: never, or on-continuation to go on"},
		&cli.BoolFlag{Name: "interrupt-active-run", Usage: "abort the session's active run, and start this one"},
		&cli.BoolFlag{Name: "steer", Usage: "hand the prompt to the session's active run at its next step, instead of queueing it"},
		&cli.BoolFlag{Name: "detach", Usage: "run in the background, and print the run's id"},
	)...)
	return group("agent", "Run an agent", run, tuiCommand("interactive"))
}

// placeFlags say where a prompt goes, and with what.
func placeFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "session-id", Aliases: []string{"session"}, Usage: "go on in the `SESSION` with this id, id prefix, key or label"},
		&cli.StringFlag{Name: "session-key", Usage: "go on in the session with this `KEY`, making it if need be"},
		&cli.BoolFlag{Name: "continue", Aliases: []string{"c"}, Usage: "go on in this workspace's latest session"},
		&cli.StringFlag{Name: "agent", Usage: "the `AGENT` to use"},
		modelFlag(), workspaceFlag(), modeFlag(),
	}
}

func modelFlag() cli.Flag {
	return &cli.StringFlag{Name: "model", Aliases: []string{"m"}, Usage: "a profile's `NAME`, or provider/model"}
}

func workspaceFlag() cli.Flag {
	return &cli.StringFlag{Name: "workspace", Usage: "the `FOLDER` to work in (default: the current one)", TakesFile: true}
}

func modeFlag() cli.Flag {
	return &cli.StringFlag{Name: "approval-mode", Usage: "what runs unasked: `MODE` is auto, ask, deny or allow"}
}

func approvalTimeoutFlag() cli.Flag {
	return durationFlag("approval-timeout", "with no terminal, wait this `DURATION` for an approval, then exit 4 and leave the run parked", "5m")
}

// workspace returns --workspace, or the current folder, as an absolute path.
func (c *call) workspace() (string, error) {
	dir, err := filepath.Abs(home.ExpandTilde(cmp.Or(c.String("workspace"), ".")))
	if err != nil {
		return "", fault.Invalid("find the current folder: %w; give --workspace", err)
	}
	return dir, nil
}

// placeRequest returns a request with what placeFlags say.
func (c *call) placeRequest(ctx context.Context) (*v1.RunRequest, error) {
	req := &v1.RunRequest{
		SessionKey: c.String("session-key"), ContinueLatest: c.Bool("continue"), Agent: c.String("agent"), Model: home.AbsModel(c.String("model")),
	}
	var modeErr, folderErr error
	req.ApprovalMode, modeErr = enumFlag[v1.ApprovalMode](c, "approval-mode")
	req.Workspace, folderErr = c.workspace()
	if err := errors.Join(modeErr, folderErr); err != nil {
		return nil, err
	}
	if name := c.String("session-id"); name != "" {
		found, err := c.client.Sessions().GetSession(ctx, &v1.GetSessionRequest{Session: name})
		if err != nil {
			return nil, asMisuse(err)
		}
		req.SessionId = found.Session.Id
	}
	return req, nil
}

// asMisuse makes a flag that names nothing a mistake in the command.
func asMisuse(err error) error {
	if connect.CodeOf(err) == connect.CodeNotFound {
		return fault.Invalid("%s", client.Message(err))
	}
	return err
}

func runAgent(ctx context.Context, c *call) error {
	began := time.Now()
	req, err := c.runRequest(ctx)
	if err != nil {
		return err
	}
	run, err := c.client.StartRun(ctx, req)
	if client.ModelProblem(err) != nil {
		if err = c.setUp(ctx, err); err == nil {
			run, err = c.client.StartRun(ctx, req)
		}
	}
	if ctx.Err() != nil { // the daemon may have accepted it all the same
		c.abort(ctx, req.RunId)
		return context.Canceled
	}
	if err != nil {
		return err
	}
	if req.Background {
		return c.detached(run)
	}
	return c.follow(ctx, run, began, true)
}

func (c *call) detached(run *v1.Run) error {
	c.p.Err.Linef(output.Dim, "Running in the background. Watch it with: palyra sessions watch %s", ids.Of(run.SessionId))
	return c.p.Done(run, "%s", ids.Of(run.Id))
}

func (c *call) runRequest(ctx context.Context) (*v1.RunRequest, error) {
	autoResume, err := enumFlag[v1.AutoResume](c, "auto-resume")
	if err != nil {
		return nil, err
	}
	message := &v1.MessageEnvelope{Origin: &v1.Origin{Channel: v1.Channel_CHANNEL_CLI}}
	if message.Text, err = c.prompt(ctx, os.Stdin); err != nil {
		return nil, err
	}
	if message.Attachments, err = readAttachments(c.StringSlice("attach")); err != nil {
		return nil, err
	}
	if message.Text == "" && len(message.Attachments) == 0 {
		return nil, misuse(c.Command, `there is no prompt: give one with --prompt "…", as an argument, or on standard input`)
	}
	req, err := c.placeRequest(ctx)
	if err != nil {
		return nil, err
	}
	req.RunId, req.Message, req.AutoResume, req.Background = client.NewID(), message, autoResume, c.Bool("detach")
	switch steer, interrupt := c.Bool("steer"), c.Bool("interrupt-active-run"); {
	case steer && interrupt:
		return nil, misuse(c.Command, "give --steer or --interrupt-active-run, not both")
	case steer:
		req.Delivery = v1.Delivery_DELIVERY_STEER
	case interrupt:
		req.Delivery = v1.Delivery_DELIVERY_INTERRUPT
	}
	// An agent with roots of its own works there, unless the command was run inside one.
	if req.Agent != "" && !c.IsSet("workspace") {
		found, err := c.client.Gateway().GetAgent(ctx, &v1.GetAgentRequest{Agent: req.Agent})
		if err != nil {
			return nil, asMisuse(err)
		}
		if roots := found.Agent.WorkspaceRoots; len(roots) > 0 && !inside(roots, req.Workspace) {
			req.Workspace = roots[0]
			c.p.Err.Linef(output.Dim, "The agent %s works in %s.", found.Agent.Key, roots[0])
		}
	}
	return req, nil
}

func inside(roots []string, dir string) bool {
	dir = fspath.Resolve(dir)
	return slices.ContainsFunc(roots, func(root string) bool { return fspath.Within(fspath.Resolve(root), dir) })
}
