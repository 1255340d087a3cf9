package policy

import (
	"fmt"
	"slices"

	"github.com/palyra/palyra/pkg/safety/sandbox"
)

// Mode says what runs unasked. The empty mode is Auto.
type Mode string

// The approval modes. docs/approvals.md has the table.
const (
	Deny  Mode = "deny"
	Ask   Mode = "ask"
	Auto  Mode = "auto"
	Allow Mode = "allow"
)

// EffectiveMode returns the mode that holds, and why if it is not the one asked
// for. Auto rests on the sandbox and on undo, and falls to Ask without either.
func EffectiveMode(mode Mode, level sandbox.Level, noUndo bool) (_ Mode, why string) {
	switch {
	case !slices.Contains([]Mode{"", Deny, Ask, Auto, Allow}, mode):
		return Deny, fmt.Sprintf("%q is not an approval mode", mode)
	case mode != Auto && mode != "":
		return mode, ""
	case level == sandbox.None:
		return Ask, "there is no sandbox"
	case noUndo:
		return Ask, "changes here cannot be undone"
	}
	return Auto, ""
}
