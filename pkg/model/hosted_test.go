package model

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"github.com/palyra/palyra/pkg/model/modeltest"
	"github.com/palyra/palyra/pkg/store/config"
)

func finish(reason string) string {
	return `{"choices":[{"delta":{},"finish_reason":"` + reason + `"}]}`
}

func usageChunk(fields string) string { return `{"choices":[],"usage":{` + fields + `}}` }

func TestAnEndThatIsNotUnderstoodIsRetriedAndCharged(t *testing.T) {
	t.Parallel()
	counted := usageChunk(`"prompt_tokens":70,"completion_tokens":7`)
	const responsesUsage = `"usage":{"input_tokens":70,"output_tokens":7}`
	for reason, c := range map[string]struct {
		protocol modeltest.Protocol
		turn     scripted
	}{
		"MALFORMED_FUNCTION_CALL":      {modeltest.Chat, stream(finish("function_call_filter: MALFORMED_FUNCTION_CALL"), counted, done)},
		"insufficient_system_resource": {modeltest.Chat, stream(content("Half"), finish("insufficient_system_resource"), counted, done)},
		"UNEXPECTED_TOOL_CALL": {modeltest.Chat, stream(content("Half"),
			`{"choices":[{"delta":{},"finish_reason":"stop","native_finish_reason":"UNEXPECTED_TOOL_CALL"}]}`, counted, done)},
		"brand_new": {modeltest.Anthropic, stream(
			`{"type":"message_delta","delta":{"stop_reason":"brand_new"},"usage":{"input_tokens":70,"output_tokens":7}}`, `{"type":"message_stop"}`)},
		"max_messages": {modeltest.Responses, stream(`{"type":"response.incomplete","response":{"incomplete_details":{"reason":"max_messages"},` + responsesUsage + `}}`)},
		"cancelled":    {modeltest.Responses, stream(`{"type":"response.completed","response":{"status":"cancelled",` + responsesUsage + `}}`)},
	} {
		f := serve(t, c.protocol, repeated(c.turn)...)
		failure := f.fail(request(), Unavailable, reason, "tried 5 times")
		equal(t, reason+" spent", failure.Spent.Input+failure.Spent.Output, 77)
	}
}

func TestATurnWhoseOutputWasLostIsRetried(t *testing.T) {
	t.Parallel()
	for name, turn := range map[string]scripted{
		"a dropped call": stream(finish("tool_calls"), usageChunk(`"prompt_tokens":70,"completion_tokens":40`), done),
		"only thinking":  whole(delta(`"reasoning_content":"<tool_call>read"`), content("\n\n")),
	} {
		f := serve(t, modeltest.Chat, turn, scripted{Text: "ok"})
		equal(t, name, outline(f.ask(request())), "ok")
		serve(t, modeltest.Chat, repeated(turn)...).fail(request(), Unavailable, "neither an answer nor a tool call")
	}
	f := serve(t, modeltest.Chat, whole(content(""), usageChunk(`"prompt_tokens":70,"completion_tokens":3`)))
	equal(t, "a model that has nothing to add", f.ask(request()).Stop, StopEnd)
}

func TestAllBilledTokensAreCounted(t *testing.T) {
	f := serve(t, modeltest.Chat,
		whole(content("hi"), usageChunk(`"prompt_tokens":1000,"completion_tokens":100,"total_tokens":21100,"cost_in_usd_ticks":5000000000`)),
		whole(content(strings.Repeat("word ", 80))))
	u := f.ask(request()).Usage
	equal(t, "hidden thinking", fmt.Sprint(u.Output, u.Thinking, *u.CostUSD, u.Estimated), "20100 20000 0.5 false")
	u = f.ask(request()).Usage
	equal(t, "with no count", fmt.Sprint(u.Input, u.Output, u.Estimated), fmt.Sprint(EstimateTokens(request()), 100, true))
}

