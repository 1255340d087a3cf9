// Package ignore applies .gitignore files, with or without git.
package ignore

import (
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/palyra/palyra/pkg/base/rootfs"
)

// Rules is what is ignored in one folder: its own rules, then its parents'.
// Nil ignores nothing. Paths are relative to the top folder, with slashes.
type Rules struct {
	parent *Rules
	prefix string // the folder that the rules were read in: "" or "a/b/"
	rules  []rule
}

type rule struct {
	pattern                   string
	negated, anchored, folder bool
	literal, suffix           bool // the pattern is "name", or was "*.ext"
}

// Enter returns the rules for dir, which is at rel and whose parent has r.
func (r *Rules) Enter(dir *os.Root, rel string) *Rules {
	if git, err := rootfs.Sub(dir, ".git"); err == nil {
		if info, err := rootfs.Sub(git, "info"); err == nil {
			r = r.read(info, "exclude", rel)
			info.Close()
		}
		git.Close()
	}
	return r.read(dir, ".gitignore", rel)
}

func (r *Rules) read(dir *os.Root, name, rel string) *Rules {
	data, _, err := rootfs.Read(dir, name, MaxFileBytes)
	if err != nil {
		return r
	}
	return r.With(rel, string(data))
}

// With adds the rules in text, as if it were the .gitignore of the folder rel.
func (r *Rules) With(rel, text string) *Rules {
	next := &Rules{parent: r}
	if rel != "." {
		next.prefix = rel + "/"
	}
	for line := range strings.Lines(strings.TrimPrefix(text, "\xef\xbb\xbf")) {
		if rule, ok := parse(strings.TrimRight(line, "\r\n")); ok {
			next.rules = append(next.rules, rule)
		}
	}
	return next
}

func parse(line string) (r rule, ok bool) {
	p := strings.TrimRight(line, " ")
	if backslashes := len(p) - len(strings.TrimRight(p, `\`)); backslashes%2 == 1 && p != line {
		p += " "
	}
	if strings.HasPrefix(p, "#") {
		return r, false
	}
	p, r.negated = strings.CutPrefix(p, "!")
	p, r.folder = strings.CutSuffix(p, "/")
	r.anchored = strings.Contains(p, "/")
	p = strings.TrimPrefix(p, "/")
	const special = `*?[\`
	switch {
	case !strings.ContainsAny(p, special):
		r.literal = true
	case !r.anchored && p[0] == '*' && !strings.ContainsAny(p[1:], special):
		r.suffix, p = true, p[1:]
	default:
		// Unlike doublestar, git has no {a,b}, and its "a/**" leaves "a" itself out.
		p = strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`).Replace(p)
		if strings.HasSuffix(p, "/**") {
			p += "/*"
		}
	}
	r.pattern = p
	return r, r.suffix || p != "" && (r.literal || doublestar.ValidatePattern(p))
}

// Ignored reports whether rel, an entry of the folder that r is for, is ignored.
func (r *Rules) Ignored(rel string, isDir bool) bool {
	name := path.Base(rel)
	for ; r != nil; r = r.parent {
		for _, rule := range slices.Backward(r.rules) {
			subject := name
			if rule.anchored {
				subject = strings.TrimPrefix(rel, r.prefix)
			}
			if (isDir || !rule.folder) && rule.matches(subject) {
				return !rule.negated
			}
		}
	}
	return false
}

func (r rule) matches(s string) bool {
	switch {
	case r.literal:
		return s == r.pattern
	case r.suffix:
		return strings.HasSuffix(s, r.pattern)
	}
	return doublestar.MatchUnvalidated(r.pattern, s)
}
