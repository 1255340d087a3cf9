// Package policy decides whether a tool call runs, asks or is refused.
//
// It stores nothing. It looks at the disk only to learn where a command's
// words lead: symlinks, globs and PATH. A call is cut into parts, each part is
// judged alone, and the strictest verdict holds.
package policy

import (
	"cmp"
	"slices"

	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/safety/sandbox"
)

// Input is a call and its circumstances.
type Input struct {
	Tool    string
	Effects effect.Effects
	// Mode is the mode asked for; Decide applies EffectiveMode to it.
	Mode  Mode
	Roots []string
	// Path is the caller's PATH.
	Path string
	// Artifacts is a folder that is always readable.
	Artifacts string
	// Protected are Palyra's own folders, with symlinks resolved. Touching them
	// always needs approval.
	Protected []string
	// Rules come from the config, and Grants from earlier approvals.
	Rules, Grants []Rule
	Sandbox       sandbox.Level
	NoUndo        bool
	// Git says which of git's changes undo covers.
	Git GitUndo
	// Outgoing says what a push sends where, as in "sends 1 commit to origin", or returns "". Nil keeps a push in the sandbox.
	Outgoing func(Push) string
	// Tainted means that the session has read untrusted content.
	Tainted bool
	// TaintedOnlyBy reports whether all of that came from tools whose names start alike. Nil does not know.
	TaintedOnlyBy func(family string) bool
	// Instructions are files that sessions read as instructions, beside those that their names give away.
	Instructions []string
	// Aliases returns the paths that run later although their names do not say so. It may be nil.
	Aliases func() []string
	// Readable reports the files outside the workspace that a sandboxed command could read. It may be nil.
	Readable func(path string) bool
	// InTemp reports those of them that are in the commands' own temp folder. It may be nil.
	InTemp func(path string) bool
	// Given reports whether a host's URL came word for word from the user or a page, or the session's user
	// has allowed the host. It is asked only when nothing else decides. Nil knows of none.
	Given func(effect.Host) bool
	// Tied reports whether the user has tied a secret to the site that it would be typed into. It may be nil.
	Tied func(secret string, to effect.Host) bool
}

// Risk is how much harm a call could do.
type Risk string

// The risks.
const (
	Low    Risk = "low"
	Medium Risk = "medium"
	High   Risk = "high"
)

// Decision is the verdict on a call.
type Decision struct {
	Verdict Verdict
	// Rule names the rule behind the verdict. Built-in ones start with "builtin:".
	Rule   string
	Reason string
	Risk   Risk
	// Permit is what the call gets if it is allowed or approved. The gate fills in Secrets.
	Permit effect.Permit
	// Suggest holds the grants that would let this same call pass from now on.
	// It is empty if there are none that are safe.
	Suggest []Rule
	Parts   []Part
}

// Part is one thing that a call does, with its own verdict.
type Part struct {
	// Kind is "call", "line", "command", "substitution", "redirection",
	// "read", "write", "host" or "secret".
	Kind    string
	Text    string
	Verdict Verdict
	Rule    string
	Reason  string
	Risk    Risk

	// grant would let the part pass. It is nil if none is safe.
	grant *Rule
}

// judge holds the state of one decision.
type judge struct {
	Input
	mode   Mode
	parts  []Part
	permit effect.Permit
	// leaving means that the command asks to run outside a sandbox that is there.
	leaving bool
}

// Decide judges a call.
func Decide(in Input) Decision {
	d := decide(in)
	if len(d.Suggest) > 0 { // offer only what is sure to be honoured
		in.Grants = slices.Concat(in.Grants, d.Suggest)
		if in.Outgoing != nil {
			in.Outgoing = func(Push) string { return "" } // only the verdict counts
		}
		if decide(in).Verdict != Allowed {
			d.Suggest = nil
		}
	}
	return d
}

func decide(in Input) Decision {
	j := &judge{Input: in}
	e := in.Effects
	if e.Node != "" { // nothing is known of a node's sandbox, and it has no undo
		j.Sandbox = sandbox.None
	}
	j.mode, _ = EffectiveMode(in.Mode, j.Sandbox, in.NoUndo)
	if e.Command != nil {
		j.command(*e.Command)
		for _, file := range e.Command.Opens {
			j.add(j.open(file))
		}
	}
	for _, file := range e.Reads {
		j.add(j.file(file, Read))
	}
	for _, file := range e.Writes {
		j.add(j.file(file, Write))
	}
	for _, host := range e.Hosts {
		j.add(j.host(host))
	}
	for _, name := range e.Secrets {
		j.add(j.secret(name))
	}
	j.call()
	return j.decision()
}

