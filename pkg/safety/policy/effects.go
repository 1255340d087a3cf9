package policy

import (
	"os"
	"slices"
	"strings"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/safety/sandbox"
	"github.com/palyra/palyra/pkg/safety/sensitive"
)

const (
	ruleCredentials = "builtin:credentials"
	ruleRunsLater   = "builtin:runs-later"
	ruleTainted     = "builtin:tainted"
	ruleOwnFiles    = "builtin:palyra-files"
	ruleOutside     = "builtin:outside-workspace"
	ruleModeAsk     = "builtin:mode-ask"
)

// call judges the call as a whole: rules that name only a tool, and changes
// that have no path, command or host.
func (j *judge) call() {
	p, e := Part{Kind: "call", Text: j.Tool}, j.Effects
	covers := func(r Rule) bool { return r.wholeCall() && r.coversFlag(r.Unsandboxed, j.leaving) }
	switch {
	case j.restrict(&p, covers):
	case e.External != "":
		p = p.ask(Medium, "builtin:external", "Palyra can neither confine nor undo this: "+e.External, &Rule{Tool: j.Tool})
		ownTaint := j.Tainted && e.Family != "" && j.TaintedOnlyBy != nil && j.TaintedOnlyBy(e.Family)
		p = j.excuse(p, true, !ownTaint, func(r Rule) bool { return covers(r) && r.Tool != "" })
	case e.Pins:
		p = p.ask(Medium, "builtin:pin", "it pins this note, so that every later prompt holds it", nil)
		p = j.excuse(p, true, true, func(r Rule) bool { return covers(r) && r.Tool != "" })
	case e.Lasting && j.Tainted:
		p = p.ask(Medium, ruleTainted, "this session has read untrusted content, and later ones will trust what it saves", nil)
		p = j.excuse(p, true, true, func(r Rule) bool { return covers(r) && r.Tool != "" })
	case e.Internal && j.mode == Deny:
		p = p.ask(Low, "builtin:internal", "it changes Palyra's own data", nil)
	case len(j.parts) > 0:
		return
	case e.Internal:
		p = p.allow("builtin:internal", "it changes only Palyra's own data")
	default:
		p = p.allow("builtin:no-effects", "it changes nothing")
	}
	j.add(p)
}

// toolRule reports whether r is a config rule that allows a whole tool. It
// spares ordinary questions, but none about credentials or leaving the workspace.
func (j *judge) toolRule(r Rule) bool {
	return r.wholeCall() && (r.Tool != "" || r.Node != "") && slices.Contains(j.Rules, r)
}

// file judges a file tool's, or a redirection's, use of a path.
func (j *judge) file(file string, access Access) Part {
	p := Part{Kind: string(access), Text: file}
	covers := func(r Rule) bool { return r.coversAccess(access) && r.coversPath(file, j.Roots) }
	if j.restrict(&p, covers) {
		return p
	}
	exact := &Rule{Path: escapePattern(file), Access: access}
	// A broad pattern such as "**" is not consent for what is sensitive under it.
	names := func(is func(string) bool) func(Rule) bool {
		return func(r Rule) bool { return covers(r) && (r.Path == exact.Path || is(r.Path)) }
	}
	inside := disk.WithinAny(j.Roots, file)
	switch {
	case access == Read && j.Effects.Node == "" && disk.Within(j.Artifacts, file):
		return p.allow("builtin:read", "it reads this session's own files")
	case j.isOwn(file):
		return p.ask(High, ruleOwnFiles, file+" is one of Palyra's own files", nil)
	case access == Write && j.runsLater(file):
		p = p.ask(High, ruleRunsLater, "writing "+file+" can make code run later, outside the sandbox", nil)
		return j.excuse(p, true, false, names(sensitive.RunsLater))
	case access == Write && j.guardsInstructions(file):
		p = p.ask(High, ruleTainted, "this session has read untrusted content, and later ones will follow "+file, nil)
		return j.excuse(p, true, true, names(sensitive.Instructs))
	case j.isCredential(file) && !j.makesDotenv(file, access):
		p = p.ask(High, ruleCredentials, file+" may hold credentials", exact)
		return j.excuse(p, access == Write, false, names(sensitive.IsCredential))
	case j.Effects.Node != "" && access == Read:
		return p.allow("builtin:read", "it only reads")
	case j.Effects.Node != "":
		p = p.ask(High, "builtin:node", "changes on node "+j.Effects.Node+" cannot be undone", exact)
	case !inside && access == Read && j.Effects.Command == nil && j.Readable != nil && j.Readable(file):
		return p.allow("builtin:read", "it reads what a sandboxed command could")
	case !inside && j.mode == Auto && j.Effects.Command == nil && j.InTemp != nil && j.InTemp(file):
		return p.allow("builtin:temp", "it writes to the sandbox's own temp folder")
	case !inside:
		return j.excuse(p.ask(Medium, ruleOutside, file+" is outside the workspace", exact), access == Write, false, covers)
	case access == Read:
		return p.allow("builtin:read", "it reads in the workspace")
	case j.mode == Auto:
		return p.allow("builtin:workspace-edit", "edits in the workspace can be undone")
	default:
		p = p.ask(Medium, ruleModeAsk, "it changes "+file+j.whyAsk(), exact)
	}
	return j.excuse(p, true, false, func(r Rule) bool { return covers(r) || j.toolRule(r) })
}

