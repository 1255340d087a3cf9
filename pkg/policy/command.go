package policy

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/palyra/palyra/pkg/sandbox"
	"github.com/palyra/palyra/pkg/tool"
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
}

func (j *judge) command(c tool.Command) {
	j.leaving = c.Unsandboxed && j.Sandbox != sandbox.None
	j.permit = tool.Permit{Unsandboxed: c.Unsandboxed, Credentials: j.mode == Allow, GitWrite: j.mode == Allow}
	if c.Dir == "" && len(j.Roots) > 0 && j.Effects.Node == "" {
		c.Dir = j.Roots[0]
	}
	l := &lineJudge{judge: j, line: c.Line, script: parseScript(c.Line, c.Dir, j.Effects.Node == "")}
	l.unconfined = j.leaving || j.Sandbox == sandbox.None
	l.understood = !slices.ContainsFunc(l.script.steps, func(st step) bool { return st.opaque && len(st.words) == 0 })
	for _, st := range l.script.steps {
		l.namedFiles(st)
		l.permit.GitWrite = l.permit.GitWrite || nameOf(st.words) == "git" && gitWrites(st.words[1:])
	}
	first := len(l.parts)
	for _, st := range l.script.steps {
		l.add(l.step(st))
	}
	l.wholeLine(l.parts[first:])
	if l.Tainted && l.unconfined { // a grant saved now would not hold
		for i := range l.parts {
			l.parts[i].grant = nil
		}
	}
}

// wholeLine judges what is left once each step has been.
func (l *lineJudge) wholeLine(steps []Part) {
	p := Part{Kind: "line", Text: l.line}
	harmless := !slices.ContainsFunc(steps, func(p Part) bool { return p.Rule != ruleReadOnly })
	switch r, risky := l.find(l.Rules, Denied, func(r Rule) bool { return r.Command+r.Path != "" }); {
	case l.script.broken != "" && risky:
		l.add(p.ask(Medium, ruleMayBeDenied, "the line cannot be checked against the rule "+r.String()+", because "+l.script.broken, nil))
	case l.script.broken != "" && l.free():
		l.add(p.allow(ruleSandboxed, "it runs in the sandbox"))
	case l.script.broken != "":
		l.add(p.ask(High, "builtin:not-understood", "the line cannot be judged, because "+l.script.broken, nil))
	case l.leaving && harmless:
		l.add(l.excuseStep(p.ask(High, ruleLeave, "it would run outside the sandbox", l.exactly()), l.script.steps...))
	}
}

// free reports whether anything may run, because the plain sandbox contains it.
func (l *lineJudge) free() bool {
	return l.mode == Auto && !l.unconfined && !l.permit.GitWrite && !l.permit.Credentials
}

func (l *lineJudge) exactly() *Rule { return &Rule{Line: l.line, Unsandboxed: l.unconfined} }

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
	return l.excuseStep(l.question(p, st), st)
}

// question says why a step asks, and which grant would answer.
func (l *lineJudge) question(p Part, st step) Part {
	risk, grant, text := Medium, l.exactly(), brief(st.text)
	if prefix := grantPrefix(st.words); prefix != "" && l.byName(st) {
		grant = &Rule{Command: prefix, Unsandboxed: l.unconfined}
	}
	if isDrastic(st.words) || l.leaving {
		risk = High
	}
	switch {
	case l.leaving:
		return p.ask(risk, ruleLeave, text+" would run outside the sandbox", grant)
	case nameOf(st.words) == "git" && gitWrites(st.words[1:]):
		return p.ask(risk, "builtin:git-write", text+" changes .git, which undo does not cover", grant)
	case l.mode == Auto:
		return p.ask(Low, "builtin:shares-rights", text+" would share the line's access to .git or credential files", grant)
	}
	return p.ask(risk, ruleModeAsk, text+" may do more than read the workspace"+l.whyAsk(), grant)
}

