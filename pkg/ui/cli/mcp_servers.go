package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"connectrpc.com/connect"
	"github.com/urfave/cli/v3"
	"google.golang.org/protobuf/types/known/durationpb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/client"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
	"github.com/palyra/palyra/pkg/ui/mcpserver"
)

func mcpServerCommands() []*cli.Command {
	replace := func() cli.Flag {
		return &cli.BoolFlag{Name: "replace", Usage: "take the place of a server with the same name"}
	}
	return append([]*cli.Command{
		kit.Command("add", "NAME [URL|COMMAND...]", "Give agents an MCP server; put -- before a command", addMCPServer, replace(),
			&cli.StringFlag{Name: "url", Usage: "reach it at this `URL`"},
			&cli.StringSliceFlag{Name: "env", Aliases: []string{"e"}, Usage: "set `NAME=VALUE`, or pass on NAME; ${vault:SECRET} is a secret"},
			&cli.StringSliceFlag{Name: "header", Aliases: []string{"H"}, Usage: "send `'NAME: VALUE'` to its URL"},
			&cli.StringFlag{Name: "transport", Usage: "speak `KIND` to its URL: http, or the older sse"},
			&cli.StringFlag{Name: "cwd", Usage: "run it in this `FOLDER`"},
			kit.DurationFlag("timeout", "give each call this `DURATION` (default: 5m)", ""),
			&cli.BoolFlag{Name: "trusted", Usage: "run its read-only tools unasked"},
			&cli.BoolFlag{Name: "no-check", Usage: "don't try it now"}),
		kit.Command("list", "", "List the agents' MCP servers", listMCPServers),
		kit.Command("check", "[NAME]", "Try one MCP server or all, and list their tools", checkMCPServers),
		kit.Command("remove", "NAME", "Remove an MCP server", removeMCPServer),
		kit.Command("import", "FILE", "Add the MCP servers of another program's settings; - reads stdin", importMCPServers, replace()),
	}, mcpLoginCommands()...)
}

func serverFromFlags(c *kit.Call) (*v1.McpServer, error) {
	s := &v1.McpServer{Name: c.Arg(0), Url: c.String("url"), Transport: c.String("transport"), Cwd: c.String("cwd"), Trusted: c.Bool("trusted"), Env: map[string]string{}, Headers: map[string]string{}}
	line := c.Args().Tail()
	if len(line) == 1 && s.Url == "" && (strings.HasPrefix(line[0], "http://") || strings.HasPrefix(line[0], "https://")) {
		s.Url = line[0]
	} else if len(line) > 0 {
		s.Command, s.Args = line[0], line[1:]
	}
	nearby := func(word string) bool { _, err := os.Stat(word); return err == nil && !filepath.IsAbs(word) }
	if s.Cwd != "" || s.Url == "" && slices.ContainsFunc(line, nearby) { // as in `node server.js`
		s.Cwd, _ = filepath.Abs(home.ExpandTilde(s.Cwd))
	}
	for _, pair := range c.StringSlice("env") {
		name, value, given := strings.Cut(pair, "=")
		if !given {
			if value, given = os.LookupEnv(name); !given {
				return nil, kit.Misuse(c.Command, "--env takes NAME=VALUE, or the NAME of a variable that is set")
			}
		}
		s.Env[name] = value
	}
	for _, pair := range c.StringSlice("header") {
		at := strings.IndexAny(pair, ":=")
		if at < 0 {
			return nil, kit.Misuse(c.Command, "--header takes 'NAME: VALUE'")
		}
		s.Headers[strings.TrimSpace(pair[:at])] = strings.TrimSpace(pair[at+1:])
	}
	if c.IsSet("timeout") {
		s.Timeout = durationpb.New(c.Duration("timeout"))
	}
	return s, nil
}