// add records a part, under the mode's last word on questions.
func (j *judge) add(p Part) {
	switch {
	case p.Verdict != Asks:
	case j.mode == Deny:
		p.Verdict, p.Reason = Denied, p.Reason+"; approval mode deny (plan mode) refuses whatever would ask"
	case j.mode == Allow && p.Rule != ruleMayBeDenied:
		p.Verdict, p.Rule, p.Reason = Allowed, "builtin:mode-allow", "approval mode allow runs all that no deny rule forbids"
	}
	j.parts = append(j.parts, p)
}

func (j *judge) decision() Decision {
	worst := slices.MaxFunc(j.parts, func(a, b Part) int {
		return cmp.Or(cmp.Compare(strictness(a.Verdict), strictness(b.Verdict)), cmp.Compare(severity(a.Risk), severity(b.Risk)))
	})
	d := Decision{Verdict: worst.Verdict, Rule: worst.Rule, Reason: worst.Reason, Risk: worst.Risk, Parts: j.parts}
	if d.Verdict == Denied {
		return d
	}
	d.Permit = j.permit
	for _, p := range j.parts {
		if severity(p.Risk) > severity(d.Risk) {
			d.Risk = p.Risk
		}
	}
	for _, p := range j.parts {
		if p.Verdict == Asks && p.grant != nil {
			grant := *p.grant
			if grant.Verdict, grant.Node = Allowed, j.Effects.Node; !slices.Contains(d.Suggest, grant) {
				d.Suggest = append(d.Suggest, grant)
			}
		}
	}
	return d
}

func strictness(v Verdict) int { return slices.Index([]Verdict{Allowed, Asks, Denied}, v) }
func severity(r Risk) int      { return slices.Index([]Risk{Low, Medium, High}, r) }

func (p Part) allow(rule, reason string) Part {
	p.Verdict, p.Rule, p.Reason, p.Risk = Allowed, rule, reason, cmp.Or(p.Risk, Low)
	return p
}

func (p Part) ask(risk Risk, rule, reason string, grant *Rule) Part {
	p.Verdict, p.Rule, p.Reason, p.Risk, p.grant = Asks, rule, reason, risk, grant
	return p
}

// find returns the first of rules that has this verdict, holds for this tool
// and node, and satisfies covers.
func (j *judge) find(rules []Rule, verdict Verdict, covers func(Rule) bool) (Rule, bool) {
	node := j.Effects.Node
	for _, r := range rules {
		onNode := r.Node == "" && (node == "" || verdict != Allowed) || node != "" && wildcard(r.Node, node)
		if r.Verdict == verdict && onNode && r.coversTool(j.Tool) && covers(r) {
			return r, true
		}
	}
	return Rule{}, false
}

// restrict applies the deny and ask rules to a part, and reports whether one held.
func (j *judge) restrict(p *Part, covers func(Rule) bool) bool {
	for _, verdict := range []Verdict{Denied, Asks} {
		if r, ok := j.find(j.Rules, verdict, covers); ok {
			*p = p.ask(Medium, r.String(), "a rule in config.toml covers "+brief(p.Text), nil)
			p.Verdict = verdict
			return true
		}
	}
	return false
}

// excuse lets an allow rule or a grant answer a part's question. Plan mode
// takes neither for a change. If the part can carry data out, a tainted session
// takes no grant.
func (j *judge) excuse(p Part, changes, carries bool, covers func(Rule) bool) Part {
	if p.Verdict != Asks || changes && j.mode == Deny {
		return p
	}
	if r, ok := j.find(j.Rules, Allowed, covers); ok {
		return p.allow(r.String(), "a rule in config.toml allows "+brief(p.Text))
	}
	r, ok := j.find(j.Grants, Allowed, covers)
	switch {
	case ok && carries && j.Tainted:
		return p.ask(p.Risk, ruleTainted, p.Reason+"; the saved grant ("+r.String()+") no longer holds, because this session has read untrusted content", nil)
	case ok:
		return p.allow(r.String(), "a saved grant allows "+brief(p.Text))
	}
	return p
}

// brief shortens text for a reason.
func brief(text string) string {
	const most = 120
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most]) + "…"
	}
	return text
}