func (j *judge) runsLater(file string) bool {
	return sensitive.RunsLater(file) || j.Aliases != nil && j.Effects.Node == "" && disk.WithinAny(j.Aliases(), file)
}

func (j *judge) guardsInstructions(file string) bool {
	return j.Tainted && (sensitive.Instructs(file) || slices.Contains(j.Instructions, file))
}

// isCredential spares folders, such as a virtual environment named .env, and files that only have the name of one.
func (j *judge) isCredential(file string) bool {
	if j.Effects.Node != "" {
		return sensitive.IsCredential(file) // it cannot be looked at from here
	}
	if !sensitive.HoldsCredentials(file) {
		return false
	}
	info, err := os.Stat(file)
	return err != nil || !info.IsDir() || sensitive.IsCredential(file+"/x")
}

// makesDotenv reports a write to a .env that is not there yet, and so has nothing to show or to lose.
func (j *judge) makesDotenv(file string, access Access) bool {
	if access != Write || j.Effects.Node != "" || !sensitive.IsDotenv(file) || !disk.WithinAny(j.Roots, file) {
		return false
	}
	_, err := os.Lstat(file)
	return os.IsNotExist(err)
}

// isOwn reports whether file is Palyra's, and not in a workspace that Palyra keeps there.
func (j *judge) isOwn(file string) bool {
	return j.Effects.Node == "" && slices.ContainsFunc(j.Protected, func(dir string) bool {
		return disk.Within(dir, file) && !slices.ContainsFunc(j.Roots, func(root string) bool {
			return root != dir && disk.Within(dir, root) && disk.Within(root, file)
		})
	})
}

// whyAsk says why auto does not hold, if it was asked for.
func (j *judge) whyAsk() string {
	if j.Effects.Node != "" {
		return ", on node " + j.Effects.Node + ", where nothing can be undone"
	}
	if _, why := EffectiveMode(j.Mode, j.Sandbox, j.NoUndo); why != "" {
		return ", and " + why
	}
	return ""
}

func (j *judge) secret(name string) Part {
	p, grant := Part{Kind: "secret", Text: name}, &Rule{Secret: name, Tool: j.Tool}
	if c := j.Effects.Command; c != nil {
		grant.With = c.Line
		grant.Unsandboxed = j.leaving
	}
	for _, h := range j.Effects.Hosts {
		grant.With = strings.TrimSpace(grant.With + " " + h.Name)
	}
	covers := func(r Rule) bool {
		// Only a grant has With. One for a sandboxed command does not follow its words outside.
		shown := r.With == "" || r.With == grant.With && r.coversFlag(r.Unsandboxed, j.leaving)
		return r.Secret != "" && wildcard(r.Secret, name) && shown
	}
	if j.restrict(&p, covers) {
		return p
	}
	confined := j.Effects.Command != nil && j.Sandbox != sandbox.None && !j.leaving
	// The browser types it only into the site that the grant names.
	typed := len(j.Effects.Hosts) == 1 && j.Effects.Hosts[0].Browses
	if typed && j.Tied != nil && j.Tied(name, j.Effects.Hosts[0]) {
		return p.allow("builtin:tied-secret", "you have tied the secret "+name+" to this site")
	}
	return j.excuse(p.ask(High, "builtin:secret", "it uses the secret "+name, grant), true, !confined && !typed, covers)
}

// Hidden returns a test for files that a search must leave out, because reading
// them would ask or be refused. rules may include saved grants.
func Hidden(rules []Rule, mode Mode, roots []string, protected ...string) func(path string) bool {
	rules = slices.DeleteFunc(slices.Clone(rules), func(r Rule) bool {
		return r.Path == "" || r.Verdict == Allowed && r.Tool != ""
	})
	for i := range rules {
		rules[i].Tool = "" // what read_file may not show, a search may not either
	}
	j := &judge{Input: Input{Rules: rules, Roots: roots, Protected: protected}, mode: mode}
	return func(path string) bool {
		p := j.file(path, Read)
		return p.Verdict == Denied || p.Verdict == Asks && mode != Allow && p.Rule != ruleOutside
	}
}
