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
	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/client"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
	"github.com/palyra/palyra/pkg/ui/cli/runview"
)

func agentCommand() *cli.Command {
	run := kit.Command("run", "[PROMPT...]", "Have an agent work on a prompt in this folder", runAgent, append(placeFlags(),
		&cli.StringSliceFlag{Name: "model", Aliases: []string{"m"}, Usage: "a profile's `NAME`, or provider/model; repeat it to give each an attempt"},
		&cli.Int32Flag{Name: "attempts", Usage: "run the prompt in `N` copies, and show the results side by side", DefaultText: "1"},
		roundsFlag(),
		&cli.StringFlag{Name: "prompt", Aliases: []string{"p"}, Usage: "what to do, as `TEXT`; piped input is added to it"},
		noStdinFlag(),
		&cli.StringSliceFlag{Name: "attach", Usage: "attach a `FILE`; may be repeated", TakesFile: true},
		&cli.StringFlag{Name: "output-schema", Usage: "print only an answer that is valid under the JSON Schema in this `FILE`", TakesFile: true},
		approvalTimeoutFlag(), unattendedFlag(),
		&cli.StringFlag{Name: "auto-resume", Value: "never", Usage: "the `POLICY` at a token or turn limit: never, or on-continuation to go on"},
		&cli.BoolFlag{Name: "interrupt-active-run", Usage: "abort the session's active run, and start this one"},
		&cli.BoolFlag{Name: "steer", Usage: "hand the prompt to the session's active run at its next step, instead of queueing it"},
		&cli.BoolFlag{Name: "detach", Usage: "run in the background, and print the run's id"},
	)...)
	return kit.Group("agent", "Run an agent", run, tuiCommand("interactive"))
}

// placeFlags say where a prompt goes, and with what.
func placeFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "session-id", Aliases: []string{"session"}, Usage: "go on in the `SESSION` with this id, id prefix, key or label"},
		&cli.StringFlag{Name: "session-key", Usage: "go on in the session with this `KEY`, making it if need be"},
		&cli.BoolFlag{Name: "continue", Aliases: []string{"c"}, Usage: "go on in this workspace's latest session"},
		&cli.StringFlag{Name: "agent", Usage: "the `AGENT` to use"},
		workspaceFlag(), modeFlag(), worktreeFlag(), untilFlag(),
		&cli.StringSliceFlag{Name: "add-dir", Usage: "also work in this `FOLDER`, with undo; may be repeated", TakesFile: true},
	}
}

func modelFlag() cli.Flag {
	return &cli.StringFlag{Name: "model", Aliases: []string{"m"}, Usage: "a profile's `NAME`, or provider/model"}
}

func worktreeFlag() cli.Flag {
	return &cli.BoolFlag{Name: "worktree", Usage: "work in a copy of the folder, and leave your files alone until you apply the work"}
}

func untilFlag() cli.Flag {
	return &cli.StringFlag{Name: "until", Usage: "go on until this shell `COMMAND` succeeds in the sandbox"}
}

func roundsFlag() cli.Flag {
	return &cli.Int32Flag{Name: "max-rounds", Usage: "try the command of --until at most `N` times", DefaultText: "10"}
}

// modelsOf returns each --model, which only `agent run` takes several of.
func modelsOf(c *kit.Call) (models []string) {
	for _, name := range append(c.StringSlice("model"), c.String("model")) {
		if name != "" {
			models = append(models, home.AbsModel(name))
		}
	}
	return models
}

func workspaceFlag() cli.Flag {
	return &cli.StringFlag{Name: "workspace", Usage: "the `FOLDER` to work in (default: the current one)", TakesFile: true}
}

func modeFlag() cli.Flag {
	return &cli.StringFlag{Name: "approval-mode", Usage: "what runs unasked: `MODE` is auto, ask, deny or allow"}
}

func unattendedFlag() cli.Flag {
	return &cli.BoolFlag{Name: "unattended", Usage: "refuse each question at once, go on without it, and list it at the end"}
}

func approvalTimeoutFlag() cli.Flag {
	return kit.DurationFlag("approval-timeout", "with no terminal, wait this `DURATION` for an approval, then exit 4 and leave the run parked", "5m")
}

// workspaceOf returns --workspace, or the current folder, as an absolute path.
func workspaceOf(c *kit.Call) (string, error) {
	dir, err := filepath.Abs(home.ExpandTilde(cmp.Or(c.String("workspace"), ".")))
	if err != nil {
		return "", fault.Invalid("find the current folder: %w; give --workspace", err)
	}
	return dir, nil
}

