package run

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"google.golang.org/protobuf/proto"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/rootfs"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/core/gate"
	"github.com/palyra/palyra/pkg/safety/workspace"
	"github.com/palyra/palyra/pkg/store"
)

const (
	// goalOutputBytes is how much of a check's output a run keeps. Each of its status events has that.
	goalOutputBytes = 8 << 10
	// mostTestFiles bounds the list of changed tests.
	mostTestFiles = 100
)

// CheckGoal refuses a request whose goal could not work.
func CheckGoal(req *v1.RunRequest) error {
	switch {
	case req.Until == "" && req.MaxRounds != 0:
		return fault.Invalid("a number of rounds needs a command to try; give one with --until")
	case req.Until == "":
		return nil
	case strings.TrimSpace(req.Until) == "" || strings.ContainsRune(req.Until, 0) || len(req.Until) > goalOutputBytes:
		return fault.Invalid("--until takes a shell command of up to %d bytes, such as 'go test ./...'", goalOutputBytes)
	case req.MaxRounds < 0 || req.MaxRounds > MaxRounds:
		return fault.Limit("the rounds must be from 1 to %d (run.MaxRounds)", MaxRounds)
	case req.Command:
		return fault.Invalid("a command of your own asks no model, so it can have no goal")
	case req.ApprovalMode == v1.ApprovalMode_APPROVAL_MODE_DENY && !req.Attended:
		return fault.Invalid("in plan mode nothing changes, so a goal could never be reached; leave one of the two out")
	}
	return nil
}

// goalOf returns a request's goal, or nil.
func (m *Manager) goalOf(req *v1.RunRequest) *v1.Goal {
	if req.Until == "" {
		return nil
	}
	return &v1.Goal{Command: m.cfg.clean(strings.TrimSpace(req.Until)), MaxRounds: cmp.Or(req.MaxRounds, DefaultRounds)}
}

// pursueGoal runs the check of a run whose model is done. If that fails and rounds are left, the model is told, and goes on.
func (w *worker) pursueGoal(ctx context.Context) (_ status, again bool, _ error) {
	if w.row.Goal == nil {
		return status{state: done}, false, nil
	}
	if err := w.followMode(); err != nil {
		return status{}, false, err
	}
	outcome, err := w.ownCall(ctx, w.ownScope(ctx, w.row.stored.MayApprove && !w.planning()), purposeCheck, w.row.Goal.Command)
	if err != nil {
		return status{}, false, err
	}
	goal := proto.CloneOf(w.row.Goal)
	goal.Met = outcome.succeeded()
	goal.Rounds++
	goal.ExitCode = outcome.ExitCode
	goal.Output = adviceToModel().ReplaceAllString(text.Tail(outcome.Text, goalOutputBytes), "")
	if goal.ChangedTestFiles, err = w.changedTests(ctx); err != nil {
		w.record.Add(gate.Warning(w.cfg.clean("it is not known whether the run changed any tests: " + err.Error())))
	}
	keep := func(r *record) { r.Goal = goal }
	end := status{state: failed, reason: v1.StopReason_STOP_REASON_GOAL_NOT_MET}
	switch {
	case goal.Met:
		end = status{state: done}
	case outcome.refused:
		end.message = "the check could not be run: " + text.Line(outcome.Text, 400)
	case goal.Rounds >= goal.MaxRounds:
		const why = "the check still fails in round %d of %d (--max-rounds); go on with: palyra agent run %s continue"
		end.message = fmt.Sprintf(why, goal.Rounds, goal.MaxRounds, sameAgain(w.row))
	default:
		const failure = "The check failed, in round %d of %d. Mend the cause, and then answer again.\n%s"
		output := gate.Quote("$ "+goal.Command+"\n"+outcome.Text, false)
		return status{}, true, w.endOwnCall(keep, w.automaticPrompt(fmt.Sprintf(failure, goal.Rounds, goal.MaxRounds, output)))
	}
	w.lastRound = goal
	return end, false, nil
}

// adviceToModel matches the shell's sentences on how to ask for more, which a person who reads a check's output cannot follow.
var adviceToModel = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(` If [^.\n]*, call shell again with .*`) })

// changedTests returns the test files that were changed on the way to the goal.
func (w *worker) changedTests(ctx context.Context) (names []string, _ error) {
	changed := w.changedByRun
	if w.row.InWorktree {
		changed = w.changedInCopy
	}
	paths, err := changed(ctx)
	for _, path := range paths {
		if name, _ := rootfs.Rel(w.row.Workspace, path); isTest(filepath.ToSlash(name)) {
			names = append(names, w.cfg.clean(name))
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	return names[:min(len(names), mostTestFiles)], err
}

// changedInCopy returns all that an apply would bring, from earlier runs too.
func (w *worker) changedInCopy(ctx context.Context) ([]string, error) {
	c, err := w.cfg.Worktrees.Open(ctx, w.scope.Copy.ID)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	return c.Changed(ctx)
}

// changedByRun returns the files that the run has changed, with its sub-tasks and its commands. If the run before it
// fell short of the same goal, that one's tests count too.
func (w *worker) changedByRun(ctx context.Context) ([]string, error) {
	checkpoints, err := w.cfg.Workspace.List(ctx, w.row.session())
	at := slices.IndexFunc(checkpoints, func(c workspace.Checkpoint) bool { return c.Run == w.id })
	if err := cmp.Or(err, w.cfg.Workspace.Covers(w.row.stored.Roots)); err != nil || at < 0 {
		return nil, err
	}
	paths, err := w.cfg.Workspace.ChangedFiles(ctx, w.row.session(), checkpoints[at].ID)
	if err != nil {
		return nil, err
	}
	before, err := store.All(ctx, w.cfg.DB, scanRecord,
		selectBare+"WHERE session = ? AND position < ? ORDER BY position DESC LIMIT 1", w.row.session(), w.row.position)
	if len(before) > 0 && before[0].Goal.GetCommand() == w.row.Goal.Command && !before[0].Goal.Met {
		for _, name := range before[0].Goal.ChangedTestFiles {
			paths = append(paths, filepath.Join(w.row.Workspace, name))
		}
	}
	return paths, err
}

var testName = sync.OnceValue(func() *regexp.Regexp {
	const (
		folders = `(?i:(^|/)(tests?|specs?|__tests__|__snapshots__|testdata|fixtures|e2e)/)`
		words   = `(?i:(^|[/._-])(tests?|spec)([._-][^/]*)?\.[^/.]+$)`
		classes = `[a-z0-9](Tests?|Spec|IT)\.[^/.]+$`
		setups  = `(^|/)(conftest\.py|pytest\.ini|phpunit\.xml|(jest|vitest|playwright)\.config\.[^/]+)$`
	)
	return regexp.MustCompile(folders + "|" + words + "|" + classes + "|" + setups)
})

// isTest goes by the names that the usual test runners look for. It counts their data and their set-up too.
func isTest(name string) bool { return testName().MatchString(name) }
