package acp

import (
	"context"
	"fmt"
	"strings"

	sdk "github.com/coder/acp-go-sdk"
	"google.golang.org/protobuf/types/known/durationpb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/output"
	"github.com/palyra/palyra/pkg/page"
)

// view turns events into updates. It serves one goroutine at a time.
type view struct {
	s       *session
	prompts bool // show prompts, which an editor that sent them has shown already
	claimed bool // guarded by s.state

	cursor         uint64
	status         *v1.Run
	question       *v1.ToolApprovalRequest
	calls          map[string]*call
	text, thinking retelling
}

func newView(s *session, prompts bool) *view {
	return &view{s: s, prompts: prompts, calls: map[string]*call{}}
}

// catchUp shows what a run has done so far.
func (v *view) catchUp(ctx context.Context, run *v1.CanonicalId) error {
	for {
		res, err := v.s.client.Gateway().ListRunEvents(ctx, &v1.ListRunEventsRequest{RunId: run, Cursor: v.cursor, PageSize: page.MaxSize, Wait: durationpb.New(0)})
		for _, e := range res.GetEvents() {
			v.show(e)
		}
		if len(res.GetEvents()) < page.MaxSize {
			return err
		}
	}
}

// follow shows a run and puts its questions to the editor, until it ends or is
// parked for something other than an answer. It returns the run as it then is.
func (v *view) follow(ctx context.Context, run *v1.CanonicalId) (*v1.Run, error) {
	withdraw := v.ask(ctx)
	defer func() { withdraw() }()
	for e, err := range v.s.client.FollowRun(ctx, run, v.cursor) {
		if err != nil {
			return nil, err
		}
		if v.show(e); e.GetStatus() == nil {
			continue
		}
		withdraw()
		withdraw = v.ask(ctx)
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

func (v *view) show(e *v1.RunStreamEvent) {
	v.cursor = e.Cursor
	switch event := e.Event.(type) {
	case *v1.RunStreamEvent_Status:
		v.status = event.Status
	case *v1.RunStreamEvent_Prompt:
		v.prompt(event.Prompt)
	case *v1.RunStreamEvent_Text:
		v.piece(v.text.next(event.Text.Text), sdk.UpdateAgentMessageText)
	case *v1.RunStreamEvent_Thinking:
		v.piece(v.thinking.next(event.Thinking.Text), sdk.UpdateAgentThoughtText)
	case *v1.RunStreamEvent_Discard:
		v.text.discard()
		v.thinking.discard()
	case *v1.RunStreamEvent_MessageEnd:
		v.text, v.thinking = retelling{}, retelling{}
	case *v1.RunStreamEvent_ToolProposal:
		v.proposed(event.ToolProposal)
	case *v1.RunStreamEvent_ApprovalRequest:
		v.asked(event.ApprovalRequest)
	case *v1.RunStreamEvent_ToolDecision:
		v.decided(event.ToolDecision)
	case *v1.RunStreamEvent_ToolStart:
		v.s.send(sdk.UpdateToolCall(callID(event.ToolStart.CallId), sdk.WithUpdateStatus(sdk.ToolCallStatusInProgress)))
	case *v1.RunStreamEvent_ToolOutput:
		v.printed(event.ToolOutput)
	case *v1.RunStreamEvent_ToolResult:
		v.ended(event.ToolResult)
	case *v1.RunStreamEvent_Plan:
		v.s.send(plan(event.Plan))
	case *v1.RunStreamEvent_Usage:
		v.usage(event.Usage)
	case *v1.RunStreamEvent_Log: // as a thought, which keeps it out of the answer
		v.s.send(sdk.UpdateAgentThoughtText("\n\nPalyra: " + event.Log.Text + "\n\n"))
	case *v1.RunStreamEvent_Compaction:
		c := event.Compaction
		v.s.send(sdk.UpdateAgentThoughtText(fmt.Sprintf("\n\nPalyra: compacted the conversation from about %s tokens to %s.\n\n", output.Count(c.TokensBefore), output.Count(c.TokensAfter))))
	}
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

// retelling is one message's text across attempts. ACP cannot take text back,
// so what a new attempt repeats is not sent again. One that differs starts afresh.
type retelling struct {
	attempt []byte // this attempt so far
	ahead   string // what the editor has beyond that
}

func (r *retelling) discard() { r.attempt, r.ahead = nil, string(r.attempt)+r.ahead }

// next returns what to send for a piece.
func (r *retelling) next(piece string) string {
	r.attempt = append(r.attempt, piece...)
	if rest, repeated := strings.CutPrefix(r.ahead, piece); repeated {
		r.ahead = rest
		return ""
	}
	news, continues := strings.CutPrefix(piece, r.ahead)
	if r.ahead = ""; !continues {
		return "\n\n" + string(r.attempt)
	}
	return news
}