func TestAWaitIsFoundWhereverItIsStated(t *testing.T) {
	google := `[{"error":{"code":429,"message":"quota","details":[{},{"@type":"type.googleapis.com/google.rpc.RetryInfo","retryDelay":"37s"}]}}]`
	equal(t, "in Google's details", statusError(429, nil, google).wait, 37*time.Second)
	equal(t, "the header wins", statusError(429, http.Header{"Retry-After": {"5"}}, google).wait, 5*time.Second)
	for words, want := range map[string]time.Duration{
		"Please try again in 11s.": 11 * time.Second, "try again in 1m2.5s. Visit": 62500 * time.Millisecond,
		"Try again in 250ms": 250 * time.Millisecond, "Please retry after 20 seconds.": 20 * time.Second, "try again in a while": 0,
	} {
		equal(t, words, streamError(`{"error":{"code":"rate_limit_exceeded","message":"`+words+`"}}`).wait, want)
	}
}

func TestVerdictsAreTriedOnce(t *testing.T) {
	t.Parallel()
	failed := func(code string) scripted {
		return stream(`{"type":"response.failed","response":{"error":{"code":"` + code + `","message":"no"}}}`)
	}
	for _, c := range []struct {
		turn scripted
		kind ErrorKind
	}{
		{scripted{Status: 400, Message: "You have reached your specified API usage limits."}, Quota},
		{scripted{Status: 429, Body: `{"error":{"message":"cap","details":{"error_code":"enforced_spend_limit_reached"}}}`}, Quota},
		{failed("bio_policy"), Declined},
		{failed("misalignment_policy_violation"), Declined},
		{failed("data_residency_mismatch"), Unavailable},
		{scripted{Status: 400, Message: "This model's maximum prompt length is 131072"}, Overflow},
		{scripted{Status: 400, Body: `{"error":{"code":"input_too_large"}}`}, Overflow},
		{scripted{Status: 400, Message: "Current length is 9 while limit is 8"}, Overflow},
		{scripted{Status: 400, Message: "Your request exceeded model token limit: 8192"}, Overflow},
		{scripted{Status: 400, Message: "prompt token count of 9000 exceeds the limit of 8192"}, Overflow},
		{scripted{Status: 400, Message: "Range of input length should be [1, 30720]"}, Overflow},
		{scripted{Status: 422, Message: "`inputs` tokens + `max_new_tokens` must be <= 8193"}, Overflow},
		{scripted{Status: 400, Message: "max_tokens exceeds the model's token limit"}, Rejected},
		{scripted{Status: 403, Message: "This key has exceeded its token limit"}, Auth},
		{scripted{Status: 403, Message: "Your team has reached its monthly spending limit"}, Quota},
	} {
		f := serve(t, modeltest.Responses, repeated(c.turn)...)
		failure := f.fail(request(), c.kind)
		equal(t, "requests for "+failure.Message, len(f.server.Requests()), 1)
	}
}

func TestARefusalIsExplained(t *testing.T) {
	f := serve(t, modeltest.Anthropic, stream(
		`{"type":"message_delta","delta":{"stop_reason":"refusal","stop_details":{"category":"cyber","explanation":"It is malware"}}}`,
		`{"type":"message_stop"}`))
	equal(t, "stop", f.ask(request()).Stop, StopRefusal)
	contains(t, f.shown(NoticeEvent), "It is malware (cyber)")
}

func TestAServerThatWantsResponsesGetsThemFromThenOn(t *testing.T) {
	refusal := scripted{Status: 400, Message: "Function tools with reasoning_effort are not supported in /v1/chat/completions. Please use /v1/responses instead."}
	f := serve(t, modeltest.Chat, refusal, scripted{Text: "one"}, scripted{Text: "two"})
	equal(t, "answer", outline(f.ask(request())), "one")
	f.route = resolve(t, f.route.backends[0].(*target).router, "", f.server.Env(modeltest.Chat))
	equal(t, "the next run's answer", outline(f.ask(request())), "two")
	equal(t, "protocol", f.last().Protocol, modeltest.Responses)

	regional := resolve(t, newRouter(t, nil, nil), "openai/m", Env{"OPENAI_API_KEY": "k", "OPENAI_BASE_URL": "https://eu.api.openai.com/v1"})
	equal(t, "a regional host's", regional.backends[0].(*target).protocol, protocol(responses{}))
}

// wire returns the request that a model with a profile gets, and what the user is told.
func wire(t *testing.T, profile config.Profile) (body gjson.Result, notes string) {
	keys := Env{"ANTHROPIC_API_KEY": "k", "OPENAI_API_KEY": "k", "GEMINI_API_KEY": "k", "MISTRAL_API_KEY": "k"}
	r := newRouter(t, &config.Config{Profiles: map[string]config.Profile{"p": profile}}, nil)
	p := resolve(t, r, "p", keys).backends[0].(*target).prepare(request())
	raw, _ := p.protocol.encode(p)
	return gjson.ParseBytes(raw), strings.Join(p.notes, " ")
}

