package chat

import (
	"context"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
)

// waiting returns the question that this session's run waits on.
func (c *Chat) waiting(ctx context.Context) (*v1.ToolApprovalRequest, error) {
	found, err := c.Client.Sessions().GetSession(ctx, &v1.GetSessionRequest{Session: c.Session})
	if err != nil {
		return nil, err
	}
	if found.Session.State != v1.RunState_RUN_STATE_WAITING_APPROVAL {
		return nil, fault.State("nothing in this session waits for an answer")
	}
	run, err := c.Client.Gateway().GetRun(ctx, &v1.GetRunRequest{RunId: found.Session.ActiveRunId})
	return run.GetApproval(), err
}

// deny refuses whatever waits, and the model reads the reason.
func (c *Chat) deny(ctx context.Context, reason string) (Result, error) {
	q, err := c.waiting(ctx)
	if err != nil {
		return Result{}, err
	}
	_, err = c.Client.Approvals().DecideApproval(ctx, &v1.ToolApprovalResponse{ApprovalId: q.GetApprovalId(), Reason: reason})
	return Result{}, err
}

// answer answers a question of the model's, or accepts its plan as the user has rewritten it. It allows no call.
func (c *Chat) answer(ctx context.Context, words string) (Result, error) {
	q, err := c.waiting(ctx)
	if err != nil {
		return Result{}, err
	}
	if q.GetQuestion() == nil {
		return Result{}, fault.State("what waits is a call, and no question; allow it, or /deny it")
	}
	_, err = c.Client.Approvals().DecideApproval(ctx, &v1.ToolApprovalResponse{ApprovalId: q.ApprovalId, Allow: true, Answer: words})
	if err == nil && q.Question.Plan {
		c.Mode = 0 // or the next prompt would plan again
	}
	return Result{}, err
}
