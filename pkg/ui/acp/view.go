package acp

import (
	"context"
	"fmt"

	sdk "github.com/coder/acp-go-sdk"
	"google.golang.org/protobuf/types/known/durationpb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/base/page"
	"github.com/palyra/palyra/pkg/ui/fold"
)

// view turns events into updates. It serves one goroutine at a time.
type view struct {
	s       *session
	prompts bool // show prompts, which an editor that sent them has shown already
	claimed bool // guarded by s.state

	talk           fold.Conversation
	status         *v1.Run // the latest, even once it has ended
	text, thinking fold.Retelling
}

func newView(s *session, prompts bool) *view { return &view{s: s, prompts: prompts} }

// catchUp shows what a run has done so far.
func (v *view) catchUp(ctx context.Context, run *v1.CanonicalId) error {
	for {
		res, err := v.s.client.Gateway().ListRunEvents(ctx, &v1.ListRunEventsRequest{RunId: run, Cursor: v.talk.Cursor, PageSize: page.MaxSize, Wait: durationpb.New(0)})
		for _, e := range res.GetEvents() {
			v.show(v.talk.Apply(e))
		}
		if len(res.GetEvents()) < page.MaxSize {
			return err
		}
	}
}

// follow shows a run and puts its questions to the editor, until it ends or is
// parked for something other than an answer. It returns the run as it then is.
func (v *view) follow(ctx context.Context, run *v1.CanonicalId) (*v1.Run, error) {
	withdraw, asked := v.ask(ctx), v.awaited()
	defer func() { withdraw() }()
	for e, err := range v.s.client.FollowRun(ctx, run, v.talk.Cursor) {
		if err != nil {
			return nil, err
		}
		v.show(v.talk.Apply(e))
		if e.GetStatus() == nil {
			continue
		}
		if v.awaited() != asked { // a change of mode is a status too
			withdraw()
			withdraw, asked = v.ask(ctx), v.awaited()
		}
		switch v.status.State {
		case v1.RunState_RUN_STATE_QUEUED:
			v.s.note(v.status.Message)
		case v1.RunState_RUN_STATE_PARKED:
			if now, err := v.s.client.Gateway().GetRun(ctx, &v1.GetRunRequest{RunId: run}); err != nil || now.Run.State == v.status.State {
				return now.GetRun(), err
			}
		}
	}
	return v.status, nil
}

func (v *view) show(changes []fold.Change) {
	defer v.talk.Trim()
	for _, change := range changes {
		switch it := change.Item; {
		case change.What == fold.RunChanged:
			v.status = change.Run
		case change.What == fold.UsageChanged:
			v.usage(v.talk.Usage)
		case change.What == fold.MessageEnded:
			v.text = fold.Retelling{}
			v.thinking = fold.Retelling{}
		case it == nil:
		case it.Kind == fold.Answer:
			v.retell(&v.text, change, sdk.UpdateAgentMessageText)
		case it.Kind == fold.Thinking:
			v.retell(&v.thinking, change, sdk.UpdateAgentThoughtText)
		case it.Kind == fold.Call:
			v.showCall(change)
		default:
			v.added(it)
		}
	}
}

// retell sends a change to an answer or to thinking. ACP cannot take text back.
func (v *view) retell(told *fold.Retelling, change fold.Change, update func(string) sdk.SessionUpdate) {
	switch change.What {
	case fold.Discarded:
		told.Discard()
	case fold.Grew:
		news, afresh := told.Next(change.Piece)
		if afresh {
			news = "\n\n" + news
		}
		v.piece(news, update)
	}
}

// added sends an item that arrives whole.
func (v *view) added(it *fold.Item) {
	switch it.Kind {
	case fold.Prompt:
		v.prompt(it.Prompt)
	case fold.Plan:
		v.s.send(plan(it.Plan))
	case fold.Note:
		v.aside(it.Text())
	case fold.Summary:
		before, after := output.Count(it.Summary.TokensBefore), output.Count(it.Summary.TokensAfter)
		v.aside(fmt.Sprintf("compacted the conversation from about %s tokens to %s.", before, after))
	}
}

// aside sends Palyra's own words as a thought, which keeps them out of the answer.
func (v *view) aside(words string) {
	v.s.send(sdk.UpdateAgentThoughtText("\n\nPalyra: " + words + "\n\n"))
}

func (v *view) piece(words string, update func(string) sdk.SessionUpdate) {
	if words != "" {
		v.s.send(update(words))
	}
}

func (v *view) prompt(m *v1.MessageEnvelope) {
	if !v.prompts || m.GetOrigin().GetAutomatic() {
		return
	}
	v.piece(m.Text, sdk.UpdateUserMessageText)
	for _, a := range m.Attachments {
		v.piece("\n[attached: "+a.Name+"]", sdk.UpdateUserMessageText)
	}
}

// usage reports the size of the context, and the cost of the whole session where that is known.
func (v *view) usage(u *v1.UsageReport) {
	update := &sdk.SessionUsageUpdate{Used: u.ContextTokens, Size: u.ContextWindow}
	if !v.prompts && u.Call != nil && u.Call.CostUsd != nil {
		found, _ := v.s.client.Sessions().GetSession(v.s.open, &v1.GetSessionRequest{Session: string(v.s.id)})
		if total := found.GetSession().GetUsage(); total != nil && total.CostUsd != nil {
			update.Cost = &sdk.Cost{Amount: *total.CostUsd, Currency: "USD"}
		}
	}
	v.s.send(sdk.SessionUpdate{UsageUpdate: update})
}

func plan(p *v1.Plan) sdk.SessionUpdate {
	entries := []sdk.PlanEntry{}
	for _, item := range p.Items {
		status := sdk.PlanEntryStatusPending
		switch item.Status {
		case v1.PlanStatus_PLAN_STATUS_IN_PROGRESS:
			status = sdk.PlanEntryStatusInProgress
		case v1.PlanStatus_PLAN_STATUS_COMPLETED:
			status = sdk.PlanEntryStatusCompleted
		}
		entries = append(entries, sdk.PlanEntry{Content: item.Text, Priority: sdk.PlanEntryPriorityMedium, Status: status})
	}
	return sdk.UpdatePlan(entries...)
}
