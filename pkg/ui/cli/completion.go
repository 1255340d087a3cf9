package cli

import (
	"context"
	"embed"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
)

// The scripts are our own, because the library's script for bash evaluates the
// line being typed: a Tab after "> report.html" would empty that file.
//
//go:embed completions
var completions embed.FS

func completionCommands() []*cli.Command {
	return []*cli.Command{
		{Name: "completion", ArgsUsage: "SHELL", Usage: "Print the completion script for bash, zsh or fish", Action: kit.Local(1, 1, printCompletion)},
		{Name: "__complete", Usage: "List what the last word could be", Hidden: true, SkipFlagParsing: true, Action: kit.Local(0, kit.AnyNumber, complete)},
	}
}

func printCompletion(_ context.Context, cmd *cli.Command, p *output.Printer) error {
	script, err := completions.ReadFile("completions/palyra." + cmd.Args().First())
	if err != nil {
		return kit.Misuse(cmd, "the shells are bash, zsh and fish")
	}
	p.Out.Print(output.Plain, string(script))
	return nil
}

// complete prints a line for each candidate: the word, a tab and what it means.
// Where it prints none, the scripts offer files.
func complete(_ context.Context, cmd *cli.Command, p *output.Printer) error {
	words := cmd.Args().Slice()
	if len(words) == 0 || slices.Contains(words[:len(words)-1], "--") {
		return nil
	}
	current := words[len(words)-1]
	for _, line := range candidates(cmd.Root(), words[:len(words)-1], current) {
		if strings.HasPrefix(line, current) {
			p.Out.Print(output.Plain, line+"\n")
		}
	}
	return nil
}

func candidates(root *cli.Command, before []string, current string) (lines []string) {
	at, flags := root, root.Flags
	var valueOf cli.Flag
	for _, word := range before {
		if valueOf != nil {
			valueOf = nil
		} else if strings.HasPrefix(word, "-") {
			valueOf = flagWithValue(flags, strings.TrimLeft(word, "-"))
		} else if sub := at.Command(kit.Meant(at.Commands, word)); sub != nil {
			at, flags = sub, slices.Concat(sub.VisibleFlags(), root.Flags[:1])
		}
	}
	switch {
	case valueOf != nil:
		return choices(valueOf.Names()[0])
	case strings.HasPrefix(current, "-"):
		for _, flag := range flags {
			lines = append(lines, "--"+flag.Names()[0]+"\t"+strings.ReplaceAll(flag.(cli.DocGenerationFlag).GetUsage(), "`", ""))
		}
		return lines
	}
	for _, sub := range at.VisibleCommands() {
		lines = append(lines, sub.Name+"\t"+sub.Usage)
	}
	return append(lines, choices(at.Name)...)
}

func flagWithValue(flags []cli.Flag, name string) cli.Flag {
	for _, flag := range flags {
		if slices.Contains(flag.Names(), name) && flag.(cli.DocGenerationFlag).TakesValue() {
			return flag
		}
	}
	return nil
}

// choices returns the fixed words that follow a flag or a command.
func choices(name string) []string {
	return strings.Fields(map[string]string{
		"output": "text json ndjson", "approval-mode": "auto ask deny allow", "auto-resume": "never on-continuation", "completion": "bash zsh fish",
	}[name])
}
