package mcpclient

import (
	"slices"
	"strings"
	"testing"

	"github.com/palyra/palyra/pkg/base/redact"
	"github.com/palyra/palyra/pkg/store/config"
)

func concealed(entry config.MCPServer) (config.MCPServer, map[string]string) {
	return New(Config{Redactor: redact.New()}).conceal("s", entry, func(name string) bool { return name == "MCP_S_TOKEN" })
}

func TestSecretsLeaveAnEntryAndSettingsStay(t *testing.T) {
	for line, want := range map[string]string{
		"--api-key|abc|--port|80":             "--api-key|${vault:MCP_S_API_KEY}|--port|80",
		"--token=abc|file":                    "--token=${vault:MCP_S_TOKEN_2}|file",
		"-e|DB_PASSWORD=abc|-e|API_KEY|image": "-e|DB_PASSWORD=${vault:MCP_S_DB_PASSWORD}|-e|API_KEY|image",
		"--header|Authorization: Bearer abc":  "--header|Authorization: Bearer ${vault:MCP_S_AUTHORIZATION}",
		"postgres://me:abc@db/x?ssl=1":        "postgres://me:${vault:MCP_S_PASSWORD}@db/x?ssl=1",
		"--db=mysql://me:abc@db":              "--db=mysql://me:${vault:MCP_S_PASSWORD}@db",
		"https://h/mcp?a=1&apiKey=abc":        "https://h/mcp?a=1&apiKey=${vault:MCP_S_APIKEY}",
		"ghp_" + strings.Repeat("aB3", 12):    "${vault:MCP_S_SECRET}",
		"--key|/etc/a.pem|--auth|true":        "--key|/etc/a.pem|--auth|true",
		"--token|${vault:MINE}":               "--token|${vault:MINE}",
	} {
		if got, _ := concealed(config.MCPServer{Args: strings.Split(line, "|")}); strings.Join(got.Args, "|") != want {
			t.Errorf("%s became %q, want %s", line, got.Args, want)
		}
	}
}

func FuzzConcealingLosesNothing(f *testing.F) {
	f.Add("--token", "Bearer a b")
	f.Add("x://a:b@c/d?key=e&f", "A:  B=C")
	f.Fuzz(func(t *testing.T, first, second string) {
		if strings.Contains(first+second, "$") {
			t.Skip("a reference is not a literal")
		}
		entry, secrets := concealed(config.MCPServer{Args: []string{first, second}})
		back := rewrite(entry, func(_, value string) string { return expand(value, func(name string) string { return secrets[name] }) })
		if !slices.Equal(back.Args, []string{first, second}) {
			t.Errorf("got %q back from %q", back.Args, entry.Args)
		}
	})
}
