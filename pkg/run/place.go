package run

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/access"
	"github.com/palyra/palyra/pkg/agent"
	"github.com/palyra/palyra/pkg/fault"
	"github.com/palyra/palyra/pkg/fspath"
	"github.com/palyra/palyra/pkg/ids"
	"github.com/palyra/palyra/pkg/policy"
	"github.com/palyra/palyra/pkg/sandbox"
	"github.com/palyra/palyra/pkg/session"
)

// placement is where a run goes: its session, its agent and its folders.
type placement struct {
	session *v1.Session
	isNew   bool // the session is not stored yet
	bind    bool // the new session keeps this agent
	agent   *v1.AgentRecord
	roots   []string
	notices []string
	kept    kept
}

func (m *Manager) place(ctx context.Context, req *v1.RunRequest, channel v1.Channel) (*placement, error) {
	workspace, err := folder(req.Workspace)
	if err != nil {
		return nil, err
	}
	p := new(placement)
	if p.session, err = m.findSession(ctx, req, workspace); err != nil {
		return nil, err
	}
	if req.Agent != "" {
		p.agent, err = m.Agents.Get(req.Agent)
	} else {
		p.agent, _, err = m.Agents.Effective(ctx, m.DB, p.session, channel)
	}
	if err != nil {
		return nil, err
	}
	if p.session == nil {
		p.isNew, p.bind = true, req.Agent != ""
		p.session = &v1.Session{
			Id: ids.New().Proto(), Key: req.SessionKey, Principal: access.From(ctx).Principal, Channel: channel, Workspace: workspace, Agent: p.agent.Key,
		}
	} else if workspace != "" && workspace != p.session.Workspace {
		p.notices = append(p.notices, fmt.Sprintf("this session works in %s, not in %s", p.session.Workspace, workspace))
	}
	if p.roots, err = m.roots(p.session, p.agent); err != nil {
		return nil, err
	}
	p.session.Workspace = p.roots[0]
	return p, nil
}

// findSession returns the session that a request means, or nil for a new one.
func (m *Manager) findSession(ctx context.Context, req *v1.RunRequest, workspace string) (*v1.Session, error) {
	principal := access.From(ctx).Principal
	switch {
	case req.SessionId != nil && req.SessionKey != "" || req.ContinueLatest && (req.SessionId != nil || req.SessionKey != ""):
		return nil, fault.Invalid("choose the session in one way: by id, by key, or as the latest")
	case req.SessionId != nil:
		return m.Sessions.Resolve(ctx, string(ids.Of(req.SessionId)))
	case req.SessionKey != "":
		return session.ByKey(ctx, m.DB, principal, req.SessionKey)
	case req.ContinueLatest:
		s, err := session.Latest(ctx, m.DB, principal, workspace)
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
func (m *Manager) roots(s *v1.Session, a *v1.AgentRecord) ([]string, error) {
	var own []string
	for _, root := range a.WorkspaceRoots {
		root, err := folder(root)
		if err != nil {
			return nil, fault.Invalid("agent %s: %w", a.Key, err)
		}
		own = append(own, root)
	}
	workspace := s.Workspace
	if workspace == "" && len(own) > 0 {
		workspace = own[0]
	}
	if workspace = cmp.Or(workspace, m.scratch(ids.Of(s.Id))); fspath.Within(m.ScratchDir, workspace) {
		if err := os.MkdirAll(workspace, 0o700); err != nil {
			return nil, fmt.Errorf("make a scratch workspace: %w", err)
		}
	}
	workspace, err := folder(workspace)
	switch {
	case err != nil:
		return nil, err
	case fspath.WithinAny(m.Gate.Protected, workspace):
		return nil, fault.Invalid("%s is in Palyra's own home, which agents may not touch; choose another workspace", workspace)
	case len(own) > 0 && !fspath.WithinAny(own, workspace):
		return nil, fault.Invalid("the agent %s works only in %s, and %s is outside; run it from there, or add to its workspace_roots",
			a.Key, strings.Join(own, ", "), workspace)
	}
	return append([]string{workspace}, slices.DeleteFunc(own, func(root string) bool {
		return fspath.Within(root, workspace) || fspath.Within(workspace, root)
	})...), nil
}

func (m *Manager) scratch(session ids.ID) string { return filepath.Join(m.ScratchDir, string(session)) }

// Mode returns the approval mode that a run asks for. The enum runs from strict
// to loose. A caller who may not approve calls may not wave them through either:
// it gets no looser a mode than the agent's, and allow only if that is the default.
func (m *Manager) Mode(caller access.Caller, asked v1.ApprovalMode, s *v1.Session, a *v1.AgentRecord) (v1.ApprovalMode, error) {
	const auto = v1.ApprovalMode_APPROVAL_MODE_AUTO
	configured := m.configuredMode()
	usual := cmp.Or(a.ApprovalMode, configured)
	mode := cmp.Or(asked, s.GetApprovalMode(), usual)
	if caller.Has(v1.Right_RIGHT_APPROVE) {
		return mode, nil
	}
	loosest := min(usual, max(configured, auto))
	if asked > loosest {
		return 0, fault.Denied("the approval mode %s needs a token with the approve right; the loosest for this one is %s", agent.ModeWord(asked), agent.ModeWord(loosest))
	}
	return min(mode, loosest), nil
}

func (m *Manager) configuredMode() v1.ApprovalMode {
	return cmp.Or(agent.ParseMode(m.Settings.Get().Run.ApprovalMode), v1.ApprovalMode_APPROVAL_MODE_AUTO)
}

// effectiveMode lowers auto to ask where there is no sandbox or no undo, and says why.
func (m *Manager) effectiveMode(mode v1.ApprovalMode, roots []string) (v1.ApprovalMode, string) {
	box, noUndo := m.Sandbox.Status(roots), m.Workspace.Covers(roots)
	effective, _ := policy.EffectiveMode(policy.Mode(agent.ModeWord(mode)), box.Level, noUndo != nil)
	var whys []string
	if box.Level == sandbox.None {
		whys = append(whys, "commands have no sandbox here: "+box.Reason)
	}
	if noUndo != nil {
		whys = append(whys, noUndo.Error())
	}
	result := agent.ParseMode(string(effective))
	if result != mode {
		whys = append(whys, "so the approval mode is "+string(effective))
	}
	return result, strings.Join(whys, "; ")
}
