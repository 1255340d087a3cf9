package sensitive

import "strings"

// IsGitFolder reports whether a name is one that a repository's own folder goes by.
func IsGitFolder(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, ".git") || name == ".bare"
}
