package fold

import (
	"fmt"
	"slices"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/client"
)

// NeedsPerson reports whether a run in a state goes on only once somebody answers or resumes it.
func NeedsPerson(state v1.RunState) bool {
	return state == v1.RunState_RUN_STATE_WAITING_APPROVAL || state == v1.RunState_RUN_STATE_PARKED
}

func (c *Conversation) setRun(e *v1.RunStreamEvent, run *v1.Run) {
	same := func(other *v1.Run) bool { return other.GetId().GetUlid() == run.Id.GetUlid() }
	if run.State != v1.RunState_RUN_STATE_QUEUED {
		c.Queued = slices.DeleteFunc(c.Queued, same)
	}
	switch {
	case run.State == v1.RunState_RUN_STATE_QUEUED:
		if !slices.ContainsFunc(c.Queued, same) {
			c.Queued = append(c.Queued, run)
		}
	case run.State == v1.RunState_RUN_STATE_MERGED:
		// Its prompt went to the active run.
	case client.Ended(run.State) && c.Active != nil && !same(c.Active):
		// It ended in the queue.
	default:
		c.setActive(e, run)
	}
	c.report(Change{What: RunChanged, Run: run})
}

func (c *Conversation) setActive(e *v1.RunStreamEvent, run *v1.Run) {
	c.Active = run
	if client.Ended(run.State) {
		c.Active = nil
		c.endSubtasks()
	}
	if run.State != v1.RunState_RUN_STATE_WAITING_APPROVAL {
		c.withdrawQuestions()
	}
	if text := outcome(run); text != "" {
		c.add(e, Outcome, text).Outcome = run
	}
}

// outcome returns what a reader should be told of a run's new state, if anything.
func outcome(run *v1.Run) string {
	switch {
	case run.State == v1.RunState_RUN_STATE_ABORTED && run.StartTime == nil:
		return ""
	case run.State == v1.RunState_RUN_STATE_ABORTED:
		return "Interrupted."
	case run.State == v1.RunState_RUN_STATE_DONE && run.Goal.GetMet():
		return strings.TrimSpace(GoalNote(run.Goal) + " " + run.Message)
	case run.State == v1.RunState_RUN_STATE_PARKED, client.Ended(run.State):
		return run.Message
	}
	return ""
}

// GoalNote says how a check came out, and which tests were changed on the way.
func GoalNote(goal *v1.Goal) string {
	note := fmt.Sprintf("The check failed in round %d.", goal.Rounds)
	if goal.Met {
		note = fmt.Sprintf("The check passed in round %d.", goal.Rounds)
	}
	if len(goal.ChangedTestFiles) > 0 {
		note += " Tests changed on the way: " + strings.Join(goal.ChangedTestFiles, ", ") + "."
	}
	return note
}
