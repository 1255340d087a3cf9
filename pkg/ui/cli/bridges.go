package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/urfave/cli/v3"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/ui/acp"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
	"github.com/palyra/palyra/pkg/ui/mcpserver"
)

const defaultMCPAddress = "127.0.0.1:7421"

func bridgeCommands() []*cli.Command {
	servers := kit.Command("mcp", "", "Serve Palyra to an MCP client, or give agents MCP servers", serveMCP, serveFlags()...)
	servers.Commands = append([]*cli.Command{
		kit.Command("serve", "[ADDRESS]", "Serve Palyra's sessions as MCP tools, on stdin and stdout", serveMCP,
			append(serveFlags(), &cli.GenericFlag{Name: "http", Value: new(optionalText), Usage: "serve HTTP instead, at an `ADDRESS` or else " + defaultMCPAddress})...),
		{Name: "config", Usage: "Print the settings that add Palyra to an MCP client", Flags: serveFlags(), Action: kit.Local(0, 0, printMCPConfig)},
	}, mcpServerCommands()...)
	return []*cli.Command{kit.Command("acp", "", "Be an editor's agent, over ACP on stdin and stdout", serveACP), servers}
}

func serveFlags() []cli.Flag {
	return []cli.Flag{
		&cli.BoolFlag{Name: "read-only", Local: true, Usage: "offer only the tools that change nothing"},
		&cli.BoolFlag{Name: "allow-approvals", Local: true, Usage: "let the client's model allow risky calls, and not only deny them"},
		&cli.StringFlag{Name: "workspace", Local: true, Usage: "the `FOLDER` for sessions that name none"},
	}
}

// optionalText is the value of a flag that may stand alone, as "true".
type optionalText string

func (o *optionalText) Set(value string) error { *o = optionalText(value); return nil }
func (o *optionalText) String() string         { return string(*o) }
func (o *optionalText) Get() any               { return string(*o) }
func (o *optionalText) IsBoolFlag() bool       { return true }

// serveOptions also takes flags from before the subcommand, so that `mcp --read-only serve` is read-only.
func serveOptions(cmd *cli.Command) (o mcpserver.Options, err error) {
	for _, c := range cmd.Lineage() {
		o.ReadOnly, o.AllowApprovals = o.ReadOnly || c.Bool("read-only"), o.AllowApprovals || c.Bool("allow-approvals")
		o.Workspace = cmp.Or(o.Workspace, c.String("workspace"))
	}
	if o.ReadOnly && o.AllowApprovals {
		return o, kit.Misuse(cmd, "--read-only answers no approvals, so leave out --allow-approvals")
	}
	if o.Workspace == "" {
		return o, nil
	}
	o.Workspace, _ = filepath.Abs(home.ExpandTilde(o.Workspace))
	if info, err := os.Stat(o.Workspace); err != nil || !info.IsDir() {
		return o, fault.Invalid("--workspace: %s is not a folder", o.Workspace)
	}
	return o, nil
}

// untilStopped ends at the signals with which a client stops a bridge. Writing
// to a client that has left is then an error, and no sudden death.
func untilStopped(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
}

func serveACP(ctx context.Context, c *kit.Call) error {
	if c.Interactive() {
		c.Err.Linef(output.Dim, "This speaks ACP, for an editor to start; `palyra docs editors` shows how. Ctrl-D ends it.")
	}
	ctx, stop := untilStopped(ctx)
	defer stop()
	acp.Serve(ctx, c.Client, os.Stdin, os.Stdout)
	return nil
}

func serveMCP(ctx context.Context, c *kit.Call) error {
	o, err := serveOptions(c.Command)
	if err != nil {
		return err
	}
	if address, _ := c.Value("http").(string); address != "" && address != "false" {
		return serveMCPOverHTTP(ctx, c, o, cmp.Or(c.Arg(0), strings.TrimPrefix(address, "true"), defaultMCPAddress))
	}
	if c.NArg() > 0 {
		return kit.Misuse(c.Command, "an address goes with --http")
	}
	if c.Interactive() {
		c.Err.Linef(output.Dim, "This speaks MCP, for a client to start; `palyra mcp --help` lists the other commands. Ctrl-D ends it.")
	}
	ctx, stop := untilStopped(ctx)
	defer stop()
	return mcpserver.ServeStdio(ctx, c.Client, o, os.Stdin, os.Stdout)
}

func serveMCPOverHTTP(ctx context.Context, c *kit.Call, o mcpserver.Options, address string) error {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM)
	defer stop()
	l, err := mcpserver.Listen(ctx, address)
	if err != nil {
		return err
	}
	defer l.Close()
	if _, err := c.Client.Gateway().GetHealth(ctx, &v1.GetHealthRequest{}); err != nil {
		return err
	}
	c.Err.Linef(output.Plain, "Serving MCP at http://%s/mcp", l.Addr())
	c.Err.Linef(output.Dim, "Each request needs the header \"Authorization: Bearer TOKEN\". `palyra tokens create owner` makes one.")
	return mcpserver.ServeHTTP(ctx, c.Client, o, l)
}

func printMCPConfig(_ context.Context, cmd *cli.Command, p *output.Printer) error {
	type entry struct {
		Command string            `json:"command"`
		Args    []string          `json:"args"`
		Env     map[string]string `json:"env,omitempty"`
	}
	o, err := serveOptions(cmd)
	if err != nil {
		return err
	}
	e := entry{Args: []string{"mcp", "serve"}}
	if e.Command, err = os.Executable(); err != nil { // a desktop program has a short PATH
		return err
	}
	if o.ReadOnly {
		e.Args = append(e.Args, "--read-only")
	}
	if o.AllowApprovals {
		e.Args = append(e.Args, "--allow-approvals")
	}
	if o.Workspace != "" {
		e.Args = append(e.Args, "--workspace", o.Workspace)
	}
	if dir := os.Getenv("PALYRA_HOME"); dir != "" {
		dir, _ = filepath.Abs(home.ExpandTilde(dir))
		e.Env = map[string]string{"PALYRA_HOME": dir}
	}
	settings := map[string]map[string]entry{"mcpServers": {"palyra": e}}
	return output.Value(p, settings, func(out *output.Stream) {
		indented, _ := json.MarshalIndent(settings, "", "  ") // it holds only strings
		out.Linef(output.Plain, "%s", indented)
	})
}
