// Package messenger is the client behind a chat channel, such as Telegram. It runs in the
// daemon, with the commands of package chat and the view of package fold that every client has.
package messenger

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/client"
	"github.com/palyra/palyra/pkg/ui/chat"
)

// Messenger keeps nothing: where a chat is comes with each message.
type Messenger struct{}

// withheld leaves out the commands that would touch the daemon's machine past policy and the sandbox.
func withheld(cmd chat.Command) bool {
	return cmd.ScreenOnly() || slices.Contains([]string{"attach", "export", "shell"}, cmd.Name)
}

func commands() []chat.Command { return slices.DeleteFunc(chat.Commands(), withheld) }

// Commands lists those that Hear takes.
func (Messenger) Commands() (all []*v1.PromptCommand) {
	for _, cmd := range commands() {
		all = append(all, &v1.PromptCommand{Name: cmd.Name, Hint: cmd.Hint, Description: cmd.Description})
	}
	return all
}

// Hear runs a command or starts a run, moves place along, and returns Markdown to say, if any.
func (Messenger) Hear(ctx context.Context, api http.RoundTripper, place *v1.ChatPlace, req *v1.RunRequest) (string, error) {
	c := &chat.Chat{
		Client: client.Through(api), Channel: v1.Channel_CHANNEL_CHAT, Notify: req.Notify, RunID: req.RunId,
		Session: place.SessionId.GetUlid(), Agent: place.Agent, Model: place.Model, Mode: place.ApprovalMode, Workspace: place.Workspace,
		Origin: place.Origin, Worktree: place.Worktree, Until: place.Until,
		Attachments: req.Message.Attachments, Untrusted: req.Message.Untrusted,
	}
	reply, err := hear(ctx, c, req.Message.Text)
	place.SessionId = ids.ID(c.Session).Proto()
	place.Agent = c.Agent
	place.Model = c.Model
	place.ApprovalMode = c.Mode
	place.Workspace = c.Workspace
	place.Origin = c.Origin
	place.Worktree = c.Worktree
	place.Until = c.Until
	if err != nil {
		return "", errors.New(client.Message(err))
	}
	return reply, nil
}

func hear(ctx context.Context, c *chat.Chat, line string) (string, error) {
	// A path is no command, and nor is the "!" that is one at a keyboard.
	word, _, _ := strings.Cut(strings.Join(strings.Fields(line), " "), " ")
	if strings.LastIndexByte(word, '/') != 0 {
		return send(ctx, c, line)
	}
	cmd, args, known := chat.Parse(line)
	switch {
	case word == "/start": // what an app sends when its user opens the chat
		return "Write what you would like done. /help lists the commands.", nil
	case !known:
		if err := c.CheckOwn(ctx, line); err != nil {
			return "There is no such command. /help lists them.", nil
		}
		return send(ctx, c, line)
	case withheld(cmd):
		return "That command works only at a keyboard. Ask the agent instead, and send files as you would to anybody.", nil
	case cmd.Name == "help":
		own, _ := c.Own(ctx) // the rest is of use without them
		return help(append(commands(), own...)), nil
	case cmd.Name == "model" && listsModels(args):
		return models(ctx, c, args)
	case cmd.Name == "stop" && args == "":
		return stop(ctx, c, cmd)
	}
	return do(ctx, c, cmd, args)
}

// help leaves each name bare, since an app makes that a link which sends it.
func help(all []chat.Command) string {
	var lines []string
	for _, cmd := range all {
		call := "/" + cmd.Name
		if cmd.Hint != "" {
			call += " `" + strings.ReplaceAll(cmd.Hint, "`", "'") + "`"
		}
		lines = append(lines, call+" · "+cmd.Description)
	}
	return strings.Join(lines, "\n")
}

func send(ctx context.Context, c *chat.Chat, prompt string) (string, error) {
	run, err := c.Send(ctx, prompt, v1.Delivery_DELIVERY_QUEUE)
	if err != nil || run.State != v1.RunState_RUN_STATE_QUEUED {
		return "", err
	}
	// A prompt that only waits for a run at work needs no word.
	switch s := sessionOf(ctx, c); {
	case s.GetState() == v1.RunState_RUN_STATE_WAITING_APPROVAL:
		return "This waits its turn behind a question. Answer that with its buttons, or with /deny or /stop.", nil
	case s.GetState() == v1.RunState_RUN_STATE_PARKED:
		return "This waits its turn behind a run that is parked. Send /resume or /stop.", nil
	case s.GetQueuePaused():
		return "This waits in a queue that is paused. Send `/queue resume`.", nil
	}
	return "", nil
}

func do(ctx context.Context, c *chat.Chat, cmd chat.Command, args string) (string, error) {
	before := c.Session
	result, err := c.Do(ctx, cmd, args)
	switch {
	case err != nil:
		return "", err
	case cmd.Name == "new":
		keepAgent(ctx, c, before)
		return "Your next message begins a new session." + leftBehind(ctx, c, before), nil
	case result.Draft != "":
		return result.Text + "\n\nThis was the prompt. Send it as you would like it:\n\n" + text.Fenced("", result.Draft), nil
	case c.Session != before && result.Run == nil:
		return cmp.Or(result.Text, "This chat now goes on in that session.") + leftBehind(ctx, c, before), nil
	}
	return result.Text, nil
}

// keepAgent has a chat's next session begin with the agent that was chosen for its last.
func keepAgent(ctx context.Context, c *chat.Chat, last string) {
	resolved, _ := c.Client.Gateway().ResolveAgent(ctx, &v1.ResolveAgentRequest{Session: last, Channel: c.Channel})
	if resolved.GetSource() == v1.AgentSource_AGENT_SOURCE_BINDING {
		c.Agent = resolved.Agent.Key
	}
}
