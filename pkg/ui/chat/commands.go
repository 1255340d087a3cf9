package chat

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode"

	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/text"
)

// Command is one chat command.
type Command struct {
	// Name has no slash.
	Name string
	// Hint names its arguments. Those in brackets are optional.
	Hint        string
	Description string
	// Moves says that it can change Chat.Session to another session, which a client tied to one cannot follow.
	Moves bool
	// Choices, if set, lists arguments that a client can offer when none was typed.
	Choices func(*Chat, context.Context) ([]Choice, error)

	run          func(c *Chat, ctx context.Context, args string) (Result, error)
	needsSession bool
	needsIdle    bool
}

// Choice is an argument that a command would take.
type Choice struct {
	// Args is what to pass. Name and Detail are plain text for people.
	Args, Name, Detail string
	Current            bool
}

// ScreenOnly reports whether the command makes sense only in the TUI, which implements it.
func (c Command) ScreenOnly() bool { return c.run == nil }

// Commands returns every command, in the order of the help. A feature joins
// with one line here and a file of its own.
func Commands() []Command {
	return []Command{
		{Name: "help", Description: "List the commands", run: (*Chat).help},
		{Name: "new", Description: "Start a new session", Moves: true, run: (*Chat).fresh},
		{Name: "session", Hint: "[session]", Description: "Open another session", Moves: true, run: (*Chat).session, Choices: (*Chat).sessions},
		{Name: "status", Description: "Show what waits for you, is running or has finished", run: (*Chat).status},
		{Name: "agent", Hint: "[agent]", Description: "Choose this session's agent", run: (*Chat).agent, Choices: (*Chat).agents},
		{Name: "model", Hint: "[model]", Description: "Choose this session's model", run: (*Chat).model, Choices: (*Chat).models},
		{Name: "mode", Hint: "[auto|ask|deny|allow]", Description: "Choose what runs unasked", run: (*Chat).mode, Choices: (*Chat).modes},
		{Name: "plan", Hint: "[prompt]", Description: "Have the agent plan before it changes anything", run: (*Chat).plan},
		{Name: "answer", Hint: "[text]", Description: "Answer the agent's question, or accept its plan as edited", run: (*Chat).answer, needsSession: true},
		{Name: "deny", Hint: "[reason]", Description: "Deny what waits for you, and say why", run: (*Chat).deny, needsSession: true},
		{Name: "shell", Hint: "command", Description: "Run a command yourself; the same as !command", run: (*Chat).shell},
		{Name: "diff", Hint: "[turn|session]", Description: "Show what the last turn changed, or the session", run: (*Chat).diff, needsSession: true},
		{Name: "review", Hint: "[branch]", Description: "Review the uncommitted work, or a branch", run: asPrompt("review")},
		{Name: "init", Hint: "[wishes]", Description: "Draft an AGENTS.md for this repository", run: asPrompt("init")},
		{Name: "workspace", Description: "Show the files that this session changed", run: (*Chat).workspace, needsSession: true},
		{Name: "undo", Description: "Take back the last turn and its changes to files", run: (*Chat).undo, needsSession: true, needsIdle: true},
		{Name: "redo", Description: "Bring back what was undone", run: (*Chat).redo, needsSession: true, needsIdle: true},
		{
			Name: "edit", Hint: "[number [new prompt]]", Description: "Change an earlier prompt, and go on from there",
			run: (*Chat).edit, Choices: (*Chat).earlierPrompts, needsSession: true, needsIdle: true,
		},
		{
			Name: "rollback", Hint: "[checkpoint]", Description: "Return to a checkpoint, after a preview",
			run: (*Chat).rollback, Choices: (*Chat).checkpoints, needsSession: true, needsIdle: true,
		},
		{Name: "checkpoint", Hint: "[label]", Description: "Mark a point to return to", run: (*Chat).checkpoint},
		{
			Name: "compact", Hint: "[what to keep|apply|undo]", Description: "Summarize older history, after a preview",
			run: (*Chat).compact, needsSession: true, needsIdle: true,
		},
		{Name: "branch", Hint: "[label]", Description: "Go on in a copy of this session", Moves: true, run: (*Chat).branch, needsSession: true},
		{Name: "retry", Hint: "[model]", Description: "Run the last prompt again", run: (*Chat).retry, needsSession: true},
		{Name: "stop", Description: "Stop this session's run", run: (*Chat).stop, needsSession: true},
		{Name: "resume", Description: "Wake this session's parked run", run: (*Chat).resume, needsSession: true},
		{Name: "queue", Hint: "[pause|resume|clear]", Description: "Show or manage the waiting prompts", run: (*Chat).queue, needsSession: true},
		{Name: "background", Hint: "[prompt]", Description: "Start a background task, or list them", run: (*Chat).background},
		{Name: "worktree", Hint: "[prompt]", Description: "Start a new session in a copy of this folder", Moves: true, run: (*Chat).worktree},
		{Name: "apply", Hint: "[undo|resolve|branch name]", Description: "Merge the copy's work into your files, after a preview", run: (*Chat).apply, needsSession: true},
		{Name: "discard", Description: "Put the copy's work aside", run: (*Chat).discard, needsSession: true},
		{Name: "until", Hint: "[command|off]", Description: "Have each prompt go on until a command succeeds", run: (*Chat).until},
		{Name: "attempts", Hint: "number prompt", Description: "Try a prompt in several copies", run: (*Chat).attempts},
		{Name: "jobs", Hint: "[number|stop number]", Description: "List, read or stop this session's jobs", run: (*Chat).jobs, needsSession: true},
		{Name: "attach", Hint: "[file|clear]", Description: "Attach a file to the next prompt", run: (*Chat).attach},
		{Name: "title", Hint: "title", Description: "Name this session", run: (*Chat).title},
		{Name: "usage", Description: "Show tokens and cost", run: (*Chat).usage, needsSession: true},
		{Name: "context", Description: "Show what fills the model's window", run: (*Chat).context},
		{Name: "search", Hint: "words", Description: "Search all sessions", run: (*Chat).search},
		{Name: "export", Hint: "[file]", Description: "Save this session as Markdown or JSON", run: (*Chat).export, needsSession: true},
		{Name: "memory", Hint: "[list|search words|add text|pin text]", Description: "Search or add to what the agent remembers", run: (*Chat).memory},
		{Name: "cron", Hint: "[list|next|run|pause|resume]", Description: "List, run or pause routines", run: (*Chat).cron},
		{Name: "mcp", Hint: "[server]", Description: "List the MCP servers, or try one", run: (*Chat).mcp},
		{Name: "browser", Hint: "[list|show|close]", Description: "List, see or close browser sessions", run: (*Chat).browser},
		{Name: "copy", Description: "Copy the last answer"},
		{Name: "settings", Description: "Change how the screen looks and behaves"},
		{Name: "exit", Description: "Quit; a run goes on"},
	}
}

