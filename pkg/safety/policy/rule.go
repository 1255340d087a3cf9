package policy

import (
	"fmt"
	"net"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/store/config"
)

// Verdict is what happens to a call.
type Verdict string

// The verdicts.
const (
	Allowed Verdict = "allow"
	Asks    Verdict = "ask"
	Denied  Verdict = "deny"
)

// Access is a way of using a path or a host.
type Access string

// The kinds of access.
const (
	Read  Access = "read"
	Write Access = "write"
	Send  Access = "send"
)

// Rule gives a verdict on some calls. It has at most one of Path, Command,
// Line, Host and Secret; with none it is about whole calls. Saved grants are
// stored as this JSON.
type Rule struct {
	Verdict Verdict `json:"verdict"`
	// Tool is a tool's name, in which * stands for any text. Empty is any tool.
	Tool string `json:"tool,omitempty"`
	// Path is a pattern like those of .gitignore, or starts with / or ~/.
	Path string `json:"path,omitempty"`
	// Command is a command's first words.
	Command string `json:"command,omitempty"`
	// Line is one whole command line, exactly.
	Line string `json:"line,omitempty"`
	// Host is a host, in which * stands for any text. With no port it is any port.
	Host   string `json:"host,omitempty"`
	Secret string `json:"secret,omitempty"`
	// With, in a grant of a Secret, is the only command line, or the only host, that gets it.
	With string `json:"with,omitempty"`
	// Access narrows a Path or a Host. Empty is any.
	Access Access `json:"access,omitempty"`
	// Node is where the rule holds. With none, an allow rule holds only on this
	// machine, and the others everywhere.
	Node string `json:"node,omitempty"`
	// Unsandboxed and Private let an allow rule cover leaving the sandbox and
	// private addresses, and narrow the others to these.
	Unsandboxed bool `json:"unsandboxed,omitempty"`
	Private     bool `json:"private,omitempty"`
	// LeavesNode is Unsandboxed for the grant of a command on a node. Stored grants have
	// Unsandboxed set whether or not their command asked to leave, so that says nothing there.
	LeavesNode bool `json:"leavesNode,omitempty"`

	// A Path in the folder origin holds in its copy too, if there is one.
	origin, copy string
}

// InCopy has rules for the paths of the folder origin hold in a copy of it too. It changes them in place.
func InCopy(rules []Rule, origin, copy string) []Rule {
	for i := range rules {
		rules[i].origin = origin
		rules[i].copy = copy
	}
	return rules
}

// InOrigin returns a rule that was made in a copy as it would have been made in the folder origin.
func (r Rule) InOrigin(origin, copy string) Rule {
	if from := escapePattern(copy); disk.Within(from, r.Path) {
		r.Path = escapePattern(origin) + r.Path[len(from):]
	}
	return r
}

// FromConfig returns the rules of config.toml.
func FromConfig(c config.Policy) []Rule {
	var rules []Rule
	add := func(verdict Verdict, list []config.PolicyRule) {
		for _, r := range list {
			rules = append(rules, Rule{
				Verdict: verdict, Tool: r.Tool, Path: r.Path, Command: strings.TrimSpace(r.Command), Host: r.Host, Secret: r.Secret,
				Access: Access(strings.ToLower(r.Access)), Node: r.Node, Unsandboxed: r.Unsandboxed, Private: r.Private,
			})
		}
	}
	add(Denied, c.Deny)
	add(Asks, c.Ask)
	add(Allowed, c.Allow)
	return rules
}

// String describes the rule in one line, such as: allow command "git commit".
func (r Rule) String() string {
	text := string(r.Verdict)
	for _, field := range [][2]string{
		{"tool", r.Tool}, {"path", r.Path}, {"command", r.Command}, {"exactly", r.Line}, {"host", r.Host},
		{"secret", r.Secret}, {"with", r.With}, {"on node", r.Node},
	} {
		if field[1] != "" {
			text += fmt.Sprintf(" %s %q", field[0], field[1])
		}
	}
	if r.Access != "" {
		text += " to " + string(r.Access)
	}
	if r.Unsandboxed || r.LeavesNode {
		text += " outside the sandbox"
	}
	if r.Private {
		text += " at a private address"
	}
	return text
}

