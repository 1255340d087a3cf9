// Package sensitive knows the files that need care, and the secrets in them. Policy
// asks before a call touches one, and the sandbox masks or freezes it.
package sensitive

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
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
	if inCredentialFolder(path) {
		return true
	}
	return isKeyName(name, ext) && !hasFolder(path, "testdata", "fixtures", "__fixtures__")
}

func inCredentialFolder(path string) bool {
	return hasFolder(path, ".ssh", ".aws", ".azure", ".gnupg", ".kube", ".docker/config.json", ".config/gh", ".config/gcloud")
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

// runsLater holds the files and folders from which git, shells, editors and other agents take commands to run.
var runsLater = newPathSet(`.git .githooks .husky .hg .gitconfig .pre-commit-config.yaml .overcommit.yml
	lefthook.yml lefthook.yaml .lefthook.yml .lefthook.yaml lefthook-local.yml
	.bashrc .bash_profile .profile .zshrc .zshenv .zprofile .envrc mise.toml .mise.toml mise.local.toml
	.config/autostart .config/systemd .gdbinit .lldbinit
	.vscode/tasks.json .vscode/settings.json .vscode/mcp.json .devcontainer.json .devcontainer/devcontainer.json
	.idea/workspace.xml .idea/watchertasks.xml .idea/startup.xml .zed/settings.json .zed/tasks.json
	.nvim.lua .nvimrc .exrc .lazy.lua .dir-locals.el .helix/languages.toml
	.mcp.json .claude/settings.json .claude/settings.local.json .claude/hooks .claude/agents .claude/commands
	.codex/config.toml .codex/hooks.json .codex/rules .gemini/settings.json .qwen/settings.json .aider.conf.yml
	.cursor/mcp.json .cursor/hooks.json .cursor/hooks .cursor/environment.json .cursor/cli.json
	opencode.json opencode.jsonc .opencode/plugin .opencode/plugins .opencode/tool .opencode/tools
	crush.json .crush.json .pi/extensions .pi/settings.json .github/hooks .windsurf/hooks.json
	.kiro/hooks .kiro/settings .roo/mcp.json .clinerules/hooks .amazonq/mcp.json .continue/mcpservers`)

// instructs holds the files and folders that agents, Palyra's among them, read as instructions at their start.
var instructs = newPathSet(`agents.md agents.override.md claude.md claude.local.md gemini.md skill.md
	.agents/skills .agents/commands .claude/skills .claude/commands .claude/rules .palyra/skills .cursorrules .cursor/rules .windsurfrules .clinerules
	.github/copilot-instructions.md .github/instructions`)

// RunsLater reports whether writing to a path can make git, a shell, an editor
// or another agent run code outside the sandbox, without anyone starting it.
// All of .git counts, since much in it can point git at other configuration.
func RunsLater(path string) bool {
	return runsLater.covers(path) || strings.HasSuffix(path, ".code-workspace")
}

// HoldsRunsLater reports whether a folder has the name of one that such files are kept in, as .claude has.
// Putting another folder in its place would write them all.
func HoldsRunsLater(path string) bool {
	name := strings.ToLower(filepath.Base(path))
	return name != ".github" && name != ".config" && runsLater.parents()[name]
}

// RunLaterIn returns the paths that run later in a folder of which HoldsRunsLater is true, whether or not they exist.
func RunLaterIn(folder string) (paths []string) {
	prefix := strings.ToLower(filepath.Base(folder)) + "/"
	for member := range runsLater.members() {
		if name, in := strings.CutPrefix(member, prefix); in {
			paths = append(paths, filepath.Join(folder, name))
		}
	}
	return paths
}

// Instructs reports whether later sessions will take what is at a path as the user's own instructions.
func Instructs(path string) bool { return instructs.covers(path) }

// HoldsInstructions is HoldsRunsLater for instructions.
func HoldsInstructions(path string) bool {
	return instructs.parents()[strings.ToLower(filepath.Base(path))]
}

// HoldsPackages reports whether a folder has the name of one that other people's code is installed in.
// The model is given no instructions from there.
func HoldsPackages(path string) bool {
	return slices.Contains([]string{"node_modules", "vendor", "site-packages"}, filepath.Base(path))
}

// A pathSet holds names, and pairs of a folder and a name, in lower case. It is built at its first use.
type pathSet struct{ members, parents func() map[string]bool }

func newPathSet(list string) pathSet {
	setOf := func(key func(member string) string) func() map[string]bool {
		return sync.OnceValue(func() map[string]bool {
			set := map[string]bool{}
			for member := range strings.FieldsSeq(list) {
				set[key(member)] = true
			}
			return set
		})
	}
	return pathSet{members: setOf(path.Clean), parents: setOf(path.Dir)}
}

// covers reports whether file is a member, or lies in one.
func (s pathSet) covers(file string) bool {
	members := s.members()
	file = strings.ToLower(filepath.ToSlash(file))
	parent, start := 0, 0
	for name := range strings.SplitSeq(file, "/") {
		if members[name] || members[file[parent:start+len(name)]] {
			return true
		}
		parent = start
		start += len(name) + 1
	}
	return false
}

// hasFolder reports whether one of names is an element, or a run of elements, of path.
func hasFolder(path string, names ...string) bool {
	for more := true; more; _, path, more = strings.Cut(path, "/") {
		for _, name := range names {
			if rest, ok := strings.CutPrefix(path, name); ok && (rest == "" || rest[0] == '/') {
				return true
			}
		}
	}
	return false
}
