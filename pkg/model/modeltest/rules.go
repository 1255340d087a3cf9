package modeltest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

func (r *reader) anthropic(root gjson.Result) {
	known := strings.Fields("model stream max_tokens messages system tools tool_choice thinking output_config metadata stop_sequences cache_control")
	for field := range root.Map() {
		r.need(slices.Contains(known, field), field+": extra inputs are not permitted")
	}
	r.need(r.Header.Get("Anthropic-Version") != "", "the anthropic-version header is required")
	r.need(root.Get("max_tokens").Int() > root.Get("thinking.budget_tokens").Int(), "max_tokens is required, and must exceed the thinking budget")
	r.need(!root.Get("tools").Exists() || root.Get("tools").IsArray(), "tools must be a list")
	r.System, _ = r.content(root.Get("system"))
	marks := len(root.Get("system.#.cache_control").Array()) + len(root.Get("tools.#.cache_control").Array())
	for _, t := range root.Get("tools").Array() {
		r.tool(t.Get("name").Str, t.Get("input_schema"))
	}
	previous := ""
	for i, m := range root.Get("messages").Array() {
		role, blocks := m.Get("role").Str, m.Get("content").Array()
		r.at = fmt.Sprintf("messages.%d", i)
		r.need(role == "user" || role == "assistant" && i > 0, "the role must be user or assistant, and the first is user")
		r.need(len(blocks) > 0, "content must not be empty")
		marks += len(m.Get("content.#.cache_control").Array())
		for j, b := range blocks {
			r.at = fmt.Sprintf("messages.%d.content.%d", i, j)
			r.anthropicBlock(role, b, previous == role, j == len(blocks)-1)
		}
		previous = role
	}
	r.need(marks <= 4, "at most 4 blocks may have cache_control")
	r.need(previous == "user", "the conversation must end with a user message")
}

func (r *reader) anthropicBlock(role string, b gjson.Result, merged, last bool) {
	switch kind := b.Get("type").Str; kind {
	case "thinking", "redacted_thinking":
		text := b.Get("thinking")
		r.need(role == "assistant" && !merged && !last, "a thinking block must lead to the rest of its own response")
		r.need(!b.Get("cache_control").Exists(), "a thinking block may not have cache_control")
		r.need(kind != "thinking" || text.Exists() && b.Get("signature").Str == sign(text.Str), "Invalid `signature` in `thinking` block")
		r.side(role).Thinking += text.Str
	case "tool_use":
		r.need(role == "assistant" && validName().MatchString(b.Get("id").Str), "tool_use belongs to the assistant, with an id of ^[a-zA-Z0-9_-]+$")
		r.call(Call{ID: b.Get("id").Str, Name: b.Get("name").Str, Input: b.Get("input").Raw}, 256)
	case "tool_result":
		r.need(role == "user", "tool_result belongs to the user")
		r.result(b.Get("tool_use_id").Str, b.Get("content"), b.Get("is_error").Bool())
	default:
		r.say(role, b)
	}
}

func (r *reader) chat(root gjson.Result) {
	tools := root.Get("tools")
	r.need(!tools.Exists() || len(tools.Array()) > 0 && len(tools.Array()) <= 128, "tools must hold from 1 to 128")
	for _, t := range tools.Array() {
		r.tool(t.Get("function.name").Str, t.Get("function.parameters"))
	}
	for i, m := range root.Get("messages").Array() {
		r.at = fmt.Sprintf("messages[%d]", i)
		content, calls := m.Get("content"), m.Get("tool_calls")
		r.need(content.Type != gjson.Null || calls.Exists(), "content is required")
		switch role := m.Get("role").Str; role {
		case "system", "developer":
			r.System, _ = r.content(content)
		case "tool":
			r.need(!strings.Contains(content.Get("#.type").Raw, "image"), "only user messages may hold images")
			r.result(m.Get("tool_call_id").Str, content, false)
		default:
			r.need(role == "user" || role == "assistant", "unknown role")
			r.need(!calls.Exists() || len(calls.Array()) > 0, "tool_calls must not be empty")
			r.needAnswers()
			r.say(role, content)
			r.side(role).Thinking += m.Get("reasoning_content").Str
			for _, c := range calls.Array() {
				r.call(Call{ID: c.Get("id").Str, Name: c.Get("function.name").Str, Input: c.Get("function.arguments").Str}, 40)
			}
		}
	}
}

func (r *reader) responses(root gjson.Result) {
	r.System = root.Get("instructions").Str
	for _, t := range root.Get("tools").Array() {
		if t.Get("type").Str == "apply_patch" {
			r.need(len(t.Map()) == 1, "the tool apply_patch takes no other field")
			r.Tools = append(r.Tools, "apply_patch")
			continue
		}
		r.tool(t.Get("name").Str, t.Get("parameters"))
	}
	items := root.Get("input").Array()
	for i, it := range items {
		r.at = fmt.Sprintf("input[%d]", i)
		switch kind, role := it.Get("type").Str, it.Get("role").Str; {
		case kind == "reasoning":
			text := it.Get("summary.0.text").Str
			r.need(it.Get("summary").IsArray() && it.Get("encrypted_content").Str == sign(text), "the encrypted content could not be verified")
			leads := i+1 < len(items) && (items[i+1].Get("role").Str == "assistant" || slices.Contains([]string{"function_call", "apply_patch_call", "reasoning"}, items[i+1].Get("type").Str))
			r.need(leads, "an item of type 'reasoning' was provided without its required following item")
			r.side("assistant").Thinking += text
		case kind == "function_call":
			r.call(Call{ID: it.Get("call_id").Str, Name: it.Get("name").Str, Input: it.Get("arguments").Str}, 64)
		case kind == "apply_patch_call":
			r.need(it.Get("status").Exists() && it.Get("operation.path").Exists(), "status and operation are required")
			r.call(Call{ID: it.Get("call_id").Str, Name: PatchItem, Input: it.Get("operation").Raw}, 64)
		case kind == "apply_patch_call_output":
			status := it.Get("status").Str
			r.need(status == "completed" || status == "failed", "status must be completed or failed")
			r.need(r.awaits(it.Get("call_id").Str) == PatchItem, "no apply_patch_call has this call_id")
			r.result(it.Get("call_id").Str, it.Get("output"), status == "failed")
		case kind == "function_call_output":
			r.need(r.awaits(it.Get("call_id").Str) != PatchItem, "an apply_patch_call is answered by an apply_patch_call_output")
			r.need(it.Get("output").Exists(), "output is required")
			r.result(it.Get("call_id").Str, it.Get("output"), false)
		case role == "system", role == "developer":
			r.System, _ = r.content(it.Get("content"))
		default:
			wrong := map[string]string{"user": "output_text", "assistant": "input_text"}[role]
			r.need(wrong != "" && !strings.Contains(it.Get("content.#.type").Raw, wrong), "unknown role, or content of the other role's type")
			r.say(role, it.Get("content"))
		}
	}
}

// awaits returns the name of the call with an id that has no result yet, or "".
func (r *reader) awaits(id string) string {
	if at := slices.IndexFunc(r.pending, func(c Call) bool { return c.ID == id }); at >= 0 {
		return r.pending[at].Name
	}
	return ""
}
