package model

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/palyra/palyra/pkg/model/modeltest"
	"github.com/palyra/palyra/pkg/store/config"
)

func TestTextStreamsIntact(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p modeltest.Protocol) {
		const text = "  a < b \"quoted\"\n\\ 日本語 😀 <tool"
		f := serve(t, p, scripted{Text: text, Deltas: 100})
		resp := f.ask(request())
		equal(t, "message", outline(resp), text)
		equal(t, "events", f.shown(TextEvent), text)
		equal(t, "streamed in pieces", len(f.events) > 10, true)
		equal(t, "stop", resp.Stop, StopEnd)
		equal(t, "model", resp.Message.Model, p.Provider()+"/scripted")
		sent := f.last()
		equal(t, "request", fmt.Sprint(sent.Protocol, "|", sent.System, sent.Tools, sent.LastUserText, "|", sent.Key), string(p)+"|Be brief.[read list]hi|"+modeltest.Key)
	})
}

func TestParallelCallsAndThinkingGoBackAsTheyCame(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p modeltest.Protocol) {
		provider := quick()
		provider.Quirks = []config.Quirk{config.ReplayReasoning}
		f := serveWith(t, p, provider,
			scripted{Thinking: "hm", Text: "Looking.", Calls: []call{{ID: "a1", Name: "read", Input: `{"path":"é"}`}, {ID: "a2", Name: "list"}}},
			scripted{Text: "done"})
		resp := f.ask(request())
		equal(t, "message", outline(resp), `(hm)|Looking.|read{"path":"é"}|list{}`)
		equal(t, "stop", resp.Stop, StopTools)
		equal(t, "thinking events", f.shown(ThinkingEvent), "hm")
		f.ask(followUp(resp))
		sent := f.last()
		equal(t, "assistant", fmt.Sprint(sent.Messages[1]), `{assistant Looking. hm 0 [{a1 read {"path":"é"}} {a2 list {}}] []}`)
		equal(t, "results", fmt.Sprint(sent.Results), "[{a1 read ran read false} {a2 list ran list false}]")
		equal(t, "step", sent.Step, 1)
		equal(t, "connections", f.server.Connections(), 1)
	})
}

func TestThinkingIsNotSentToAnotherModel(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p modeltest.Protocol) {
		for _, from := range modeltest.Protocols() {
			resp := serve(t, from, scripted{Thinking: "private", Calls: []call{{ID: "x:0", Name: "read"}}}).ask(request())
			resp.Message.Model += "-other"
			f := serve(t, p, scripted{Text: "ok"})
			f.ask(followUp(resp))
			equal(t, "thinking sent", containsAny(string(f.last().Body), "private", "sig_", "x:0"), false)
			equal(t, "results", len(f.last().Results), 1)
		}
	})
}

func TestImagesReachTheModel(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p modeltest.Protocol) {
		f := serve(t, p, scripted{Calls: []call{{Name: "read"}}}, scripted{Text: "a cat"})
		image := Image{"image/png", []byte("pixels")}
		req := followUp(f.ask(request()))
		req.Messages[0].Parts = append(req.Messages[0].Parts, Part{Kind: ImagePart, Image: &image})
		*req.Messages[2].Parts[0].Result = ToolResult{CallID: req.Messages[1].Parts[0].Call.ID, Images: []Image{image}, IsError: true}
		f.ask(req)
		equal(t, "images", [2]int{f.last().Messages[0].Images, f.last().Messages[2].Images}, [2]int{1, 1})
		equal(t, "encoded", strings.Count(string(f.last().Body), "cGl4ZWxz"), 2)
		equal(t, "marked as failed", f.last().Results[0].IsError, true)
	})
}

