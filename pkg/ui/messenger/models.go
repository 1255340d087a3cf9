package messenger

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/ui/chat"
)

// shownModels fit a phone's screen.
const shownModels = 12

// listsModels reports whether the arguments of /model ask for a list, and choose no model.
func listsModels(args string) bool {
	words := strings.Fields(args)
	return len(words) == 0 || strings.EqualFold(words[0], "list")
}

// models answers /model, where a screen would offer the whole catalog to search in.
func models(ctx context.Context, c *chat.Chat, args string) (string, error) {
	all, err := c.Client.Gateway().ListModels(ctx, &v1.ListModelsRequest{Caller: c.Client.Caller, PageSize: chat.MaxListed})
	if err != nil {
		return "", err
	}
	if words := strings.Fields(strings.ToLower(args)); len(words) > 0 {
		return matching(all.Models, words[1:]), nil
	}
	now, err := c.Setting(ctx)
	if err != nil {
		return "", err
	}
	recent, err := c.Client.Sessions().ListSessions(ctx, &v1.ListSessionsRequest{})
	return favourites(all.Models, now.Model, recent.GetSessions()), err
}

// favourites names the current model, and offers those that the user has set up or has chosen lately.
func favourites(all []*v1.Model, current string, recent []*v1.Session) string {
	var names []string
	for _, m := range all {
		if m.Default {
			current = cmp.Or(current, m.Name)
		}
		if m.Ready && (m.Default || m.Profile) {
			names = append(names, m.Name)
		}
	}
	for _, s := range recent {
		if s.Model != "" && !slices.Contains(names, s.Model) {
			names = append(names, s.Model)
		}
	}
	said := "No model is set up. Run `palyra setup` on Palyra's machine."
	if current != "" {
		said = "The model is " + text.Code(text.Line(current, 200)) + "."
	}
	if names = slices.DeleteFunc(names, func(name string) bool { return name == current }); len(names) > 0 {
		said += "\n\n" + offer(names)
	}
	return said + "\n\n`/model NAME` chooses another, and `/model list WORD` finds its name."
}

// matching offers the models that are ready, and have each of some words in their names.
func matching(all []*v1.Model, words []string) string {
	var names []string
	problem := "No model has that in its name."
	for _, m := range all {
		switch {
		case slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(strings.ToLower(m.Name), word) }):
		case m.Ready:
			names = append(names, m.Name)
		default:
			problem = "No such model is ready:\n\n" + text.Fenced("", m.Problem)
		}
	}
	switch {
	case len(names) == 0:
		return problem
	case len(names) > shownModels:
		return fmt.Sprintf("%s\n\nThere are %d more. Add a word to narrow them down.", offer(names), len(names)-shownModels)
	}
	return offer(names)
}

// offer puts each command in code, which a tap copies.
func offer(names []string) string {
	var lines []string
	for _, name := range names[:min(len(names), shownModels)] {
		lines = append(lines, "- "+text.Code(text.Line("/model "+name, 200)))
	}
	return strings.Join(lines, "\n")
}
