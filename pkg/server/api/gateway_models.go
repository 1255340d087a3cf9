package api

import (
	"context"
	"errors"

	"connectrpc.com/connect"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/core/budget"
	"github.com/palyra/palyra/pkg/model"
	"github.com/palyra/palyra/pkg/store"
)

var outcomes = map[model.Verdict]v1.CheckOutcome{
	model.Passed:  v1.CheckOutcome_CHECK_OUTCOME_PASSED,
	model.Failed:  v1.CheckOutcome_CHECK_OUTCOME_FAILED,
	model.Skipped: v1.CheckOutcome_CHECK_OUTCOME_SKIPPED,
}

// TestModel counts its tokens in the day's spending, under no agent.
func (g *Gateway) TestModel(
	ctx context.Context, req *v1.TestModelRequest, stream *connect.ServerStream[v1.TestModelResponse],
) error {
	route, err := g.Models.Resolve(ctx, req.Model, req.Caller.GetEnv())
	if err != nil {
		return err
	}
	clean := func(s string) string { return text.Valid(g.Redactor.String(s)) }
	// A send fails only for a client that has left, which ends ctx.
	report := func(c model.Check) {
		check := &v1.ModelCheck{Name: c.Name, Outcome: outcomes[c.Verdict], Detail: clean(c.Detail)}
		_ = stream.Send(&v1.TestModelResponse{Check: check})
	}
	note := func(said string) { _ = stream.Send(&v1.TestModelResponse{Note: clean(said)}) }
	var unpaid error
	pay := func(u model.Usage) {
		payer := budget.Payer{Principal: access.From(ctx).Principal, Model: route.Name()}
		record := func(tx *store.Tx) error { return budget.Record(tx, payer, budget.Usage(u)) }
		unpaid = errors.Join(unpaid, g.DB.Write(context.WithoutCancel(ctx), store.Lazy, record))
	}
	route.Try(ctx, report, note, pay)
	return errors.Join(ctx.Err(), unpaid)
}
