package modeltest

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"
)

// sign stands for a provider's signature over thinking, so that an altered block is noticed.
func sign(thinking string) string { return fmt.Sprintf("sig_%.8x", sha256.Sum256([]byte(thinking))) }

func (a *answer) anthropic() {
	u, index := a.Usage, "0"
	send := func(kind string, fields ...string) {
		a.event(kind, `{"type":"`+kind+`"`+strings.Join(fields, "")+`}`)
	}
	delta := func(kind, field, value string) {
		a.event("content_block_delta", `{"type":"content_block_delta","index":`, index, `,"delta":{"type":"`, kind, `","`, field, `":`, value, `}}`)
	}
	block := func(start string, fill func()) {
		send("content_block_start", `,"index":`, index, `,"content_block":`, start)
		fill()
		send("content_block_stop", `,"index":`, index)
		a.sequence++
		index = strconv.Itoa(a.sequence)
	}
	send("message_start", fmt.Sprintf(`,"message":{"id":"msg_1","type":"message","role":"assistant","model":%s,"content":[],"usage":`+
		`{"input_tokens":%d,"cache_read_input_tokens":%d,"cache_creation_input_tokens":%d,"output_tokens":1}}`,
		quote(a.request.Model), u.Input-u.CacheRead-u.CacheWrite, u.CacheRead, u.CacheWrite))
	send("ping")
	if a.Thinking != "" {
		block(`{"type":"thinking","thinking":"","signature":""}`, func() {
			delta("thinking_delta", "thinking", quote(a.Thinking))
			delta("signature_delta", "signature", quote(sign(a.Thinking)))
		})
	}
	text := func() { a.eachDelta(func(piece string) { delta("text_delta", "text", piece) }) }
	if a.Text != "" {
		block(`{"type":"text","text":""}`, text)
	} else {
		text()
	}
	reason := "end_turn"
	for i, c := range a.Calls {
		reason = "tool_use"
		block(`{"type":"tool_use","id":`+quote(a.callID(i))+`,"name":`+quote(c.Name)+`,"input":{}}`, func() {
			a.eachHalf(i, func(piece string) { delta("input_json_delta", "partial_json", piece) })
		})
	}
	send("message_delta", fmt.Sprintf(`,"delta":{"stop_reason":%q},"usage":{"output_tokens":%d}`, cmp.Or(string(a.Stop), reason), u.Output))
	send("message_stop")
}

func (a *answer) openAIUsage(in, out string) string {
	u := a.Usage
	return fmt.Sprintf(`{"%s":%d,"%[1]s_details":{"cached_tokens":%[3]d,"cache_write_tokens":%d},"%s":%d,"%[5]s_details":{"reasoning_tokens":%[7]d},"total_tokens":%d}`,
		in, u.Input, u.CacheRead, u.CacheWrite, out, u.Output, u.Thinking, u.Input+u.Output)
}

func (a *answer) chat() {
	head := `{"id":"chatcmpl-1","object":"chat.completion.chunk","created":1700000000,"model":` + quote(a.request.Model) + `,"choices":[`
	delta := func(field, value string) {
		a.event("", head, `{"index":0,"delta":{"`, field, `":`, value, `},"finish_reason":null}]}`)
	}
	delta("role", `"assistant"`)
	if a.Thinking != "" {
		delta("reasoning_content", quote(a.Thinking))
	}
	a.eachDelta(func(piece string) { delta("content", piece) })
	reason := "stop"
	for i, c := range a.Calls {
		reason = "tool_calls"
		delta("tool_calls", fmt.Sprintf(`[{"index":%d,"id":%s,"type":"function","function":{"name":%s,"arguments":""}}]`, i, quote(a.callID(i)), quote(c.Name)))
		a.eachHalf(i, func(piece string) {
			delta("tool_calls", fmt.Sprintf(`[{"index":%d,"function":{"arguments":%s}}]`, i, piece))
		})
	}
	reason = cmp.Or(map[Stop]string{MaxTokens: "length", Refusal: "content_filter"}[a.Stop], reason)
	a.event("", head, `{"index":0,"delta":{},"finish_reason":"`, reason, `"}]}`)
	if a.request.Get("stream_options.include_usage").Bool() {
		a.event("", head, `],"usage":`, a.openAIUsage("prompt_tokens", "completion_tokens"), `}`)
	}
	a.event("", "[DONE]")
}

func (a *answer) responsesEvent(kind string, fields ...string) {
	a.sequence++
	a.event("response."+kind, `{"type":"response.`, kind, `","sequence_number":`, strconv.Itoa(a.sequence), `,`, strings.Join(fields, ""), `}`)
}

func (a *answer) responses() {
	var output []string
	item := func(kind, start, end, deltaKind string, fill func(func(string))) {
		id, index := fmt.Sprintf(`"item_%d_%d"`, a.request.Index, len(output)), `"output_index":`+strconv.Itoa(len(output))
		head := `{"type":"` + kind + `","id":` + id + `,`
		a.responsesEvent("output_item.added", index, `,"item":`, head, start, `}`)
		fill(func(piece string) { a.responsesEvent(deltaKind, `"item_id":`, id, `,`, index, `,"delta":`, piece) })
		a.responsesEvent("output_item.done", index, `,"item":`, head, end, `}`)
		output = append(output, head+end+`}`)
	}
	a.responsesEvent("created", `"response":{"id":"resp_1","status":"in_progress","output":[]}`)
	if a.Thinking != "" {
		item("reasoning", `"summary":[],"encrypted_content":"partial"`,
			`"summary":[{"type":"summary_text","text":`+quote(a.Thinking)+`}],"encrypted_content":`+quote(sign(a.Thinking)),
			"reasoning_summary_text.delta", func(send func(string)) { send(quote(a.Thinking)) })
	}
	if message := `"role":"assistant","phase":"final_answer",`; a.Text == "" {
		a.eachDelta(nil)
	} else {
		if len(a.Calls) > 0 {
			message = `"role":"assistant","phase":"commentary",`
		}
		item("message", message+`"content":[]`, message+`"content":[{"type":"output_text","text":`+quote(a.Text)+`}]`, "output_text.delta", a.eachDelta)
	}
	for i, c := range a.Calls {
		if c.Name == PatchItem {
			call := `"call_id":` + quote(a.callID(i)) + `,"status":`
			item(PatchItem, call+`"in_progress"`, call+`"completed","operation":`+c.Input, "", func(func(string)) {})
			continue
		}
		call := `"call_id":` + quote(a.callID(i)) + `,"name":` + quote(c.Name) + `,"arguments":`
		item("function_call", call+`""`, call+quote(c.Input), "function_call_arguments.delta", func(send func(string)) { a.eachHalf(i, send) })
	}
	status, details := "completed", "null"
	if reason := map[Stop]string{MaxTokens: "max_output_tokens", Refusal: "content_filter"}[a.Stop]; reason != "" {
		status, details = "incomplete", `{"reason":"`+reason+`"}`
	}
	a.responsesEvent(status, `"response":{"id":"resp_1","status":"`, status, `","incomplete_details":`, details,
		`,"output":[`, strings.Join(output, ","), `],"usage":`, a.openAIUsage("input_tokens", "output_tokens"), `}`)
}
