package chat

import (
	"context"
	"path/filepath"
	"slices"

	"connectrpc.com/connect"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
)

// Open puts the chat where a request would run. It makes no session, and calls
// the daemon only if the request names a session or an agent.
func (c *Chat) Open(ctx context.Context, req *v1.RunRequest) error {
	workspace, err := filepath.EvalSymlinks(req.Workspace)
	if err != nil {
		return fault.Invalid("the workspace %s is not a folder that exists; create it, or choose another", req.Workspace)
	}
	s, err := c.find(ctx, req, workspace)
	if err != nil {
		return err
	}
	if c.Key, c.Workspace = req.SessionKey, workspace; s != nil {
		c.open(s)
	}
	if req.Worktree && s != nil && s.Worktree == nil {
		return fault.State("that session works in %s itself, and cannot move to a copy; start a new session for that", s.Workspace)
	}
	c.Worktree = req.Worktree && s == nil
	c.Until = req.Until
	c.AddedFolders = req.AddedFolders
	if c.Agent, c.Model, c.Mode = req.Agent, req.Model, req.ApprovalMode; c.Agent != "" {
		_, err = c.agentNamed(ctx, c.Agent)
	}
	return err
}

// find returns the session that a request means, or nil for a new one.
func (c *Chat) find(ctx context.Context, req *v1.RunRequest, workspace string) (*v1.Session, error) {
	switch {
	case req.SessionId != nil && req.SessionKey != "" || req.ContinueLatest && (req.SessionId != nil || req.SessionKey != ""):
		return nil, fault.Invalid("choose the session in one way: by id, by key, or as the latest")
	case req.SessionId != nil:
		found, err := c.Client.Sessions().GetSession(ctx, &v1.GetSessionRequest{Session: req.SessionId.Ulid})
		return found.GetSession(), err
	case req.SessionKey != "":
		found, err := c.Client.Sessions().ResolveSession(ctx, &v1.ResolveSessionRequest{Session: req.SessionKey})
		if i := slices.IndexFunc(found.GetCandidates(), func(s *v1.Session) bool { return s.Key == req.SessionKey }); i >= 0 {
			return found.Candidates[i], nil
		} else if connect.CodeOf(err) != connect.CodeNotFound {
			return nil, err
		}
	case req.ContinueLatest:
		latest, err := c.Client.Sessions().ListSessions(ctx, &v1.ListSessionsRequest{Workspace: workspace, PageSize: 1})
		if err != nil {
			return nil, err
		}
		if len(latest.Sessions) == 0 {
			return nil, fault.NotFound("there is no session to continue in %s; start one first", workspace)
		}
		return latest.Sessions[0], nil
	}
	return nil, nil
}

// agentNamed returns an agent. A session that is yet to be made moves to the agent's folders, if it is outside them.
func (c *Chat) agentNamed(ctx context.Context, name string) (*v1.AgentRecord, error) {
	found, err := c.Client.Gateway().GetAgent(ctx, &v1.GetAgentRequest{Agent: name})
	holds := func(root string) bool {
		root, _ = filepath.EvalSymlinks(root)
		return Relative(root, c.Workspace) != c.Workspace
	}
	if roots := found.GetAgent().GetWorkspaceRoots(); c.Session == "" && len(roots) > 0 && !slices.ContainsFunc(roots, holds) {
		c.Workspace = roots[0]
	}
	return found.GetAgent(), err
}
