package sandbox

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Git keeps some everyday things in its config: whom a commit names, and which branch another follows.
// These patterns match them only as git itself writes them.
var (
	everydaySection = pattern(`^\[(user|branch "[^"\\\]]+")\]$`)
	everydaySetting = pattern(`^\t(name|email|merge|rebase|description|vscode-merge-base) = [^\\]*$`)
)

func pattern(source string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })
}

// isEverydayChange reports whether two versions of a git config differ only in such settings.
func isEverydayChange(before, after string) bool {
	both := before + "\n" + after + "\n"
	if strings.ContainsAny(both, "\r\x00") || strings.Contains(both, "\\\n") {
		return false // a line may then not be what it seems
	}
	// A name that is no remote's would be taken for a path or a URL.
	isRemote := func(name string) bool { return name == "." || strings.Contains(before, "\n[remote \""+name+"\"]\n") }
	return slices.Equal(otherSettings(before, isRemote), otherSettings(after, isRemote))
}

// otherSettings returns the lines of a config that are not everyday ones, each after its section's line.
func otherSettings(config string, isRemote func(string) bool) (lines []string) {
	section, everyday := "", false
	for line := range strings.SplitSeq(config, "\n") {
		remote, follows := strings.CutPrefix(line, "\tremote = ")
		if strings.HasPrefix(strings.TrimSpace(line), "[") {
			section = line
			everyday = everydaySection().MatchString(line)
		}
		if line == "" || everyday && (line == section || everydaySetting().MatchString(line) || follows && isRemote(remote)) {
			continue
		}
		lines = append(lines, section, line)
	}
	return lines
}
