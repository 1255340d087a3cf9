package policy

import (
	"slices"
	"strings"

	"github.com/palyra/palyra/pkg/safety/sandbox"
)

const rulePush = "builtin:git-push"

// Push is what a git push names.
type Push struct {
	// Dir is where git runs.
	Dir string
	// Remote is empty for the branch's own.
	Remote string
	// Revisions are the arguments with which git log lists what it sends. They are empty if it only deletes.
	Revisions []string
}

func isPush(st step) bool {
	if nameOf(st.words) != "git" {
		return false
	}
	_, sub, _ := gitCommand(st.words[1:])
	return sub == "push"
}

// leaveToPush takes a push out of the sandbox, where the user's keys and credential helpers are. Nothing
// else goes along with it, so the commits that the question names are those that are sent.
func (l *lineJudge) leaveToPush() {
	at := slices.IndexFunc(l.script.steps, isPush)
	// A push that is given a secret has its credentials where it is.
	if at < 0 || l.Outgoing == nil || l.unconfined || l.Sandbox == sandbox.None || len(l.Effects.Secrets) > 0 {
		return
	}
	push := l.script.steps[at]
	alone := !slices.ContainsFunc(l.script.steps, func(st step) bool { return !isPush(st) && !l.harmless(st) })
	if alone && l.script.broken == "" && l.byName(push) {
		l.leaving, l.unconfined, l.permit.Unsandboxed = true, true, true
	} else if l.mode == Auto && l.byName(push) {
		const why = "git push runs outside the sandbox, with the user's credentials, so it needs a call of its own: run the rest first"
		l.add(Part{Kind: push.kind, Text: push.text, Verdict: Denied, Rule: rulePush, Reason: why, Risk: Low})
	}
}

// describePush has the question about a push name its remote and its commits.
func (l *lineJudge) describePush(p Part, st step) Part {
	if p.Verdict != Asks || l.mode == Allow || l.mode == Deny || l.Outgoing == nil || !l.script.local || !isPush(st) {
		return p
	}
	if push, known := parsePush(st); known {
		if sends := l.Outgoing(push); sends != "" {
			p.Reason = "it " + sends + "; " + p.Reason + ", with your credentials and the repository's hooks"
		}
	}
	return p
}

func parsePush(st step) (push Push, known bool) {
	global, _, args := gitCommand(st.words[1:])
	dirs := st.dirs[max(0, len(st.dirs)-1):]
	if len(global) == 2 && global[0].text == "-C" {
		dirs = destinations(dirs, global[1])
	} else if len(global) > 0 {
		return push, false
	}
	if len(dirs) != 1 || dirs[0] == "" || slices.ContainsFunc(args, func(w word) bool { return !w.plain() }) {
		return push, false
	}
	push.Dir = dirs[0]
	named := false
	for i := 0; i < len(args); i++ {
		switch text := args[i].text; {
		case has("-o --push-option --receive-pack --exec", text):
			i++
		case strings.HasPrefix(text, "--repo"):
			return push, false
		case has("--all --branches --tags --mirror", text):
			named = true
			push.Revisions = append(push.Revisions, strings.NewReplacer("--all", "--branches", "--mirror", "--all").Replace(text))
		case args[i].option():
		case push.Remote == "":
			push.Remote = text
		default:
			named = true
			if source, _, _ := strings.Cut(strings.TrimPrefix(text, "+"), ":"); source != "" && source[0] != '-' {
				push.Revisions = append(push.Revisions, source)
			}
		}
	}
	switch {
	case hasOption(args, "--delete", false) || hasOption(args, "-d", false):
		push.Revisions = nil
	case !named:
		push.Revisions = []string{"HEAD"}
	}
	return push, true
}
