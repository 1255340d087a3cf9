package run

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/core/loop"
	"github.com/palyra/palyra/pkg/core/prompt"
	"github.com/palyra/palyra/pkg/model"
	"github.com/palyra/palyra/pkg/safety/sandbox"
)

// A briefer tells the model where it is and what has happened, before each of its answers. It says
// each thing once, and again only if that has changed or a compaction has taken it away.
type briefer struct {
	*worker
	// dressed says that the request has its prefix, and plans for which mode.
	dressed, plans bool
	// surveyed is the prompt for which the workspace was last looked at.
	surveyed *v1.JournalEvent
	told     bool
}

func (b *briefer) brief(ctx context.Context, m loop.Model, request *model.Request) error {
	if err := b.followMode(); err != nil {
		return err
	}
	window := m.Info().ContextWindow
	if !b.dressed || b.plans != b.planning() {
		system, tools := b.prefix(m.Name(), window)
		request.System = b.cfg.clean(system.String())
		request.Tools = tools
		b.dressed = true
		b.plans = b.planning()
	}
	if last := b.record.view.Last(); last == nil || last.Message != nil {
		return nil // a note goes with a prompt or a result
	}
	b.told = false
	small := prompt.IsSmall(window)
	if !small {
		b.tell("date", prompt.Date(time.Now()))
		b.survey(ctx)
	}
	if !small || b.planning() || b.record.view.Told("mode") != "" {
		b.tell("mode", prompt.Mode(b.rights()))
	}
	b.tellOfCopy()
	b.tellOfGoal()
	b.tellOfAnswer()
	b.tellOfFolders()
	b.tellStanding(ctx)
	b.tellNews()
	if !b.told {
		return nil
	}
	return b.record.Refresh()
}

// tell queues a briefing, unless it is what the model last heard on its topic. One with no topic is always news.
func (b *briefer) tell(topic, text string) {
	text = b.cfg.clean(text)
	if text != "" && (topic == "" || b.record.view.Told(topic) != text) {
		b.record.Add(&v1.RunStreamEvent{Event: &v1.RunStreamEvent_Briefing{Briefing: &v1.Briefing{Topic: topic, Text: text}}})
		b.told = true
	}
}

// survey describes the workspace, as far as the run's tools could see it themselves.
func (b *briefer) survey(ctx context.Context) {
	view, env, tools := b.record.view, &b.scope.Env, b.scope.Tools
	last := view.Last()
	prompted := last.Event.GetPrompt() != nil && last != b.surveyed
	b.surveyed = last
	if tools.Has("shell") && (prompted || view.Told("machine") == "") {
		b.tell("machine", prompt.Machine(env.Path))
	}
	if topic := "tree " + strings.Join(env.Roots, " "); tools.Has("list_files") && view.Told(topic) == "" {
		b.tell(topic, prompt.Tree(env.Roots))
	}
	if !tools.Has("shell") || env.Enclosed || !prompted && view.Told("git") != "" {
		return
	}
	if top := prompt.RepositoryOf(env.Roots[0]); top != "" {
		b.tell("git", prompt.Git(top, b.cfg.Sandbox.Look(ctx, env.Roots, env.Path, prompt.GitStatusCommand)))
	}
}

func (b *briefer) rights() prompt.Rights {
	return prompt.Rights{
		Mode:      policyMode(b.row.ApprovalMode),
		Sandboxed: b.scope.Sandbox != sandbox.None,
		Offline:   b.cfg.Sandbox.Status(b.scope.Env.Roots).Offline != "",
		Reviewed:  b.row.stored.Request.Attended && b.scope.Tools.Has(submitPlanName),
		Subtask:   b.row.stored.Depth > 0,
	}
}

func (b *briefer) tellOfCopy() {
	if origin := b.scope.Env.Origin; origin != "" {
		b.tell("copy", prompt.Copy(origin, b.scope.Copy.Subtask))
	}
}

func (b *briefer) tellOfGoal() {
	if goal := b.row.Goal; goal != nil {
		b.tell("goal", prompt.Goal(goal.Command))
	} else if b.record.view.Told("goal") != "" {
		b.tell("goal", "No command checks this request.")
	}
}

func (b *briefer) tellOfAnswer() {
	if schema := b.row.stored.Request.OutputSchema; schema != "" {
		b.tell("answer", prompt.OutputSchema(schema))
	} else if b.record.view.Told("answer") != "" {
		b.tell("answer", "From here on, your answers need not be JSON.")
	}
}

// tellOfFolders gives the instructions of the folders that the model's latest calls worked in.
func (b *briefer) tellOfFolders() {
	paths := b.pathsOf(latestCalls(b.record.view))
	for _, d := range b.outfit.shelf.Nested(paths, b.outfit.documents) {
		b.tell("instructions "+d.Path, d.String())
	}
}

func (b *briefer) tellStanding(ctx context.Context) {
	for _, f := range b.cfg.Features {
		if f.Standing == nil {
			continue
		}
		texts := f.Standing(ctx, &b.scope.Env, b.scope.Tools)
		for _, topic := range slices.Sorted(maps.Keys(texts)) {
			if texts[topic] == "" && b.record.view.Told(topic) != "" {
				texts[topic] = "The " + topic + " that you were given no longer hold."
			}
			b.tell(topic, texts[topic])
		}
	}
}

func (b *briefer) tellNews() {
	for _, f := range b.cfg.Features {
		if f.News == nil {
			continue
		}
		for _, news := range f.News(b.row.session()) {
			b.tell("", news)
		}
	}
}
