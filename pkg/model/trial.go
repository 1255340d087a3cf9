package model

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"math/rand/v2"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/palyra/palyra/pkg/base/text"
)

// trialOutputTokens leaves a model room to think before its few words.
const trialOutputTokens = 4096

// Verdict is how a Check came out.
type Verdict int

// The verdicts.
const (
	Passed Verdict = iota
	Failed
	Skipped
)

// Check is one thing that Route.Try tried.
type Check struct {
	// Name is "model", "answer", "tool call", "tool result", "image" or "usage".
	Name    string
	Verdict Verdict
	// Detail says what happened, and after a failure what to do about it.
	Detail string
}

// trial is one run of Route.Try.
type trial struct {
	route  *Route
	report func(Check)
	note   func(string)
	pay    func(Usage)
	// total sums the calls. Its cost is nil if that of any is unknown.
	total Usage
	calls int
}

// Try spends a few tokens on each thing that an agent needs of the route's own model, and reports each as it is
// done. Fallbacks are left out, as they would hide a fault. note gets retries and notices, and pay each call's usage.
func (r *Route) Try(ctx context.Context, report func(Check), note func(string), pay func(Usage)) {
	alone := &Route{backends: r.backends[:1], network: r.network}
	t := &trial{route: alone, report: report, note: note, pay: pay, total: Usage{CostUSD: new(0.0)}}
	if r.unready != nil {
		report(Check{"model", Failed, r.unready.Error()})
		return
	}
	if err := alone.Inspect(ctx, t.listen); err != nil {
		report(Check{"model", Failed, err.Error()})
		return
	}

	// The answer may show what kind of server this is, so the model is described after it.
	answer := t.answer(ctx)
	report(Check{"model", Passed, describeModel(alone.Name(), alone.Info())})
	report(answer)
	if t.calls == 0 {
		return
	}
	t.tools(ctx)
	report(t.image(ctx))
	report(t.usage())
}

func describeModel(name string, info Info) string {
	facts := []string{fmt.Sprintf("a window of %d tokens", info.ContextWindow)}
	if info.ContextWindow == 0 {
		facts[0] = "an unknown window (set context_window, or Palyra compacts only after a refusal)"
	}
	if info.ToolsInPrompt {
		facts = append(facts, "no tools in its template, so Palyra describes them in the prompt")
	}
	if info.Thinks != "" && info.Thinks != ThinksNever {
		facts = append(facts, "can think")
	}
	return name + ": " + strings.Join(facts, "; ") + "."
}

// setting names a key of the model's table in config.toml.
func (t *trial) setting(assignment string) string {
	return fmt.Sprintf("%s under [models.%q] in config.toml", assignment, t.route.Name())
}

func (t *trial) listen(e Event) {
	if e.Kind != TextEvent && e.Kind != ThinkingEvent {
		t.note(e.Text)
		t.charge(e.Spent)
	}
}

func (t *trial) charge(u Usage) {
	if u.Input+u.Output > 0 {
		t.pay(u)
	}
}

// ask returns the response, its text, and the number of pieces in which that came.
func (t *trial) ask(ctx context.Context, req Request) (_ *Response, said string, pieces int, _ error) {
	req.System = "This is a test of the connection. Do exactly as you are asked, briefly."
	req.MaxOutputTokens = trialOutputTokens
	if window := t.route.Info().ContextWindow; window > 0 {
		req.MaxOutputTokens = min(trialOutputTokens, window/8)
	}
	resp, err := t.route.Generate(ctx, req, func(e Event) {
		if e.Kind == TextEvent {
			pieces++
		}
		t.listen(e)
	})
	if failure, ok := errors.AsType[*Error](err); ok {
		t.charge(failure.Spent)
		return nil, "", 0, err
	}

	t.charge(resp.Usage)
	t.calls++
	t.total.Input += resp.Usage.Input
	t.total.Output += resp.Usage.Output
	t.total.Estimated = t.total.Estimated || resp.Usage.Estimated
	if cost := resp.Usage.CostUSD; cost == nil || t.total.CostUSD == nil {
		t.total.CostUSD = nil
	} else {
		*t.total.CostUSD += *cost
	}
	for _, p := range resp.Message.Parts {
		if p.Kind == TextPart {
			said += p.Text
		}
	}
	return resp, said, pieces, nil
}

func asked(parts ...Part) []Message { return []Message{{Role: User, Parts: parts}} }

func failed(name, format string, args ...any) Check {
	return Check{name, Failed, fmt.Sprintf(format, args...)}
}

func quoted(said string) string { return fmt.Sprintf("%q", text.Line(said, 120)) }

func (t *trial) answer(ctx context.Context) Check {
	const name = "answer"
	question := Part{Text: "Name the days of the week, in one line."}
	resp, said, pieces, err := t.ask(ctx, Request{Messages: asked(question)})
	switch {
	case err != nil:
		return Check{name, Failed, err.Error()}
	case blank(said):
		return failed(name, "It said nothing, and stopped for the reason %q. Try another model.", resp.Stop)
	case pieces == 1:
		return Check{name, Passed, "It came in one piece, so something may be holding text back: " + quoted(said)}
	}
	return Check{name, Passed, fmt.Sprintf("It was streamed in %d pieces: %s", pieces, quoted(said))}
}

