package policy

import (
	"slices"

	"github.com/palyra/palyra/pkg/safety/sensitive"
)

// open judges a command's request to read a credential file that it does not name, as an app loads its .env.
// The command gets that one file, read-only, and stays in the sandbox, so the rest of its line needs no judging.
func (j *judge) open(file string) Part {
	p := j.file(file, Read)
	if p.Rule != ruleCredentials {
		return p
	}
	grant := &Rule{Tool: j.Tool, Path: escapePattern(file), Access: Read}
	return p.ask(High, ruleCredentials, "sandboxed commands could read "+file+"; the model sees its secrets masked", grant)
}

// opens reports whether the command finds a credential file as it is: because it asked for the file,
// or because a rule gives it to this tool by name.
func (j *judge) opens(file string) bool {
	if slices.Contains(j.Effects.Command.Opens, file) {
		return true
	}
	covers := func(r Rule) bool { return r.coversAccess(Read) && r.coversPath(file, j.Roots) }
	if j.restrict(&Part{}, covers) {
		return false
	}
	_, found := j.find(slices.Concat(j.Rules, j.Grants), Allowed, func(r Rule) bool {
		return r.Tool == j.Tool && covers(r) && (r.Path == escapePattern(file) || sensitive.IsCredential(r.Path))
	})
	return found
}
