package mcp

import (
	"bytes"
	"encoding/json"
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

func FuzzCommentsAndCommasChangeNoServer(f *testing.F) {
	f.Add(`a//b\`, `/*",}`, `"x", ] // *`)
	f.Fuzz(func(t *testing.T, arg, value, comment string) {
		arg, value = string([]rune(arg)), string([]rune(value))
		if strings.Contains(arg+value, "${") || strings.Contains(comment, "*/") || strings.ContainsAny(comment, "\r\n") {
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