// saveMCPServer adds a server, and says what became of its secrets.
func saveMCPServer(ctx context.Context, c *kit.Call, s *v1.McpServer) (*v1.McpServerStatus, error) {
	res, err := c.Client.MCP().AddMcpServer(ctx, &v1.AddMcpServerRequest{Server: s, Replace: c.Bool("replace"), Caller: c.Client.Caller})
	for _, name := range res.GetStoredSecrets() {
		c.Err.Linef(output.Dim, "%s: a secret went to the vault, as %s.", s.Name, name)
	}
	for _, name := range res.GetMissingSecrets() {
		c.Err.Linef(output.Yellow, "%s needs a secret; add it with `palyra vault put %s`.", s.Name, name)
	}
	return res.GetStatus(), err
}

func addMCPServer(ctx context.Context, c *kit.Call) error {
	s, err := serverFromFlags(c)
	if err != nil {
		return err
	}
	status, err := saveMCPServer(ctx, c, s)
	if err != nil {
		return err
	}
	if c.Bool("no-check") {
		return c.Done(status, "Added %s.", s.Name)
	}
	checked, err := c.Client.MCP().CheckMcpServer(ctx, &v1.CheckMcpServerRequest{Server: s.Name})
	if err != nil {
		return err
	}
	if status = checked.Status; status.Problem != "" {
		c.Err.Linef(output.Yellow, "%s does not work yet: %s", s.Name, status.Problem)
		return c.Done(status, "Added %s. `palyra mcp check %[1]s` tries it again.", s.Name)
	}
	return c.Done(status, "Added %s, with %d tools.", s.Name, len(status.Tools))
}

func allMCPServers(ctx context.Context, c *kit.Call) ([]*v1.McpServerStatus, error) {
	return kit.Collect(c, func(size int32, token string) ([]*v1.McpServerStatus, string, error) {
		res, err := c.Client.MCP().ListMcpServers(ctx, &v1.ListMcpServersRequest{PageSize: size, PageToken: token})
		return res.GetServers(), res.GetNextPageToken(), err
	})
}

func listMCPServers(ctx context.Context, c *kit.Call) error {
	all, err := allMCPServers(ctx, c)
	if err != nil {
		return err
	}
	return printMCPServers(c.Printer, all, "There are no MCP servers; `palyra mcp add` or `palyra mcp import` adds some.")
}

func printMCPServers(p *output.Printer, all []*v1.McpServerStatus, empty string) error {
	return output.List(p, all, empty, "NAME STATE TOOLS SERVER ERROR", func(status *v1.McpServerStatus) []string {
		s, tools := status.Server, "-"
		if len(status.Tools) > 0 {
			tools = strconv.Itoa(len(status.Tools))
		}
		return []string{s.Name, output.Word(status.State), tools, text.Line(cmp.Or(s.Url, s.Command+" "+strings.Join(s.Args, " ")), 60), text.Line(status.Problem, 100)}
	})
}

func checkMCPServers(ctx context.Context, c *kit.Call) (err error) {
	all := []*v1.McpServerStatus{{Server: &v1.McpServer{Name: c.Arg(0)}}}
	if c.NArg() == 0 {
		if all, err = allMCPServers(ctx, c); err != nil {
			return err
		}
	}
	var failed []string
	for i, status := range all {
		checked, err := c.Client.MCP().CheckMcpServer(ctx, &v1.CheckMcpServerRequest{Server: status.Server.Name})
		if err != nil {
			return err
		}
		if all[i] = checked.Status; all[i].Problem != "" {
			failed = append(failed, status.Server.Name)
		}
	}
	err = output.Records(c.Printer, all, func(out *output.Stream) {
		for _, status := range all {
			says := fmt.Sprintf("%d tools\n  %s", len(status.Tools), strings.Join(status.Tools, "\n  "))
			for _, name := range status.Prompts {
				says += "\n  /" + name
			}
			if status.Server.Disabled {
				says = "disabled"
			}
			out.Linef(output.Plain, "%s: %s", status.Server.Name, strings.TrimSpace(cmp.Or(status.Problem, says)))
		}
	})
	if err == nil && len(failed) > 0 {
		return kit.Exit{Code: kit.ExitFailed, Message: "these servers do not work: " + strings.Join(failed, ", ")}
	}
	return err
}

