package run

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/core/session"
	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/tool"
)

// A delegator is the tool with which one run starts sub-tasks. It keeps no state
// of theirs, so any number of its calls may be under way at once.
type delegator struct{ parent *worker }

type delegateInput struct {
	Prompt     string `json:"prompt"`
	Agent      string `json:"agent"`
	Model      string `json:"model"`
	ReadOnly   bool   `json:"read_only"`
	Worktree   bool   `json:"worktree"`
	Background bool   `json:"background"`
}

func (d delegator) tool() tool.Tool {
	agents := "explore (finds things) and review (checks changes) only read"
	var own []string
	for _, a := range d.parent.cfg.Agents.List() {
		own = append(own, a.Key)
	}
	if len(own) > 0 {
		agents += ". The user's: " + text.Line(strings.Join(own, ", "), 400)
	}
	about, _ := json.Marshal(agents)
	return tool.New(tool.Spec{
		Name: "delegate",
		Description: "Have a sub-agent do a self-contained task in a fresh context, and get its answer. It sees only your prompt. " +
			"Calls in one reply run at once.",
		Schema: json.RawMessage(`{"type":"object","properties":{"prompt":{"type":"string"},` +
			`"agent":{"type":"string","description":` + string(about) + `},"model":{"type":"string"},"read_only":{"type":"boolean"},` +
			`"worktree":{"type":"boolean","description":"It edits a copy, merged back at its end. For several that write"},` +
			`"background":{"type":"boolean","description":"Go on, and be told when it ends"}},"required":["prompt"]}`),
	}, d.prepare)
}

// prepare declares no effects: the child's own calls pass the gate, under its
// parent's mode, tools and budget. The child's run has the id of the call, so
// making the call again finds the same child.
func (d delegator) prepare(_ context.Context, env *tool.Env, in delegateInput) (*tool.Action, error) {
	if strings.TrimSpace(in.Prompt) == "" {
		return nil, errors.New("the prompt is empty; say what the sub-agent should do")
	}
	run := func(ctx context.Context, _ effect.Permit, _ io.Writer) (tool.Result, error) {
		ctx = access.With(ctx, access.Owner())
		if err := d.start(ctx, env.Call, in); err != nil {
			return tool.Result{}, err
		}
		if in.Background {
			return tool.Result{Text: "It has begun. You will be told its answer; if you have nothing else to do, end your reply to wait for it."}, nil
		}
		return d.await(ctx, env.Call)
	}
	return &tool.Action{Title: in.Prompt, Kind: tool.Think, Together: true, Run: run}, nil
}

// An assignment is a call to delegate, with what it names looked up.
type assignment struct {
	delegateInput
	// role is empty if the call names no agent.
	role *v1.AgentRecord
	// model is what Model, as it is written, resolves to. It is empty if that is the parent's.
	model string
	roots []string
}

// start makes the sub-task, unless an earlier try of the call did.
func (d delegator) start(ctx context.Context, id ids.ID, in delegateInput) error {
	w := d.parent
	if _, err := load(w.cfg.DB, id); err == nil {
		return nil
	}
	a, err := d.assign(ctx, in)
	if err := cmp.Or(err, w.manager.crew.checkRoom()); err != nil {
		return err
	}
	place := &placement{isNew: true, bind: true, subtask: true, enclosed: w.row.stored.Enclosed, roots: a.roots, session: &v1.Session{
		Id: ids.New().Proto(), Principal: w.row.Principal, Channel: w.row.Channel, Workspace: w.row.Workspace,
		ParentId: w.row.SessionId, Tainted: w.scope.Tainted.Load(),
	}}
	readOnly := in.ReadOnly || a.role.ApprovalMode == v1.ApprovalMode_APPROVAL_MODE_DENY
	release := func() {}
	if in.Worktree && !readOnly {
		release, err = w.manager.places.lodge(ctx, place, true)
	}
	if err == nil {
		err = w.change(store.Synced, func(tx *store.Tx, parent *record) error {
			return d.admit(tx, parent, d.draft(parent, id, a, place), place)
		})
	}
	release()
	if err != nil {
		w.manager.places.abandon(place)
	}
	return err
}

