package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func saved(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestErrorsNameFileLineAndKey(t *testing.T) {
	for text, want := range map[string]string{
		"\n[run]\nmax_turn = 1":                                    "config.toml:3: run.max_turn: unknown key",
		"[run]\nmax_turns = 'many'":                                "config.toml:2: run.max_turns: must be a whole number",
		"[run]\n\napproval_mode = 'yolo'":                          `config.toml:3: run.approval_mode: "yolo" is not one of`,
		"[run]\napproval_mode = ask":                               "config.toml:2: run.approval_mode: ",
		"[daemon]\ndrain_timeout = 'soon'":                         `config.toml:2: daemon.drain_timeout: "soon" is not a length of time`,
		"[daemon]\nallowed_origins = ['*']":                        "config.toml:2: daemon.allowed_origins: ",
		"[run]\nmax_turns = 1\nmax_turns = 2":                      "config.toml:3: ",
		"[run]\nbudget = { run_usd = -1.0 }\n":                     "config.toml:2: run.budget.run_usd: must not be negative",
		"[run]\nmax_turns = 30\n[daemon]\ndrain_timeout = 30\n":    `config.toml:4: daemon.drain_timeout: "30" is not a length of time`,
		"model = “a/b”":                                            "config.toml:1: model: the value cannot be read; the line has curly quotes",
		"model =\u00a0'a/b'":                                       "no-break",
		"```toml\nmodel = 'a/b'":                                   "remove the ``` lines",
		"sandbox.enabled = True":                                   "true and false in lower case",
		"# caf\xe9":                                                "save it again as UTF-8",
		`local.model = "C:\Users\m.gguf"`:                          `write each \ of a path as \\`,
		`local.model = "C:\temp\new"`:                              "config.toml:1: local.model: a \\ in this path",
		`policy.deny = [{path = "secrets\token"}]`:                 "put / between folders",
		`policy.deny = [{path = 'secrets\key'}]`:                   "put / between folders",
		`policy.deny = [{tool = "shell "}]`:                        "remove the spaces",
		"[[policy.deny]]\ntool = 'a'\n[[Policy.Deny]]\ntool = 'b'": "policy.deny: it is set again in other capitals",
	} {
		if _, err := Open(saved(t, text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v; want %q", text, err, want)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const plain = "[run]\nmax_turns = 7\nbudget.run_usd = 2\n"
	utf16 := "\xff\xfe" + strings.Join(strings.Split(plain, ""), "\x00") + "\x00"
	for _, text := range []string{"\ufeff" + plain, strings.ReplaceAll(plain, "\n", "\r\n\r\n"), strings.ToUpper(plain), utf16} {
		file, err := Open(saved(t, text))
		if err != nil || file.Get().Run.MaxTurns != 7 || file.Get().Run.Budget.RunUSD != 2 {
			t.Errorf("%q was misread: %v", text, err)
		}
	}
}

func TestChoicesInAnyCase(t *testing.T) {
	file, err := Open(saved(t, "vault.key_source = 'File'\nprofiles.a = {model = 'a/B', effort = 'High'}\nproviders.a = {protocol = 'Chat', quirks = ['Short_IDs']}\n"+
		"hooks = [{event = 'Run_Ended', command = 'X'}]"))
	if err != nil {
		t.Fatal(err)
	}
	c := file.Get()
	got := fmt.Sprintln(c.Vault.KeySource, c.Profiles["a"].Model, c.Profiles["a"].Effort, c.Providers["a"].Protocol, c.Providers["a"].Quirks, c.Hooks[0].Event)
	if got != "file a/B high chat [short_ids] run_ended\n" {
		t.Errorf("got %s", got)
	}
}

func TestSetKeepsWhatTheUserHad(t *testing.T) {
	const before = "# mine\n[RUN]\nMax_Turns = 7 # why\n[mcp.servers.a]\ncommand = 'x'\nenv.http_proxy = 'p'"
	after := strings.Replace(before, "7", "8", 1) + "\nenv.HTTP_PROXY = \"q\"\n"
	crlf := func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") }
	for _, form := range []func(string) string{
		crlf, func(s string) string { return "\ufeff" + s },
		func(s string) string { return "\xff\xfe" + strings.Join(strings.Split(crlf(s), ""), "\x00") + "\x00" },
	} {
		path := saved(t, form(before))
		err := errors.Join(Set(path, "run.max_turns", "8"), Set(path, "mcp.servers.a.env.HTTP_PROXY", "q"))
		if got, _ := os.ReadFile(path); err != nil || string(got) != form(after) {
			t.Errorf("got %q, %v; want %q", got, err, form(after))
		}
	}
}

// Pitfall 30.
func TestABadEditKeepsTheLastGoodConfig(t *testing.T) {
	path := saved(t, "# mine\n[run]\nmax_turns = 7\n")
	file, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, set := range [][2]string{{"run.max_turns", "lots"}, {"run.max_turnz", "1"}, {"run.approval_mode", "yolo"}, {"run.max_turns", "1\n[x]"}} {
		if err := Set(path, set[0], set[1]); err == nil {
			t.Errorf("set %q succeeded", set)
		}
	}
	for _, set := range [][2]string{{"daemon.drain_timeout", "3s"}, {"daemon.allowed_origins", "https://a.test,https://b.test"}} {
		if err := Set(path, set[0], set[1]); err != nil {
			t.Fatal(err)
		}
	}
	if text, _ := os.ReadFile(path); !strings.HasPrefix(string(text), "# mine\n[run]\nmax_turns = 7\n") {
		t.Errorf("the file became %q", text)
	}
	good := file.Get()
	if good.Daemon.DrainTimeout.Duration != 3*time.Second || !slices.Contains(good.Daemon.AllowedOrigins, "https://b.test") {
		t.Errorf("the change was not picked up: %+v", good.Daemon)
	}
	if err := os.WriteFile(path, []byte("oops"), 0o600); err != nil {
		t.Fatal(err)
	}
	if file.Get() != good || file.Err() == nil {
		t.Errorf("after a bad edit: %+v, %v", file.Get(), file.Err())
	}
}
