package chat

import (
	"context"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/text"
)

// This file has the commands that are prompts. The daemon says what each stands for, so they work in `agent run` too.

// asPrompt returns the run function of a command that is sent as it was typed.
func asPrompt(name string) func(*Chat, context.Context, string) (Result, error) {
	return func(c *Chat, ctx context.Context, args string) (Result, error) {
		run, err := c.Send(ctx, strings.TrimSpace("/"+name+" "+args), v1.Delivery_DELIVERY_QUEUE)
		return Result{Run: run}, err
	}
}

// Own returns the commands and skills of the repository and of the user, but for those whose name Palyra has taken.
func (c *Chat) Own(ctx context.Context) (own []Command, _ error) {
	if c.Workspace == "" {
		return nil, nil
	}
	all, err := c.Client.Sessions().ListCommands(ctx, &v1.ListCommandsRequest{Workspace: c.Workspace, PageSize: MaxListed})
	for _, found := range all.GetCommands() {
		if _, _, taken := Parse("/" + found.Name); !taken {
			// Whatever its author hints at, it can be called with anything or nothing.
			hint := "[" + strings.Trim(text.Line(found.Hint, 60), "[]") + "]"
			if found.Hint == "" {
				hint = "[arguments]"
			}
			own = append(own, Command{Name: found.Name, Hint: hint, Description: text.Line(found.Description, 200), run: asPrompt(found.Name)})
		}
	}
	return own, err
}

// shell has the daemon run the user's own command. The attachments wait for the next prompt.
func (c *Chat) shell(ctx context.Context, line string) (Result, error) {
	waiting := c.Attachments
	c.Attachments = nil
	req := c.request(&v1.MessageEnvelope{Text: "!" + line})
	req.Command = true
	run, err := c.start(ctx, req)
	c.Attachments = waiting
	return Result{Run: run}, err
}

func (c *Chat) plan(ctx context.Context, prompt string) (Result, error) {
	result, err := c.mode(ctx, "deny")
	if err != nil || prompt == "" {
		return result, err
	}
	result.Run, err = c.Send(ctx, prompt, v1.Delivery_DELIVERY_QUEUE)
	return result, err
}
