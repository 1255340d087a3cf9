package model

import (
	"net/http"
	"strings"
	"testing"

	"github.com/palyra/palyra/pkg/model/modeltest"
)

// These tests play what "OpenAI-compatible" servers have been seen to do.

const (
	finished = `{"choices":[{"delta":{},"finish_reason":"stop"}]}`
	done     = "[DONE]"
)

func stream(events ...string) scripted {
	return scripted{Body: "data: " + strings.Join(events, "\n\ndata: ") + "\n\n"}
}

func delta(fields string) string { return `{"choices":[{"index":0,"delta":{` + fields + `}}]}` }
func fragment(f string) string   { return delta(`"tool_calls":[` + f + `]`) }
func content(s string) string    { return delta(`"content":` + string(rawJSON(s))) }

func whole(events ...string) scripted { return stream(append(events, finished, done)...) }

// spelled sends text a character at a time.
func spelled(text string) scripted { return scripted{Text: text, Deltas: len(text)} }

func TestDeviantAnswersAreReadAndCanBeSentBack(t *testing.T) {
	t.Parallel()
	const readA, readB = `"function":{"name":"read","arguments":"{\"path\":\"a\"}"}`, `"function":{"name":"read","arguments":"{\"path\":\"b\"}"}`
	const both = `read{"path":"a"}|read{"path":"b"}`
	for name, c := range map[string]struct {
		turn scripted
		want string
	}{
		"01 no index":          {whole(fragment(`{"id":"1",`+readA+`}`), fragment(`{"id":"2",`+readB+`}`)), both},
		"02 every index is 0":  {whole(fragment(`{"index":0,"id":"1",`+readA+`}`), fragment(`{"index":0,"id":"2",`+readB+`}`)), both},
		"03 empty ids":         {whole(fragment(`{"id":"",` + readA + `},{"id":"",` + readB + `}`)), both},
		"04 name repeated":     {whole(fragment(`{"index":0,"function":{"name":"read","arguments":"{\"n\":"}}`), fragment(`{"index":0,"function":{"name":"read","arguments":"1}"}}`)), `read{"n":1}`},
		"05 name comes late":   {whole(fragment(`{"id":"1","index":0,"function":null}`), fragment(`{"id":null,`+readA+`}`)), `read{"path":"a"}`},
		"06 phantom call":      {whole(content("hi"), fragment(`{"id":"","type":"function"}`)), "hi"},
		"08 object arguments":  {whole(fragment(`{"index":0,"id":"1","function":{"name":"read","arguments":{"n":1}}}`)), `read{"n":1}`},
		"09 empty arguments":   {whole(fragment(`{"index":0,"id":"1","function":{"name":"list","arguments":""}}`)), "list{}"},
		"10 broken arguments":  {whole(fragment(`{"index":0,"id":"1","function":{"name":"read","arguments":"{'n':"}}`)), "read!{}"},
		"11 stop with calls":   {whole(fragment(`{"index":0,"id":"1",` + readA + `}`)), `read{"path":"a"}`},
		"12 empty tool_calls":  {whole(delta(`"content":"hi","tool_calls":[]`)), "hi"},
		"13 JSON in content":   {spelled(` { "name": "read", "arguments": {"n":1}}`), `read{"n":1}`},
		"13 wrapped JSON":      {spelled("<tool_call>\n" + `{"name":"list","arguments":{}}</tool_call><tool_call>{"name":"read","arguments":{}}</tool_call>`), "list{}|read{}"},
		"13 tags in content":   {spelled("OK<tool_call><function=read><parameter=path>\n7\n</parameter><parameter=n>7</parameter></function></tool_call>"), `OK|read{"n":7,"path":"7"}`},
		"13 a quoted call":     {spelled(`<tool_call>{"name":"read","arguments":{}}</tool_call> is the form`), `<tool_call>{"name":"read","arguments":{}}</tool_call> is the form`},
		"13 not a tool":        {spelled(`{"name":"Ada","arguments":{}}`), `{"name":"Ada","arguments":{}}`},
		"15 comment frames":    {scripted{Body: ": OPENROUTER PROCESSING\r\n\r\n" + strings.ReplaceAll(whole(content("hi")).Body, "\n", "\r\n")}, "hi"},
		"16 no choices first":  {whole(`{"id":"","model":"","choices":[],"prompt_filter_results":[{}]}`, content("hi")), "hi"},
		"17 no delta":          {stream(content("hi"), finished, `{"choices":[{"finish_reason":null,"content_filter_results":{},"content_filter_offsets":{}}]}`, done), "hi"},
		"18 no DONE":           {stream(content("hi"), finished), "hi"},
		"19 no finish reason":  {stream(content("hi"), done), "hi"},
		"19 only usage":        {stream(content("hi"), `{"choices":[],"usage":{"completion_tokens":1}}`), "hi"},
		"26 reasoning":         {whole(delta(`"reasoning":"a"`), delta(`"reasoning":"b","reasoning_content":"b"`), content("hi")), "(ab)|hi"},
		"27 think tags":        {spelled("\n<think>a<b</think>\n\nhi"), "(a<b)|hi"},
		"27 no opening tag":    {spelled("hm\n</think>\n\nhi"), "(hm\n)|hi"},
		"27 no closing tag":    {spelled("<think>hi"), "(hi)|hi"},
		"27 a quoted tag":      {spelled("End it with `</think>`."), "End it with `</think>`."},
		"29 content is a list": {whole(delta(`"content":[{"type":"thinking","thinking":[{"type":"text","text":"hm"}]},{"type":"text","text":"hi"}]`)), "(hm)|hi"},
		"calls interleave": {whole(fragment(`{"index":0,"id":"1","function":{"name":"read"}},{"index":1,"id":"2","function":{"name":"read"}}`),
			fragment(`{"index":0,"function":{"arguments":"{\"path\":\"a\"}"}},{"index":1,"function":{"arguments":"{\"path\":\"b\"}"}}`)), both},
		"function_call": {whole(delta(`"function_call":{"name":"list","arguments":"{}"}`)), "list{}"},
		"no streaming":  {scripted{Body: "{\n\n" + `"choices":[{"message":{"content":"hi"},"finish_reason":"stop"}]}`}, "hi"},
	} {
		t.Run(name, func(t *testing.T) {
			f := serve(t, modeltest.Chat, c.turn, scripted{Text: "ok"})
			resp := f.ask(request())
			equal(t, "message", outline(resp), c.want)
			text, stop := "", StopEnd
			for _, p := range resp.Message.Parts {
				switch p.Kind {
				case TextPart:
					text += p.Text
				case CallPart:
					stop = StopTools
				}
			}
			equal(t, "text shown", f.shown(TextEvent), text)
			equal(t, "stop", resp.Stop, stop)
			equal(t, "next answer", outline(f.ask(followUp(resp))), "ok")
		})
	}
}

