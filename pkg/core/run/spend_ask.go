package run

import (
	"fmt"

	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/core/budget"
	"github.com/palyra/palyra/pkg/core/gate"
	"github.com/palyra/palyra/pkg/safety/approval"
	"github.com/palyra/palyra/pkg/store"
)

const spendingRule = "builtin:spending"

func (r *record) spentUSD() float64 { return r.stored.KnownUsd + r.stored.GuessedUsd }

// checkSpending is checkBudget for a run that has none. Each time the run at the top has spent
// budget.AskAtUSD more, it returns a question: an approval like any other, so that every client can answer it.
func (w *worker) checkSpending() error {
	rootID := ids.Of(w.row.stored.RootRunId)
	root, err := load(w.cfg.DB, rootID)
	if err != nil || root.spentUSD()-root.stored.ConfirmedUsd < budget.AskAtUSD {
		return err
	}
	if asked := root.stored.SpendingApprovalId; asked != nil {
		a, err := approval.Find(w.cfg.DB, ids.Of(asked))
		switch a.GetState() {
		case v1.ApprovalState_APPROVAL_STATE_DENIED:
			return status{limited, v1.StopReason_STOP_REASON_BUDGET, spending(root) + ", and was told not to go on"}
		case v1.ApprovalState_APPROVAL_STATE_ALLOWED:
			return w.changeRoot(func(r *record) {
				r.stored.ConfirmedUsd = r.spentUSD()
				r.stored.SpendingApprovalId = nil
			})
		default: // it was never put, or it went with a sub-task that has ended
			w.cfg.Log.Debug("asking about spending again", "run", w.id, "error", err)
		}
	}
	question := w.spendingQuestion(root)
	if err := w.changeRoot(func(r *record) { r.stored.SpendingApprovalId = question.Approval.Id }); err != nil {
		return err
	}
	return question
}

func (w *worker) changeRoot(change func(*record)) error {
	return w.record.commit(store.Lazy, func(tx *store.Tx) error {
		root, err := load(tx, ids.Of(w.row.stored.RootRunId))
		if err != nil {
			return err
		}
		change(root)
		return root.save(tx)
	})
}

func spending(root *record) string {
	if root.stored.GuessedUsd == 0 {
		return fmt.Sprintf("this run has cost $%.2f", root.spentUSD())
	}
	const guess = "this run has used %d tokens, which at a usual price would cost $%.0f"
	return fmt.Sprintf(guess, budget.Tokens(root.Usage), root.spentUSD())
}

func (w *worker) spendingQuestion(root *record) *gate.Question {
	request := &v1.ToolApprovalRequest{
		ApprovalId: ids.New().Proto(),
		Proposal: &v1.ToolProposal{
			CallId: ids.New().Proto(),
			Tool:   "spend",
			Title:  fmt.Sprintf("go on, for up to $%d more", budget.AskAtUSD),
		},
		Risk:   v1.Risk_RISK_MEDIUM,
		Rule:   spendingRule,
		Reason: spending(root) + " (budget.AskAtUSD); a budget under [run.budget] in config.toml replaces this question",
	}
	return &gate.Question{
		Approval: &v1.ApprovalRecord{
			Id: request.ApprovalId, State: v1.ApprovalState_APPROVAL_STATE_PENDING, Request: request,
			SessionId: w.row.SessionId, RunId: w.row.Id, Principal: w.row.Principal, Workspace: w.row.Workspace,
			CreateTime: timestamppb.Now(),
		},
		Events: []*v1.RunStreamEvent{{Event: &v1.RunStreamEvent_ApprovalRequest{ApprovalRequest: request}}},
	}
}

// shareSpendingAnswer makes one answer hold for a run and all its sub-tasks, each of which may have asked.
func (s *states) shareSpendingAnswer(tx *store.Tx, rootID ids.ID, answered *v1.ApprovalRecord) error {
	root, err := load(tx, rootID)
	if err != nil {
		return err
	}
	root.stored.SpendingApprovalId = answered.Id
	if err := root.save(tx); err != nil {
		return err
	}
	share := func(r *record) error {
		if r.State != waiting {
			return nil
		}
		a, err := approval.Find(tx, ids.Of(r.ApprovalId))
		if err != nil || a.Request.Rule != spendingRule || ids.Of(a.RunId) != r.id() {
			return err
		}
		if _, err := s.cfg.Approvals.Cancel(tx, ids.Of(a.Id)); err != nil {
			return err
		}
		return s.wake(tx, r, &v1.ToolDecision{
			CallId: a.Request.Proposal.CallId, Allowed: answered.Response.Allow, Rule: spendingRule, ApprovalId: a.Id, DecidedBy: answered.DecidedBy,
		})
	}
	if err := share(root); err != nil {
		return err
	}
	return eachSubtask(tx, root, share)
}
