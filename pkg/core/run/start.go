package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/core/budget"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/artifact"
	"github.com/palyra/palyra/pkg/tool"
)

const titleRunes = 80

// Start accepts a prompt from the caller in ctx, and returns once it is on disk.
func (m *Manager) Start(ctx context.Context, req *v1.RunRequest) (*v1.Run, error) {
	return m.start(ctx, req, nil)
}

// start is Start, with one more thing to do in the same transaction.
func (m *Manager) start(ctx context.Context, req *v1.RunRequest, first func(*store.Tx) error) (*v1.Run, error) {
	for attempt := 0; ; attempt++ {
		if req.RunId != nil {
			if r, err := loadFor(ctx, m.cfg.DB, ids.Of(req.RunId)); !errors.Is(err, fault.ErrNotFound) {
				if err != nil {
					return nil, err
				}
				return m.Resume(ctx, r.id(), req.Caller, true)
			}
		}
		r, err := m.accept(ctx, req, first)
		// Two requests raced to make one session or one run. The loser now finds it.
		if !errors.Is(err, fault.ErrExists) || attempt > 0 {
			return r, err
		}
	}
}

func (m *Manager) accept(ctx context.Context, req *v1.RunRequest, first func(*store.Tx) error) (*v1.Run, error) {
	if err := cmp.Or(m.crew.checkRoom(), m.cfg.Masking(ctx)); err != nil {
		return nil, err
	}
	message, err := promptOf(req, access.From(ctx))
	if err != nil {
		return nil, err
	}
	p, err := m.places.place(ctx, req, message.Origin.Channel)
	if err != nil {
		return nil, err
	}
	if p.isNew {
		p.session.AttemptGroupId = attemptGroup(ctx).Proto()
	}
	var r *record
	release, err := m.places.lodge(ctx, p, req.Worktree)
	if err == nil {
		r, err = m.draft(ctx, req, message, p)
	}
	if err == nil {
		err = m.cfg.DB.Write(ctx, store.Synced, func(tx *store.Tx) error {
			if first != nil {
				if err := first(tx); err != nil {
					return err
				}
			}
			tx.OnCommit(func() { m.keys.set(r.id(), req.Caller) })
			return m.states.admit(tx, r, p)
		})
	}
	release()
	if err != nil {
		m.places.abandon(p)
		return nil, err
	}
	return r.Run, nil
}

func promptOf(req *v1.RunRequest, caller access.Caller) (*v1.MessageEnvelope, error) {
	message := &v1.MessageEnvelope{
		Text: cmp.Or(req.Prompt, req.Message.GetText()), Attachments: req.Message.GetAttachments(), Untrusted: req.Message.GetUntrusted(),
		Origin: &v1.Origin{Channel: cmp.Or(req.Message.GetOrigin().GetChannel(), v1.Channel_CHANNEL_API), Principal: caller.Principal},
	}
	switch b := req.Budget; {
	case req.Prompt != "" && req.Message.GetText() != "":
		return nil, fault.Invalid("give the text in prompt or in message, not in both")
	case strings.TrimSpace(message.Text) == "" && len(message.Attachments) == 0:
		return nil, fault.Invalid("the prompt is empty; say what the agent should do")
	case len(message.Text) > MaxPromptBytes:
		return nil, fault.Limit("the prompt is longer than %d MiB (run.MaxPromptBytes); put the text in a file in the workspace and name it", MaxPromptBytes>>20)
	case b.GetRunTokens() < 0 || b.GetDayTokens() < 0 || b.GetRunUsd() < 0 || b.GetDayUsd() < 0:
		return nil, fault.Invalid("a budget must not be negative; zero is no limit")
	}
	return message, CheckGoal(req)
}

