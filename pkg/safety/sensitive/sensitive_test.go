package sensitive

import (
	"slices"
	"strings"
	"testing"
)

func TestSensitiveNames(t *testing.T) {
	for _, c := range []struct {
		name    string
		is      func(string) bool
		yes, no string
	}{
		{"IsCredential", IsCredential, ".env .ENV a/.env.local prod.env id_rsa tls/server.key key.pem deploy.pem .aws/config testdata/.env",
			".env.example env.go .envrc id_rsa.pub id_rsa_test.go cert.pem testdata/key.pem keys.go"},
		{"RunsLater", RunsLater, ".git .git/config a/.GIT/hooks/x .husky/pre-commit .envrc .vscode/tasks.json " +
			".claude/settings.json a/.cursor/mcp.json .opencode/plugin/x.js a.code-workspace",
			".gitignore .github/x.yml a.git/x .vscode/extensions.json Makefile .claude/worktrees/a/main.go settings.json"},
		{"Instructs", Instructs, "AGENTS.md web/CLAUDE.md .agents/skills/a/run.sh", "README.md agents.go skills/a.go"},
	} {
		for _, path := range strings.Fields(c.yes + " " + c.no) {
			if got, want := c.is("/w/"+path), slices.Contains(strings.Fields(c.yes), path); got != want {
				t.Errorf("%s(%s) = %v, want %v", c.name, path, got, want)
			}
		}
	}
}
