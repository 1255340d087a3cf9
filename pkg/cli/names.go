package cli

import (
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/palyra/palyra/pkg/cron/schedule"
)

// synonyms are words that people try for one thing. A command answers to all
// those on its line, and its help shows only its own.
const synonyms = `list ls
show get
create add
put set add
update edit
delete remove rm revoke unset
abort cancel
sessions session
approvals approval
models model
tokens token
hooks hook
node nodes
canvas canvases
memory memories
cron routine routines
vault secret secrets
checkpoint checkpoints
backup backups`

// meant returns the name of the command that a word stands for, or else the word.
func meant(commands []*cli.Command, word string) string {
	if slices.ContainsFunc(commands, func(c *cli.Command) bool { return c.HasName(word) }) {
		return word
	}
	for line := range strings.Lines(synonyms) {
		if words := strings.Fields(line); slices.Contains(words, word) {
			for _, c := range commands {
				if slices.Contains(words, c.Name) {
					return c.Name
				}
			}
		}
	}
	return word
}

// spellOut returns a command line with each synonym replaced by its command's name.
func spellOut(cmd *cli.Command, args []string) []string {
	args = slices.Clone(args)
	for i := 1; i < len(args) && cmd != nil; i++ {
		switch flag, _, joined := strings.Cut(args[i], "="); {
		case flag != "--output" && flag != "-o":
			args[i] = meant(cmd.Commands, args[i])
			cmd = cmd.Command(args[i])
		case !joined:
			i++
		}
	}
	return args
}

// addUsualFlags lets a script give --limit to every list and --yes to every
// removal, without knowing which lists are long and which removals ask.
func addUsualFlags(cmd *cli.Command) {
	var flag cli.Flag
	switch cmd.Name {
	case "list", "bindings":
		flag = &cli.IntFlag{Name: "limit", Aliases: []string{"n"}, Usage: "list at most `N`", DefaultText: "all"}
	case "delete", "remove", "revoke":
		flag = &cli.BoolFlag{Name: "yes", Aliases: []string{"y"}, Hidden: true}
	default:
		return
	}
	if !slices.ContainsFunc(cmd.Flags, func(f cli.Flag) bool { return f.Names()[0] == flag.Names()[0] }) {
		cmd.Flags = append(cmd.Flags, flag)
	}
}

// durationFlag is a length of time, written as in config.toml: 90s, 2h or 7d.
// An empty fallback means that the flag has no default.
func durationFlag(name, usage, fallback string) cli.Flag {
	return &cli.StringFlag{Name: name, Usage: usage, Value: fallback, DefaultText: fallback, Validator: func(value string) error {
		_, err := schedule.ParseDuration(value)
		return err
	}}
}

// duration returns the value of a durationFlag, or zero.
func (c *call) duration(name string) time.Duration {
	d, _ := schedule.ParseDuration(c.String(name))
	return d
}
