package chat

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/base/text"
)

// fresh keeps the model, so that a new subject does not mean choosing it again, and any mode but allow.
func (c *Chat) fresh(ctx context.Context, _ string) (Result, error) {
	if now, err := c.Setting(ctx); err == nil {
		c.Model = cmp.Or(c.Model, now.Session.GetModel())
		c.Mode = cmp.Or(c.Mode, now.Session.GetApprovalMode())
		c.Origin = now.Session.GetWorktree().GetOrigin()
	}
	if c.Mode == v1.ApprovalMode_APPROVAL_MODE_ALLOW {
		c.Mode = 0
	}
	c.Session, c.Key, c.Attachments = "", "", nil
	c.Workspace, c.Origin, c.Worktree = c.Project(), "", false
	return Result{}, nil
}

func (c *Chat) sessions(ctx context.Context) (choices []Choice, _ error) {
	all, err := c.Client.Sessions().ListSessions(ctx, &v1.ListSessionsRequest{PageSize: MaxListed})
	for _, s := range all.GetSessions() {
		detail := output.Time(s.UpdateTime) + " · " + filepath.Base(output.Project(s))
		if s.ActiveRunId != nil {
			detail = output.Word(s.State) + " · " + detail
		}
		choices = append(choices, Choice{Args: s.Id.GetUlid(), Name: Name(s), Detail: detail, Current: s.Id.GetUlid() == c.Session})
	}
	return choices, err
}

func (c *Chat) session(ctx context.Context, name string) (Result, error) {
	found, err := c.Client.Sessions().GetSession(ctx, &v1.GetSessionRequest{Session: name})
	if err == nil && found.Session.Id.GetUlid() != c.Session {
		c.open(found.Session)
	}
	return Result{}, err
}

func (c *Chat) branch(ctx context.Context, label string) (Result, error) {
	made, err := c.Client.Sessions().BranchSession(ctx, &v1.BranchSessionRequest{Session: c.Session, Label: label})
	if err != nil {
		return Result{}, err
	}
	added := c.AddedFolders
	c.open(made.Session)
	c.AddedFolders = added
	return said("This is a branch. It shares the original's files.")
}

func (c *Chat) title(ctx context.Context, label string) (Result, error) {
	if err := c.ensure(ctx); err != nil {
		return Result{}, err
	}
	if _, err := c.Client.Sessions().UpdateSession(ctx, &v1.UpdateSessionRequest{Session: c.Session, Label: &label}); err != nil {
		return Result{}, err
	}
	return said("This session is now called %s.", plain(label))
}

func (c *Chat) agents(ctx context.Context) (choices []Choice, _ error) {
	now, _ := c.Setting(ctx) // only to mark the current one
	all, err := c.Client.Gateway().ListAgents(ctx, &v1.ListAgentsRequest{PageSize: MaxListed})
	for _, a := range all.GetAgents() {
		choices = append(choices, Choice{Args: a.Key, Name: a.Name, Detail: a.Model, Current: a.Key == now.Agent})
	}
	return choices, err
}

func (c *Chat) agent(ctx context.Context, name string) (Result, error) {
	agent, err := c.agentNamed(ctx, name)
	if err != nil {
		return Result{}, err
	}
	if key := agent.Key; c.Session == "" {
		c.Agent = key
	} else if _, err := c.Client.Gateway().BindAgent(ctx, &v1.BindAgentRequest{Agent: key, Session: c.Session}); err != nil {
		return Result{}, err
	} else {
		c.Agent = ""
	}
	return said("The agent is now %s.", plain(agent.Name))
}

func (c *Chat) models(ctx context.Context) (choices []Choice, _ error) {
	now, _ := c.Setting(ctx) // only to mark the current one
	all, err := c.Client.Gateway().ListModels(ctx, &v1.ListModelsRequest{Caller: c.Client.Caller, PageSize: MaxListed})
	var unready []Choice
	for _, m := range all.GetModels() {
		choice := Choice{Args: m.Name, Name: m.Name, Detail: m.Problem, Current: m.Name == now.Model || now.Model == "" && m.Default}
		if !m.Ready {
			unready = append(unready, choice)
			continue
		}
		if m.Profile {
			choice.Detail = m.Model
		}
		choices = append(choices, choice)
	}
	return append(choices, unready...), err
}

