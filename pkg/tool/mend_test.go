package tool

import (
	"context"
	"encoding/json"
	"testing"
)

func mendingBox() *Box {
	made := func(name, properties string) Tool {
		spec := Spec{Name: name, Schema: json.RawMessage(`{"type":"object","properties":{` + properties + `}}`)}
		return New(spec, func(context.Context, *Env, struct{}) (*Action, error) { return nil, nil })
	}
	foreign := Tool{Spec: Spec{Name: "mcp_a_b", Schema: json.RawMessage(`{"type":"object","properties":{"path":{"type":"string"}}}`)}}
	return NewBox(context.Background(), nil, []Source{Fixed(
		made("read_file", `"path":{"type":"string"},"offset":{"type":"integer"},"limit":{"type":"integer"},"line_numbers":{"type":"boolean"}`),
		made("shell", `"command":{"type":"string"},"workdir":{"type":"string"},"timeout_seconds":{"type":"number"},"secrets":{"type":"array","items":{"type":"string"}}`),
		made("plan", `"items":{"type":"array","items":{"type":"object","properties":{"text":{"type":"string"}}}}`),
		made("search_files", `"pattern":{"type":"string"}`), made("ask_user", `"choices":{"type":"array","items":{"type":"string"}}`),
		made("apply_patch", `"patch":{"type":"string"}`), foreign,
	)}, nil)
}

func TestCallsThatAreNearlyRight(t *testing.T) {
	box := mendingBox()
	for _, c := range [][3]string{
		{"read_file", `{"file_path":"a","offset":"2"}`, `read_file {"offset":2,"path":"a"}`},
		{"Read", `{"filePath":7,"offset":10.0,"lineNumbers":"True","description":"why"}`, `read_file {"line_numbers":true,"offset":10,"path":"7"}`},
		{"Bash", `{"cmd":["bash","-lc","a | b"],"cwd":"web","timeout":120000}`, `shell {"command":"a | b","timeout_seconds":120,"workdir":"web"}`},
		{"shell", `{"command":["ls","a b"],"timeout":30,"secrets":"KEY","env":null}`, `shell {"command":"ls 'a b'","secrets":["KEY"],"timeout_seconds":30}`},
		{"update_plan", `{"plan":"[{\"step\":\"a\"}]"}`, `plan {"items":[{"text":"a"}]}`},
		{"shell", `{"command":"apply_patch <<'EOF'\nthe patch\nEOF\n"}`, `apply_patch {"patch":"the patch"}`},
		{"read_file", `{"start_line":"5","end_line":7}`, `read_file {"limit":3,"offset":5}`},
		{"Grep", `{"pattern":"a","-n":true,"output_mode":"content"}`, `search_files {"pattern":"a"}`},
		{"ask_user", `{"options":[{"label":"red","description":"warm"},{"label":"blue"}]}`, `ask_user {"choices":["red: warm","blue"]}`},

		// What may mean something else is left for the tool to refuse, or to run as it is.
		{"read_file", `{"path":"a","file_path":"b","offset":"2.5","dry_run":true}`, `read_file {"dry_run":true,"file_path":"b","offset":2.5,"path":"a"}`},
		{"shell", `{"command":"apply_patch \u003c\u003cEOF\np\nEOF\nrm x"}`, `shell {"command":"apply_patch \u003c\u003cEOF\np\nEOF\nrm x"}`},
		{"read_file", `{"start_line":5,"end_line":-1}`, `read_file {"end_line":-1,"offset":5}`},
		{"Grep", `{"pattern":"a","output_mode":"count"}`, `search_files {"output_mode":"count","pattern":"a"}`},
		{"mcp_a_b", `{"file_path":"a","reason":"r"}`, `mcp_a_b {"file_path":"a","reason":"r"}`},
		{"Write", `{"path":"a"}`, `Write {"path":"a"}`},
	} {
		if name, input := box.Mend(c[0], json.RawMessage(c[1])); name+" "+string(input) != c[2] {
			t.Errorf("%s %s\n got %s %s\nwant %s", c[0], c[1], name, input, c[2])
		}
	}
}

// The gate shows hooks and people the mended call, and the tool mends it again.
func FuzzMendingTwiceChangesNothing(f *testing.F) {
	f.Add(`{"cmd":["a","b c"],"timeout":"9000","secrets":"[\"a\",1]","path":1,"path":2}`)
	box := mendingBox()
	f.Fuzz(func(t *testing.T, input string) {
		name, once := box.Mend("shell", json.RawMessage(input))
		if _, twice := box.Mend(name, once); string(twice) != string(once) || json.Valid([]byte(input)) != json.Valid(once) {
			t.Errorf("%s became %s, and then %s", input, once, twice)
		}
	})
}
