// Package chat is the one registry of chat commands, such as /undo. Each has a
// text form over the client, which editors use as it is and the TUI dresses up.
package chat

import (
	"cmp"
	"context"
	"fmt"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/client"
)

// Chat is one client's place in a conversation. Commands change it, so it
// serves one caller at a time; a copy is independent of the original.
type Chat struct {
	Client  *client.Client
	Channel v1.Channel
	// Session is the session's id. It is empty until the first prompt makes one.
	Session string
	// Key is for the session that the first prompt makes.
	Key       string
	Workspace string
	// Origin is the folder that Workspace is a copy of, if it is one. Worktree asks for one, for the session that the first prompt makes.
	Origin   string
	Worktree bool
	// Until is the command that each prompt has to make succeed, if any.
	Until string
	// Agent, Model and Mode, where set, go with each prompt. A new session takes them over.
	Agent, Model string
	Mode         v1.ApprovalMode
	// AddedFolders go with each prompt.
	AddedFolders []string
	// Attachments go with the next prompt.
	Attachments []*v1.Attachment
	// Untrusted says that they are other people's content.
	Untrusted bool
	// Notify is where a client that does not watch its runs is told of them.
	Notify string
	// RunID, if set, is the id of the next run, for a client that must start it only once.
	RunID *v1.CanonicalId

	// visiting says that the user's own chat is in another session, so a command that they type would not act on this one.
	visiting bool
}

var errNoSession = fault.State("nothing has happened in this chat yet; send a prompt first, or open a session with /session")

func (c *Chat) request(message *v1.MessageEnvelope) *v1.RunRequest {
	message.Attachments = append(message.Attachments, c.Attachments...)
	message.Origin = &v1.Origin{Channel: c.Channel}
	message.Untrusted = c.Untrusted
	return &v1.RunRequest{
		Message: message, Workspace: c.Workspace, AddedFolders: c.AddedFolders, Agent: c.Agent, Model: c.Model, ApprovalMode: c.Mode,
		Notify: c.Notify, RunId: c.RunID, Worktree: c.Worktree, Until: c.Until,
	}
}

// Send starts a run with a prompt and the waiting attachments, in a new session if there is none.
func (c *Chat) Send(ctx context.Context, prompt string, delivery v1.Delivery) (*v1.Run, error) {
	req := c.request(&v1.MessageEnvelope{Text: prompt})
	req.Delivery = delivery
	req.Attended = true
	return c.start(ctx, req)
}

// start starts a run in this chat's session.
func (c *Chat) start(ctx context.Context, req *v1.RunRequest) (*v1.Run, error) {
	req.SessionKey = c.Key
	if req.Command {
		req.Until = ""
	}
	if c.Session != "" {
		req.SessionId, req.SessionKey, req.Workspace = &v1.CanonicalId{Ulid: c.Session}, "", ""
	}
	run, err := c.Client.StartRun(ctx, req)
	if err != nil {
		return nil, err
	}
	if c.Attachments = nil; c.Session == "" {
		if run.InWorktree {
			c.Origin = c.Workspace
		}
		c.Worktree = false
		c.Session, c.Key, c.Agent, c.Workspace = run.SessionId.GetUlid(), "", "", run.Workspace
		if c.Model != "" || c.Mode != 0 {
			// If this fails, both still go with each prompt.
			if _, err := c.Client.Sessions().UpdateSession(ctx, &v1.UpdateSessionRequest{Session: c.Session, Model: &c.Model, ApprovalMode: &c.Mode}); err == nil {
				c.Model, c.Mode = "", 0
			}
		}
	}
	return run, nil
}

// open moves to a session, whose own settings then hold.
func (c *Chat) open(s *v1.Session) {
	*c = Chat{
		Client: c.Client, Channel: c.Channel, Notify: c.Notify, RunID: c.RunID, Untrusted: c.Untrusted,
		Session: s.Id.GetUlid(), Workspace: s.Workspace, Origin: s.Worktree.GetOrigin(),
	}
}

// ensure makes the session, for a command that needs one before the first prompt.
func (c *Chat) ensure(ctx context.Context) error {
	if c.Session != "" {
		return nil
	}
	made, err := c.Client.Sessions().CreateSession(ctx, &v1.CreateSessionRequest{
		Key: c.Key, Workspace: c.Workspace, Agent: c.Agent, Model: c.Model, ApprovalMode: c.Mode, Channel: c.Channel, Worktree: c.Worktree,
	})
	if err == nil {
		before := *c
		c.open(made.Session)
		c.Attachments = before.Attachments
		c.AddedFolders = before.AddedFolders
		c.Until = before.Until
	}
	return err
}

// Setting is what the next prompt would run with.
type Setting struct {
	// Session is nil before the first prompt.
	Session *v1.Session
	Agent   string
	// Model is a profile's name or provider/model, or empty for the default.
	Model string
	Mode  v1.ApprovalMode
}

// Setting asks the daemon what the next prompt would run with.
func (c *Chat) Setting(ctx context.Context) (Setting, error) {
	var s *v1.Session
	if c.Session != "" {
		found, err := c.Client.Sessions().GetSession(ctx, &v1.GetSessionRequest{Session: c.Session})
		if err != nil {
			return Setting{}, err
		}
		s = found.Session
	}
	resolved, err := c.Client.Gateway().ResolveAgent(ctx, &v1.ResolveAgentRequest{Session: c.Session, Channel: c.Channel})
	if err != nil {
		return Setting{}, err
	}
	agent, mode := resolved.Agent, resolved.ApprovalMode
	if c.Agent != "" {
		found, err := c.Client.Gateway().GetAgent(ctx, &v1.GetAgentRequest{Agent: c.Agent})
		if err != nil {
			return Setting{}, err
		}
		agent, mode = found.Agent, cmp.Or(s.GetApprovalMode(), found.Agent.ApprovalMode, mode)
	}
	return Setting{Session: s, Agent: agent.GetKey(), Model: cmp.Or(c.Model, s.GetModel(), agent.GetModel()), Mode: cmp.Or(c.Mode, mode)}, nil
}

// Name returns what people call a session.
func Name(s *v1.Session) string { return cmp.Or(s.GetLabel(), s.GetKey(), s.GetTitle(), "new session") }

// Result is what a command did.
type Result struct {
	// Text is Markdown, complete in itself.
	Text string
	// Run is a run that the command started in this chat's session, to be followed.
	Run *v1.Run
	// Draft is a prompt for the user to change and send.
	Draft string
	// Confirm is set when the command only showed what it would do.
	Confirm *Confirm
}

// Confirm is a preview and the way to go ahead, for a client that can ask.
type Confirm struct {
	Question string
	// Preview is Markdown.
	Preview string
	// Line is the command that goes ahead.
	Line string
}

func said(format string, args ...any) (Result, error) {
	return Result{Text: fmt.Sprintf(format, args...)}, nil
}

func preview(c Confirm) (Result, error) {
	return Result{Text: fmt.Sprintf("%s\n\n%s To go ahead, send %s.", c.Preview, c.Question, text.Code(c.Line)), Confirm: &c}, nil
}
