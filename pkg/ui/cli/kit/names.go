package kit

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v3"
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
channels channel
node nodes
canvas canvases
memory memories
cron routine routines
vault secret secrets
checkpoint checkpoints
backup backups`

// Meant returns the name of the command that a word stands for, or else the word.
func Meant(commands []*cli.Command, word string) string {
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

// SpellOut returns a command line with each synonym replaced by its command's name.
func SpellOut(cmd *cli.Command, args []string) []string {
	args = slices.Clone(args)
	for i := 1; i < len(args) && cmd != nil; i++ {
		switch flag, _, joined := strings.Cut(args[i], "="); {
		case flag != "--output" && flag != "-o":
			args[i] = Meant(cmd.Commands, args[i])
			cmd = cmd.Command(args[i])
		case !joined:
			i++
		}
	}
	return args
}
