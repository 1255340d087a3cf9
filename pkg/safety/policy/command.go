package policy

import (
	"slices"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/safety/sandbox"
)

const (
	ruleMayBeDenied = "builtin:may-be-denied"
	ruleReadOnly    = "builtin:read-only"
	ruleSandboxed   = "builtin:sandboxed"
	ruleLeave       = "builtin:leave-sandbox"
)

// lineJudge judges one command line. What is granted to one of its commands,
// all of them get. So once a line needs more than the plain sandbox, each
// command must be harmless or allowed by name.
type lineJudge struct {
	*judge
	line   string
	script *script
	// unconfined means that nothing will contain the line.
	unconfined bool
	// understood means that no step changes what the others' words mean.
	understood bool
	// questioned means that a step needed consent, or had it by a rule.
	questioned bool
}

func (j *judge) command(c effect.Command) {
	j.leaving = c.Unsandboxed && (j.Sandbox != sandbox.None || j.Effects.Node != "")
	j.permit = effect.Permit{
		Unsandboxed: c.Unsandboxed, Credentials: j.mode == Allow, GitWrite: j.mode == Allow,
		Opens: j.opens, Tainted: j.Tainted && j.mode != Allow, Instructions: j.Instructions,
	}
	if c.Dir == "" && j.Effects.Node != "" {
		c.Dir = "/" + j.Effects.Node // stands for wherever the node starts commands
	} else if c.Dir == "" && len(j.Roots) > 0 {
		c.Dir = j.Roots[0]
	}
	l := &lineJudge{judge: j, line: c.Line, script: parseScript(c.Line, c.Dir, j.Effects.Node == "")}
	l.unconfined = j.leaving || j.Sandbox == sandbox.None
	l.understood = !slices.ContainsFunc(l.script.steps, func(st step) bool { return st.opaque && len(st.words) == 0 })
	l.leaveToPush()
	for _, st := range l.script.steps {
		l.namedFiles(st)
		if l.writesGit(st) {
			l.permit.Git = l.permit.Git || l.undoesGit(st)
			l.permit.GitWrite = l.permit.GitWrite || !l.undoesGit(st)
		}
	}
	for _, st := range l.script.steps {
		l.add(l.describePush(l.step(st), st))
	}
	l.wholeLine()
	if l.Tainted && l.unconfined { // a grant saved now would not hold
		for i := range l.parts {
			l.parts[i].grant = nil
		}
	}
}

// wholeLine judges what is left once each step has been.
func (l *lineJudge) wholeLine() {
	p := Part{Kind: "line", Text: l.line}
	switch r, risky := l.find(l.Rules, Denied, func(r Rule) bool { return r.Command+r.Path != "" }); {
	case l.script.broken != "" && risky:
		l.add(p.ask(High, ruleMayBeDenied, "the line cannot be checked against the rule "+r.String()+", because "+l.script.broken, nil))
	case l.script.broken != "" && l.free():
		l.add(p.allow(ruleSandboxed, "it runs in the sandbox"))
	case l.script.broken != "":
		l.add(p.ask(High, "builtin:not-understood", "the line cannot be judged, because "+l.script.broken, nil))
	case l.leaving && !l.questioned:
		l.add(l.excuseStep(p.ask(High, ruleLeave, "it would run outside the sandbox", l.exactly()), l.script.steps...))
	}
}

// writesGit reports whether a step needs the workspace's .git to be writable.
// Where mounts guard that, git may do as it likes in a temp folder.
func (l *lineJudge) writesGit(st step) bool {
	inTmp := !slices.ContainsFunc(st.dirs, func(dir string) bool { return !disk.Within("/tmp", dir) || disk.WithinAny(l.Roots, dir) })
	return nameOf(st.words) == "git" && gitWrites(st.words[1:]) && (!inTmp || l.Sandbox != sandbox.Full)
}

func (l *lineJudge) undoesGit(st step) bool { return !l.unconfined && l.Git.covers(st.words[1:]) }

// free reports whether anything may run, because the plain sandbox contains it.
func (l *lineJudge) free() bool {
	return l.mode == Auto && !l.unconfined && !l.permit.GitWrite && !l.permit.Credentials
}

func (l *lineJudge) exactly() *Rule { return l.grant(Rule{Line: l.line}) }

