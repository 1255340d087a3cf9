package mcpserver

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestSettingsOfOtherClientsAreRead(t *testing.T) {
	const server = `{"a b": {"command": "x", "args": ["http://h//p", "/* kept */", "${SET}", "${env:UNSET}", "${UNSET:-or}", 5,], "enabled": false}}`
	want := []string{"http://h//p", "/* kept */", "value", "${vault:UNSET}", "or", "5"}
	for _, file := range []string{`{"mcpServers": %, "mcp": 1}`, `{"servers": %, /* "x" */}`, "// c\n" + `{"context_servers": %}`, `{"mcp": {"servers": %}}`} {
		got, err := ParseSettings([]byte(strings.Replace(file, "%", server, 1)), func(name string) string { return map[string]string{"SET": "value"}[name] })
		if err != nil || len(got) != 1 || got[0].Server.Name != "a-b" || !got[0].Server.Disabled || !slices.Equal(got[0].Server.Args, want) {
			t.Errorf("%s: got %v, %v", file, got, err)
		}
	}
	if _, err := ParseSettings(make([]byte, MaxImportBytes+1), nil); err == nil || !strings.Contains(err.Error(), "MaxImportBytes") {
		t.Errorf("past the limit, got %v", err)
	}
}

func TestSettingsAsPeopleSaveThem(t *testing.T) {
	for file, want := range map[string]string{
		`{"mcp": {"a": {"type": "local", "command": ["npx", "-y"], "environment": {"K": "{env:B}"}}, "other": 1}}`:          `a "npx" ["-y"] map[K:${vault:B}] <nil>;`,
		`{"context_servers": {"a": {"command": {"path": "x", "args": ["1"], "env": {"K": 2}}}}}`:                            `a "x" ["1"] map[K:2] <nil>;`,
		`{"MCPSERVERS": {"a": {"Command": " npx -y srv"}, "b": {"command": "/My Apps/x"}}}`:                                 `a "npx" ["-y" "srv"] map[] <nil>;b "/My Apps/x" []`,
		`{"servers": {"京": {"command": "x"}, "東": {"command": "y"}}}`:                                                       `server "x" [] map[] <nil>;server-2 "y"`,
		"// c\r{\"servers\": {\"a\": {\"command\": \"caf\xe9\"}}}":                                                          `a "café"`,
		`{"a": {"command": "x", "args": ["echo $HOME and $1"], "env": {"K": "$TOKEN", "P": "pa$SWORD"}}, "name": "plugin"}`: `a "x" ["echo $HOME and $1"] map[K:${vault:TOKEN} P:pa$SWORD] <nil>;`,
		"model = 'm'\n[mcp_servers.a]\ncommand = 'x'\nargs = ['1']\nenv_vars = ['V']\n[mcp_servers.a.env]\nK = 'v'":         `a "x" ["1"] map[K:v V:${vault:V}] <nil>;`,
		"[mcp_servers.a]\ncommand = x":                            "line 2 is not TOML",
		`{"servers": {"a": {"command": "x", "envFile": ".env"}}}`: "move them into its env",
		"{\n“servers”: {}}":                                       "line 2 is not JSON",
		`{“servers”: {}}`:                                         "curly quotes",
		`{"servers": {"a": {"command": "C:\Users\x"}}}`:           `write each \ of a path as \\`,
	} {
		entries, err := ParseSettings([]byte(file), func(string) string { return "" })
		got := fmt.Sprint(err)
		for _, e := range entries {
			got += fmt.Sprintf("%s %q %q %v %v;", e.Server.Name, e.Server.Command, e.Server.Args, e.Server.Env, e.Err)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s; want %s", file, got, want)
		}
	}
}

func TestWhatOtherClientsSayOfAURLIsKept(t *testing.T) {
	for file, want := range map[string]string{
		`{"a": {"type": "sse", "url": "http://h/events", "requestInit": {"headers": {"Authorization": "Bearer $SET"}}, "excludeTools": ["x"]}}`: `sse map[Authorization:Bearer value] [] [x] 0s`,
		"[mcp_servers.a]\nurl = 'http://h'\nbearer_token_env_var = 'T'\nenabled_tools = ['y']\ntool_timeout_sec = 90":                           ` map[Authorization:Bearer ${vault:T}] [y] [] 1m30s`,
	} {
		entries, err := ParseSettings([]byte(file), func(name string) string { return map[string]string{"SET": "value"}[name] })
		if err != nil {
			t.Fatal(err)
		}
		s := entries[0].Server
		if got := fmt.Sprintf("%s %v %v %v %v", s.Transport, s.Headers, s.IncludeTools, s.ExcludeTools, s.Timeout.AsDuration()); got != want {
			t.Errorf("%s: got %s; want %s", file, got, want)
		}
	}
}

func FuzzCommentsAndCommasChangeNoServer(f *testing.F) {
	f.Add(`a//b\`, `/*",}`, `"x", ] // *`)
	f.Fuzz(func(t *testing.T, arg, value, comment string) {
		arg, value, comment = string([]rune(arg)), string([]rune(value)), string([]rune(comment))
		if strings.Contains(arg+value, "$") || strings.Contains(arg+value, "{env:") || strings.Contains(comment, "*/") || strings.ContainsAny(comment, "\r\n") {
			return
		}
		quoted := func(s string) string { data, _ := json.Marshal(s); return string(data) }
		words := []string{"{", `"mcpServers"`, `:{"a":{"command":"x","args":[`, quoted(arg), ",", "]", `,"env":{"K":`, quoted(value), ",", "}", ",", "}}}"}
		for _, gap := range []string{"", "/*" + comment + " */", "//" + comment + "\r\n"} {
			got, err := ParseSettings([]byte(strings.Join(words, gap)), nil)
			if err != nil || len(got) != 1 || !slices.Equal(got[0].Server.Args, []string{arg}) || got[0].Server.Env["K"] != value {
				t.Errorf("%s: got %v, %v", strings.Join(words, gap), got, err)
			}
		}
	})
}

func FuzzParseSettings(f *testing.F) {
	for _, seed := range []string{`{"mcpServers":{"a":{"url":"${X"}}}`, `{"a":"\"//",}`, `/*`, `"\`, `{"servers":{"":null}}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if json.Valid(data) && !bytes.Equal(plainJSON(string(data)), data) {
			t.Errorf("plain JSON became %q", plainJSON(string(data)))
		}
		if entries, err := ParseSettings(data, func(string) string { return "" }); (err == nil) == (len(entries) == 0) {
			t.Errorf("got %d entries and %v", len(entries), err)
		}
	})
}
