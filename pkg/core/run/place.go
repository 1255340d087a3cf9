package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/core/agent"
	"github.com/palyra/palyra/pkg/core/session"
	"github.com/palyra/palyra/pkg/store"
)

// placer settles where a run goes, and in which approval mode.
type placer struct{ cfg *Config }

// placement is where a run goes: its session, its agent and its folders.
type placement struct {
	session *v1.Session
	isNew   bool // the session is not stored yet
	bind    bool // the new session keeps this agent
	subtask bool // a run delegated it
	// enclosed keeps it from the rest of a repository that a root is only a part of.
	enclosed bool
	agent    *v1.AgentRecord
	roots    []string
	notices  []string
	kept     kept
}

func (pl *placer) place(ctx context.Context, req *v1.RunRequest, channel v1.Channel) (*placement, error) {
	workspace, err := folder(req.Workspace)
	if err != nil {
		return nil, err
	}
	p := new(placement)
	if p.session, err = pl.findSession(ctx, req, workspace); err != nil {
		return nil, err
	}
	if req.Agent != "" {
		p.agent, err = pl.cfg.Agents.Get(req.Agent)
	} else {
		p.agent, _, err = pl.cfg.Agents.Effective(ctx, pl.cfg.DB, p.session, channel)
	}
	if err != nil {
		return nil, err
	}
	if p.session == nil {
		p.isNew, p.bind = true, req.Agent != ""
		p.session = &v1.Session{
			Id: ids.New().Proto(), Key: req.SessionKey, Principal: access.From(ctx).Principal, Channel: channel, Workspace: workspace, Agent: p.agent.Key,
		}
	} else if workspace != "" && workspace != p.session.Workspace && workspace != session.Project(p.session) {
		if err := pl.checkKey(p.session, req.SessionKey, workspace); err != nil {
			return nil, err
		}
		p.notices = append(p.notices, fmt.Sprintf("this session works in %s, not in %s", p.session.Workspace, workspace))
	}
	if p.roots, err = pl.roots(p.session, p.agent); err != nil {
		return nil, err
	}
	if p.roots, err = pl.addFolders(p.roots, req.AddedFolders, p.agent); err != nil {
		return nil, err
	}
	if err := pl.reach(ctx, p.session, p.roots...); err != nil {
		return nil, err
	}
	p.enclosed = encloses(access.From(ctx), p.roots)
	if p.session.Worktree != nil { // it is bound as the folder that it is a copy of
		p.roots[0] = p.session.Workspace
	}
	p.session.Workspace = p.roots[0]
	return p, nil
}

// findSession returns the session that a request means, or nil for a new one.
func (pl *placer) findSession(ctx context.Context, req *v1.RunRequest, workspace string) (*v1.Session, error) {
	principal := access.From(ctx).Principal
	switch {
	case req.SessionId != nil && req.SessionKey != "" || req.ContinueLatest && (req.SessionId != nil || req.SessionKey != ""):
		return nil, fault.Invalid("choose the session in one way: by id, by key, or as the latest")
	case req.SessionId != nil:
		return pl.cfg.Sessions.Resolve(ctx, string(ids.Of(req.SessionId)))
	case req.SessionKey != "":
		return session.ByKey(ctx, pl.cfg.DB, principal, req.SessionKey)
	case req.ContinueLatest:
		s, err := session.Latest(ctx, pl.cfg.DB, principal, workspace)
		if err == nil && s == nil {
			err = fault.NotFound("there is no session to continue in %q; start one first", workspace)
		}
		return s, err
	}
	return nil, nil
}

// folder returns a workspace's real path.
func folder(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	if !filepath.IsAbs(path) {
		return "", fault.Invalid("the workspace %q is not an absolute path; the daemon has no current folder to start it from", path)
	}
	resolved, err := filepath.EvalSymlinks(path)
	if info, statErr := os.Stat(resolved); err != nil || statErr != nil || !info.IsDir() {
		return "", fault.Invalid("the workspace %s is not a folder that exists; create it, or choose another", path)
	}
	return resolved, nil
}

// roots returns the folders that an agent works in for a session, the session's own first.
func (pl *placer) roots(s *v1.Session, a *v1.AgentRecord) ([]string, error) {
	var own []string
	for _, root := range a.WorkspaceRoots {
		root, err := folder(root)
		if err != nil {
			return nil, fault.Invalid("agent %s: %w", a.Key, err)
		}
		own = append(own, root)
	}
	workspace := session.Project(s)
	if workspace == "" && len(own) > 0 {
		workspace = own[0]
	}
	if workspace = cmp.Or(workspace, pl.scratch(ids.Of(s.Id))); disk.Within(pl.cfg.ScratchDir, workspace) {
		if err := os.MkdirAll(workspace, 0o700); err != nil {
			return nil, fmt.Errorf("make a scratch workspace: %w", err)
		}
	}
	workspace, err := folder(workspace)
	switch {
	case err != nil:
		return nil, err
	case disk.WithinAny(pl.cfg.Gate.Protected, workspace):
		return nil, fault.Invalid("%s is in Palyra's own home, which agents may not touch; choose another workspace", workspace)
	case len(own) > 0 && !disk.WithinAny(own, workspace):
		return nil, fault.Invalid("the agent %s works only in %s, and %s is outside; run it from there, or add to its workspace_roots",
			a.Key, strings.Join(own, ", "), workspace)
	}
	return append([]string{workspace}, slices.DeleteFunc(own, func(root string) bool {
		return disk.Within(root, workspace) || disk.Within(workspace, root)
	})...), nil
}

func (pl *placer) scratch(session ids.ID) string {
	return filepath.Join(pl.cfg.ScratchDir, string(session))
}

func (p *placement) insert(tx *store.Tx, agentKey string) error {
	err := session.Insert(tx, p.session)
	if err == nil && p.bind {
		_, err = agent.Bind(tx, p.session, v1.Channel_CHANNEL_UNSPECIFIED, agentKey)
	}
	return err
}

// removeFiles removes a session's artifacts, and its scratch workspace unless a branch works there.
func (pl *placer) removeFiles(id ids.ID) {
	err := pl.cfg.Sessions.Artifacts.Delete(id)
	users, countErr := store.Column[int](pl.cfg.DB.QueryRow(context.Background(), "SELECT count(*) FROM sessions WHERE workspace = ?", pl.scratch(id)))
	if err = errors.Join(err, countErr); countErr == nil && users == 0 {
		err = errors.Join(err, os.RemoveAll(pl.scratch(id)))
	}
	if err != nil {
		pl.cfg.Log.Warn("a session's files could not all be removed", "session", id, "error", err)
	}
}
