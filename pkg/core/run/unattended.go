package run

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/core/gate"
	"github.com/palyra/palyra/pkg/store"
)

// mostRefusals bounds a run's list. The rest are among its session's approvals.
const mostRefusals = 50

// refuse answers an unattended run's question with no, as it is asked. So no client ever sees it wait.
func (s *states) refuse(tx *store.Tx, r *record, q *gate.Question) error {
	a := q.Approval
	a.State = v1.ApprovalState_APPROVAL_STATE_DENIED
	a.Unattended = true
	a.DecideTime = timestamppb.Now()
	a.Response = &v1.ToolApprovalResponse{ApprovalId: a.Id, Reason: "the run was unattended"}
	if err := s.cfg.Approvals.Save(tx, a); err != nil {
		return err
	}
	if err := listRefusal(tx, r, a); err != nil {
		return err
	}
	events := slices.DeleteFunc(slices.Clone(q.Events), func(e *v1.RunStreamEvent) bool { return e.GetApprovalRequest() != nil })
	decision := &v1.ToolDecision{CallId: a.Request.Proposal.CallId, Rule: gate.RuleUnattended, Reason: a.Request.Reason, ApprovalId: a.Id}
	events = append(events, &v1.RunStreamEvent{Event: &v1.RunStreamEvent_ToolDecision{ToolDecision: decision}})
	if err := s.append(tx, r, events...); err != nil {
		return err
	}
	tx.OnCommit(func() { s.crew.launch(r.id()) })
	return nil
}

// listRefusal adds a question to those of the run at the top, unless that has its like.
func listRefusal(tx *store.Tx, r *record, a *v1.ApprovalRecord) (err error) {
	if root := ids.Of(r.stored.RootRunId); root != r.id() {
		if r, err = load(tx, root); err != nil {
			return err
		}
	}
	call := a.Request.Proposal
	refusal := &v1.Refusal{
		Tool: call.Tool, Title: call.Title, Reason: text.Line(a.Request.Reason, 400), ApprovalId: a.Id,
		Command: fmt.Sprintf("palyra approvals allow %s --scope always", ids.Of(a.Id)),
	}
	if len(a.Rules) == 0 {
		refusal.Command = fmt.Sprintf("palyra agent run --session-id %s 'Ask me again for what was refused'", r.session())
	}
	known := slices.ContainsFunc(r.Refusals, func(o *v1.Refusal) bool {
		return o.Tool == refusal.Tool && o.Title == refusal.Title && o.Reason == refusal.Reason
	})
	if known || len(r.Refusals) >= mostRefusals {
		return nil
	}
	r.Refusals = append(r.Refusals, refusal)
	return r.save(tx)
}

// withRefusals has the end of a run say what it was refused, for whatever shows only its message.
func (to status) withRefusals(refusals []*v1.Refusal) status {
	var wanted []string
	for _, r := range refusals {
		wanted = append(wanted, fmt.Sprintf("%s (%s)", cmp.Or(r.Title, r.Tool), r.Command))
	}
	if to.state == done && len(wanted) > 0 {
		to.message = "refused, as nobody was there: " + strings.Join(wanted, "; ")
	}
	return to
}
