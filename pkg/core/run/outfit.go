package run

import (
	"cmp"
	"context"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/core/agent"
	"github.com/palyra/palyra/pkg/core/gate"
	"github.com/palyra/palyra/pkg/core/history"
	"github.com/palyra/palyra/pkg/core/prompt"
	"github.com/palyra/palyra/pkg/model"
	"github.com/palyra/palyra/pkg/safety/policy"
	"github.com/palyra/palyra/pkg/tool"
)

// outfit is what a run's system prompt is made from. It is read once, as a worker starts.
type outfit struct {
	shelf     prompt.Shelf
	documents []prompt.Document
	skills    []prompt.Skill
	// instructions are the agent's.
	instructions string
}

func (c *Config) shelf(roots []string) prompt.Shelf {
	// In no mode does a repository's file bring in what would have to be asked for.
	place, _ := c.Worktrees.Find(roots[0])
	rules := policy.InCopy(policy.FromConfig(c.Settings.Get().Policy), place.Origin, place.Tree)
	hidden := policy.Hidden(rules, policy.Ask, roots, c.Gate.Protected...)
	return prompt.Shelf{Roots: roots, ConfigDir: c.ConfigDir, Hidden: hidden}
}

// equip gives the worker its outfit, and what the gate needs to know of the run, its tools included.
func (w *worker) equip(ctx context.Context, s *v1.Session, a *v1.AgentRecord) {
	shelf := w.cfg.shelf(w.row.stored.Roots)
	w.outfit = outfit{shelf: shelf, documents: shelf.Instructions(), skills: shelf.Skills(), instructions: a.Instructions}
	env := w.cfg.toolEnv(w.row)
	env.Variables = w.manager.keys.variables(w.row)
	env.Readable = prompt.UserFolders(w.outfit.skills)
	w.scope = &gate.Scope{
		Env:     *env,
		Owner:   ids.Of(w.row.stored.RootSessionId),
		Parent:  ids.Of(s.GetParentId()),
		Mode:    policyMode(w.row.ApprovalMode),
		Tools:   tool.NewBox(ctx, env, narrowed(w.toolSources(), w.row.stored.ToolLimits), w.row.stored.Tools),
		Sandbox: w.cfg.Sandbox.Status(env.Roots).Level,
		NoUndo:  w.cfg.Workspace.Covers(env.Roots) != nil,
	}
	w.scope.Unattended = w.row.stored.Request.Unattended
	w.scope.Ledger = ids.Of(w.row.stored.LedgerSessionId)
	w.scope.Copy, _ = w.cfg.Worktrees.Find(env.Roots[0])
	// A sub-task without a copy of its own has siblings, and a run with one in the background has that.
	w.scope.Shared.Store(w.row.stored.Depth > 0 && !w.row.hasOwnCopy() || len(w.row.stored.AwaitedIds) > 0)
	for _, d := range w.outfit.documents {
		w.scope.Instructions = append(w.scope.Instructions, d.Path)
	}
	w.scope.Tainted.Store(s.GetTainted())
}

func policyMode(mode v1.ApprovalMode) policy.Mode { return policy.Mode(agent.ModeWord(mode)) }

func (w *worker) toolSources() (sources []tool.Source) {
	for _, f := range w.cfg.Features {
		sources = append(sources, f.Tools)
	}
	own := []tool.Tool{w.planTool()}
	if w.row.stored.Depth < MaxDelegationDepth {
		own = append(own, delegator{w}.tool())
	}
	if w.row.stored.Depth == 0 {
		own = append(own, askTool(), submitPlanTool())
	}
	if len(w.outfit.skills) > 0 {
		own = append(own, prompt.SkillTool(w.outfit.skills))
	}
	return append(sources, tool.Fixed(append(own, w.recallTool())...))
}

func (c *Config) toolEnv(r *record) *tool.Env {
	var origin string
	if place, ok := c.Worktrees.Find(r.stored.Roots[0]); ok {
		origin = place.InOrigin(r.stored.Roots[0])
	}
	return &tool.Env{
		Origin: origin, Enclosed: r.stored.Enclosed,
		Session: r.session(), Run: r.id(), Principal: r.Principal, Agent: r.Agent, Roots: r.stored.Roots,
		Routine: ids.Of(r.RoutineId), Notify: r.Notify,
		Artifacts: c.Sessions.Artifacts.Dir(r.session()),
		Path:      cmp.Or(r.stored.Request.GetCaller().GetEnv()["PATH"], c.Getenv("PATH")),
	}
}

func (w *worker) planning() bool { return w.row.ApprovalMode == v1.ApprovalMode_APPROVAL_MODE_DENY }

// prefix returns the system prompt and the tools that suit a model, in the run's present mode.
func (w *worker) prefix(name string, window int) (prompt.System, []model.ToolSpec) {
	small := prompt.IsSmall(window)
	w.scope.Tools.Arrange(w.offers(name, small))
	var tools []model.ToolSpec
	for _, spec := range w.scope.Tools.Offered() {
		tools = append(tools, model.ToolSpec{Name: spec.Name, Description: spec.Description, Schema: spec.Schema})
	}
	return prompt.NewSystem(prompt.Input{
		Roots: w.row.stored.Roots, Instructions: w.outfit.instructions, Documents: w.outfit.documents, Skills: w.outfit.skills,
		Small: small, Now: time.Now(),
	}), tools
}

// offers says which tools are offered in another way than their own Spec says. Each works if it is called all the same.
func (w *worker) offers(modelName string, small bool) map[string]tool.Offer {
	offers := map[string]tool.Offer{submitPlanName: tool.Withheld}
	if model.EditsByPatch(modelName) && w.scope.Tools.Has("apply_patch") {
		offers["apply_patch"] = tool.Listed
		offers["edit_file"] = tool.OnDemand
	}
	if len(prompt.ForModel(w.outfit.skills)) == 0 {
		offers[prompt.SkillToolName] = tool.OnDemand
	}
	if !small {
		offers["shell_jobs"] = tool.Listed
	}
	// A script that has nobody to answer must not be left waiting on a question.
	attended := w.row.stored.Request.Attended
	if !attended {
		offers[askName] = tool.Withheld
	} else if !small {
		offers[askName] = tool.Listed
	}
	if w.planning() {
		for _, name := range []string{"write_file", "edit_file", "apply_patch"} {
			offers[name] = tool.Withheld
		}
		if attended {
			offers[submitPlanName] = tool.Listed
		}
	}
	return offers
}

// keptResults returns the tools whose results are instructions, and so are never blanked. It returns
// false if the model could not read a blanked result again.
func (w *worker) keptResults() ([]string, bool) {
	return []string{prompt.SkillToolName, askName, submitPlanName}, w.scope.Tools.Has(history.RecallToolName)
}
