package tui

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/ui/chat"
	"github.com/palyra/palyra/pkg/ui/tui/rich"
)

const (
	// nearlyFull is the share of the context or of a budget from which the footer warns.
	nearlyFull   = 0.8
	spinInterval = 120 * time.Millisecond
	shownQueued  = 3
	footerGap    = 6
)

// part is an item of a bar. When the bar is too narrow, those of the lowest rank go first.
type part struct {
	rank int
	line rich.Line
}

func joined(parts []part, width int) (line rich.Line) {
	parts = slices.DeleteFunc(parts, func(p part) bool { return p.line.Width() == 0 })
	for i, p := range parts {
		if i > 0 {
			line = append(line, rich.S(rich.Faint, " · "))
		}
		line = append(line, p.line...)
	}
	if line.Width() <= width || len(parts) < 2 {
		return line.Cut(width)
	}
	least := slices.MinFunc(parts, func(a, b part) int { return a.rank - b.rank }).rank
	return joined(slices.DeleteFunc(parts, func(p part) bool { return p.rank == least }), width)
}

func shortPath(path string) string {
	if dir, err := os.UserHomeDir(); err == nil && chat.Relative(dir, path) != path {
		return filepath.Join("~", chat.Relative(dir, path))
	}
	return path
}

func (a *app) header(width int) rich.Line {
	s := &a.status
	_, address, _ := strings.Cut(s.endpoint, "://")
	link := part{2, rich.Line{rich.S(rich.Green, "● "), rich.S(rich.Muted, address)}}
	switch s.connection {
	case connecting:
		link.line = rich.L(rich.Muted, "○ connecting")
	case reconnecting:
		link = part{9, rich.L(rich.Amber, "○ reconnecting")}
	case offline:
		link = part{9, rich.L(rich.Red, "○ offline")}
	}
	mode, modeStyle := cmp.Or(a.talk.Active.GetApprovalMode(), s.Mode), rich.Blue
	if mode == v1.ApprovalMode_APPROVAL_MODE_ALLOW {
		modeStyle = rich.Red.Bold(true)
	}
	left := rich.Line{rich.S(rich.Accent.Bold(true), "palyra"), rich.S(rich.Plain, "  "+chat.Name(s.Session))}
	right := joined([]part{
		{1, rich.L(rich.Muted, s.Agent)}, {3, a.modelStatus(width / 3)}, {4, rich.L(modeStyle, output.Word(mode))}, {5, a.placeStatus()}, link,
	}, width-min(left.Width(), max(width/4, 16))-2)
	return spread(left.Cut(width-right.Width()-2), right, width)
}

// placeStatus says that the work goes to a copy, and that it has a goal.
func (a *app) placeStatus() rich.Line {
	var words []string
	if a.Chat.Worktree || a.Chat.Origin != "" {
		words = append(words, "in a copy")
	}
	if a.Chat.Until != "" {
		words = append(words, "until "+text.Line(a.Chat.Until, 20))
	}
	return rich.L(rich.Green, strings.Join(words, ", "))
}

func (a *app) modelStatus(width int) rich.Line {
	s := &a.status
	listed := s.model()
	name := output.Model(cmp.Or(a.talk.Active.GetModel(), s.Model, listed.GetName()))
	switch line := rich.L(rich.Plain, name).Cut(width); {
	case s.noModel():
		return rich.L(rich.Amber, "no model")
	case listed == nil:
		return line
	case !listed.Ready:
		return append(line, rich.S(rich.Amber, " not ready"))
	default:
		return append(line, rich.S(rich.Green, " ✓"))
	}
}

func (a *app) footer(width int) rich.Line {
	session, report := a.status.Session, a.talk.Usage
	var parts []part
	if used := session.GetUsage(); used.GetInputTokens() > 0 {
		parts = append(parts,
			part{2, rich.L(rich.Muted, output.Count(used.InputTokens)+" in  "+output.Count(used.OutputTokens)+" out")},
			part{3, rich.L(rich.Muted, output.Cost(used))})
	}
	if wait := report.GetFirstOutput(); wait != nil {
		parts = append(parts, part{1, rich.L(rich.Muted, "latency "+output.Duration(wait.AsDuration()))})
	}
	if window := session.GetContextWindow(); window > 0 {
		parts = append(parts, part{4, gauge("context", float64(session.ContextTokens)/float64(window), ", /compact")})
	} else if tokens := session.GetContextTokens(); tokens > 0 {
		parts = append(parts, part{4, rich.L(rich.Muted, "context "+output.Count(tokens))})
	}
	if spent := budgetSpent(a.talk.Active, report); spent >= nearlyFull {
		parts = append(parts, part{5, gauge("budget", spent, " spent")})
	}
	keys, room := a.keyHints(), width
	if first := keys[0].line.Width() + footerGap; first <= width/2 { // the figures give way to it
		room -= first
	}
	right := joined(parts, room)
	return append(joined(keys, width-right.Width()-footerGap).Pad(rich.Plain, width-right.Width()), right...)
}