func TestEffortMeansTheRightThingForEachModel(t *testing.T) {
	const fields = "[thinking.type,thinking.display,thinking.budget_tokens,output_config.effort,reasoning.effort,reasoning.summary,reasoning_effort]"
	for _, c := range []struct {
		model, effort string
		budget        int
		want, note    string
	}{
		{"anthropic/claude-sonnet-5-5", "", 0, `["adaptive","summarized"]`, ""},
		{"anthropic/claude-sonnet-5-5", "none", 0, `["adaptive","summarized","low"]`, `gets "low"`},
		{"anthropic/claude-sonnet-5", "none", 0, `["disabled"]`, ""},
		{"anthropic/claude-opus-4-8", "", 0, `[]`, ""},
		{"anthropic/claude-opus-4-8", "none", 0, `[]`, ""},
		{"anthropic/claude-opus-4-8", "", 8000, `["adaptive","summarized","medium"]`, "no thinking_budget"},
		{"anthropic/claude-opus-4-6", "xhigh", 0, `["adaptive","summarized","high"]`, `gets "high"`},
		{"anthropic/claude-opus-4-6", "", 2000, `["enabled",2000]`, ""},
		{"anthropic/claude-haiku-4-5-20251001", "high", 0, `["enabled",16384]`, ""},
		{"anthropic/claude-haiku-4-5", "none", 0, `[]`, ""},
		{"anthropic/claude-opus-9-1", "", 0, `["adaptive","summarized"]`, ""},
		{"openai/gpt-6-sol", "", 0, `["auto"]`, ""},
		{"openai/gpt-6-sol", "minimal", 0, `["low","auto"]`, `gets "low"`},
		{"openai/gpt-6-sol", "none", 0, `["none"]`, ""},
		{"openai/gpt-5.4", "max", 0, `["xhigh","auto"]`, `gets "xhigh"`},
		{"openai/gpt-4o", "high", 0, `[]`, "does not think"},
		{"gemini/gemini-3.8-flash", "none", 0, `["low"]`, `gets "low"`},
		{"mistral/mistral-medium-latest", "low", 0, `["high"]`, `gets "high"`},
	} {
		body, notes := wire(t, config.Profile{Model: c.model, Effort: c.effort, ThinkingBudget: c.budget})
		equal(t, c.model+" "+c.effort, body.Get(fields).Raw, c.want)
		contains(t, notes, c.note)
		equal(t, c.model+" has a note", notes != "", c.note != "")
	}
}

func TestARefusedEffortIsDroppedAndTheUserTold(t *testing.T) {
	f := serve(t, modeltest.Chat, scripted{Status: 400, Message: "Model does not support parameter reasoningEffort"}, scripted{Text: "ok"})
	cfg := &config.Config{Profiles: map[string]config.Profile{"deep": {Model: f.route.Name(), Effort: "high"}}}
	f.route = resolve(t, newRouter(t, cfg, nil), "deep", f.server.Env(modeltest.Chat))
	f.ask(request())
	equal(t, "sent again", f.last().Get("reasoning_effort").Exists(), false)
	contains(t, f.shown(NoticeEvent), "refuses the profile's effort")
}

func TestANewModelGetsItsFamilysRulesAndNoPrice(t *testing.T) {
	v, _ := findVendor(vendors(&config.Config{}), "anthropic")
	for id, want := range map[string]string{
		"claude-sonnet-9":           "128000 always false",
		"anthropic/claude-opus-4.9": "128000 asked false",
		"claude-haiku-4-6":          "64000 asked true",
		"claude-3-5-sonnet":         "0  false",
		"gpt-oss:20b":               "0  false",
	} {
		info := modelInfo(&config.Config{}, v, id)
		equal(t, id, fmt.Sprintf("%d %s %t", info.MaxOutput, info.Thinks, info.Budget), want)
		equal(t, id+" has a price", info.Price != nil, false)
	}
	for _, v := range catalog().Vendors {
		if v.DefaultModel != "" && v.Name != "openrouter" {
			equal(t, v.Name+"'s usual model has a price", modelInfo(&config.Config{}, v, v.DefaultModel).Price != nil, true)
		}
	}
}

