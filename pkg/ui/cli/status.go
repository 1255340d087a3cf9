package cli

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"github.com/urfave/cli/v3"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/ui/chat"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
)

func statusCommand() *cli.Command {
	return kit.Command("status", "", "Show what waits for you, what is running, and what has finished unseen", showStatus, kit.LimitFlag(),
		&cli.BoolFlag{Name: "list", Usage: "print the list, also at a terminal, where it is otherwise a screen with keys"},
		&cli.StringFlag{Name: "workspace", Usage: "only the sessions of this `FOLDER`, as a list", TakesFile: true},
		&cli.BoolFlag{Name: "seen", Usage: "first mark all that has finished as seen"})
}

func fetchWork(ctx context.Context, c *kit.Call, req *v1.ListWorkRequest) ([]*v1.WorkItem, error) {
	return kit.Collect(c, func(size int32, token string) ([]*v1.WorkItem, string, error) {
		req.PageSize, req.PageToken = size, token
		res, err := c.Client.Work().ListWork(ctx, req)
		return res.GetItems(), res.GetNextPageToken(), err
	})
}

func showStatus(ctx context.Context, c *kit.Call) (err error) {
	req := new(v1.ListWorkRequest)
	if c.IsSet("workspace") {
		req.Workspace, err = workspaceOf(c)
	}
	if err == nil && c.Bool("seen") {
		_, err = c.Client.Work().MarkSeen(ctx, &v1.MarkSeenRequest{All: true})
	}
	if err != nil {
		return err
	}
	all, err := fetchWork(ctx, c, req)
	if err != nil {
		return err
	}
	if len(all) > 0 && c.Interactive() && c.Format == output.Text && len(c.LocalFlagNames()) == 0 {
		return openTUI(ctx, c, true)
	}
	const heading = "SESSION STATE FOLDER BRANCH CHANGES CHECK COST NAME"
	err = output.List(c.Printer, all, "Nothing is running, and nothing waits for you.", heading, func(it *v1.WorkItem) []string {
		return dashed(it.Session.Id.GetUlid(), output.Stage(it), filepath.Base(output.Project(it.Session)), it.Branch,
			output.DiffSize(it.Diff), output.Check(it.Run.GetGoal()), output.Cost(it.Session.Usage), text.Line(chat.Name(it.Session), 50))
	})
	for _, it := range all {
		if it.Stage == v1.WorkStage_WORK_STAGE_WAITING && c.Format == output.Text {
			c.Err.Linef(output.Yellow, "%s", waitsFor(it))
		}
	}
	return err
}

// dashed keeps a table's columns apart where a cell is empty.
func dashed(cells ...string) []string {
	for i, cell := range cells {
		cells[i] = cmp.Or(cell, "-")
	}
	return cells
}

// waitsFor says what a session needs of a person, and how to give it.
func waitsFor(it *v1.WorkItem) string {
	name := text.Line(chat.Name(it.Session), 30)
	if q := it.Approval; q != nil {
		const ask = "%q asks: %s %s. To see it: palyra approvals show %s"
		return fmt.Sprintf(ask, name, q.Proposal.GetTool(), text.Line(q.Proposal.GetTitle(), 80), q.ApprovalId.GetUlid())
	}
	return fmt.Sprintf("%q: %s", name, cmp.Or(it.Run.GetMessage(), "a sub-task is parked; `palyra sessions resume` wakes it"))
}