// draft settles all that a run needs, and refuses one that could not work.
func (m *Manager) draft(ctx context.Context, req *v1.RunRequest, message *v1.MessageEnvelope, p *placement) (*record, error) {
	mode, err := m.places.mode(access.From(ctx), req.ApprovalMode, p.session, p.agent)
	if err != nil {
		return nil, err
	}
	schema, err := outputSchema(req.OutputSchema)
	if err != nil {
		return nil, err
	}
	m.places.keep(req, p, mode, message.Origin.Channel)
	stored := &v1.StoredRun{
		Request: &v1.RunRequest{
			Message: message, Agent: req.Agent, Model: cmp.Or(req.Model, p.session.Model, p.agent.Model),
			AutoResume: req.AutoResume, ApprovalMode: req.ApprovalMode,
			AddedFolders: req.AddedFolders, OutputSchema: schema, Attended: req.Attended, Command: req.Command,
		},
		MayApprove: access.From(ctx).Has(v1.Right_RIGHT_APPROVE),
		Roots:      p.roots, Tools: p.agent.Tools, Notices: p.notices, RootSessionId: p.session.Id, Enclosed: p.enclosed,
		RootRunId: cmp.Or(ids.Of(req.RunId), ids.New()).Proto(),
	}
	if req.Delivery == v1.Delivery_DELIVERY_STEER && !access.From(ctx).Has(v1.Right_RIGHT_APPROVE) {
		stored.Request.ApprovalMode = mode // such a caller must not get a looser one by steering
	}
	stored.Request.Unattended = req.Unattended
	stored.Request.Notify = text.Line(req.Notify, titleRunes)
	if req.Workspace != p.roots[0] && disk.Resolve(req.Workspace) == p.roots[0] {
		stored.Request.Workspace = req.Workspace // the caller came through a symlink
	}
	stored.Request.Caller, stored.KeyDigests = m.keys.split(req.Caller)
	route, err := m.keys.route(ctx, stored.Request.Model, envOf(req.Caller), p.roots[0])
	if err != nil {
		return nil, err
	}
	m.cfg.Gate.Learn(&tool.Env{Roots: p.roots, Path: req.Caller.GetEnv()["PATH"]}) // the prompt may quote a log
	message.Text = m.cfg.clean(message.Text)
	if message.Attachments, err = (artifact.Keeper{Artifacts: m.cfg.Sessions.Artifacts, Redactor: m.cfg.Redactor}).Keep(ctx, ids.Of(p.session.Id), message.Attachments); err != nil {
		return nil, err
	}
	shared := m.cfg.Settings.Get().Run.Budget
	r := &record{stored: stored, Run: &v1.Run{
		Id: stored.RootRunId, SessionId: p.session.Id, Principal: p.session.Principal, Channel: message.Origin.Channel,
		Agent: p.agent.Key, Model: route.Name(), Workspace: p.roots[0], Title: text.Line(message.Text, titleRunes),
		TokenId:    access.From(ctx).Token.Proto(),
		Background: req.Background, Delivery: req.Delivery, CreateTime: timestamppb.Now(),
		Budget: budget.Lowest(p.agent.Budget, req.Budget, &v1.Budget{RunTokens: shared.RunTokens, RunUsd: shared.RunUSD}),
	}}
	r.Notify = stored.Request.Notify
	r.RoutineId = RoutineOf(ctx).ID.Proto()
	r.AddedFolders = req.AddedFolders
	r.InWorktree = p.session.Worktree != nil
	r.Goal = m.goalOf(req)
	if r.Goal != nil {
		stored.Request.Until = r.Goal.Command
		stored.Request.MaxRounds = req.MaxRounds
	}
	var why string
	if r.ApprovalMode, why = m.places.effectiveMode(mode, p.roots); why != "" {
		stored.Notices = append(stored.Notices, m.cfg.clean(why))
	}
	if err := errors.Join(m.cfg.Settings.Err(), m.cfg.Agents.Err()); err != nil {
		stored.Notices = append(stored.Notices, m.cfg.clean(fmt.Sprintf("the last good settings are in use until this is mended: %v", err)))
	}
	before, err := m.contextOf(ctx, r)
	stored.Context = m.cfg.clean(before)
	return r, err
}

// contextOf returns what goes before a run's prompt, for the model.
func (m *Manager) contextOf(ctx context.Context, r *record) (_ string, err error) {
	req := r.stored.Request
	if req.Command {
		return commandContext, nil
	}
	var recalled string
	if m.cfg.Recall != nil {
		recalled = m.cfg.Recall(ctx, m.cfg.toolEnv(r), req.Message.Text)
	}
	expanded := m.cfg.shelf(r.stored.Roots).Expand(req.Message.Text)
	for _, f := range m.cfg.Features {
		if expanded == "" && err == nil && f.Expand != nil {
			expanded, err = f.Expand(ctx, m.cfg.toolEnv(r), req.Message.Text)
		}
	}
	return strings.TrimSpace(originContext(ctx, r) + "\n\n" + recalled + "\n\n" + expanded), err
}
