package run

import (
	"context"
	"slices"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/safety/approval"
	"github.com/palyra/palyra/pkg/store"
)

// Continue starts a prompt in a session as its last run was started: with that one's agent, model, goal and budget.
func (m *Manager) Continue(ctx context.Context, session ids.ID, req *v1.RunRequest) (*v1.Run, error) {
	last, err := store.All(ctx, m.cfg.DB, scanRecord, selectRuns+"WHERE session = ? ORDER BY position DESC LIMIT 1", session)
	if err != nil {
		return nil, err
	}
	req.SessionId = session.Proto()
	for _, r := range last {
		was := r.stored.Request
		req.Agent, req.Model, req.Budget = r.Agent, was.Model, r.Budget
		req.Until, req.MaxRounds, req.AddedFolders = was.Until, was.MaxRounds, was.AddedFolders
		req.Message.Origin = &v1.Origin{Channel: r.Channel}
		if r.Channel == v1.Channel_CHANNEL_CHAT { // a chat does not watch its runs
			req.Notify = r.Notify
		}
	}
	return m.Start(ctx, req)
}

// Latest is a session's active run, or else its last.
type Latest struct {
	// Run is nil if the session has had none.
	Run          *v1.Run
	OpenSubtasks int32
	// NeedsPerson says that it, or a sub-task, is parked. Question is the first that they have asked.
	NeedsPerson bool
	Question    *v1.ToolApprovalRequest
}

// Latest returns that of a session.
func (m *Manager) Latest(ctx context.Context, s *v1.Session) (latest Latest, _ error) {
	found, err := store.All(ctx, m.cfg.DB, scanRecord,
		selectBare+"WHERE session = ? AND state != ? ORDER BY id = ? DESC, position DESC LIMIT 1", ids.Of(s.Id), merged, ids.Of(s.ActiveRunId))
	if err != nil || len(found) == 0 {
		return latest, err
	}
	latest.Run = found[0].Run
	if Ended(latest.Run.State) {
		return latest, nil
	}
	all, err := tree(ctx, m.cfg.DB, found...)
	for i, r := range all {
		if i > 0 && !Ended(r.State) {
			latest.OpenSubtasks++
		}
		latest.NeedsPerson = latest.NeedsPerson || isParked(r)
		if r.State == waiting && latest.Question == nil && err == nil {
			var a *v1.ApprovalRecord
			a, err = approval.Find(m.cfg.DB, ids.Of(r.ApprovalId))
			latest.Question = a.GetRequest()
		}
	}
	latest.NeedsPerson = latest.NeedsPerson || m.Blocked(ctx, latest.Run)
	return latest, err
}

// IsWorkedIn reports whether a run that has not ended has its workspace in a folder.
func (m *Manager) IsWorkedIn(ctx context.Context, folder string) (bool, error) {
	open, err := store.All(ctx, m.cfg.DB, scanRecord, selectBare+"INDEXED BY runs_open WHERE open")
	return slices.ContainsFunc(open, func(r *record) bool { return disk.Within(folder, r.Workspace) }), err
}