func (d delegator) admit(tx *store.Tx, parent, child *record, place *placement) error {
	w := d.parent
	if parent.stored.AbortRequested {
		return errAborted
	}
	siblings, err := childrenOf(context.Background(), tx, parent)
	if err != nil {
		return err
	}
	if open := slices.DeleteFunc(siblings, func(r *record) bool { return Ended(r.State) }); len(open) >= MaxOpenSubtasks {
		return fault.Limit("%d sub-tasks have not ended yet (run.MaxOpenSubtasks); wait for some", MaxOpenSubtasks)
	}
	if child.stored.Detached {
		w.awaits.Store(true)
		w.scope.Shared.Store(true)
		parent.stored.AwaitedIds = append(parent.stored.AwaitedIds, child.Id)
		if err := parent.save(tx); err != nil {
			return err
		}
	}
	return w.states.admit(tx, child, place)
}

// assign looks up the agent and the model that a call names.
func (d delegator) assign(ctx context.Context, in delegateInput) (a assignment, err error) {
	w := d.parent
	a = assignment{delegateInput: in, role: new(v1.AgentRecord), roots: slices.Clone(w.row.stored.Roots)}
	if in.Agent != "" {
		if a.role, err = w.cfg.Agents.Get(in.Agent); err != nil {
			return a, fmt.Errorf("there is no agent %.80q; name one that the tool lists, or none", in.Agent)
		}
	}
	if bounds := a.role.WorkspaceRoots; len(bounds) > 0 {
		outside := func(root string) bool {
			return !slices.ContainsFunc(bounds, func(bound string) bool { return disk.Within(disk.Resolve(bound), w.cfg.Worktrees.InOrigin(root)) })
		}
		if outside(a.roots[0]) {
			return a, fmt.Errorf("the agent %s works only in %s; name another, or none", a.role.Key, strings.Join(bounds, ", "))
		}
		a.roots = slices.DeleteFunc(a.roots, outside)
	}
	if err := d.checkModel(in.Model); err != nil {
		return a, err
	}
	if a.Model = cmp.Or(in.Model, a.role.Model); a.Model != "" {
		env, _ := w.manager.keys.modelEnv(w.row)
		route, err := w.manager.keys.route(ctx, a.Model, env, w.row.Workspace)
		if err != nil {
			return a, fmt.Errorf("%w. Leave the model out to use your own", err)
		}
		a.model = route.Name()
	}
	return a, nil
}

// checkModel lets a model choose among the user's profiles, and the models of its own provider. With any other
// name it could send the work to a provider that the user never chose.
func (d delegator) checkModel(name string) error {
	profiles := d.parent.cfg.Settings.Get().Profiles
	provider, _, _ := strings.Cut(d.parent.row.Model, "/")
	_, isProfile := profiles[name]
	if name == "" || isProfile || name == d.parent.row.Model || provider != "replay" && strings.HasPrefix(name, provider+"/") {
		return nil
	}
	choices := append(slices.Sorted(maps.Keys(profiles)), provider+"/MODEL")
	return fmt.Errorf("a sub-task cannot have the model %.80q; leave it out to use your own, or name one of: %s", name, strings.Join(choices, ", "))
}