// playing returns a model whose server sends each event after its pause, by the fake clock.
func playing(proto protocol, script ...any) *target {
	router := &Router{client: &http.Client{Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
		body, w := io.Pipe()
		go func() {
			defer func() { w.CloseWithError(r.Context().Err()) }()
			for _, step := range script {
				if wait, ok := step.(time.Duration); !ok {
					fmt.Fprintf(w, "data: %s\n\n", step)
				} else if !pause(r.Context(), wait) {
					return
				}
			}
		}()
		return &http.Response{StatusCode: http.StatusOK, Body: body}, nil
	})}}
	return newTarget(endpoint{router: router, protocol: proto, base: &url.URL{Scheme: "http", Host: "a.test"}}, "m", Info{}, config.Profile{})
}

// Pitfall 4.
func TestLongHiddenWorkShowsProgressAndIsNoStall(t *testing.T) {
	const (
		began    = `{"type":"message_start","message":{"usage":{"input_tokens":900}}}`
		thinking = `{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":""}}`
		calling  = `{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"a","name":"read"}}`
		argument = `{"type":"content_block_delta","index":1,"delta":{"type":"input_json_delta","partial_json":"{}"}}`
		blockEnd = `{"type":"content_block_stop"}`
		ended    = `{"type":"message_stop"}`
		long     = 3 * DefaultProgressTimeout
	)
	for name, c := range map[string]struct {
		model       *target
		shows, says string
	}{
		"Claude thinks":    {playing(anthropic{}, began, thinking, long, blockEnd, ended), "is thinking (15s so far)", ""},
		"GPT reasons":      {playing(responses{}, `{"type":"response.output_item.added","item":{"type":"reasoning"}}`, long, `{"type":"response.completed"}`), "is thinking", ""},
		"a long call":      {playing(anthropic{}, began, calling, argument, time.Minute, ended), "writing a tool call (2 bytes in 15s", ""},
		"a stall after it": {playing(anthropic{}, began, thinking, blockEnd, long, ended), "", "no progress within 5m"},
		"it never ends":    {playing(anthropic{}, began, thinking, MaxQuietWork+time.Second, ended), "", "hidden work within 30m"},
	} {
		synctest.Test(t, func(t *testing.T) {
			f := &fixture{tb: t}
			_, err := c.model.try(t.Context(), c.model.prepare(request()), Credential{}, f.record)
			contains(t, f.shown(ProgressEvent), c.shows)
			equal(t, name+" failed", err != nil, c.says != "")
			if err != nil {
				contains(t, err.Message, c.says)
				equal(t, name+" is charged", err.Spent.Input, 900)
				equal(t, name+" is sent again", err.retry, name == "a stall after it")
			}
		})
	}
}

func TestAGatewayMayRefuseEagerArguments(t *testing.T) {
	f := serve(t, modeltest.Anthropic, scripted{Status: 400, Message: "tools.0.custom.eager_input_streaming: Extra inputs are not permitted"}, scripted{})
	f.ask(request())
	equal(t, "at first", f.server.Requests()[0].Get("tools.0.eager_input_streaming").Bool(), true)
	equal(t, "then", f.last().Get("tools.0.eager_input_streaming").Exists(), false)
}

func TestThinkingIsSentOnlyWithWhatItWasSignedWith(t *testing.T) {
	thought := func(s string) scripted { return scripted{Thinking: s, Text: "ok"} }
	refusal := scripted{Status: 400, Message: "Invalid signature in thinking block"}
	f := serve(t, modeltest.Anthropic, thought("a"), thought("b"), thought("c"), thought("d"), refusal, thought("e"), thought("f"))
	router := f.route.backends[0].(*target).router
	req := request()
	prompt := func(system string) (sent string) { // each is a run of its own
		f.route = resolve(t, router, "", f.server.Env(modeltest.Anthropic))
		req.System = system
		req.Messages = append(req.Messages, f.ask(req).Message, user("more"))
		for _, m := range f.last().Messages {
			sent += m.Thinking
		}
		return sent
	}
	prompt("first")
	equal(t, "unchanged", prompt("first"), "a")
	equal(t, "after an edit", prompt("edited"), "")
	equal(t, "and on", prompt("edited"), "c")
	equal(t, "after a refusal", prompt("edited"), "")
	equal(t, "in the run after that", prompt("edited"), "e")
	equal(t, "requests", len(f.server.Requests()), 7)
}

