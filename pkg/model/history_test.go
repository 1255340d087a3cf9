package model

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/palyra/palyra/pkg/model/modeltest"
)

func callPart(id string) Part {
	return Part{Kind: CallPart, Call: &ToolCall{ID: id, WireID: id, Name: "read"}}
}

func resultPart(id string) Part {
	return Part{Kind: ResultPart, Result: &ToolResult{CallID: id, Text: "result " + id}}
}

// Pitfall 1.
func TestACallSeparatedFromItsResultIsMended(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p modeltest.Protocol) {
		f := serve(t, p, scripted{})
		f.ask(request(
			Message{Role: User, Parts: []Part{resultPart("orphan")}},
			Message{Role: Assistant, Parts: []Part{callPart("lost"), callPart("late")}},
			user("hurry"), Message{Role: User, Parts: []Part{resultPart("late"), resultPart("late")}},
		))
		results := f.last().Results
		equal(t, "results", len(results), 2)
		contains(t, results[0].Text, "interrupted")
		equal(t, "marked as failed", results[0].IsError, true)
		equal(t, "late result", results[1].Text, "result late")
		equal(t, "prompt", f.last().LastUserText, "hurry")
	})
}

// Pitfall 2.
func TestABadItemDoesNotPoisonTheHistory(t *testing.T) {
	image := func(kind string, size int) Part {
		return Part{Kind: ImagePart, Image: &Image{kind, make([]byte, size)}}
	}
	f := serve(t, modeltest.Anthropic, scripted{}, scripted{})
	req := request(Message{Role: User, Parts: []Part{{Text: " \n"}, image("image/png", MaxAnthropicImageBytes+1), image("image/tiff", 9), image("image/png", MaxAnthropicImageBytes)}})
	f.ask(req)
	contains(t, f.last().LastUserText, "MaxAnthropicImageBytes", "not PNG")
	equal(t, "images", f.last().Messages[0].Images, 1)
	f.route.backends[0].(*target).info.Images = false
	f.ask(req)
	contains(t, f.last().LastUserText, "cannot see images")
	equal(t, "images without vision", f.last().Messages[0].Images, 0)
}

// Pitfall 2.
func TestARejectionNamesTheItem(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p modeltest.Protocol) {
		path := map[modeltest.Protocol]string{
			modeltest.Anthropic: "messages.0.content.1.image.source", modeltest.Responses: "input[1].content[0].image_url", modeltest.Chat: "messages[1].content[1].image_url",
		}[p]
		f := serve(t, p, scripted{Status: 400, Message: path + ": could not be read"}, scripted{Status: 400, Message: "bad schema for make_image"})
		req := request(user(""), Message{Role: User, Parts: []Part{{}, {Kind: ImagePart, Image: &Image{"image/png", []byte("x")}}}})
		failure := f.fail(req, Rejected)
		equal(t, "blame", fmt.Sprint(failure.Item, failure.Image), "&{2 1} true")
		failure = f.fail(request(), Rejected)
		equal(t, "blame without a path", fmt.Sprint(failure.Item, failure.Image), "<nil> false")
	})
}

// Pitfall 1.
func TestAnyHistoryComesOutValid(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p modeltest.Protocol) {
		f := serve(t, p, scripted{Thinking: "hm", Text: "x"})
		signed := f.ask(request()).Message
		f.server = modeltest.NewFunc(t, func(modeltest.Request) scripted { return scripted{Text: "ok"} })
		f.route = resolve(t, newRouter(t, nil, nil), "", f.server.Env(p))
		parts := append(signed.Parts, Part{}, Part{Text: " "}, Part{Text: "t\xff"}, Part{Kind: ThinkingPart, Text: "unsigned"},
			callPart("a"), callPart("b:0"), callPart(""), resultPart("a"), resultPart("b:0"), resultPart("z"),
			Part{Kind: CallPart, Call: &ToolCall{ID: "c", Name: "bad name!", Input: []byte("[1")}, Replay: []byte("{")},
			Part{Kind: ResultPart, Result: &ToolResult{CallID: "c", Images: []Image{{}, {"image/png", []byte("x")}}}},
			Part{Kind: CallPart}, Part{Kind: ResultPart}, Part{Kind: ImagePart}, Part{Kind: ImagePart, Image: &Image{"image/gif", []byte("x")}})
		random := rand.New(rand.NewPCG(1, 2))
		for range 400 {
			var req Request
			for range random.IntN(8) {
				m := Message{Role: []Role{User, Assistant}[random.IntN(2)], Model: []string{signed.Model, signed.Model, "other/m"}[random.IntN(3)]}
				for range random.IntN(5) {
					m.Parts = append(m.Parts, parts[random.IntN(len(parts))])
				}
				req.Messages = append(req.Messages, m)
			}
			equal(t, "answer", outline(f.ask(req)), "ok")
		}
	})
}

func TestEstimateCountsEveryKindOfPart(t *testing.T) {
	equal(t, "text", EstimateTokens(Request{System: "12345678日本"}), 4)
	equal(t, "parts", EstimateTokens(Request{Messages: []Message{{Parts: []Part{callPart("a"), resultPart("a"), {Image: &Image{}}}}}}), 3*tokensPerPart+1+2+tokensPerImage)
}