func TestDeviantErrorsAreUnderstood(t *testing.T) {
	t.Parallel()
	groq := scripted{Status: 400, Body: `{"error":{"message":"Failed to call a function","code":"tool_use_failed","failed_generation":"<x"}}`}
	for name, c := range map[string]struct {
		vendor   string
		turn     scripted
		kind     ErrorKind
		words    string
		requests int
	}{
		"14 tool_use_failed":       {"groq", groq, Unavailable, "Failed to call", DefaultRetries + 1},
		"20 error under 200":       {"openrouter", stream(content("a"), `{"choices":[{"finish_reason":"error"}],"error":{"code":502,"message":"upstream","metadata":{"raw":"boom"}}}`), Unavailable, "upstream: boom", DefaultRetries + 1},
		"20 numeric code":          {"openrouter", stream(`{"choices":[],"error":{"code":402,"message":"no credits"}}`), Quota, "no credits", 1},
		"21 error field":           {"llamacpp", scripted{Body: "error: {\"code\":400,\"message\":\"bad grammar\"}\n\ndata: [DONE]\n\n"}, Rejected, "bad grammar", 1},
		"22 no user query":         {"ollama", scripted{Status: 500, Body: `{"error":"no user query found in messages"}`}, Overflow, "no user query", 1},
		"23 overflow as emptiness": {"lmstudio", whole(content("")), Overflow, "does not fit", 1},
		"32 no error key":          {"mistral", scripted{Status: 422, Body: `{"object":"error","message":{"detail":[{"msg":"Extra inputs"}]}}`}, Rejected, "Extra inputs", 1},
		"34 body is a list":        {"gemini", scripted{Status: 400, Body: `[{"error":{"code":400,"message":"bad field","status":"INVALID_ARGUMENT"}}]`}, Rejected, "HTTP 400: bad field.", 1},
		"a web page":               {"ollama", scripted{Body: "<html>", Header: http.Header{"Content-Type": {"text/html"}}}, Unavailable, "base URL", 1},
	} {
		t.Run(name, func(t *testing.T) {
			f := serveAs(t, c.vendor, repeated(c.turn)...)
			f.fail(request(), c.kind, c.words)
			equal(t, "requests", len(f.server.Requests()), c.requests)
		})
	}
}

func repeated(turn scripted) []scripted { return []scripted{turn, turn, turn, turn, turn, turn} }

func TestDeviation07RepeatedIDsAreEchoed(t *testing.T) {
	turn := scripted{Calls: []call{{ID: "list_dir:0", Name: "list"}}}
	f := serve(t, modeltest.Chat, turn, turn, scripted{})
	first := f.ask(request())
	second := f.ask(followUp(first))
	f.ask(followUp(first, followUp(second).Messages[1:]...))
	equal(t, "own ids differ", first.Message.Parts[0].Call.ID != second.Message.Parts[0].Call.ID, true)
	equal(t, "wire ids", f.last().Get("messages.#.tool_call_id").Raw, `["list_dir:0","list_dir:0"]`)
}

