package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"
	"google.golang.org/protobuf/types/known/structpb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
)

func policyCommand() *cli.Command {
	explain := kit.Command("explain", "[COMMAND...]", "Say what a shell command, or a call to another tool, would get, and why", nil,
		&cli.StringFlag{Name: "tool", Value: "shell", Usage: "the tool's `NAME`"},
		&cli.StringFlag{Name: "input", Usage: "the tool's arguments, as `JSON`"},
		namedSessionFlag("count this `SESSION`'s workspace, grants and history"),
		&cli.StringFlag{Name: "agent", Usage: "the `AGENT` that calls"}, workspaceFlag(), modeFlag())
	explain.StopOnNthArg = new(1)
	explain.Action = func(ctx context.Context, cmd *cli.Command) error {
		words, err := takeOwnFlags(cmd)
		if err != nil {
			return err
		}
		return kit.Action(0, kit.AnyNumber, func(ctx context.Context, c *kit.Call) error { return explainPolicy(ctx, c, words) })(ctx, cmd)
	}
	return kit.Group("policy", "See what the rules allow", explain)
}

// takeOwnFlags returns the words of the command to explain. Its flags stay with
// it, save those at the very end that explain has itself; after -- it keeps those too.
func takeOwnFlags(cmd *cli.Command) ([]string, error) {
	words := cmd.Args().Slice()
	if raw := cmd.Lineage()[1].Args().Slice(); len(raw) > len(words) && raw[len(raw)-len(words)-1] == "--" {
		return words, nil
	}
	for len(words) > 1 {
		at := len(words) - 1
		flag, value, joined := strings.Cut(words[at], "=")
		if !joined || !strings.HasPrefix(flag, "--") {
			at, flag, value = at-1, words[at-1], words[at]
		}
		if at == 0 || !isOwnFlag(cmd, flag, value) {
			break
		}
		if err := cmd.Set(strings.TrimLeft(flag, "-"), value); err != nil {
			return nil, kit.Misuse(cmd, flag+": "+err.Error())
		}
		words = words[:at]
	}
	return words, nil
}

func isOwnFlag(cmd *cli.Command, flag, value string) bool {
	if flag == "-o" || flag == "--output" { // many commands have these, for a file
		return isFormat(value)
	}
	name, long := strings.CutPrefix(flag, "--")
	return long && name != "help" && slices.ContainsFunc(cmd.Flags, func(f cli.Flag) bool { return slices.Contains(f.Names(), name) })
}

// shellLine joins words, putting back the quotes that the user's shell took off.
func shellLine(words []string) string {
	if len(words) == 1 {
		return words[0]
	}
	quoted := slices.Clone(words)
	for i, word := range words {
		if word == "" || strings.ContainsAny(word, " \t\n'\"") {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

func explainPolicy(ctx context.Context, c *kit.Call, words []string) (err error) {
	req := &v1.ExplainPolicyRequest{Tool: c.String("tool"), Session: c.String("session"), Agent: c.String("agent"), Caller: c.Client.Caller, Input: new(structpb.Struct)}
	argument, value := "path", strings.Join(words, " ")
	if req.Tool == "shell" {
		argument, value = "command", shellLine(words)
	}
	switch {
	case c.IsSet("input") == (len(words) > 0):
		return kit.Misuse(c.Command, `give a command, as in: palyra policy explain git push; or else --tool and --input`)
	case len(words) > 0:
		req.Input.Fields = map[string]*structpb.Value{argument: structpb.NewStringValue(text.Valid(value))}
	default:
		if err := req.Input.UnmarshalJSON([]byte(c.String("input"))); err != nil {
			return fault.Invalid("--input is not a JSON object: %w", err)
		}
	}
	if req.ApprovalMode, err = kit.EnumFlag[v1.ApprovalMode](c, "approval-mode"); err != nil {
		return err
	}
	if req.Workspace, err = workspaceOf(c); err != nil {
		return err
	}
	res, err := c.Client.Approvals().ExplainPolicy(ctx, req)
	if err != nil {
		return err
	}
	return c.Record(res, func(out *output.Stream) {
		out.Fields("verdict", output.Word(res.Verdict), "why", res.Reason, "rule", res.Rule, "risk", output.Word(res.Risk),
			"mode", output.Word(res.ApprovalMode), "a grant saves", strings.Join(res.GrantRules, "; "))
		if len(res.Parts) > 1 {
			rows := [][]string{{"PART", "VERDICT", "RULE"}}
			for _, part := range res.Parts {
				rows = append(rows, []string{text.Line(part.Text, 60), output.Word(part.Verdict), part.Rule})
			}
			out.Print(output.Plain, "\n")
			out.Table(rows)
		}
	})
}