func TestAnOpenObjectGetsThroughAServerThatEnforcesSchemas(t *testing.T) {
	const schema = `{"type":"object","properties":{"name":{"type":"string","pattern":"a","enum":[]},"input":{"type":"object"},"any":true,` +
		`"rows":{"type":"array","items":{"anyOf":[{"type":"object"},{"type":"null"}]}},"pair":{"type":"array","items":[{},{}]}}}`
	const quoted = `{"type":"string","description":"A JSON object, written as a string."}`
	req := Request{Messages: []Message{user("hi")}, Tools: []ToolSpec{{Name: "call", Schema: json.RawMessage(schema)}}}
	turn := scripted{Calls: []call{{Name: "call", Input: `{"name":"{}","input":"{\"url\":\"x\"}","rows":["{\"a\":1}",null]}`}}}

	f := serve(t, modeltest.Chat, turn)
	equal(t, "call", outline(f.ask(req)), `call{"name":"{}","input":{"url":"x"},"rows":[{"a":1},null]}`)
	equal(t, "schema", f.last().Get("tools.0.function.parameters.properties").Raw, `{"name":{"type":"string"},"input":`+quoted+
		`,"any":{},"rows":{"type":"array","items":{"anyOf":[`+quoted+`,{"type":"null"}]}},"pair":{"type":"array","items":{}}}`)

	f = serve(t, modeltest.Anthropic, turn)
	f.ask(req)
	equal(t, "Anthropic's", f.last().Get("tools.0.input_schema").Raw, schema)
}

func FuzzEnforceableSchemasAndTheirCallsStayJSON(f *testing.F) {
	f.Add(`{"properties":{"a":{"anyOf":[{"type":"object"}]},"b":{"items":{"type":"object"}}}}`, `{"a":"{\"x\":1}","b":["{}",7]}`)
	f.Fuzz(func(t *testing.T, schema, arguments string) {
		repaired := repairSchema([]byte(schema))
		if got := enforceable(repaired); !isObject(string(got)) {
			t.Errorf("%s became %s", repaired, got)
		}
		if isObject(arguments) {
			if got := unquote(gjson.Parse(arguments), gjson.ParseBytes(repaired), 0); !isObject(got) {
				t.Errorf("%s became %s", arguments, got)
			}
		}
	})
}

func TestTheVendorsOtherVariablesAreRead(t *testing.T) {
	server := modeltest.New(t, scripted{})
	env := Env{"ANTHROPIC_BASE_URL": server.URL, "ANTHROPIC_AUTH_TOKEN": "token"}
	f := &fixture{tb: t, server: server, route: resolve(t, newRouter(t, nil, nil), "", env)}
	f.ask(request())
	equal(t, "as a bearer token", f.last().Header.Get("Authorization")+f.last().Header.Get("X-Api-Key"), "Bearer token")

	for _, c := range []struct {
		caller, daemon Env
		want           string
	}{
		{Env{"GOOGLE_API_KEY": "g"}, nil, "generativelanguage.googleapis.com g"},
		{nil, Env{"GOOGLE_API_KEY": "g"}, "generativelanguage.googleapis.com g"},
		{Env{"GOOGLE_API_KEY": "g", "GEMINI_API_KEY": "own"}, nil, "generativelanguage.googleapis.com own"},
		{Env{"GEMINI_BASE_URL": "http://mine.invalid"}, Env{"GOOGLE_API_KEY": "g"}, "mine.invalid "},
		{Env{"GOOGLE_API_KEY": "g"}, Env{"GEMINI_BASE_URL": "http://daemon.invalid"}, "daemon.invalid "},
	} {
		r := newRouter(t, nil, Env{"PALYRA_DISCOVER": "off"})
		r.cfg.Getenv = func(name string) string { return c.daemon[name] + Env{"PALYRA_DISCOVER": "off"}[name] }
		e := resolve(t, r, "", c.caller).backends[0].(*target)
		equal(t, "destination", e.base.Host+" "+e.key, c.want)
	}
}
