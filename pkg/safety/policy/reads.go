package policy

import "slices"

// OnlyReads reports whether every part of a call is known to change nothing.
func (d Decision) OnlyReads() bool {
	return !slices.ContainsFunc(d.Parts, func(p Part) bool { return p.Rule != ruleReadOnly && p.Rule != "builtin:read" })
}
