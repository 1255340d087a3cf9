package cli

import (
	"context"
	"fmt"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/client"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
)

// testModel tries a model, or with no name the default one, and first offers any download that it needs.
func testModel(ctx context.Context, c *kit.Call, name string) error {
	checks, err := runChecks(ctx, c, name)
	if client.ModelProblem(err).GetDownload() != "" {
		if err := setUp(ctx, c, err); err != nil {
			return err
		}
		checks, err = runChecks(ctx, c, name)
	}
	if err != nil {
		return err
	}
	if err := output.Records(c.Printer, checks, func(*output.Stream) {}); err != nil {
		return err
	}

	failed := 0
	for _, check := range checks {
		if check.Outcome == v1.CheckOutcome_CHECK_OUTCOME_FAILED {
			failed++
		}
	}
	if failed > 0 {
		return kit.Exit{Code: kit.ExitFailed, Message: fmt.Sprintf("%d of %d checks failed", failed, len(checks))}
	}
	return nil
}

// runChecks prints each check as it comes, unless the output is JSON.
func runChecks(ctx context.Context, c *kit.Call, name string) (checks []*v1.ModelCheck, _ error) {
	req := &v1.TestModelRequest{Model: home.AbsModel(name), Caller: c.Client.Caller}
	stream, err := c.Client.Gateway().TestModel(ctx, req)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	for stream.Receive() {
		check := stream.Msg().Check
		if check == nil {
			c.Err.Linef(output.Dim, "%s", stream.Msg().Note)
			continue
		}
		checks = append(checks, check)
		if c.Format == output.Text {
			printCheck(c.Out, check)
		}
	}
	return checks, stream.Err()
}

func printCheck(out *output.Stream, check *v1.ModelCheck) {
	style := output.Plain
	if check.Outcome == v1.CheckOutcome_CHECK_OUTCOME_FAILED {
		style = output.Red
	}
	out.Linef(style, "%-7s  %-11s  %s", output.Word(check.Outcome), check.Name, check.Detail)
}
