package output

import (
	"cmp"
	"fmt"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
)

// Project returns the user's folder that a session is for: its workspace, or what that is a copy of.
func Project(s *v1.Session) string { return cmp.Or(s.GetWorktree().GetOrigin(), s.GetWorkspace()) }

// DiffSize returns the size of a diff, or "" if it is empty or unknown.
func DiffSize(d *v1.DiffStat) string {
	switch d.GetFiles() {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf("1 file +%d -%d", d.Added, d.Removed)
	}
	return fmt.Sprintf("%d files +%d -%d", d.Files, d.Added, d.Removed)
}

// Check returns how a goal stands, in a few words, or "" for none.
func Check(g *v1.Goal) string {
	switch {
	case g == nil:
		return ""
	case g.Rounds == 0:
		return "not run"
	case !g.Met:
		return fmt.Sprintf("fails %d/%d", g.Rounds, g.MaxRounds)
	case len(g.ChangedTestFiles) > 0:
		return "passes, tests changed"
	}
	return "passes"
}

// Stage returns where a session's work stands, in a word.
func Stage(item *v1.WorkItem) string {
	switch {
	case item.Stage == v1.WorkStage_WORK_STAGE_WAITING:
		return "waiting"
	case item.Stage == v1.WorkStage_WORK_STAGE_FINISHED && item.WorktreeState > v1.WorktreeState_WORKTREE_STATE_OPEN:
		return Word(item.WorktreeState)
	}
	return Word(item.Run.GetState())
}

// Took returns how long a run has worked, or "" if it has not begun.
func Took(r *v1.Run) string {
	if r.GetStartTime() == nil {
		return ""
	}
	end := time.Now()
	if r.EndTime != nil {
		end = r.EndTime.AsTime()
	}
	return Duration(end.Sub(r.StartTime.AsTime()))
}