// draft gives the child its parent's agent, for secrets, memories and budgets. One that the call names can only narrow that.
func (d delegator) draft(parent *record, id ids.ID, a assignment, place *placement) *record {
	from := parent.stored
	loosest := cmp.Or(a.role.ApprovalMode, v1.ApprovalMode_APPROVAL_MODE_ALLOW)
	if a.ReadOnly || parent.ApprovalMode == v1.ApprovalMode_APPROVAL_MODE_DENY {
		loosest = v1.ApprovalMode_APPROVAL_MODE_DENY
	}
	if from.Depth > 0 {
		loosest = min(loosest, cmp.Or(from.Request.ApprovalMode, loosest))
	}
	place.session.ApprovalMode = min(parent.ApprovalMode, loosest)
	message := &v1.MessageEnvelope{
		Text:   d.parent.cfg.clean(a.Prompt),
		Origin: &v1.Origin{Channel: parent.Channel, Principal: parent.Principal},
	}
	child := &record{
		Run: &v1.Run{
			Id: id.Proto(), SessionId: place.session.Id, ParentId: parent.Id, Principal: parent.Principal, Channel: parent.Channel,
			Agent: parent.Agent, Role: a.role.Key, Model: cmp.Or(a.model, parent.Model), ApprovalMode: place.session.ApprovalMode,
			Workspace: place.roots[0], Title: text.Line(message.Text, titleRunes), Budget: parent.Budget, CreateTime: timestamppb.Now(),
		},
		stored: &v1.StoredRun{
			Request: &v1.RunRequest{
				Message: message, Model: cmp.Or(a.Model, from.Request.Model), AutoResume: from.Request.AutoResume, Caller: from.Request.Caller,
				Unattended: from.Request.Unattended, Workspace: from.Request.Workspace, Budget: a.role.Budget,
			},
			KeyDigests: from.KeyDigests, Roots: place.roots, Tools: from.Tools, ToolLimits: from.ToolLimits, Depth: from.Depth + 1,
			RootRunId: from.RootRunId, RootSessionId: from.RootSessionId, LedgerSessionId: from.LedgerSessionId, Detached: a.Background,
			Enclosed: from.Enclosed,
		},
	}
	if loosest < v1.ApprovalMode_APPROVAL_MODE_ALLOW {
		child.stored.Request.ApprovalMode = loosest
	}
	if len(a.role.Tools) > 0 {
		child.stored.ToolLimits = append(slices.Clone(from.ToolLimits), &v1.ToolList{Patterns: a.role.Tools})
	}
	if place.session.Worktree != nil {
		child.InWorktree = true
		child.stored.LedgerSessionId = place.session.Id
		child.stored.Request.Workspace = ""
	}
	return child
}

// narrowed returns sources that give only the tools which each of some lists has.
func narrowed(sources []tool.Source, limits []*v1.ToolList) []tool.Source {
	if len(limits) == 0 {
		return sources
	}
	type lister = func(context.Context, *tool.Env) []tool.Tool
	narrow := func(list lister) lister {
		if list == nil {
			return nil
		}
		return func(ctx context.Context, env *tool.Env) []tool.Tool {
			return slices.DeleteFunc(slices.Clone(list(ctx, env)), func(t tool.Tool) bool {
				return slices.ContainsFunc(limits, func(l *v1.ToolList) bool { return !tool.Selects(l.Patterns, t.Name) })
			})
		}
	}
	for i, s := range sources {
		sources[i].Ready = narrow(s.Ready)
		sources[i].Find = narrow(s.Find)
	}
	return sources
}

// await returns the sub-task's answer. If it parks, or another that the parent waits on, the call is suspended,
// so that the parent can park with the question at once.
func (d delegator) await(ctx context.Context, id ids.ID) (tool.Result, error) {
	w := d.parent
	for {
		nudged := w.nudged.next()
		child, err := load(w.cfg.DB, id)
		if err != nil {
			return tool.Result{}, err
		}
		if Ended(child.State) {
			return w.report(ctx, child)
		}
		if err := w.awaitNudge(ctx, nudged, false); err != nil {
			return tool.Result{}, err
		}
	}
}

// report returns what a sub-task that has ended tells its parent.
func (w *worker) report(ctx context.Context, child *record) (tool.Result, error) {
	answer, _, err := w.manager.Outcome(ctx, child.Run)
	if err != nil {
		return tool.Result{}, err
	}
	s, err := session.Get(ctx, w.cfg.DB, child.session())
	note := child.stored.MergeNote
	if child.State != done {
		note = "The sub-task did not finish: " + child.Message
		if s.GetWorktree() != nil {
			note += fmt.Sprintf("\nNothing of its copy was merged. The user can see its work with `palyra sessions diff %s`.", child.session())
		}
	}
	return tool.Result{Text: strings.TrimSpace(answer + "\n\n" + note), Failed: child.State != done, Untrusted: s.GetTainted()}, err
}