func TestDeviation22SilentTruncationIsReported(t *testing.T) {
	turn := scripted{Text: "ok", Usage: &modeltest.Usage{Input: 4096, Output: 1}}
	f := serveAs(t, "ollama", turn, turn)
	f.ask(request(user(strings.Repeat("word ", 4000))))
	equal(t, "notice when it fits", f.shown(NoticeEvent), "")
	f.ask(request(user(strings.Repeat("word ", 20000))))
	contains(t, f.shown(NoticeEvent), "4096", "OLLAMA_CONTEXT_LENGTH")
}

func TestDeviation24And25ReasoningIsReplayedOnlyWhereWanted(t *testing.T) {
	for vendor, want := range map[string]string{"deepseek": `"hm"`, "groq": ""} {
		f := serveAs(t, vendor, scripted{Thinking: "hm", Calls: []call{{Name: "list"}}}, scripted{})
		f.ask(followUp(f.ask(request())))
		equal(t, vendor, f.last().Get("messages.2.reasoning_content").Raw, want)
	}
}

func TestDeviation24IsLearnedFromTheRefusal(t *testing.T) {
	f := serve(t, modeltest.Chat, scripted{Thinking: "hm", Calls: []call{{Name: "list"}}},
		scripted{Status: 400, Message: "The `reasoning_content` in the thinking mode must be passed back"}, scripted{})
	f.ask(followUp(f.ask(request())))
	equal(t, "thinking", f.last().Messages[1].Thinking, "hm")
}

func TestDeviation28SignaturesAreEchoedUntilStale(t *testing.T) {
	f := serveAs(t, "gemini", whole(
		delta(`"reasoning_details":[{"type":"reasoning.text","index":0,"text":"a"}]`),
		delta(`"reasoning_details":[{"type":"reasoning.text","index":0,"text":"b","signature":"s"},{"type":"reasoning.encrypted","data":"E"}]`),
		fragment(`{"id":"1","function":{"name":"list"},"extra_content":{"google":{"thought_signature":"SIG"}}}`),
	), scripted{}, scripted{Status: 400, Message: "Corrupted thought signature"}, scripted{})
	req := followUp(f.ask(request()))
	f.ask(req)
	sent := f.last().Get("messages.2")
	equal(t, "signature", sent.Get("tool_calls.0.extra_content.google.thought_signature").Str, "SIG")
	equal(t, "details", sent.Get("reasoning_details").Raw, `[{"index":0,"signature":"s","text":"ab","type":"reasoning.text"},{"data":"E","type":"reasoning.encrypted"}]`)
	f.ask(req)
	equal(t, "stale data sent", containsAny(string(f.last().Body), "SIG", "reasoning_details"), false)
}

func TestDeviation30To32MistralGetsItsOwnForm(t *testing.T) {
	f := serveAs(t, "mistral", scripted{Calls: []call{{ID: "abcDEF123", Name: "list"}, {ID: "call_0123456789", Name: "read"}}}, scripted{})
	req := followUp(f.ask(request()), user("stop that"))
	req.MaxOutputTokens, req.CacheKey = 50, "session"
	f.ask(req)
	sent := f.last()
	equal(t, "30 own id", sent.Results[0].CallID, "abcDEF123")
	equal(t, "30 made id", len(sent.Results[1].CallID) == 9 && !strings.Contains(sent.Results[1].CallID, "_"), true)
	equal(t, "31 order", sent.Get("messages.#.role").Raw, `["system","user","assistant","tool","tool","assistant","user"]`)
	equal(t, "32 fields", sent.Get("@keys").Raw, `["model","stream","max_tokens","tools","messages"]`)
}

func TestDeviation33AnEmptySchemaIsFilledIn(t *testing.T) {
	f := serve(t, modeltest.Responses, scripted{})
	f.ask(Request{Tools: []ToolSpec{{Name: "now", Schema: []byte("{}")}}})
	equal(t, "schema", f.last().Get("tools.0.parameters").Raw, `{"properties":{},"type":"object"}`)
}

func TestSmallImagesAreNotTakenForATruncation(t *testing.T) {
	f := serveAs(t, "openai", scripted{Text: "ok", Usage: &modeltest.Usage{Input: 1100, Output: 1}})
	req := request(user(strings.Repeat("word ", 800)))
	for range 3 {
		req.Messages[0].Parts = append(req.Messages[0].Parts, Part{Kind: ImagePart, Image: &Image{"image/png", []byte("pixels")}})
	}
	f.ask(req)
	equal(t, "images", f.last().Messages[0].Images, 3)
	equal(t, "notice", f.shown(NoticeEvent), "")
}
