package chat

import (
	"context"
	"net/http"
	"slices"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/client"
)

// Remote offers the commands to a client that cannot link this package, such as
// the web console. It runs in the daemon, and keeps nothing between commands.
type Remote struct{}

// offered leaves out the commands that would read or write the daemon's files for a client that is elsewhere.
func offered(cmd Command) bool {
	return !cmd.ScreenOnly() && cmd.Name != "attach" && cmd.Name != "export"
}

func (Remote) open(ctx context.Context, api http.RoundTripper, session string) (*Chat, error) {
	c := &Chat{Client: client.Through(api), Channel: v1.Channel_CHANNEL_CONSOLE}
	found, err := c.Client.Sessions().GetSession(ctx, &v1.GetSessionRequest{Session: session})
	if err == nil {
		c.open(found.Session)
	}
	return c, err
}

// List returns the commands that Run takes in a session.
func (r Remote) List(ctx context.Context, api http.RoundTripper, session string) (all []*v1.PromptCommand, _ error) {
	c, err := r.open(ctx, api, session)
	if err != nil {
		return nil, err
	}
	own, _ := c.Own(ctx) // the rest is of use without them
	for _, cmd := range slices.Concat(Commands(), own) {
		if offered(cmd) {
			all = append(all, &v1.PromptCommand{Name: cmd.Name, Hint: cmd.Hint, Description: cmd.Description})
		}
	}
	return all, nil
}

// Run runs a command.
func (r Remote) Run(ctx context.Context, api http.RoundTripper, req *v1.RunChatCommandRequest) (*v1.RunChatCommandResponse, error) {
	c, err := r.open(ctx, api, req.Session)
	if err != nil {
		return nil, err
	}
	c.Attachments, c.Until = req.Attachments, req.Until
	res := new(v1.RunChatCommandResponse)
	switch cmd, args, known := Parse(req.Line); {
	case !known:
		err = c.sendOwn(ctx, strings.TrimSpace(req.Line))
	case !offered(cmd):
		err = fault.Invalid("/%s is for a client to do by itself", cmd.Name)
	case args == "" && cmd.Choices != nil:
		res, err = c.choose(ctx, cmd)
	default:
		res, err = c.respond(ctx, cmd, args)
	}
	if err != nil {
		return nil, err
	}
	res.Attachments, res.Until = c.Attachments, c.Until
	if c.Session != "" {
		res.SessionId = &v1.CanonicalId{Ulid: c.Session}
	}
	return res, nil
}

func (c *Chat) sendOwn(ctx context.Context, line string) error {
	if !strings.HasPrefix(line, "/") {
		return fault.Invalid("a command begins with / or !; StartRun sends a prompt")
	}
	if err := c.CheckOwn(ctx, line); err != nil {
		return err
	}
	_, err := c.Send(ctx, line, v1.Delivery_DELIVERY_QUEUE)
	return err
}

func (c *Chat) choose(ctx context.Context, cmd Command) (*v1.RunChatCommandResponse, error) {
	choices, err := cmd.Choices(c, ctx)
	res := new(v1.RunChatCommandResponse)
	if len(choices) == 0 {
		res.Text = "There is nothing to choose from."
	}
	for _, choice := range choices {
		res.Choices = append(res.Choices, &v1.ChatChoice{
			Name: choice.Name, Detail: choice.Detail, Line: "/" + cmd.Name + " " + choice.Args, Current: choice.Current,
		})
	}
	return res, err
}

func (c *Chat) respond(ctx context.Context, cmd Command, args string) (*v1.RunChatCommandResponse, error) {
	result, err := c.Do(ctx, cmd, args)
	res := &v1.RunChatCommandResponse{Text: result.Text, Draft: result.Draft}
	if confirm := result.Confirm; confirm != nil {
		res.Text = confirm.Preview
		res.Choices = []*v1.ChatChoice{{Name: strings.TrimSuffix(confirm.Question, "?"), Line: confirm.Line}}
	}
	return res, err
}
