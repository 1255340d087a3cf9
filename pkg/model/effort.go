package model

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/palyra/palyra/pkg/store/config"
)

// Thinking says when a model thinks. The zero value means that this is not known.
type Thinking string

// When a model thinks.
const (
	ThinksNever   Thinking = "never"
	ThinksIfAsked Thinking = "asked"
	ThinksUnasked Thinking = "unasked" // but may be told not to
	ThinksAlways  Thinking = "always"
)

func (t Thinking) byDefault() bool { return t == ThinksUnasked || t == ThinksAlways }

// effortLevels go from least to most, each with what it comes to for a model that takes a budget of tokens.
var effortLevels = []struct {
	name   string
	budget int
}{{"none", 0}, {"minimal", 1024}, {"low", 2048}, {"medium", 8192}, {"high", 16384}, {"xhigh", 24576}, {"max", 32000}}

func effortRank(name string) int {
	for rank, level := range effortLevels {
		if level.name == name {
			return rank
		}
	}
	return 0
}

// effort is how hard to think, in terms that one model takes. The zero value leaves it to the model.
type effort struct {
	level  string
	budget int
}

// effortFor puts a profile's wish into a model's terms. Where the model cannot do quite that, note says so.
func effortFor(info Info, wish config.Profile) (_ effort, note string) {
	level, budget := wish.Effort, wish.ThinkingBudget
	switch {
	case level == "" && budget == 0:
		return effort{}, ""
	case info.Thinks == "":
		return effort{level, budget}, ""
	case info.Thinks == ThinksNever && level == "none":
		return effort{}, ""
	case info.Thinks == ThinksNever:
		return effort{}, "does not think, so the profile's effort has no effect"
	case info.Budget && budget > 0:
		return effort{budget: budget}, ""
	case info.Budget && len(info.Efforts) == 0:
		return effort{budget: effortLevels[effortRank(level)].budget}, ""
	}

	taken := nearestLevel(cmp.Or(level, levelOfBudget(budget)), info.Efforts)
	switch {
	case level == "":
		note = fmt.Sprintf("takes no thinking_budget, so it gets the effort %q", taken)
	case taken != level:
		note = fmt.Sprintf("does not take the effort %q, so it gets %q", level, taken)
	}
	return effort{level: taken}, note
}

func levelOfBudget(budget int) string {
	for _, level := range effortLevels {
		if level.budget >= budget {
			return level.name
		}
	}
	return "max"
}

// nearestLevel never turns thinking off for someone who asked for some. Of two that are as near, it takes the cheaper.
func nearestLevel(wanted string, taken []string) string {
	if len(taken) == 0 || slices.Contains(taken, wanted) {
		return wanted
	}
	distance := func(level string) int {
		if level == "none" {
			return len(effortLevels)
		}
		steps := effortRank(level) - effortRank(wanted)
		return max(steps, -steps)
	}
	return slices.MinFunc(taken, func(a, b string) int { return distance(a) - distance(b) })
}
