package modeltest

import (
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestInvalidRequestsAreRefused(t *testing.T) {
	const (
		hi         = `{"role":"user","content":"hi"}`
		use        = `{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"t","input":{}}]}`
		result     = `{"type":"tool_result","tool_use_id":"a","content":"x"}`
		answered   = use + `,{"role":"user","content":[` + result + `]}`
		chatCall   = `{"role":"assistant","tool_calls":[{"id":"a","function":{"name":"t","arguments":"{}"}}]}`
		chatResult = `{"role":"tool","tool_call_id":"a","content":"x"}`
	)
	server := Start(ByStep(Turn{Text: "first"}, Turn{Text: "second"}))
	defer server.Close()
	for _, c := range []struct{ path, history, want string }{
		{"messages", answered, "second"},
		{"messages", answered + "," + hi, "first"},
		{"messages", use + "," + hi, "followed at once"},
		{"messages", use + `,{"role":"user","content":[{"type":"text","text":"x"},` + result + `]}`, "followed at once"},
		{"messages", `{"role":"user","content":[` + result + `]}`, "has no call"},
		{"messages", answered + "," + answered, "unique"},
		{"messages", strings.ReplaceAll(answered, `"a"`, `"a:0"`), "with an id of"},
		{"messages", strings.Replace(answered, "{}", "[]", 1), "must be an object"},
		{"messages", `{"role":"user","content":" "}`, "non-whitespace"},
		{"messages", `{"role":"assistant","content":"x"}`, "end with a user"},
		{"messages", `{"role":"assistant","content":[{"type":"thinking","thinking":"x","signature":"y"},{"type":"text","text":"x"}]},` + hi, "signature"},
		{"messages", hi + `],"extra":[`, "extra inputs"},
		{"messages", hi + `],"tools":[{"name":"a.b","input_schema":{"type":"object"}}`, "plain"},
		{"messages", hi + `],"tools":[{"name":"a","input_schema":{"type":"object","anyOf":[]}}`, "anyOf"},
		{"chat/completions", chatCall + "," + chatResult, "second"},
		{"chat/completions", chatCall + "," + hi + "," + chatResult, "followed at once"},
		{"chat/completions", strings.ReplaceAll(chatCall+","+chatResult, `"a"`, `"`+strings.Repeat("a", 41)+`"`), "too long"},
		{"chat/completions", `{"role":"assistant","content":"x","tool_calls":[]}`, "must not be empty"},
		{"responses", `{"type":"function_call","call_id":"a","name":"t","arguments":"{}"}`, "followed at once"},
		{"responses", `{"type":"reasoning","id":"r","summary":[]}`, "encrypted content"},
		{"responses", `{"type":"reasoning","summary":[],"encrypted_content":"` + sign("") + `"},` + hi, "following item"},
	} {
		field := `"max_tokens":9,"messages"`
		if c.path == "responses" {
			field = `"input"`
		}
		req, _ := http.NewRequest(http.MethodPost, server.URL+"/v1/"+c.path, strings.NewReader(`{"model":"m","stream":true,`+field+`:[`+hi+","+c.history+`]}`))
		req.Header.Set("Anthropic-Version", "2023-06-01")
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(resp.Body)
		resp.Body.Close()
		if valid := c.want == "first" || c.want == "second"; valid != (resp.StatusCode == http.StatusOK) || !strings.Contains(string(body), c.want) {
			t.Errorf("%s with %s: got %s %s, want %q", c.path, c.history, resp.Status, body, c.want)
		}
	}
}