func TestThePrefixIsByteStable(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p modeltest.Protocol) {
		f := serve(t, p, scripted{Calls: []call{{Name: "read"}}}, scripted{Text: "done"}, scripted{Text: "again"})
		req := followUp(f.ask(request()))
		req.Messages[1].Model = "other/model" // so that ids are made up
		req.Messages = append(req.Messages, f.ask(req).Message, user("more"))
		f.ask(req)
		prefix := ""
		for _, sent := range f.server.Requests() {
			body := strings.ReplaceAll(string(sent.Body), `,"cache_control":{"type":"ephemeral"}`, "")
			if !strings.HasPrefix(body, prefix) {
				t.Errorf("%s\ndoes not start with\n%s", body, prefix)
			}
			prefix = strings.TrimSuffix(body, "]}")
		}
		if p == modeltest.Anthropic {
			equal(t, "cache marks", f.last().Get("[system.0,messages.2.content.0,messages.4.content.0].#.cache_control.type").Raw, `["ephemeral","ephemeral","ephemeral"]`)
		}
	})
}

func TestUsageAndCost(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p modeltest.Protocol) {
		turn := scripted{Text: "ok", Usage: &modeltest.Usage{Input: 900, CacheRead: 600, CacheWrite: 200, Output: 50}}
		f := serve(t, p, turn, turn)
		equal(t, "usage at an unknown price", f.ask(request()).Usage, Usage{Input: 900, CacheRead: 600, CacheWrite: 200, Output: 50})
		cfg := &config.Config{Models: map[string]config.ModelInfo{
			p.Provider() + "/scripted": {InputPrice: new(2.0), OutputPrice: new(10.0), CacheReadPrice: new(0.5), CacheWritePrice: new(3.0)},
		}}
		f.route = resolve(t, newRouter(t, cfg, nil), "", f.server.Env(p))
		equal(t, "microdollars", math.Round(*f.ask(request()).Usage.CostUSD*1e6), 100*2+600*0.5+200*3+50*10)
	})
}

func TestACallCutByTheOutputLimitIsDropped(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p modeltest.Protocol) {
		cut := call{Name: "read", Input: `{"path":"a`}
		f := serve(t, p, scripted{Text: "x", Calls: []call{cut}, Stop: modeltest.MaxTokens},
			scripted{Calls: []call{{Name: "list", Input: "{}"}, cut}, Stop: modeltest.MaxTokens},
			scripted{Text: "no", Calls: []call{{Name: "list"}}, Stop: modeltest.Refusal}, scripted{})
		for _, want := range []string{"x max_tokens", "list{} tools", "no refusal", " end"} {
			resp := f.ask(request())
			equal(t, "answer", outline(resp)+" "+string(resp.Stop), want)
		}
		contains(t, f.shown(NoticeEvent), "cut a tool call short")
	})
}

func TestOneBadToolDoesNotFailTheRequest(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p modeltest.Protocol) {
		f := serve(t, p, scripted{Calls: []call{{Name: wireName("a.b")}}})
		req := Request{System: " \n", Messages: []Message{user("hi")}, Tools: []ToolSpec{
			{Name: "a.b", Schema: json.RawMessage(`{"anyOf":[{"properties":{"left":{}}},{"properties":{"right":{}}}],"not":{}}`)},
			{Name: "a_b", Schema: json.RawMessage(`{broken`)}, {Name: "a_b"}, {Name: strings.Repeat("x", 200)},
		}}
		equal(t, "call", outline(f.ask(req)), "a.b{}")
		equal(t, "tools", len(f.last().Tools), 3)
		contains(t, string(f.last().Body), `"left"`, `"right"`)
	})
}

// BenchmarkDecode20000Deltas has 50 ms of the 160 that such an answer may take.
func BenchmarkDecode20000Deltas(b *testing.B) {
	for _, p := range modeltest.Protocols() {
		b.Run(string(p), func(b *testing.B) {
			server := modeltest.NewFunc(b, modeltest.ByStep(scripted{Text: strings.Repeat("word ", 20000), Deltas: 20000}))
			route := resolve(b, newRouter(b, nil, nil), "", server.Env(p))
			for b.Loop() {
				deltas := 0
				if _, err := route.Generate(b.Context(), request(), func(Event) { deltas++ }); err != nil || deltas != 20000 {
					b.Fatalf("got %d deltas and error %v", deltas, err)
				}
			}
		})
	}
}