// placeRequest returns a request with what placeFlags say.
func placeRequest(ctx context.Context, c *kit.Call) (*v1.RunRequest, error) {
	req := &v1.RunRequest{
		SessionKey: c.String("session-key"), ContinueLatest: c.Bool("continue"), Agent: c.String("agent"), Model: cmp.Or(modelsOf(c)...),
		Worktree: c.Bool("worktree"), Until: c.String("until"), MaxRounds: c.Int32("max-rounds"),
	}
	var modeErr, folderErr error
	req.ApprovalMode, modeErr = kit.EnumFlag[v1.ApprovalMode](c, "approval-mode")
	req.Workspace, folderErr = workspaceOf(c)
	if err := errors.Join(modeErr, folderErr); err != nil {
		return nil, err
	}
	for _, dir := range c.StringSlice("add-dir") {
		abs, err := filepath.Abs(home.ExpandTilde(dir))
		if err != nil {
			return nil, fault.Invalid("--add-dir: %w", err)
		}
		req.AddedFolders = append(req.AddedFolders, abs)
	}
	if name := c.String("session-id"); name != "" {
		found, err := c.Client.Sessions().GetSession(ctx, &v1.GetSessionRequest{Session: name})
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

func runAgent(ctx context.Context, c *kit.Call) error {
	began := time.Now()
	req, err := runRequest(ctx, c)
	if err != nil {
		return err
	}
	if c.IsSet("attempts") || len(modelsOf(c)) > 1 {
		return runAttempts(ctx, c, req)
	}
	run, err := c.Client.StartRun(ctx, req)
	if client.ModelProblem(err) != nil {
		if err = setUp(ctx, c, err); err == nil {
			run, err = c.Client.StartRun(ctx, req)
		}
	}
	if ctx.Err() != nil { // the daemon may have accepted it all the same
		runview.Abort(ctx, c, req.RunId)
		return context.Canceled
	}
	if err != nil {
		return err
	}
	if req.Background {
		return printDetached(c, run)
	}
	return runview.Follow(ctx, c, run, began, true)
}

func printDetached(c *kit.Call, run *v1.Run) error {
	c.Err.Linef(output.Dim, "Running in the background. Watch it with: palyra sessions watch %s", ids.Of(run.SessionId))
	return c.Done(run, "%s", ids.Of(run.Id))
}

func runRequest(ctx context.Context, c *kit.Call) (*v1.RunRequest, error) {
	autoResume, err := kit.EnumFlag[v1.AutoResume](c, "auto-resume")
	if err != nil {
		return nil, err
	}
	message := &v1.MessageEnvelope{Origin: &v1.Origin{Channel: v1.Channel_CHANNEL_CLI}}
	if message.Text, err = readPrompt(ctx, c, os.Stdin); err != nil {
		return nil, err
	}
	if message.Attachments, err = readAttachments(c, c.StringSlice("attach")); err != nil {
		return nil, err
	}
	if message.Text == "" && len(message.Attachments) == 0 {
		return nil, kit.Misuse(c.Command, `there is no prompt: give one with --prompt "…", as an argument, or on standard input`)
	}
	req, err := placeRequest(ctx, c)
	if err != nil {
		return nil, err
	}
	req.RunId, req.Message, req.AutoResume, req.Background = client.NewID(), message, autoResume, c.Bool("detach")
	req.Unattended = c.Bool("unattended")
	req.Attended = c.CanAsk() && !req.Background && !req.Unattended
	if req.OutputSchema, err = readSchema(c); err != nil {
		return nil, err
	}
	switch steer, interrupt := c.Bool("steer"), c.Bool("interrupt-active-run"); {
	case steer && interrupt:
		return nil, kit.Misuse(c.Command, "give --steer or --interrupt-active-run, not both")
	case steer:
		req.Delivery = v1.Delivery_DELIVERY_STEER
	case interrupt:
		req.Delivery = v1.Delivery_DELIVERY_INTERRUPT
	}
	// An agent with roots of its own works there, unless the command was run inside one.
	if req.Agent != "" && !c.IsSet("workspace") {
		found, err := c.Client.Gateway().GetAgent(ctx, &v1.GetAgentRequest{Agent: req.Agent})
		if err != nil {
			return nil, asMisuse(err)
		}
		if roots := found.Agent.WorkspaceRoots; len(roots) > 0 && !inside(roots, req.Workspace) {
			req.Workspace = roots[0]
			c.Err.Linef(output.Dim, "The agent %s works in %s.", found.Agent.Key, roots[0])
		}
	}
	return req, nil
}

func inside(roots []string, dir string) bool {
	dir = disk.Resolve(dir)
	return slices.ContainsFunc(roots, func(root string) bool { return disk.Within(disk.Resolve(root), dir) })
}
