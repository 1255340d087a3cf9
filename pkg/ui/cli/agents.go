package cli

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
)

func agentsCommand() *cli.Command {
	channel := func(usage string) cli.Flag { return &cli.StringFlag{Name: "channel", Usage: usage} }
	session := func() cli.Flag {
		return namedSessionFlag("the `SESSION`, in place of the argument")
	}
	return kit.Group("agents", "Work with the agents in agents.toml; AGENT is a key, a name or an id",
		kit.Command("list", "", "List agents", listAgents),
		kit.Command("show", "AGENT", "Show an agent", showAgent),
		kit.Command("create", "[NAME]", "Add an agent", createAgent, append(agentFlags(), &cli.BoolFlag{Name: "default", Usage: "make it the default"})...),
		kit.Command("update", "AGENT", "Change the fields given; an empty value clears one", updateAgent, agentFlags()...),
		kit.Command("delete", "AGENT", "Remove an agent; its sessions stay", deleteAgent, kit.YesFlag()),
		kit.Command("set-default", "AGENT", "Choose the agent for sessions without a binding", setDefaultAgent),
		kit.Command("bind", "AGENT [SESSION]", "Pin an agent to a session", bindAgent, session(), channel("only on this `CHANNEL`: cli, tui, acp, mcp, cron or api")),
		kit.Command("unbind", "[SESSION]", "Remove a session's bindings", unbindAgent, session(), channel("only the one on this `CHANNEL`")),
		kit.Command("bindings", "", "List bindings", listBindings),
		kit.Command("identity", "[SESSION]", "Show which agent a run would get, and why", showIdentity, session(), channel("on this `CHANNEL` (default: cli)")))
}

func agentFlags() []cli.Flag {
	return append([]cli.Flag{
		&cli.StringFlag{Name: "name", Usage: "its `NAME` for people"},
		&cli.StringFlag{Name: "instructions", Usage: "`TEXT` to add to its system prompt"},
		modelFlag(), modeFlag(),
		&cli.StringSliceFlag{Name: "workspace-root", Usage: "a `FOLDER` that it works in; may be repeated"},
		&cli.StringSliceFlag{Name: "tools", Aliases: []string{"tool"}, Usage: "the `TOOLS` that it may use, with commas between"},
	}, budgetFlags()...)
}

func budgetFlags() []cli.Flag {
	return []cli.Flag{
		&cli.Int64Flag{Name: "run-tokens", Usage: "at most `N` tokens for one run", HideDefault: true},
		&cli.FloatFlag{Name: "run-usd", Usage: "at most these `DOLLARS` for one run", HideDefault: true},
		&cli.Int64Flag{Name: "day-tokens", Usage: "at most `N` tokens in a day", HideDefault: true},
		&cli.FloatFlag{Name: "day-usd", Usage: "at most these `DOLLARS` in a day", HideDefault: true},
	}
}

func budgetFromFlags(c *kit.Call) *v1.Budget {
	return &v1.Budget{RunTokens: c.Int64("run-tokens"), RunUsd: c.Float("run-usd"), DayTokens: c.Int64("day-tokens"), DayUsd: c.Float("day-usd")}
}

// agentRecord returns what agentFlags say, and the fields that they set.
func agentRecord(c *kit.Call) (a *v1.AgentRecord, fields []string, err error) {
	a = &v1.AgentRecord{
		Name: c.String("name"), Instructions: c.String("instructions"), Model: home.AbsModel(c.String("model")), Budget: budgetFromFlags(c),
		Tools: strings.Fields(strings.ReplaceAll(strings.Join(c.StringSlice("tools"), " "), ",", " ")),
	}
	for _, root := range slices.DeleteFunc(c.StringSlice("workspace-root"), func(root string) bool { return root == "" }) {
		if root, err = filepath.Abs(home.ExpandTilde(root)); err != nil {
			return nil, nil, err
		}
		a.WorkspaceRoots = append(a.WorkspaceRoots, root)
	}
	names := strings.NewReplacer("workspace-root", "workspace_roots", "run-", "budget.run_", "day-", "budget.day_", "-", "_")
	for _, flag := range agentFlags() {
		if name := flag.Names()[0]; c.IsSet(name) {
			fields = append(fields, names.Replace(name))
		}
	}
	a.ApprovalMode, err = kit.EnumFlag[v1.ApprovalMode](c, "approval-mode")
	return a, fields, err
}

