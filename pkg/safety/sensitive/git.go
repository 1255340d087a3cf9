package sensitive

import (
	"slices"
	"strings"
)

// IsGitFolder reports whether a name is one that a repository's own folder goes by.
func IsGitFolder(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, ".git") || name == ".bare"
}

// namesGitPlace reports whether a value from a repository's config only names a branch, a repository, a folder or
// an author. Tools make up such names, so they can look like keys. A key in a remote's URL comes before the last slash.
func namesGitPlace(v Value, config string) bool {
	const places = "base branch email fetch merge path push remote signingkey worktree"
	switch word := lastWord(v.Name); word {
	case "url", "pushurl":
		return !strings.Contains(config, "/"+v.Text+"/")
	default:
		return slices.Contains(strings.Fields(places), word)
	}
}