// tools checks a call, and that its result gets back to the model, by a number that the model cannot guess.
func (t *trial) tools(ctx context.Context) {
	const call, result = "tool call", "tool result"
	const schema = `{"type":"object","properties":{"locker":{"type":"string"}},"required":["locker"]}`
	req := Request{
		Messages: asked(Part{Text: "Use the get_number tool to find the number of the locker named north, " +
			"and tell me that number."}),
		Tools: []ToolSpec{{
			Name:        "get_number",
			Description: "Get the number of a locker.",
			Schema:      json.RawMessage(schema),
		}},
		// A run shows examples to a model whose template has no tools, so a fair test does too.
		Examples: []Example{{
			Request: "Which number has the locker named east?",
			Steps:   []Step{{Tool: "get_number", Input: `{"locker":"east"}`, Result: "The number is 12."}},
			Answer:  "Its number is 12.",
		}},
	}
	resp, said, _, err := t.ask(ctx, req)
	if problem := t.callProblem(resp, said, err); problem != "" {
		t.report(Check{call, Failed, problem})
		t.report(Check{result, Skipped, "There was no call to answer."})
		return
	}
	t.report(Check{call, Passed, "It called the tool, with the right argument."})

	number := fmt.Sprint(100 + rand.N(900))
	results := Message{Role: User}
	for _, p := range resp.Message.Parts {
		if p.Call != nil {
			answer := &ToolResult{CallID: p.Call.ID, Text: "The number is " + number + "."}
			results.Parts = append(results.Parts, Part{Kind: ResultPart, Result: answer})
		}
	}
	req.Messages = append(req.Messages, resp.Message, results)
	_, said, _, err = t.ask(ctx, req)
	switch {
	case err != nil:
		t.report(failed(result, "%v If it objects to a field, see the quirks in `palyra docs models`.", err))
	case !strings.Contains(said, number):
		t.report(failed(result, "The tool gave %s, but the model said %s. %s", number, quoted(said), t.toolAdvice()))
	default:
		t.report(Check{result, Passed, "It answered from the result."})
	}
}

func (t *trial) callProblem(resp *Response, said string, err error) string {
	if err != nil {
		return err.Error()
	}
	for _, p := range resp.Message.Parts {
		if p.Call == nil {
			continue
		}
		locker := strings.ToLower(gjson.GetBytes(p.Call.Input, "locker").Str)
		if p.Call.Name == "get_number" && strings.Contains(locker, "north") {
			return ""
		}
		made := p.Call.Name + " " + string(p.Call.Input) + p.Call.Malformed
		return fmt.Sprintf("It made a wrong call: %s. %s", quoted(made), t.toolAdvice())
	}
	return fmt.Sprintf("It made no call, and said %s. %s", quoted(said), t.toolAdvice())
}

func (t *trial) toolAdvice() string {
	if t.route.Info().ToolsInPrompt {
		return "This model is too weak to be an agent: choose a larger one."
	}
	return "If the server drops tools, set " + t.setting("tools_in_prompt = true") + ". Otherwise choose another model."
}

func (t *trial) image(ctx context.Context) Check {
	const name = "image"
	if !t.route.Info().Images {
		return Check{name, Skipped, "The model takes no images."}
	}
	colours := []struct {
		name string
		rgb  color.RGBA
	}{
		{"red", color.RGBA{R: 255, A: 255}},
		{"green", color.RGBA{G: 170, A: 255}},
		{"yellow", color.RGBA{R: 255, G: 255, A: 255}},
	}
	shown := colours[rand.N(len(colours))]
	var file bytes.Buffer
	_ = png.Encode(&file, image.NewPaletted(image.Rect(0, 0, 128, 128), color.Palette{shown.rgb})) // into memory

	picture := Part{Kind: ImagePart, Image: &Image{MediaType: "image/png", Data: file.Bytes()}}
	question := Part{Text: "Which colour fills this image? Say one word."}
	_, said, _, err := t.ask(ctx, Request{Messages: asked(picture, question)})
	advice := "If the model cannot see, set " + t.setting("images = false") + "."
	switch {
	case err != nil:
		return Check{name, Failed, err.Error() + " " + advice}
	case !strings.Contains(strings.ToLower(said), shown.name):
		return failed(name, "The image was %s, but it said %s. %s", shown.name, quoted(said), advice)
	}
	return Check{name, Passed, "It saw the image's colour."}
}

func (t *trial) usage() Check {
	const name = "usage"
	counted := fmt.Sprintf("%d tokens in and %d out", t.total.Input, t.total.Output)
	switch {
	case t.total.Estimated:
		return failed(name, "The server did not count its tokens, so budgets go by an estimate: about %s. "+
			"Update the server, or take no_stream_options out of its quirks.", counted)
	case t.total.CostUSD == nil:
		return Check{name, Passed, counted + ". The price is unknown: for budgets in dollars, set " +
			t.setting("input_usd_per_million and output_usd_per_million") + "."}
	}
	return Check{name, Passed, fmt.Sprintf("%s, for $%.4f.", counted, *t.total.CostUSD)}
}
