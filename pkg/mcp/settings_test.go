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
