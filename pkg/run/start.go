package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/access"
	"github.com/palyra/palyra/pkg/attach"
	"github.com/palyra/palyra/pkg/budget"
	"github.com/palyra/palyra/pkg/fault"
	"github.com/palyra/palyra/pkg/ids"
	"github.com/palyra/palyra/pkg/session"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/text"
	"github.com/palyra/palyra/pkg/tool"
)

const titleRunes = 80

func (m *Manager) clean(s string) string { return text.Valid(m.Redactor.String(s)) }

// Start accepts a prompt from the caller in ctx, and returns once it is on disk.
func (m *Manager) Start(ctx context.Context, req *v1.RunRequest) (*v1.Run, error) {
	return m.start(ctx, req, nil)
}

// start is Start, with one more thing to do in the same transaction.
func (m *Manager) start(ctx context.Context, req *v1.RunRequest, first func(*store.Tx) error) (*v1.Run, error) {
	for attempt := 0; ; attempt++ {
		if req.RunId != nil {
			if r, err := loadFor(ctx, m.DB, ids.Of(req.RunId)); !errors.Is(err, fault.ErrNotFound) {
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
	if err := cmp.Or(m.checkRoom(), m.Masking(ctx)); err != nil {
		return nil, err
	}
	message, err := promptOf(req, access.From(ctx))
	if err != nil {
		return nil, err
	}
	p, err := m.place(ctx, req, message.Origin.Channel)
	if err != nil {
		return nil, err
	}
	r, err := m.draft(ctx, req, message, p)
	if err == nil {
		err = m.DB.Write(ctx, store.Synced, func(tx *store.Tx) error {
			if first != nil {
				if err := first(tx); err != nil {
					return err
				}
			}
			tx.OnCommit(func() { m.setKeys(r.id(), req.Caller) })
			return m.admit(tx, r, p)
		})
	}
	if err != nil {
		if p.isNew {
			m.removeFiles(ids.Of(p.session.Id))
		}
		return nil, err
	}
	return r.Run, nil
}

func (m *Manager) checkRoom() error {
	if m.isStopping() {
		return fault.Busy("the daemon is stopping; try again in a moment")
	}
	if m.Active() >= MaxActiveRuns {
		return fault.Limit("%d runs are working already (run.MaxActiveRuns); wait for one to end, or abort some", MaxActiveRuns)
	}
	return nil
}

func promptOf(req *v1.RunRequest, caller access.Caller) (*v1.MessageEnvelope, error) {
	message := &v1.MessageEnvelope{
		Text: cmp.Or(req.Prompt, req.Message.GetText()), Attachments: req.Message.GetAttachments(),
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
	return message, nil
}

// draft settles all that a run needs, and refuses one that could not work.
func (m *Manager) draft(ctx context.Context, req *v1.RunRequest, message *v1.MessageEnvelope, p *placement) (*record, error) {
	mode, err := m.Mode(access.From(ctx), req.ApprovalMode, p.session, p.agent)
	if err != nil {
		return nil, err
	}
	m.keep(req, p, mode, message.Origin.Channel)
	stored := &v1.StoredRun{
		Request: &v1.RunRequest{Message: message, Model: cmp.Or(req.Model, p.session.Model, p.agent.Model), AutoResume: req.AutoResume, ApprovalMode: req.ApprovalMode},
		Roots:   p.roots, Tools: p.agent.Tools, Notices: p.notices, RootSessionId: p.session.Id,
		RootRunId: cmp.Or(ids.Of(req.RunId), ids.New()).Proto(),
	}
	stored.Request.Caller, stored.KeyDigests = m.splitKeys(req.Caller)
	route, err := m.route(ctx, stored.Request.Model, envOf(req.Caller), p.roots[0])
	if err != nil {
		return nil, err
	}
	message.Text = m.clean(message.Text)
	if message.Attachments, err = (attach.Keeper{Artifacts: m.Sessions.Artifacts, Redactor: m.Redactor}).Keep(ids.Of(p.session.Id), message.Attachments); err != nil {
		return nil, err
	}
	shared := m.Settings.Get().Run.Budget
	r := &record{stored: stored, Run: &v1.Run{
		Id: stored.RootRunId, SessionId: p.session.Id, Principal: p.session.Principal, Channel: message.Origin.Channel,
		Agent: p.agent.Key, Model: route.Name(), Workspace: p.roots[0], Title: text.Line(message.Text, titleRunes),
		Background: req.Background, Delivery: req.Delivery, CreateTime: timestamppb.Now(),
		Budget: budget.Lowest(p.agent.Budget, req.Budget, &v1.Budget{RunTokens: shared.RunTokens, RunUsd: shared.RunUSD}),
	}}
	var why string
	if r.ApprovalMode, why = m.effectiveMode(mode, p.roots); why != "" {
		stored.Notices = append(stored.Notices, m.clean(why))
	}
	if err := errors.Join(m.Settings.Err(), m.Agents.Err()); err != nil {
		stored.Notices = append(stored.Notices, m.clean(fmt.Sprintf("the last good settings are in use until this is mended: %v", err)))
	}
	if m.Recall != nil {
		stored.Context = m.clean(m.Recall(ctx, m.toolEnv(r), message.Text))
	}
	return r, nil
}

func (m *Manager) toolEnv(r *record) *tool.Env {
	return &tool.Env{
		Session: r.session(), Run: r.id(), Principal: r.Principal, Agent: r.Agent, Roots: r.stored.Roots,
		Artifacts: m.Sessions.Artifacts.Dir(r.session()), Path: cmp.Or(r.stored.Request.GetCaller().GetEnv()["PATH"], m.Getenv("PATH")),
	}
}

// admit stores a new run, and begins it or queues it.
func (m *Manager) admit(tx *store.Tx, r *record, p *placement) error {
	if _, err := load(tx, r.id()); err == nil {
		return fault.Exists("the run id %s is taken; choose another", r.id())
	}
	if p.isNew {
		if err := p.insert(tx, r.Agent); err != nil {
			return err
		}
	}
	s, err := session.Update(tx, r.session(), func(s *v1.Session) {
		s.Runs, s.Title = s.Runs+1, cmp.Or(s.Title, r.Title)
		p.kept.apply(s)
	})
	if err != nil {
		return err
	}
	open, err := openRuns(tx, r.session())
	if err != nil {
		return err
	}
	if len(open) > MaxQueuedRuns {
		return fault.Limit("%d prompts wait in this session's queue already (run.MaxQueuedRuns); wait, or drain it", MaxQueuedRuns)
	}
	current, interrupts := active(open), r.Delivery == v1.Delivery_DELIVERY_INTERRUPT
	if current == nil && (interrupts || !s.QueuePaused) {
		return m.begin(tx, r)
	}
	if err := m.set(tx, r, status{state: queued, message: whyQueued(r, current, s)}); err != nil || current == nil {
		return err
	}
	if interrupts {
		return m.abort(tx, current)
	}
	if r.Delivery == v1.Delivery_DELIVERY_STEER {
		tx.OnCommit(func() {
			if w := m.worker(current.id()); w != nil {
				w.steered.Store(true)
			}
		})
	}
	return nil
}

func whyQueued(r, current *record, s *v1.Session) string {
	switch {
	case r.Delivery == v1.Delivery_DELIVERY_INTERRUPT:
		return "waiting for the active run to stop"
	case current != nil && Resting(current.State):
		return fmt.Sprintf("queued behind run %s, which is parked: %s", current.id(), current.Message)
	case current != nil && r.Delivery == v1.Delivery_DELIVERY_STEER:
		return "waiting for the active run's next step"
	case s.QueuePaused:
		return fmt.Sprintf("the session's queue is paused; run `palyra sessions queue resume %s`", r.session())
	default:
		return fmt.Sprintf("queued behind run %s", current.id())
	}
}
