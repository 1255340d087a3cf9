package policy

import (
	"os"
	"slices"
	"strings"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/safety/sandbox"
	"github.com/palyra/palyra/pkg/safety/sensitive"
)

// namedFiles judges the sensitive files, and those under a deny or ask rule,
// that a step visibly names. The sandbox answers for those that it does not.
func (l *lineJudge) namedFiles(st step) {
	words, access := fileWords(st)
	for _, w := range words {
		files, _ := l.script.files(w, st.dirs)
		for _, file := range files {
			if len(l.parts) >= MaxParts {
				l.script.broken = tooManyParts()
				return
			}
			// A word such as "user.key", "fix .env" or sed's s/a/process.env/ need not be a file at all.
			doubtful := w.pattern != "" || access == Read || strings.ContainsAny(w.text, " \n") || isSubstitution(st, w)
			if _, err := os.Lstat(file); err != nil && l.script.local && st.access == "" && doubtful {
				continue
			}
			l.namedFile(file, access, st)
			if has("cp mv ln rsync", nameOf(st.words)) && access == Write && sensitive.HoldsRunsLater(file) {
				p := Part{Kind: string(Write), Text: file}
				l.add(p.ask(High, ruleRunsLater, "files in "+file+" can make code run later, outside the sandbox", nil))
			}
		}
	}
}

func (l *lineJudge) namedFile(file string, access Access, st step) {
	p := l.file(file, access)
	if access == Write && st.access == "" && !isWriter(st.words) {
		// What an unknown program does with a file is unknown. Where mounts keep it
		// from writing, or the file is not sensitive, only its reading counts.
		_, err := os.Lstat(file)
		guarded := sensitive.RunsLater(file) || l.guardsInstructions(file)
		if err != nil && l.script.local && !guarded {
			return
		}
		frozen := err == nil && l.Sandbox == sandbox.Full && !l.leaving
		if !guarded || frozen {
			p = l.file(file, Read)
		}
	}
	writes := Access(p.Kind) == Write
	credential := l.isCredential(file) && !l.makesDotenv(file, Access(p.Kind)) && (writes || l.unconfined || !l.opens(file))
	runsLater := writes && l.runsLater(file)
	instructs := writes && l.guardsInstructions(file)
	restricted := p.Verdict != Allowed && !strings.HasPrefix(p.Rule, "builtin:")
	// Approval would not open a file outside the workspace to a sandboxed command,
	// and it is shut already.
	reachable := l.unconfined || disk.WithinAny(l.Roots, file) && !l.isOwn(file)
	if sensitive := credential || runsLater || instructs || l.isOwn(file); !restricted && (!reachable || !sensitive) {
		return
	}
	if reachable {
		l.permit.Credentials = l.permit.Credentials || credential
		l.permit.GitWrite = l.permit.GitWrite || runsLater
		l.permit.Tainted = l.permit.Tainted && !instructs
	}
	if !slices.ContainsFunc(l.parts, func(seen Part) bool { return seen.Kind == p.Kind && seen.Text == p.Text }) {
		l.add(p)
	}
}

// fileWords returns the words of a step that may be files, and the most that it may do to them.
func fileWords(st step) ([]word, Access) {
	if st.access != "" || len(st.words) == 0 {
		return st.words, st.access
	}
	if st.wrapper {
		return nil, Read
	}
	if r, ok := readsOnly(st.words); ok && r.names {
		return nil, Read
	} else if ok {
		return r.files, Read
	}
	var words []word
	for i, w := range st.words {
		if i == 0 && !strings.Contains(w.text, "/") || i > 0 && isExclusion(st.words[i-1].text) {
			continue
		}
		if name, value, ok := strings.Cut(w.text, "="); ok && w.plain() { // --file=PATH, if=PATH
			if isExclusion(name) {
				continue
			}
			w.text = value
		}
		if w.text = strings.TrimPrefix(w.text, "@"); !w.option() && w.text != "" {
			words = append(words, w)
		}
	}
	return words, Write
}

func isSubstitution(st step, w word) bool {
	return has("sed perl", nameOf(st.words)) && strings.HasPrefix(w.text, "s/")
}

// isExclusion reports whether an option's value is a name to match, and not a file to open.
func isExclusion(option string) bool {
	return has("--exclude --exclude-dir --ignore --glob -name -iname -path -m --message", option)
}

// isWriter reports whether a command is known to change the files that it names.
func isWriter(words []word) bool {
	name := nameOf(words)
	return has("cp mv rm rmdir ln tee touch chmod chown install mkdir truncate dd patch rsync", name) ||
		has("sed perl", name) && hasOption(words[1:], "-i", false)
}