// grant has a rule say where the line was shown to run.
func (l *lineJudge) grant(r Rule) *Rule {
	if l.Effects.Node != "" {
		r.LeavesNode = l.leaving
	} else {
		r.Unsandboxed = l.unconfined
	}
	return &r
}

// holdsHere reports whether an allow rule or a grant covers the place where the line would run.
func (l *lineJudge) holdsHere(r Rule, configured bool) bool {
	switch {
	case configured:
		return r.Unsandboxed || !l.leaving
	case l.Effects.Node != "":
		return r.LeavesNode || !l.leaving
	}
	return r.Unsandboxed || !l.unconfined
}

func (l *lineJudge) step(st step) Part {
	p := Part{Kind: st.kind, Text: st.text}
	like := func(guess bool) func(Rule) bool {
		return func(r Rule) bool {
			return st.access == "" && r.coversFlag(r.Unsandboxed, l.unconfined) && resembles(st.words, r.Command, guess)
		}
	}
	if l.restrict(&p, like(false)) && p.Verdict == Denied {
		return p
	}
	if r, ok := l.find(l.Rules, Denied, like(true)); ok {
		return p.ask(Medium, ruleMayBeDenied, brief(st.text)+" is built as it runs, and may break the rule "+r.String(), nil)
	}
	if p.Verdict == Asks || l.restrict(&p, like(true)) {
		return p
	}
	if l.harmless(st) {
		return p.allow(ruleReadOnly, "it only reads")
	}
	if l.free() {
		return p.allow(ruleSandboxed, "it runs in the sandbox")
	}
	if file, ok := l.target(st); ok {
		edit := l.file(file, st.access)
		edit.Kind, edit.Text = p.Kind, p.Text
		if edit.Verdict == Allowed {
			return edit
		}
	}
	l.questioned = true
	return l.excuseStep(l.question(p, st), st)
}

// question says why a step asks, and which grant would answer.
func (l *lineJudge) question(p Part, st step) Part {
	risk, grant, text := Medium, l.exactly(), brief(st.text)
	if prefix := grantPrefix(st.words); prefix != "" && l.byName(st) {
		grant = l.grant(Rule{Command: prefix})
	}
	if isDrastic(st.words) || l.leaving {
		risk = High
	}
	switch {
	case l.leaving:
		return p.ask(risk, ruleLeave, text+" would run outside the sandbox", grant)
	case l.writesGit(st) && !l.undoesGit(st):
		return p.ask(risk, "builtin:git-write", text+" needs all of .git, with its config and hooks", grant)
	case l.mode == Auto:
		return p.ask(Low, "builtin:shares-rights", text+" would share the line's access to .git or credential files", grant)
	}
	return p.ask(risk, ruleModeAsk, text+" may do more than read the workspace"+l.whyAsk(), grant)
}

// excuseStep lets a rule for the line, or for one of steps, answer a question.
func (l *lineJudge) excuseStep(p Part, steps ...step) Part {
	return l.excuse(p, true, l.unconfined, func(r Rule) bool {
		configured := slices.Contains(l.Rules, r)
		if !l.holdsHere(r, configured) {
			return false
		}
		if l.toolRule(r) || configured && l.leaving && r.wholeCall() {
			return true
		}
		return r.Line != "" && r.Line == l.line || slices.ContainsFunc(steps, func(st step) bool {
			return startsWith(st.words, r.Command) && l.byName(st) && (configured || !isDrastic(st.words))
		})
	})
}

// byName reports whether a step is the command that its words say.
func (l *lineJudge) byName(st step) bool {
	if !l.understood || st.opaque || st.access != "" || len(st.words) == 0 || !st.words[0].plain() {
		return false
	}
	if st.words[0].text == "git" && !l.isSystemProgram(st.words[0]) { // other tools do come from a project's own folders
		return false
	}
	// Elsewhere, the same words would run another project's scripts and hooks.
	return !l.script.local || !slices.ContainsFunc(st.dirs, func(dir string) bool { return !disk.WithinAny(l.Roots, disk.Resolve(dir)) })
}

// target returns the one file that a redirection writes.
func (l *lineJudge) target(st step) (string, bool) {
	if st.access != Write || st.opaque || !l.understood || len(st.words) == 0 || !st.words[0].plain() {
		return "", false
	}
	files, sure := l.script.files(st.words[0], st.dirs)
	if !sure || len(files) != 1 {
		return "", false
	}
	return files[0], true
}