func removeMCPServer(ctx context.Context, c *kit.Call) error {
	res, err := c.Client.MCP().RemoveMcpServer(ctx, &v1.RemoveMcpServerRequest{Server: c.Arg(0)})
	if err != nil {
		return err
	}
	return c.Done(res.Server, "Removed %s.", res.Server.Name)
}

func readMCPSettings(path string) (entries []mcpserver.Entry, err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(home.ExpandTilde(path)); err != nil {
			return nil, fault.Invalid("%w", err)
		}
		defer file.Close()
	}
	data, err := io.ReadAll(io.LimitReader(file, mcpserver.MaxImportBytes+1))
	if err != nil {
		return nil, fault.Invalid("%w", err)
	}
	here, _ := os.Getwd()
	beside, _ := filepath.Abs(filepath.Dir(home.ExpandTilde(path)))
	known := map[string]string{
		"workspaceFolder": here, "userHome": home.ExpandTilde("~"), "CLAUDE_PLUGIN_ROOT": beside, "extensionPath": beside, "/": string(filepath.Separator),
	}
	entries, err = mcpserver.ParseSettings(data, func(name string) string { return cmp.Or(known[name], os.Getenv(name)) })
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for _, e := range entries {
		settleFolder(e.Server, beside, filepath.Dir(beside), here) // the second is for .cursor/mcp.json and the like
	}
	return entries, nil
}

// settleFolder has a program run in the first of some folders where its relative paths, such as dist/server.js, lead to something.
func settleFolder(s *v1.McpServer, folders ...string) {
	s.Cwd = home.ExpandTilde(s.Cwd)
	if s.Command == "" || filepath.IsAbs(s.Cwd) {
		return
	}
	for _, folder := range folders {
		isThere := func(word string) bool {
			_, err := os.Stat(filepath.Join(folder, s.Cwd, word))
			return err == nil && !filepath.IsAbs(word) && strings.ContainsAny(word, "./")
		}
		if isThere(s.Command) || slices.ContainsFunc(s.Args, isThere) {
			s.Cwd = filepath.Join(folder, s.Cwd)
			return
		}
	}
	if s.Cwd != "" {
		s.Cwd, _ = filepath.Abs(s.Cwd)
	}
}

func importMCPServers(ctx context.Context, c *kit.Call) error {
	entries, err := readMCPSettings(c.Arg(0))
	if err != nil {
		return err
	}
	var added []*v1.McpServerStatus
	var refused []string
	for _, e := range entries {
		if mcpserver.IsPalyra(e.Server) {
			c.Err.Linef(output.Dim, "Skipped %s, which is Palyra itself.", e.Server.Name)
			continue
		}
		var status *v1.McpServerStatus
		if e.Err == nil {
			status, e.Err = saveMCPServer(ctx, c, e.Server)
		}
		switch {
		case e.Err == nil:
			added = append(added, status)
		case connect.CodeOf(e.Err) == connect.CodeAlreadyExists:
			c.Err.Linef(output.Dim, "Skipped %s: %s.", e.Server.Name, client.Message(e.Err))
		default:
			c.Err.Linef(output.Red, "%s: %s", e.Server.Name, client.Message(e.Err))
			refused = append(refused, e.Server.Name)
		}
	}
	if err := printMCPServers(c.Printer, added, "Nothing was added."); err != nil {
		return err
	}
	if len(refused) > 0 {
		return kit.Exit{Code: kit.ExitFailed, Message: "these servers were not added: " + strings.Join(refused, ", ")}
	}
	if len(added) > 0 {
		c.Err.Linef(output.Dim, "Each starts at its first use. `palyra mcp check` tries them now.")
	}
	return nil
}
