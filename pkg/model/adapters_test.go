package model

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/palyra/palyra/pkg/model/modeltest"
	"github.com/palyra/palyra/pkg/store/config"
)

func TestAnthropicReturnsHiddenThinkingInOrder(t *testing.T) {
	resp := serve(t, modeltest.Anthropic, stream(
		`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":""}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"S"}}`,
		`{"type":"content_block_start","index":1,"content_block":{"type":"redacted_thinking","data":"D"}}`,
		`{"type":"content_block_start","index":2,"content_block":{"type":"text","text":"hi"}}`,
		`{"type":"content_block_delta","index":2,"delta":{"type":"citations_delta","citation":{}}}`,
		`{"type":"message_delta","delta":{"stop_reason":"pause_turn"}}`, `{"type":"message_stop"}`,
	)).ask(request())
	equal(t, "stop", resp.Stop, StopPause)
	route := serve(t, modeltest.Anthropic).route
	body, _ := anthropic{}.encode(route.backends[0].(*target).prepare(request(resp.Message)))
	equal(t, "blocks", gjson.GetBytes(body, "messages.1.content").Raw,
		`[{"type":"thinking","thinking":"","signature":"S"},{"type":"redacted_thinking","data":"D"},{"type":"text","text":"hi"}]`)
}

func TestThinkingBoundToAnotherConversationIsDroppedOnce(t *testing.T) {
	bound := scripted{Status: 400, Message: "messages.1.content.0: this block is bound to a different conversation"}
	f := serve(t, modeltest.Anthropic, scripted{Thinking: "hm", Calls: []call{{Name: "list"}}}, bound, scripted{}, bound)
	req := followUp(f.ask(request()))
	f.ask(req)
	equal(t, "thinking", f.last().Messages[1].Thinking, "")
	f.fail(req, Rejected)
	equal(t, "requests", len(f.server.Requests()), 4)
}

func TestResponsesStoresNothingAndKeepsPhases(t *testing.T) {
	f := serve(t, modeltest.Responses, scripted{Thinking: "hm", Text: "x", Calls: []call{{Name: "list"}}}, scripted{})
	req := followUp(f.ask(request()))
	f.ask(req)
	equal(t, "fields", f.last().Get("[store,tools.0.strict,input.2.phase,input.#.id]").Raw, `[false,false,"commentary",["item_0_0","item_0_1","item_0_2"]]`)
}

func TestStreamErrorsAreClassified(t *testing.T) {
	for event, kind := range map[string]ErrorKind{
		`{"type":"error","code":"context_length_exceeded","message":"x"}`:                             Overflow,
		`{"type":"error","error":{"code":"insufficient_quota","message":"x"}}`:                        Quota,
		`{"type":"response.failed","response":{"error":{"code":"invalid_prompt","message":"x"}}}`:     Rejected,
		`{"type":"message_delta","delta":{"stop_reason":"model_context_window_exceeded"},"usage":{}}`: Overflow,
	} {
		p := modeltest.Responses
		if strings.Contains(event, "message_delta") {
			p = modeltest.Anthropic
		}
		serve(t, p, stream(event)).fail(request(), kind)
	}
}

func TestThinkingIsAskedForOnlyByAProfile(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p modeltest.Protocol) {
		const fields = "[thinking.type,output_config.effort,reasoning.effort,reasoning.summary,reasoning_effort]"
		f := serve(t, p, scripted{}, scripted{})
		f.ask(request())
		equal(t, "by default", f.last().Get(fields).Raw, "[]")
		cfg := &config.Config{Profiles: map[string]config.Profile{"deep": {Model: f.route.Name(), Effort: "high", MaxOutputTokens: 77}}}
		f.route = resolve(t, newRouter(t, cfg, nil), "deep", f.server.Env(p))
		f.ask(Request{MaxOutputTokens: 100})
		equal(t, "with effort", f.last().Get(fields).Raw,
			map[modeltest.Protocol]string{modeltest.Anthropic: `["adaptive","high"]`, modeltest.Responses: `["high","auto"]`, modeltest.Chat: `["high"]`}[p])
		equal(t, "limit", f.last().Get("[max_tokens,max_output_tokens]").Raw, "[77]")
	})
}

func TestOpenRouterCachesClaudeAndReportsItsCost(t *testing.T) {
	f := serveAs(t, "openrouter", whole(content("hi"), `{"choices":[],"usage":{"prompt_tokens":5,"completion_tokens":1,"cost":0.25}}`))
	f.route.backends[0].(*target).id = "anthropic/claude-sonnet-5"
	equal(t, "cost", *f.ask(request()).Usage.CostUSD, 0.25)
	equal(t, "marks", strings.Count(string(f.last().Body), "ephemeral"), 2)
}

func FuzzSchema(f *testing.F) {
	f.Add(`{"anyOf":[{"properties":{"a":{}}}],"properties":7}`)
	f.Add(`{"type":"object","properties":{"a":{"enum":[1]}},"not":{}}`)
	f.Fuzz(func(t *testing.T, schema string) {
		got := repairSchema([]byte(schema))
		var root map[string]json.RawMessage
		if json.Unmarshal(got, &root) != nil || string(root["type"]) != `"object"` || !isObject(string(root["properties"])) || root["anyOf"] != nil || root["not"] != nil {
			t.Fatalf("%q became %q", schema, got)
		}
		equal(t, "repaired twice", string(repairSchema(got)), string(got))
	})
}
