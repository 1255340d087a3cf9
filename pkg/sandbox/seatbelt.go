package sandbox

import (
	"fmt"
	"slices"
	"strings"
)

// seatbeltBase denies all but what any program needs to start. There is no
// rule for the network, so there is none, nor any Unix socket.
const seatbeltBase = `(version 1)
(deny default)
(allow process-fork process-exec sysctl-read file-read-metadata)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom") (subpath "/System")
  (subpath "/Library/Apple") (subpath "/Library/Developer") (subpath "/Library/Frameworks") (subpath "/Library/Java")
  (subpath "/Applications/Xcode.app") (subpath "/private/var/db/timezone") (subpath "/private/var/select"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
`

// seatbelt returns the arguments that make macOS's sandbox-exec enforce a plan.
// Paths travel as parameters, so that no file's name can become part of the profile.
func seatbelt(p *plan) []string {
	type rule struct{ action, path string }
	var rules []rule
	add := func(action string, paths ...string) {
		for _, path := range paths {
			rules = append(rules, rule{action, path})
		}
	}
	add("allow file-read*", p.Read...)
	add("allow file-read* file-write*", append([]string{p.Tmp}, p.Write...)...)
	add("deny file-write*", p.Freeze...)
	add("deny file-read* file-write*", slices.Concat(p.Hide, p.Mask)...)
	// The last rule that matches holds, so deeper paths go later.
	slices.SortStableFunc(rules, func(a, b rule) int { return len(a.path) - len(b.path) })
	var profile strings.Builder
	var args []string
	profile.WriteString(seatbeltBase)
	for i, r := range rules {
		fmt.Fprintf(&profile, "(%s (subpath (param \"P%d\")))\n", r.action, i)
		args = append(args, "-D", fmt.Sprintf("P%d=%s", i, r.path))
	}
	return append(args, "-p", profile.String())
}
