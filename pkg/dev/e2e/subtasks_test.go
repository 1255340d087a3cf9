package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

// background returns a model's turn that starts a job.
func background(command string) modeltest.Turn {
	input := must(json.Marshal(map[string]any{"command": command, "background": true}))
	return modeltest.Turn{Calls: []modeltest.Call{{Name: "shell", Input: string(input)}}}
}

// delegating hands a prompt down once for each ">" before it. The last sub-task
// starts a job that holds a lock. A prompt that ends in "and hang" then never ends.
func delegating(r modeltest.Request) modeltest.Turn {
	rest, down := strings.CutPrefix(r.LastUserText, ">")
	switch {
	case r.Step == 0 && down:
		return pt.Call("delegate", "prompt", strings.TrimSuffix(rest, " and hang"))
	case r.Step == 0 && rest == "job":
		return background(`flock "$TMPDIR/lock" sleep 1000`)
	case r.Step == 1 && rest == "job":
		return pt.Shell(`while flock -n "$TMPDIR/lock" true; do sleep 0.05; done`)
	case r.Step == 0 && rest == "probe":
		return pt.Shell(`flock -n "$TMPDIR/lock" echo free || echo held`)
	case rest == "probe":
		return pt.Say(r.Results[0].Text)
	case strings.HasSuffix(rest, " and hang"):
		return modeltest.Turn{Text: "hanging ", HoldEnd: make(chan struct{})}
	}
	return pt.Say("done")
}

func TestTheJobsOfSubtasksEndWithTheirTurn(t *testing.T) {
	t.Parallel()
	pt.Program(t, "flock")
	for name, end := range map[string][]string{
		"undo":   {"sessions", "rollback", "k", "--yes"},
		"delete": {"sessions", "delete", "k", "--yes"},
		"abort":  {"sessions", "abort", "k"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h, _ := pt.WithModel(t, delegating)
			if name == "abort" {
				parent := h.Start(in("k", ">>job and hang")...)
				defer parent.Finish()
				parent.Await("hanging")
			} else {
				h.OK(in("k", ">>job")...)
			}
			if got := h.OK("agent", "run", "probe"); got != "held" {
				t.Fatalf("the job of a finished sub-task is not running: %q", got)
			}
			h.OK(end...)
			if got := h.OK("agent", "run", "probe"); got != "free" {
				t.Errorf("the job's lock is %s", got)
			}
		})
	}
}

func TestSteeringNeverLoosensWhatAPromptAskedFor(t *testing.T) {
	t.Parallel()
	hold := make(chan struct{})
	h, _ := pt.WithModel(t, func(r modeltest.Request) modeltest.Turn {
		switch {
		case r.Step > 0:
			return pt.Say("done")
		case r.LastUserText == "first":
			return modeltest.Turn{Calls: pt.Call("list_files").Calls, Hold: hold}
		}
		return pt.Call("write_file", "path", r.LastUserText, "content", "x")
	})
	h.OK(in("k", "--detach", "first")...)
	strict := h.Start(in("k", "--steer", "--approval-mode", "deny", "planned")...)
	strict.Await("a stricter approval mode")
	close(hold)
	if r := strict.Finish(); r.Code != 0 || h.Read("planned") != "" {
		t.Errorf("a prompt in plan mode wrote %q: %v", h.Read("planned"), r)
	}
}

func TestTheRowsOfUsageAddUpToItsTotal(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, func(r modeltest.Request) modeltest.Turn {
		if r.LastUserText == "hand down" && r.Step == 0 {
			return pt.Call("delegate", "prompt", "below")
		}
		return obedient(r)
	})
	check := func(after string) {
		t.Helper()
		usage := pt.Get[v1.GetSessionUsageResponse](h, "sessions", "usage", "k")
		var input, output int64
		for _, row := range usage.Models {
			input += row.Usage.InputTokens
			output += row.Usage.OutputTokens
		}
		if input == 0 || input != usage.Usage.InputTokens || output != usage.Usage.OutputTokens {
			t.Errorf("after %s the rows sum to %d and %d: %v", after, input, output, usage)
		}
	}
	h.OK(in("k", "hand down")...)
	h.OK(in("k", "more")...)
	check("a sub-task")
	h.OK("sessions", "compact", "preview", "k")
	check("a preview")
	var child string
	for _, s := range pt.List[v1.Session](h, "sessions", "list", "--subtasks") {
		if s.ParentId != nil {
			child = s.Id.Ulid
		}
	}
	h.OK("agent", "run", "--session-id", child, strings.Repeat("a long prompt ", 5000))
	check("a prompt to the sub-task's session")
	h.OK("sessions", "delete", child, "--yes")
	check("deleting it")
}
