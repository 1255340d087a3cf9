package config

import (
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
		"\n[run]\nmax_turn = 1":                "config.toml:3: run.max_turn: unknown key",
		"[run]\nmax_turns = 'many'":            "config.toml:2: run.max_turns: must be a whole number",
		"[run]\n\napproval_mode = 'yolo'":      `config.toml:3: run.approval_mode: "yolo" is not one of`,
		"[run]\napproval_mode = ask":           "config.toml:2: run.approval_mode: ",
		"[daemon]\ndrain_timeout = 'soon'":     `config.toml:2: daemon.drain_timeout: "soon" is not a length of time`,
		"[daemon]\nallowed_origins = ['*']":    "config.toml:2: daemon.allowed_origins: ",
		"[run]\nmax_turns = 1\nmax_turns = 2":  "config.toml:3: ",
		"[run]\nbudget = { run_usd = -1.0 }\n": "config.toml:2: run.budget.run_usd: must not be negative",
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