func listAgents(ctx context.Context, c *kit.Call) error {
	all, err := kit.Collect(c, func(size int32, token string) ([]*v1.AgentRecord, string, error) {
		res, err := c.Client.Gateway().ListAgents(ctx, &v1.ListAgentsRequest{PageSize: size, PageToken: token})
		return res.GetAgents(), res.GetNextPageToken(), err
	})
	if err != nil {
		return err
	}
	if health, err := c.Client.Gateway().GetHealth(ctx, &v1.GetHealthRequest{}); err == nil && health.ConfigProblem != "" {
		c.Err.Linef(output.Yellow, "The last good settings are in use until this is mended: %s", health.ConfigProblem)
	}
	return output.List(c.Printer, all, "There are no agents, so the built-in one serves. `palyra agents create NAME` adds one.", "KEY NAME MODEL MODE DEFAULT", func(a *v1.AgentRecord) []string {
		return []string{a.Key, a.Name, a.Model, output.Word(a.ApprovalMode), yesOrBlank(a.Default)}
	})
}

func yesOrBlank(yes bool) string {
	if yes {
		return "yes"
	}
	return ""
}

func describeBudget(b *v1.Budget) string {
	var limits []string
	for format, value := range map[string]float64{
		"%.0f tokens a run": float64(b.GetRunTokens()), "$%g a run": b.GetRunUsd(), "%.0f tokens a day": float64(b.GetDayTokens()), "$%g a day": b.GetDayUsd(),
	} {
		if value > 0 {
			limits = append(limits, fmt.Sprintf(format, value))
		}
	}
	slices.Sort(limits)
	return strings.Join(limits, ", ")
}

func printAgent(c *kit.Call, a *v1.AgentRecord, err error) error {
	if err != nil {
		return err
	}
	return c.Record(a, func(out *output.Stream) {
		out.Fields("key", a.Key, "id", a.Id.GetUlid(), "name", a.Name, "default", yesOrBlank(a.Default), "model", a.Model,
			"approval mode", output.Word(a.ApprovalMode), "workspace roots", strings.Join(a.WorkspaceRoots, ", "),
			"tools", strings.Join(a.Tools, ", "), "budget", describeBudget(a.Budget), "instructions", a.Instructions)
	})
}

func showAgent(ctx context.Context, c *kit.Call) error {
	res, err := c.Client.Gateway().GetAgent(ctx, &v1.GetAgentRequest{Agent: c.Arg(0)})
	return printAgent(c, res.GetAgent(), err)
}

func createAgent(ctx context.Context, c *kit.Call) error {
	a, _, err := agentRecord(c)
	if err != nil {
		return err
	}
	if a.Default = c.Bool("default"); a.Name == "" {
		a.Name = c.Arg(0)
	} else {
		a.Key = c.Arg(0)
	}
	res, err := c.Client.Gateway().CreateAgent(ctx, &v1.CreateAgentRequest{Agent: a})
	return printAgent(c, res.GetAgent(), err)
}

func updateAgent(ctx context.Context, c *kit.Call) error {
	a, fields, err := agentRecord(c)
	if err != nil || len(fields) == 0 {
		return cmp.Or(err, kit.Misuse(c.Command, "give at least one field to change"))
	}
	res, err := c.Client.Gateway().UpdateAgent(ctx, &v1.UpdateAgentRequest{Agent: c.Arg(0), Values: a, Fields: fields})
	return printAgent(c, res.GetAgent(), err)
}