func (c *Chat) model(ctx context.Context, name string) (Result, error) {
	if name = home.AbsModel(name); c.Session == "" {
		c.Model = name
	} else if _, err := c.Client.Sessions().UpdateSession(ctx, &v1.UpdateSessionRequest{Session: c.Session, Model: &name}); err != nil {
		return Result{}, err
	} else {
		c.Model = ""
	}
	return said("The model is now %s.", text.Code(name))
}

func modeChoices() []Choice {
	return []Choice{
		{Args: "auto", Name: "auto", Detail: "edits and sandboxed commands run, and the rest asks"},
		{Args: "ask", Name: "ask", Detail: "reads run, and the rest asks"},
		{Args: "deny", Name: "deny", Detail: "plan mode: the agent reads, and ends with a plan"},
		{Args: "allow", Name: "allow", Detail: "everything runs that no deny rule forbids"},
	}
}

func (c *Chat) modes(ctx context.Context) ([]Choice, error) {
	now, err := c.Setting(ctx)
	choices := modeChoices()
	for i := range choices {
		choices[i].Current = choices[i].Args == output.Word(now.Mode)
	}
	return choices, err
}

func (c *Chat) mode(ctx context.Context, word string) (Result, error) {
	if strings.EqualFold(word, "plan") {
		word = "deny"
	}
	mode, err := output.ParseWord[v1.ApprovalMode](word)
	if err != nil {
		return Result{}, fault.Invalid("/mode: %w", err)
	}
	if c.Session == "" {
		c.Mode = mode
	} else if _, err := c.Client.Sessions().UpdateSession(ctx, &v1.UpdateSessionRequest{Session: c.Session, ApprovalMode: &mode, ActiveRun: true}); err != nil {
		return Result{}, err
	} else {
		c.Mode = 0
	}
	if mode == v1.ApprovalMode_APPROVAL_MODE_DENY {
		return said("The approval mode is now **deny**: the agent plans, and changes nothing.")
	}
	return said("The approval mode is now **%s**.", output.Word(mode))
}

func (c *Chat) usage(ctx context.Context, _ string) (Result, error) {
	used, err := c.Client.Sessions().GetSessionUsage(ctx, &v1.GetSessionUsageRequest{Session: c.Session})
	if err != nil {
		return Result{}, err
	}
	var rows [][]string
	for _, m := range used.Models {
		u := m.Usage
		rows = append(rows, []string{plain(m.Model), strconv.Itoa(int(m.Calls)), output.Count(u.GetInputTokens()), output.Count(u.GetCacheReadTokens()), output.Count(u.GetOutputTokens()), output.Cost(u)})
	}
	total := "In all: " + output.Usage(used.Usage) + "."
	if used.ContextWindow > 0 {
		total += fmt.Sprintf(" The context holds %s of %s tokens.", output.Count(used.ContextTokens), output.Count(used.ContextWindow))
	}
	return said("%s\n\n%s", table([]string{"Model", "Calls", "In", "Cached", "Out", "Cost"}, rows), total)
}

// Search returns the latest messages of any session that hold some words.
func (c *Chat) Search(ctx context.Context, words string) ([]*v1.TranscriptHit, error) {
	found, err := c.Client.Sessions().SearchSessions(ctx, &v1.SearchSessionsRequest{Query: words})
	return found.GetHits(), err
}

func (c *Chat) search(ctx context.Context, words string) (Result, error) {
	hits, err := c.Search(ctx, words)
	return listed(hits, err, "No session holds those words.", func(hit *v1.TranscriptHit) string {
		return plain(hit.Title) + " " + text.Code(hit.SessionId.GetUlid()) + aside(hit.Snippet)
	})
}