func (r Rule) wholeCall() bool { return r.Path+r.Command+r.Line+r.Host+r.Secret == "" }

// coversTool lets a rule that restricts name a tool in any case.
func (r Rule) coversTool(tool string) bool {
	return r.Tool == "" || slices.ContainsFunc(effect.NamesOf(tool), func(name string) bool {
		return wildcard(r.Tool, name) || r.Verdict != Allowed && wildcard(strings.ToLower(r.Tool), strings.ToLower(name))
	})
}

// coversAccess reports whether the rule is about this access. Whoever may write
// or send may read, and whoever may not read may do neither.
func (r Rule) coversAccess(a Access) bool {
	if r.Verdict == Allowed {
		return r.Access == "" || r.Access == a || a == Read
	}
	return r.Access == "" || r.Access == a || r.Access == Read
}

// coversFlag applies Unsandboxed or Private to a call that does or does not need it.
func (r Rule) coversFlag(flag, needed bool) bool {
	if r.Verdict == Allowed {
		return flag || !needed
	}
	return !flag || needed
}

// coversPath reports whether the pattern matches file or a folder above it.
// Only a full path in an allow rule reaches outside the workspace.
func (r Rule) coversPath(file string, roots []string) bool {
	pattern := strings.TrimSuffix(filepath.ToSlash(r.Path), "/")
	if rest, ok := strings.CutPrefix(r.Path+"/", "~/"); ok {
		home, _ := os.UserHomeDir()
		pattern = path.Join(escapePattern(home), rest)
	}
	match := func(pattern, name string) bool {
		if r.Verdict != Allowed { // some file systems ignore case
			pattern, name = strings.ToLower(pattern), strings.ToLower(name)
		}
		name = filepath.ToSlash(name)
		return doublestar.MatchUnvalidated(pattern, name) || doublestar.MatchUnvalidated(pattern+"/**", name)
	}
	if r.Path == "" {
		return false
	}
	if pattern == "" || path.IsAbs(pattern) || filepath.IsAbs(pattern) {
		if disk.Within(r.copy, file) && !disk.Within(r.copy, r.origin) && r.coversPath(r.origin+file[len(r.copy):], nil) {
			return true
		}
		base, rest := doublestar.SplitPattern(pattern)
		return match(pattern, file) || r.Verdict != Allowed && match(path.Join(escapePattern(disk.Resolve(base)), rest), file)
	}
	if !strings.Contains(pattern, "/") && pattern != "." {
		pattern = "**/" + pattern
	}
	for _, root := range roots {
		if disk.Within(root, file) && match(path.Join(escapePattern(root), pattern), file) {
			return true
		}
	}
	return r.Verdict != Allowed && !disk.WithinAny(roots, file) && strings.HasPrefix(pattern, "**/") && match("/"+pattern, file)
}

// escapePattern returns the pattern that matches just this path.
func escapePattern(name string) string {
	var b strings.Builder
	for _, c := range []byte(filepath.ToSlash(name)) {
		if strings.IndexByte(`*?[]{}\`, c) >= 0 {
			b.WriteByte('\\')
		}
		b.WriteByte(c)
	}
	return b.String()
}

func (r Rule) coversHost(host string) bool {
	wantName, wantPort := splitHost(r.Host)
	name, port := splitHost(host)
	return r.Host != "" && wildcard(wantName, name) && (wantPort == "" || wildcard(wantPort, port))
}

func splitHost(host string) (name, port string) {
	name, port, err := net.SplitHostPort(host)
	if err != nil {
		name = strings.Trim(host, "[]")
	}
	return strings.TrimSuffix(strings.ToLower(name), "."), port
}

// wildcard matches text against a pattern in which only * is special.
func wildcard(pattern, text string) bool {
	pieces := strings.Split(pattern, "*")
	if len(pieces) == 1 {
		return pattern == text
	}
	text, ok := strings.CutPrefix(text, pieces[0])
	for _, piece := range pieces[1 : len(pieces)-1] {
		if ok {
			_, text, ok = strings.Cut(text, piece)
		}
	}
	return ok && strings.HasSuffix(text, pieces[len(pieces)-1])
}