func deleteAgent(ctx context.Context, c *kit.Call) error {
	if c.CanAsk() {
		if err := c.Confirm(ctx, fmt.Sprintf("Remove the agent %q from agents.toml?", c.Arg(0))); err != nil {
			return err
		}
	}
	res, err := c.Client.Gateway().DeleteAgent(ctx, &v1.DeleteAgentRequest{Agent: c.Arg(0)})
	if err != nil {
		return err
	}
	return c.Done(res, "Deleted the agent %s.", c.Arg(0))
}

func setDefaultAgent(ctx context.Context, c *kit.Call) error {
	res, err := c.Client.Gateway().SetDefaultAgent(ctx, &v1.SetDefaultAgentRequest{Agent: c.Arg(0)})
	if err != nil {
		return err
	}
	return c.Done(res.Agent, "The default agent is %s.", res.Agent.Key)
}

func bindAgent(ctx context.Context, c *kit.Call) error {
	channel, err := kit.EnumFlag[v1.Channel](c, "channel")
	if err != nil {
		return err
	}
	res, err := c.Client.Gateway().BindAgent(ctx, &v1.BindAgentRequest{Agent: c.Arg(0), Session: cmp.Or(c.Arg(1), c.String("session")), Channel: channel})
	if err != nil {
		return err
	}
	return c.Done(res.Binding, "Session %s now uses the agent %s.", res.Binding.SessionId.GetUlid(), res.Binding.Agent)
}

func unbindAgent(ctx context.Context, c *kit.Call) error {
	channel, err := kit.EnumFlag[v1.Channel](c, "channel")
	if err != nil {
		return err
	}
	res, err := c.Client.Gateway().UnbindAgent(ctx, &v1.UnbindAgentRequest{Session: cmp.Or(c.Arg(0), c.String("session")), Channel: channel})
	if err != nil {
		return err
	}
	return c.Done(res, "Bindings removed: %d.", res.Removed)
}

func listBindings(ctx context.Context, c *kit.Call) error {
	all, err := kit.Collect(c, func(size int32, token string) ([]*v1.AgentBinding, string, error) {
		res, err := c.Client.Gateway().ListAgentBindings(ctx, &v1.ListAgentBindingsRequest{PageSize: size, PageToken: token})
		return res.GetBindings(), res.GetNextPageToken(), err
	})
	if err != nil {
		return err
	}
	return output.List(c.Printer, all, "There are no bindings.", "SESSION PRINCIPAL CHANNEL AGENT", func(b *v1.AgentBinding) []string {
		return []string{b.SessionId.GetUlid(), b.Principal, cmp.Or(output.Word(b.Channel), "all"), b.Agent}
	})
}

func showIdentity(ctx context.Context, c *kit.Call) error {
	channel, err := kit.EnumFlag[v1.Channel](c, "channel")
	if err != nil {
		return err
	}
	res, err := c.Client.Gateway().ResolveAgent(ctx, &v1.ResolveAgentRequest{Session: cmp.Or(c.Arg(0), c.String("session")), Channel: cmp.Or(channel, v1.Channel_CHANNEL_CLI)})
	if err != nil {
		return err
	}
	why := map[v1.AgentSource]string{
		v1.AgentSource_AGENT_SOURCE_BINDING:  "the session's binding",
		v1.AgentSource_AGENT_SOURCE_DEFAULT:  "it is the default agent",
		v1.AgentSource_AGENT_SOURCE_FALLBACK: "the fallback, since there is no binding and no default agent",
	}[res.Source]
	return c.Record(res, func(out *output.Stream) {
		out.Fields("agent", res.Agent.Key, "id", res.Agent.Id.GetUlid(), "why", why, "principal", res.Principal, "approval mode", output.Word(res.ApprovalMode))
	})
}