// Parse returns the command that a line calls, and its arguments. Any other
// line, such as one that starts with a path, is a prompt.
func Parse(line string) (cmd Command, args string, ok bool) {
	if command, ok := strings.CutPrefix(line, "!"); ok && !strings.HasPrefix(command, "[") { // "![" begins an image
		line = "/shell " + command
	}
	line, ok = strings.CutPrefix(strings.TrimSpace(line), "/")
	if !ok {
		return Command{}, "", false
	}
	name, args := firstWord(line)
	name = cmp.Or(map[string]string{"quit": "exit", "cost": "usage", "clear": "new", "rewind": "edit"}[name], name)
	all := Commands()
	if i := slices.IndexFunc(all, func(c Command) bool { return c.Name == name }); i >= 0 {
		return all[i], args, true
	}
	return Command{}, "", false
}

// firstWord returns the first word of s in lower case, and the rest.
func firstWord(s string) (word, rest string) {
	if i := strings.IndexFunc(s, unicode.IsSpace); i >= 0 {
		s, rest = s[:i], strings.TrimSpace(s[i:])
	}
	return strings.ToLower(s), rest
}

// Do runs a command.
func (c *Chat) Do(ctx context.Context, cmd Command, args string) (Result, error) {
	switch {
	case cmd.ScreenOnly():
		return Result{}, fault.Invalid("/%s works only in `palyra tui`", cmd.Name)
	case cmd.Hint == "" && args != "":
		return Result{}, fault.Invalid("/%s takes no arguments", cmd.Name)
	case args == "" && cmd.NeedsArgs():
		return Result{}, fault.Invalid("write it as /%s %s", cmd.Name, strings.ToUpper(cmd.Hint))
	case cmd.needsSession && c.Session == "":
		return Result{}, errNoSession
	case args == "" && cmd.Choices != nil:
		return c.listChoices(ctx, cmd)
	case cmd.needsIdle:
		if err := c.idle(ctx); err != nil {
			return Result{}, err
		}
	}
	return cmd.run(c, ctx, args)
}

// NeedsArgs reports whether the command cannot run without arguments.
func (c Command) NeedsArgs() bool { return c.Hint != "" && c.Hint[0] != '[' }

func (c *Chat) listChoices(ctx context.Context, cmd Command) (Result, error) {
	choices, err := cmd.Choices(c, ctx)
	return listed(choices, err, "There is nothing to choose from.", func(choice Choice) string {
		line := text.Code("/" + cmd.Name + " " + choice.Args)
		if choice.Name != choice.Args {
			line += " " + plain(choice.Name)
		}
		if choice.Current {
			line += " **(current)**"
		}
		return line + aside(choice.Detail)
	})
}

// Help lists commands as Markdown.
func Help(commands []Command) string {
	var rows [][]string
	for _, c := range commands {
		rows = append(rows, []string{text.Code(strings.TrimSpace("/" + c.Name + " " + strings.ReplaceAll(c.Hint, "|", `\|`))), plain(c.Description)})
	}
	return table([]string{"Command", "What it does"}, rows)
}

// Portable returns the commands for a client with no screen of its own and one session, such as an editor.
func Portable() []Command {
	return slices.DeleteFunc(Commands(), func(c Command) bool { return c.ScreenOnly() || c.Moves })
}

func (c *Chat) help(ctx context.Context, _ string) (Result, error) {
	own, _ := c.Own(ctx) // the rest is of use without them
	return Result{Text: Help(append(Portable(), own...))}, nil
}
