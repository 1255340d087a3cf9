package chat

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/base/text"
)

// Project returns the user's folder: the workspace, or what that is a copy of.
func (c *Chat) Project() string { return cmp.Or(c.Origin, c.Workspace) }

// At returns a chat in another session, for a command that is to act on that one.
func (c *Chat) At(s *v1.Session) *Chat {
	other := *c
	other.open(s)
	other.visiting = other.Session != c.Session
	return &other
}

// howTo returns what the user would type to run a command in this session, as Markdown.
func (c *Chat) howTo(line string) string {
	if c.visiting {
		return text.Code("/session "+c.Session) + " and then " + text.Code(line)
	}
	return text.Code(line)
}

func (c *Chat) worktree(ctx context.Context, prompt string) (Result, error) {
	if _, err := c.fresh(ctx, ""); err != nil {
		return Result{}, err
	}
	c.Worktree = true
	if prompt == "" {
		return said("This new session will work in a copy of %s. `/apply` brings its work back.", text.Code(filepath.Base(c.Workspace)))
	}
	run, err := c.Send(ctx, prompt, v1.Delivery_DELIVERY_QUEUE)
	return Result{Run: run}, err
}

func (c *Chat) until(_ context.Context, command string) (Result, error) {
	switch {
	case strings.EqualFold(command, "off"):
		c.Until = ""
	case command != "":
		c.Until = command
	}
	if c.Until == "" {
		return said("No command checks the prompts. `/until COMMAND` sets one.")
	}
	return said("From now on the agent goes on until %s succeeds. `/until off` ends that.", text.Code(c.Until))
}

func (c *Chat) attempts(ctx context.Context, args string) (Result, error) {
	number, prompt := firstWord(args)
	n, err := strconv.ParseInt(number, 10, 32)
	if err != nil || n < 1 || prompt == "" {
		return Result{}, fault.Invalid("write it as /attempts 3 PROMPT")
	}
	now, err := c.Setting(ctx)
	if err != nil {
		return Result{}, err
	}
	c.Origin = now.Session.GetWorktree().GetOrigin()
	req := c.request(&v1.MessageEnvelope{Text: prompt})
	req.Workspace, req.Agent, req.Model, req.ApprovalMode = c.Project(), now.Agent, now.Model, now.Mode
	req.Background = true
	req.Caller = c.Client.Caller
	if _, err := c.Client.Work().StartAttempts(ctx, &v1.StartAttemptsRequest{Run: req, Attempts: int32(n)}); err != nil {
		return Result{}, err
	}
	c.Attachments = nil
	return said("Started %s, each in a copy. `/status` shows them side by side.", count(int(n), "attempt"))
}

// Work returns what waits, what is running, and what has finished unseen.
func (c *Chat) Work(ctx context.Context) ([]*v1.WorkItem, error) {
	const most = 100 // each costs a look at its files
	all, err := c.Client.Work().ListWork(ctx, &v1.ListWorkRequest{PageSize: most})
	return all.GetItems(), err
}

func (c *Chat) status(ctx context.Context, _ string) (Result, error) {
	items, err := c.Work(ctx)
	return listed(items, err, "Nothing is running, and nothing waits for you.", func(it *v1.WorkItem) string {
		line := "**" + output.Stage(it) + "** " + plain(Name(it.Session)) + aside(it.Branch) + aside(output.DiffSize(it.Diff))
		if goal := it.Run.GetGoal(); goal != nil {
			line += aside("check " + output.Check(goal))
		}
		return line + aside(output.Cost(it.Session.Usage)) + " " + text.Code(it.Session.Id.GetUlid())
	})
}

// apply shows what it would do. With " --plan DIGEST" it does exactly that, or nothing.
func (c *Chat) apply(ctx context.Context, args string) (Result, error) {
	asked, digest, _ := strings.Cut(" "+args, " --plan ")
	asked = strings.TrimSpace(asked)
	req := &v1.ApplySessionRequest{Session: c.Session, Preview: digest == "", PlanDigest: digest}
	switch verb, name := firstWord(asked); {
	case verb == "undo" && name == "":
		return c.undoApply(ctx, digest)
	case verb == "resolve" && name == "":
		res, err := c.Client.Work().ResolveConflicts(ctx, &v1.ResolveConflictsRequest{Session: c.Session, Caller: c.Client.Caller, Attended: true})
		return Result{Run: res.GetRun(), Text: "The agent is resolving the conflicts. Apply again when it is done."}, err
	case verb == "branch" && name != "":
		req.Branch = name
	case verb != "":
		return Result{}, fault.Invalid("write /apply alone, or with undo, resolve or branch NAME")
	}
	res, err := c.Client.Work().ApplySession(ctx, req)
	if err != nil {
		return Result{}, err
	}
	notes := plain(strings.Join(res.Notes, " "))
	switch {
	case res.Conflicts > 0:
		conflicts := slices.DeleteFunc(res.Changes, func(c *v1.FileChange) bool { return c.Kind != v1.ChangeKind_CHANGE_KIND_CONFLICT })
		return preview(Confirm{
			Question: "Have the agent resolve the conflicts?", Line: "/apply resolve",
			Preview: "Nothing was changed, as the work conflicts with your files.\n\n" + c.Describe(conflicts...),
		})
	case len(res.Changes) == 0 && req.Branch == "":
		return Result{Text: strings.TrimSpace("There is nothing to apply. " + notes)}, nil
	case req.Preview:
		line := strings.Join(strings.Fields("/apply "+asked+" --plan "+res.PlanDigest), " ")
		return preview(Confirm{Question: "Apply?", Line: line, Preview: strings.TrimSpace(notes + "\n\n" + c.Describe(res.Changes...))})
	case req.Branch != "":
		return said("The work is on the branch %s.", text.Code(req.Branch))
	}
	applied := fmt.Sprintf("Applied %s. %s takes that back. %s", count(len(res.Changes), "file"), c.howTo("/apply undo"), notes)
	return Result{Text: strings.TrimSpace(applied)}, nil
}

func (c *Chat) undoApply(ctx context.Context, digest string) (Result, error) {
	res, err := c.Client.Work().UndoApply(ctx, &v1.UndoApplyRequest{Session: c.Session, Preview: digest == "", PlanDigest: digest})
	switch {
	case err != nil:
		return Result{}, err
	case res.Conflicts > 0:
		return said("Nothing was changed, as some of the applied lines have been edited since.\n\n%s", c.Describe(res.Changes...))
	case !res.Undone:
		return preview(Confirm{Question: "Take the apply back?", Line: "/apply undo --plan " + res.PlanDigest, Preview: c.Describe(res.Changes...)})
	}
	return said("The apply is undone. The work is still in this session's copy.")
}

func (c *Chat) discard(ctx context.Context, _ string) (Result, error) {
	if _, err := c.Client.Work().DiscardSession(ctx, &v1.DiscardSessionRequest{Session: c.Session}); err != nil {
		return Result{}, err
	}
	if now, err := c.Setting(ctx); err == nil && now.Session.Worktree == nil {
		return said("It is off the list. It had no copy, so its changes stay; %s takes them back.", c.howTo("/undo"))
	}
	return said("Discarded. Until the session is deleted, applying can still bring the work back.")
}