func gauge(name string, share float64, warning string) rich.Line {
	reading := fmt.Sprintf("%s %.0f%%", name, 100*share)
	if share >= nearlyFull {
		return rich.L(rich.Amber.Bold(true), reading+warning)
	}
	return rich.L(rich.Muted, reading)
}

// budgetSpent returns the share of its nearest budget that a run has used.
func budgetSpent(run *v1.Run, latest *v1.UsageReport) (share float64) {
	used := cmp.Or(latest.GetRun(), run.GetUsage())
	if limit := run.GetBudget().GetRunTokens(); limit > 0 {
		share = float64(used.GetInputTokens()+used.GetOutputTokens()) / float64(limit)
	}
	if limit := run.GetBudget().GetRunUsd(); limit > 0 {
		share = max(share, used.GetCostUsd()/limit)
	}
	return share
}

// keyHints returns the keys that matter now, the chief one first.
func (a *app) keyHints() []part {
	switch {
	case a.dialog != nil && a.pending() != nil && !isBoard(a.dialog):
		return []part{{1, rich.L(rich.Amber.Bold(true), "A question waits behind this")}}
	case a.dialog != nil: // it has the keys, and names them itself
		return []part{{1, nil}}
	case a.view.scrolled:
		return []part{{1, hints("end", "back to the latest")}}
	case a.talk.Active != nil && a.settings.Steer:
		return []part{{3, hints("esc", "interrupt")}, {2, hints("enter", "steer")}, {1, hints("ctrl+s", "queue")}}
	case a.talk.Active != nil:
		return []part{{3, hints("esc", "interrupt")}, {2, hints("enter", "queue")}, {1, hints("ctrl+s", "steer")}}
	}
	return []part{{3, hints("/", "commands")}, {2, hints("ctrl+j", "new line")}, {0, hints("shift+tab", "mode")}, {1, hints("ctrl+c", "quit")}}
}

// notices returns up to n rows for above the composer: the activity, the queue and the flash.
func (a *app) notices(width, n int) (rows []rich.Line) {
	if doing := a.activity(); doing != "" {
		rows = append(rows, rich.Line{rich.S(rich.Accent, a.spinner.glyph(a.settings.Animation)+" "), rich.S(rich.Muted, doing)})
	} else if a.talk.Active.GetState() == v1.RunState_RUN_STATE_PARKED {
		rows = append(rows, rich.L(rich.Amber, "The run is parked: /resume wakes it, and esc ends it."))
	}
	for i, run := range a.talk.Queued {
		if i == shownQueued {
			rows = append(rows, rich.L(rich.Muted, fmt.Sprintf("  and %d more (/queue)", len(a.talk.Queued)-i)))
			break
		}
		how := "↳ queued  "
		if run.Delivery == v1.Delivery_DELIVERY_STEER {
			how = "↳ steering  "
		} else if a.status.Session.GetQueuePaused() {
			how = "↳ paused  "
		}
		rows = append(rows, rich.Line{rich.S(rich.Muted, how), rich.S(rich.Plain, run.Title)})
	}
	var said []rich.Line
	if a.flash.failed {
		said = rich.Hang(rich.S(rich.Red, "✗ "), gutter, rich.Prose(rich.Red, a.flash.text, width-2))
	} else {
		said = rich.Hang(rich.S(rich.Accent, "• "), gutter, rich.Markdown(a.flash.text, width-2))
	}
	said = said[:min(len(said), n)]
	return append(rows[:min(len(rows), n-len(said))], said...)
}

// activity says what is being waited for, if anything.
func (a *app) activity() string {
	run := a.talk.Active
	switch {
	case len(a.jobs.waiting) > 0:
		return a.jobs.waiting[0].label
	case run.GetState() != v1.RunState_RUN_STATE_RUNNING || a.status.connection != online:
		return ""
	case a.settings.Animation && run.StartTime != nil:
		return "Working  " + time.Since(run.StartTime.AsTime()).Truncate(time.Second).String()
	}
	return "Working"
}

// spinner has a timer only while something is being waited for.
type spinner struct {
	frame   int
	ticking bool
}

func (s spinner) glyph(animated bool) string {
	if !animated {
		return "●"
	}
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	return string(frames[s.frame%len(frames)])
}

func (a *app) spin() {
	if s := &a.spinner; !s.ticking && a.settings.Animation && a.activity() != "" {
		s.ticking = true
		a.after(spinInterval, func() { s.frame, s.ticking = s.frame+1, false })
	}
}
