// Package sensitive knows the files that need care by their names alone. Policy
// asks before a call touches one, and the sandbox masks or freezes it.
package sensitive

import (
	"path/filepath"
	"slices"
	"strings"
)

// IsCredential reports whether a file's path says that it holds credentials.
// Templates such as .env.example, public keys and keys among test data do not.
func IsCredential(path string) bool {
	path = strings.ToLower(filepath.ToSlash(path))
	name := path[strings.LastIndexByte(path, '/')+1:]
	ext := filepath.Ext(name)
	switch ext {
	case ".example", ".sample", ".template", ".dist", ".defaults", ".pub", ".md":
		return false
	}
	switch name {
	case ".netrc", ".npmrc", ".pypirc", ".pgpass", ".git-credentials", ".htpasswd", ".vault-token", ".dev.vars",
		"credentials.json", "credentials.toml", "secrets.json", "secrets.yaml", "secrets.yml", "secrets.toml",
		"service-account.json", "kubeconfig", "terraform.tfstate", "terraform.tfstate.backup":
		return true
	}
	if ext == ".env" || strings.HasPrefix(name, ".env.") || path == "/etc/shadow" || strings.HasPrefix(path, "/proc/") && name == "environ" {
		return true
	}
	if hasFolder(path, ".ssh", ".aws", ".azure", ".gnupg", ".kube", ".docker/config.json", ".config/gh", ".config/gcloud") {
		return true
	}
	return isKeyName(name, ext) && !hasFolder(path, "testdata", "fixtures", "__fixtures__")
}

func isKeyName(name, ext string) bool {
	switch ext {
	case ".key", ".p12", ".pfx", ".jks", ".keystore", ".ppk":
		return true
	case ".pem":
		public := func(word string) bool { return strings.Contains(name, word) }
		return public("key") && !public("pub") || !slices.ContainsFunc([]string{"cert", "chain", "pub", "bundle", "ca.", "crt"}, public)
	}
	return ext == "" && slices.ContainsFunc([]string{"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"}, func(prefix string) bool {
		return strings.HasPrefix(name, prefix)
	})
}

// RunsLater reports whether writing to a path can make git, a shell, an editor
// or another agent run code outside the sandbox, without anyone starting it.
// All of .git counts, since much in it can point git at other configuration.
func RunsLater(path string) bool {
	path = strings.ToLower(filepath.ToSlash(path))
	switch path[strings.LastIndexByte(path, '/')+1:] {
	case ".envrc", ".mcp.json", ".gitconfig", ".pre-commit-config.yaml", "lefthook.yml",
		".bashrc", ".bash_profile", ".profile", ".zshrc", ".zshenv", ".zprofile":
		return true
	}
	return hasFolder(path, ".git", ".githooks", ".husky", ".config/autostart", ".config/systemd",
		".vscode/tasks.json", ".vscode/settings.json")
}

// hasFolder reports whether one of names is an element, or a run of elements, of path.
func hasFolder(path string, names ...string) bool {
	path = "/" + path + "/"
	return slices.ContainsFunc(names, func(name string) bool { return strings.Contains(path, "/"+name+"/") })
}
