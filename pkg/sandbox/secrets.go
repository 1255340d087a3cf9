package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// homeSecretNames are where programs keep credentials under the home folder.
// Commands read an allow-list, so this matters only where a workspace, a PATH
// entry or a setting would open one of them.
const homeSecretNames = `.ssh .gnupg .aws .azure .kube .docker .password-store .netrc .git-credentials
	.npmrc .pypirc .pgpass .vault-token .config/gcloud .config/gh .config/git/credentials .config/op
	.config/rclone .config/google-chrome .config/chromium .mozilla .local/share/keyrings Library/Keychains
	.cargo/credentials .cargo/credentials.toml .gem/credentials .m2/settings.xml .gradle/gradle.properties
	.terraform.d/credentials.tfrc.json .local/share/uv/credentials .bash_history .zsh_history`

func homeSecrets(home string) []string {
	paths := under(home, homeSecretNames)
	for i, path := range paths {
		paths[i] = Resolve(path)
	}
	return paths
}

// systemSecrets lists what in /etc is not for every user to read. File modes
// would keep it from anyone but root, who owns it.
func systemSecrets() []string {
	if os.Geteuid() != 0 {
		return nil
	}
	var paths []string
	_ = filepath.WalkDir("/etc", func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.Type()&fs.ModeSymlink != 0 {
			return nil
		}
		if info, err := d.Info(); err != nil || info.Mode()&0o004 != 0 {
			return nil
		}
		paths = append(paths, path)
		if d.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	return paths
}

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
