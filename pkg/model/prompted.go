package model

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/palyra/palyra/pkg/base/text"
)

// A server leaves the tools out, and says nothing, when a model's template has no place for them. For such a model
// we describe the tools in the system prompt, and have the server hold each reply to a schema that allows exactly one
// call. Answering is a call too, so that the model makes one choice among equals.

// answerTool is the call that ends a turn with an answer. It never leaves this package.
const answerTool = "final_answer"

const (
	toolsIntroduction = "You act by calling tools. You know nothing about a file until a tool has shown it to you, " +
		"and nothing is done until a tool has done it. Give paths as the user wrote them.\n\n" +
		"Tools (? marks an optional argument):\n"
	replyRule = "- " + answerTool + "(text): Reply to the user. This ends your turn.\n\n" +
		"Each reply of yours is one call, as one line of JSON. Its result then comes back to you."
	examplesRule = " Your first %d replies below are only examples, about files that do not exist."
	// afterResult repeats the request, since a small model loses sight of it behind a long result.
	afterResult = "The request was: %s\nIf that is not done yet, call the next tool. If it is, call " + answerTool +
		" with your reply to the user."
	afterFailure = "That call failed, so this is not done: %s\nMake a corrected call. If there is none, call " +
		answerTool + " and say that it failed."
	// repeatedRequestBytes bounds that repetition.
	repeatedRequestBytes = 300
	// In a smaller window than this, examples would take the room of the work.
	leastWindowForExamples = 4096
)

// describeTools turns p into a prompt that needs nothing of the template but messages of text.
func (p *prompt) describeTools() {
	p.described = p.tools
	p.tools = nil
	offered := len(p.described) > 0
	request := ""
	names := map[string]string{} // of calls, by id
	for i, t := range p.turns {
		if t.role == Assistant {
			p.turns[i].items = callsAsText(t.items, names, offered)
			continue
		}
		for _, it := range t.items {
			if it.Kind == TextPart && it.from != nil {
				request = text.Line(it.Text, repeatedRequestBytes)
			}
		}
		p.turns[i].items = resultsAsText(t.items, names)
		if last := t.items[len(t.items)-1].Result; offered && last != nil {
			next := afterResult
			if last.IsError {
				next = afterFailure
			}
			p.turns[i].items = append(p.turns[i].items, textItem(fmt.Sprintf(next, request)))
		}
	}
	if !offered {
		return
	}

	var system strings.Builder
	system.WriteString(p.system + "\n\n" + toolsIntroduction)
	for _, t := range p.described {
		fmt.Fprintf(&system, "- %s(%s): %s\n", t.Name, argumentList(gjson.ParseBytes(t.Schema)), t.Description)
	}
	system.WriteString(replyRule)
	roomy := p.info.ContextWindow == 0 || p.info.ContextWindow >= leastWindowForExamples
	if examples := p.exampleTurns(); len(examples) > 0 && roomy {
		fmt.Fprintf(&system, examplesRule, len(examples)/2)
		p.turns = slices.Concat(examples, p.turns)
	}
	p.system = strings.TrimSpace(system.String())
	p.replySchema = replySchema(p.described)

	// A choice of tool gains nothing from chance. And a small model can go round in circles inside a string,
	// where no grammar stops it, so its reply gets an end.
	p.temperature = new(0.0)
	if p.maxOutput == 0 {
		p.maxOutput = p.info.ContextWindow / 4
	}
}

func textItem(s string) item { return item{Part: Part{Text: s}} }

// spelledCall is a call as the model is to write it.
func spelledCall(name, arguments string) string {
	return fmt.Sprintf(`{"name": %s, "arguments": %s}`, rawJSON(name), oneLine(gjson.Parse(arguments)))
}

func spelledAnswer(answer string) string {
	return spelledCall(answerTool, string(rawJSON(map[string]string{"text": answer})))
}