// excuseStep lets a rule for the line, or for one of steps, answer a question.
func (l *lineJudge) excuseStep(p Part, steps ...step) Part {
	return l.excuse(p, true, l.unconfined, func(r Rule) bool {
		configured := slices.Contains(l.Rules, r)
		if !r.Unsandboxed && (l.leaving || l.unconfined && !configured) {
			return false
		}
		return r.Line != "" && r.Line == l.line || l.toolRule(r) || slices.ContainsFunc(steps, func(st step) bool {
			return startsWith(st.words, r.Command) && l.byName(st) && (configured || !isDrastic(st.words))
		})
	})
}

// byName reports whether a step is the command that its words say.
func (l *lineJudge) byName(st step) bool {
	if !l.understood || st.opaque || st.access != "" || len(st.words) == 0 || !st.words[0].plain() {
		return false
	}
	// Elsewhere, the same words would run another project's scripts and hooks.
	return !l.script.local || !slices.ContainsFunc(st.dirs, func(dir string) bool { return !sandbox.WithinAny(l.Roots, sandbox.Resolve(dir)) })
}

// harmless reports whether a step provably does no more than read what file tools may.
func (l *lineJudge) harmless(st step) bool {
	switch {
	case st.opaque:
		return false
	case len(st.words) == 0:
		return true
	case st.access != "":
		return st.access == Read && l.readable(reading{files: st.words}, st)
	case !l.isSystemProgram(st.words[0]):
		return false
	case st.wrapper:
		return true
	}
	// A folder of the workspace can pose as a repository, with a config that runs programs.
	if nameOf(st.words) == "git" && l.script.local && !l.free() && slices.ContainsFunc(st.dirs, posesAsRepository) {
		return false
	}
	r, ok := readsOnly(st.words)
	return ok && l.readable(r, st)
}

func posesAsRepository(dir string) bool {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return false
		}
		if _, err := os.Lstat(filepath.Join(dir, "HEAD")); err == nil {
			return true
		}
	}
	return false
}

func (l *lineJudge) readable(r reading, st step) bool {
	for _, w := range r.files {
		files, sure := w.files(st.dirs, l.script.local)
		if !sure {
			return false
		}
		for _, file := range files {
			if r.names && (sandbox.WithinAny(l.Roots, file) || !l.script.local) || isHarmlessDevice(file) {
				continue
			}
			// Questions about sensitive files are parts of their own.
			if p := l.file(file, Read); p.Rule == ruleOutside || r.recursive && !r.names && !l.searchable(file) {
				return false
			}
		}
	}
	return true
}

// searchable reports whether reading all under a path is sure to show nothing that needs approval.
func (l *lineJudge) searchable(path string) bool {
	if info, err := os.Stat(path); l.script.local && (err != nil || !info.IsDir()) {
		return true
	}
	restricted := slices.ContainsFunc(l.Rules, func(r Rule) bool { return r.Verdict != Allowed && r.Path != "" && r.coversAccess(Read) })
	return l.Sandbox == sandbox.Full && !l.leaving && !l.permit.Credentials && !restricted
}

// isSystemProgram reports whether a command's name leads to a program that the
// workspace could not have supplied.
func (l *lineJudge) isSystemProgram(name word) bool {
	if !name.plain() {
		return false
	}
	if strings.Contains(name.text, "/") {
		return has("/bin /usr/bin", filepath.Dir(name.text)) && filepath.Clean(name.text) == name.text
	}
	if !l.script.local || has("echo printf true false : cd pwd test [ type set command builtin exec", name.text) {
		return true
	}
	for _, dir := range filepath.SplitList(l.Path) {
		if !filepath.IsAbs(dir) {
			return false
		}
		if program := filepath.Join(dir, name.text); isFile(program) {
			return !sandbox.WithinAny(l.Roots, sandbox.Resolve(dir)) && !sandbox.WithinAny(l.Roots, sandbox.Resolve(program))
		}
	}
	return true
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir() && info.Mode()&0o111 != 0
}

// target returns the one file that a redirection writes.
func (l *lineJudge) target(st step) (string, bool) {
	if st.access != Write || st.opaque || !l.understood || len(st.words) == 0 || !st.words[0].plain() {
		return "", false
	}
	files, sure := st.words[0].files(st.dirs, l.script.local)
	if !sure || len(files) != 1 {
		return "", false
	}
	return files[0], true
}
