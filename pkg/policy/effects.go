package policy

import (
	"os"
	"slices"
	"strings"

	"github.com/palyra/palyra/pkg/fspath"
	"github.com/palyra/palyra/pkg/sandbox"
	"github.com/palyra/palyra/pkg/sensitive"
	"github.com/palyra/palyra/pkg/tool"
)

const (
	ruleCredentials = "builtin:credentials"
	ruleRunsLater   = "builtin:runs-later"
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
	inside := fspath.WithinAny(j.Roots, file)
	switch {
	case access == Read && j.Effects.Node == "" && fspath.Within(j.Artifacts, file):
		return p.allow("builtin:read", "it reads this session's own files")
	case j.isOwn(file):
		return p.ask(High, ruleOwnFiles, file+" is one of Palyra's own files", nil)
	case access == Write && sensitive.RunsLater(file):
		p = p.ask(High, ruleRunsLater, "writing "+file+" can make code run later, outside the sandbox", nil)
		return j.excuse(p, true, false, names(sensitive.RunsLater))
	case isCredential(file):
		p = p.ask(High, ruleCredentials, file+" may hold credentials", exact)
		return j.excuse(p, access == Write, false, names(sensitive.IsCredential))
	case j.Effects.Node != "" && access == Read:
		return p.allow("builtin:read", "it only reads")
	case j.Effects.Node != "":
		p = p.ask(High, "builtin:node", "changes on node "+j.Effects.Node+" cannot be undone", exact)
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

// isCredential spares folders, such as a virtual environment named .env.
func isCredential(file string) bool {
	if !sensitive.IsCredential(file) {
		return false
	}
	info, err := os.Stat(file)
	return err != nil || !info.IsDir() || sensitive.IsCredential(file+"/x")
}

// isOwn reports whether file is Palyra's, and not in a workspace that Palyra keeps there.
func (j *judge) isOwn(file string) bool {
	return j.Effects.Node == "" && slices.ContainsFunc(j.Protected, func(dir string) bool {
		return fspath.Within(dir, file) && !slices.ContainsFunc(j.Roots, func(root string) bool {
			return root != dir && fspath.Within(dir, root) && fspath.Within(root, file)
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

func (j *judge) host(h tool.Host) Part {
	p, access := Part{Kind: "host", Text: h.Name}, Read
	if h.Sends {
		access = Send
	}
	covers := func(r Rule) bool {
		return r.coversHost(h.Name) && r.coversAccess(access) && r.coversFlag(r.Private, h.Private)
	}
	if j.restrict(&p, covers) {
		return p
	}
	grant := &Rule{Host: h.Name, Access: access, Private: h.Private}
	switch {
	case h.Private:
		p = p.ask(High, "builtin:private-host", h.Name+" is on this machine or a private network", grant)
	case h.Sends:
		p = p.ask(Medium, "builtin:send", "it sends data to "+h.Name, grant)
	case j.Tainted:
		p = p.ask(Medium, "builtin:tainted", "this session has read untrusted content, and a URL can carry data to "+h.Name, grant)
	case j.mode == Auto:
		return p.allow("builtin:fetch", "it fetches a public page")
	default:
		p = p.ask(Low, ruleModeAsk, "it fetches a page from "+h.Name+j.whyAsk(), grant)
	}
	return j.excuse(p, h.Sends, h.Sends, func(r Rule) bool { return covers(r) || !h.Private && j.toolRule(r) })
}

func (j *judge) secret(name string) Part {
	p, grant := Part{Kind: "secret", Text: name}, &Rule{Secret: name, Tool: j.Tool}
	if c := j.Effects.Command; c != nil {
		grant.With = c.Line
	}
	for _, h := range j.Effects.Hosts {
		grant.With = strings.TrimSpace(grant.With + " " + h.Name)
	}
	covers := func(r Rule) bool {
		return r.Secret != "" && wildcard(r.Secret, name) && (r.With == "" || r.With == grant.With)
	}
	if j.restrict(&p, covers) {
		return p
	}
	confined := j.Effects.Command != nil && j.Sandbox != sandbox.None && !j.leaving
	return j.excuse(p.ask(High, "builtin:secret", "it uses the secret "+name, grant), true, !confined, covers)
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