// oneLine spaces an object as models mostly do. A history that matches what the model wrote hits the server's cache.
func oneLine(object gjson.Result) string {
	var members []string
	object.ForEach(func(key, value gjson.Result) bool {
		members = append(members, key.Raw+": "+value.Get("@ugly").Raw)
		return true
	})
	return "{" + strings.Join(members, ", ") + "}"
}

// exampleTurns show the form of a reply better than any rule, to a model that was never taught to call tools.
// Those that need a tool which is not on offer are left out.
func (p *prompt) exampleTurns() (turns []turn) {
	show := func(request, reply string) {
		turns = append(turns, turn{User, []item{textItem(request)}}, turn{Assistant, []item{textItem(reply)}})
	}
	lacking := func(s Step) bool {
		return !slices.ContainsFunc(p.described, func(t ToolSpec) bool { return t.Name == s.Tool })
	}
	for _, e := range p.request.Examples {
		if slices.ContainsFunc(e.Steps, lacking) {
			continue
		}
		said := e.Request
		for _, step := range e.Steps {
			show(said, spelledCall(step.Tool, step.Input))
			said = spelledResult(step.Tool, step.Result) + "\n\n" + fmt.Sprintf(afterResult, e.Request)
		}
		if e.Answer != "" {
			show(said, spelledAnswer(e.Answer))
		}
	}
	return turns
}

func spelledResult(tool, result string) string {
	return fmt.Sprintf("Result of %s:\n%s", tool, strings.TrimRight(result, "\n"))
}

func callsAsText(items []item, names map[string]string, offered bool) []item {
	var said, calls []string
	for _, it := range items {
		switch it.Kind {
		case TextPart:
			said = append(said, it.Text)
		case CallPart:
			names[it.Call.WireID] = it.Call.Name
			calls = append(calls, spelledCall(it.Call.Name, string(it.Call.Input)))
		}
	}
	reply := strings.Join(said, "\n\n")
	if len(calls) > 0 {
		reply = strings.Join(calls, "\n")
	} else if offered {
		reply = spelledAnswer(reply)
	}
	return []item{{Part{Text: reply}, items[len(items)-1].from}}
}

func resultsAsText(items []item, names map[string]string) (plain []item) {
	for _, it := range items {
		if it.Kind != ResultPart {
			plain = append(plain, it)
			continue
		}
		said := spelledResult(names[it.Result.CallID], failureText(it.Result))
		plain = append(plain, item{Part{Text: said}, it.from})
		for _, image := range it.Result.Images {
			plain = append(plain, item{Part{Kind: ImagePart, Image: &image}, it.from})
		}
	}
	return plain
}

// argumentList gives only names. The schema of the reply keeps the types right.
func argumentList(schema gjson.Result) string {
	required := schema.Get("required").Array()
	var names []string
	schema.Get("properties").ForEach(func(name, _ gjson.Result) bool {
		if slices.ContainsFunc(required, func(r gjson.Result) bool { return r.Str == name.Str }) {
			names = append(names, name.Str)
		} else {
			names = append(names, name.Str+"?")
		}
		return true
	})
	return strings.Join(names, ", ")
}

func replySchema(tools []ToolSpec) json.RawMessage {
	const (
		call = `{"type":"object","properties":{"name":{"const":%s},"arguments":%s},` +
			`"required":["name","arguments"],"additionalProperties":false}`
		answer = `{"type":"object","properties":{"text":{"type":"string","minLength":1}},` +
			`"required":["text"],"additionalProperties":false}`
	)
	var choices []string
	for _, t := range tools {
		arguments := string(t.Schema)
		// References would point nowhere from in here, and grammars know few regular expressions.
		if containsAny(gjson.Get(arguments, "@ugly").Raw, `"$ref":`, `"pattern":"`) {
			arguments = `{"type":"object","additionalProperties":true}`
		}
		choices = append(choices, fmt.Sprintf(call, rawJSON(t.Name), arguments))
	}
	choices = append(choices, fmt.Sprintf(call, rawJSON(answerTool), answer))
	return json.RawMessage(`{"anyOf":[` + strings.Join(choices, ",") + "]}")
}
