package compact

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/model"
)

// No window is divided so finely that these get fewer tokens.
const (
	leastResultTokens = 64
	leastSystemTokens = 256
)

// No summary can shorten the system prompt, the tools, or results that the model has yet to see. This file cuts each
// to its share of a window, in the request alone: the journal keeps all of it. A window of zero is unknown, and
// cuts nothing.

// FitPrompt gives the system prompt and the tools a quarter of the window each. note is for the user, or empty.
// Fitting twice changes nothing more.
func FitPrompt(req model.Request, window int) (_ model.Request, note string) {
	if window == 0 {
		return req, ""
	}
	if share := max(window/4, leastSystemTokens); textTokens(req.System) > share {
		req.System = cutMiddle(req.System, share, "")
		note = fmt.Sprintf("the instructions, with AGENTS.md, are cut to a quarter of the model's "+
			"window of %d tokens; shorten them, or use a larger window", window)
	}
	if model.EstimateTokens(model.Request{Tools: req.Tools}) > window/4 {
		req.Tools = briefTools(req.Tools)
	}
	return req, note
}

// FitResults gives the results of each reply half of what the system prompt and the tools leave. It is no more
// because the estimate runs low for code, and a summary and the answer need room too. A cut depends on nothing that
// comes later in the conversation, so providers' caches keep hitting.
func FitResults(req model.Request, window int) model.Request {
	if window > 0 {
		fixed := model.EstimateTokens(model.Request{System: req.System, Tools: req.Tools})
		req.Messages = fitResults(req.Messages, (window-fixed)/2)
	}
	return req
}

func textTokens(s string) int { return model.EstimateTokens(model.Request{System: s}) }

// briefTools keeps every tool and argument, but only the first sentence about each tool.
func briefTools(tools []model.ToolSpec) []model.ToolSpec {
	brief := slices.Clone(tools)
	for i, t := range brief {
		sentence, _, _ := strings.Cut(t.Description, ". ")
		brief[i].Description = text.Line(sentence, 160)
		brief[i].Schema = withoutDescriptions(t.Schema)
	}
	return brief
}

// withoutDescriptions empties the descriptions of a schema's arguments in place, which keeps their order.
func withoutDescriptions(schema json.RawMessage) json.RawMessage {
	brief := string(schema)
	for _, argument := range gjson.GetBytes(schema, "properties").Map() {
		if description := argument.Get("description"); description.Type == gjson.String {
			brief = strings.Replace(brief, argument.Raw, strings.Replace(argument.Raw, description.Raw, `""`, 1), 1)
		}
	}
	return json.RawMessage(brief)
}

// fitResults gives the results of each reply that many tokens between them.
func fitResults(messages []model.Message, share int) []model.Message {
	messages = slices.Clone(messages)
	var batch []*model.Message
	for i := range messages {
		if m := &messages[i]; m.Role == model.Assistant {
			fitBatch(batch, share)
			batch = nil
		} else if len(m.Parts) == 1 && m.Parts[0].Result != nil {
			batch = append(batch, m)
		}
	}
	fitBatch(batch, share)
	return messages
}

// fitBatch leaves short results whole, and divides the rest of the share evenly among the long ones.
func fitBatch(batch []*model.Message, share int) {
	sizes := map[*model.Message]int{}
	for _, m := range batch {
		sizes[m] = tokens([]model.Message{*m})
	}
	slices.SortStableFunc(batch, func(a, b *model.Message) int { return sizes[a] - sizes[b] })
	for i, m := range batch {
		most := max(share/(len(batch)-i), leastResultTokens)
		if sizes[m] > most {
			m.Parts = []model.Part{{Kind: model.ResultPart, Result: fitResult(*m.Parts[0].Result, most)}}
		}
		share -= min(sizes[m], most)
	}
}

// fitResult keeps the first image whatever it costs, since the call was made to see it.
func fitResult(r model.ToolResult, most int) *model.ToolResult {
	perImage := tokens([]model.Message{{Parts: []model.Part{{Image: new(model.Image)}}}})
	images := min(len(r.Images), max(1, most/perImage))
	r.Text = cutMiddle(r.Text, max(most-images*perImage, leastResultTokens), " Ask for that part alone if you need it.")
	if left := len(r.Images) - images; left > 0 {
		r.Images = r.Images[:images]
		r.Text += fmt.Sprintf("\n[The last %d images are left out, to fit your window.]", left)
	}
	return &r
}

// cutMiddle keeps mostly the start of a text, and also its end, where a tool says how it ended or how to go on.
func cutMiddle(s string, most int, advice string) string {
	if textTokens(s) <= most {
		return s
	}
	// Scripts differ in their tokens to a byte, so the first guess may keep too much.
	for room := len(s) * most / textTokens(s); ; room = room * 9 / 10 {
		if cut := keepEnds(s, room, advice); room == 0 || textTokens(cut) <= most {
			return cut
		}
	}
}

// keepEnds keeps about that many bytes, in whole lines where it can.
func keepEnds(s string, room int, advice string) string {
	head, tail := text.Head(s, room*3/4), text.Tail(s, room/4)
	if at := strings.LastIndexByte(head, '\n'); at > len(head)/2 {
		head = head[:at]
	}
	if at := strings.IndexByte(tail, '\n'); at >= 0 && at < len(tail)/2 {
		tail = tail[at+1:]
	}
	first := strings.Count(s[:len(head)+1], "\n") + 1
	last := max(first, strings.Count(s[:len(s)-len(tail)], "\n"))
	return fmt.Sprintf("%s\n[… Lines %d to %d of this text are cut, to fit your window.%s …]\n%s",
		head, first, last, advice, tail)
}
