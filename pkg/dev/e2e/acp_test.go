package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

// acpEditor is an editor with one session.
type acpEditor struct {
	*rpcPeer
	workspace, session string
}

func startEditor(t *testing.T, h *pt.Home) *acpEditor {
	e := &acpEditor{rpcPeer: startPeer(t, h, "acp"), workspace: h.Workspace}
	e.call("initialize", acpHello)
	return e
}

// open sends session/new, session/load or session/resume.
func (e *acpEditor) open(how, session string) gjson.Result {
	e.t.Helper()
	result := e.call("session/"+how, fmt.Sprintf(`{"sessionId":%q,"cwd":%q,"mcpServers":[]}`, session, e.workspace))
	if e.session = session; how == "new" {
		e.session = result.Get("sessionId").Str
	}
	return result
}

func (e *acpEditor) prompt(words string, more ...string) func() gjson.Result {
	blocks := append([]string{`{"type":"text","text":` + quoted(words) + `}`}, more...)
	return e.ask("session/prompt", fmt.Sprintf(`{"sessionId":%q,"prompt":[%s]}`, e.session, strings.Join(blocks, ",")))
}

// turn returns the agent's text for a prompt that must end well.
func (e *acpEditor) turn(words string, more ...string) string {
	e.t.Helper()
	e.seen = nil
	contains(e.t, words, e.prompt(words, more...)().Raw, `"end_turn"`)
	return e.updates("agent_message_chunk", "content.text")
}

// updates joins one field of the updates of a kind that have been read.
func (e *acpEditor) updates(kind, path string) (joined string) {
	for _, m := range e.seen {
		if update := m.Get("params.update"); update.Get("sessionUpdate").Str == kind {
			joined += update.Get(path).String()
		}
	}
	return joined
}

func (e *acpEditor) question() gjson.Result { return e.await("method", "session/request_permission") }

func (e *acpEditor) answer(question gjson.Result, option string) {
	e.write(`{"jsonrpc":"2.0","id":%s,"result":{"outcome":{"outcome":"selected","optionId":%q}}}`, question.Get("id").Raw, option)
}

// Pitfall 29.
func TestEditorSessionsAreOrdinarySessionsAndReplay(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, bridgeScript(nil))
	e := startEditor(t, h)
	e.open("new", "")
	contains(t, "what comes first", e.seen[len(e.seen)-1].Raw, "configOptions")
	contains(t, "the commands", e.await("params.update.sessionUpdate", "available_commands_update").Raw, `"undo"`)
	e.turn("hi")
	contains(t, "a failure", e.prompt("fail")().Get("error.message").Str, "the model is broken")
	e.leave()
	if s := pt.List[v1.Session](h, "sessions", "list"); len(s) != 1 || s[0].Id.Ulid != e.session || s[0].Channel != v1.Channel_CHANNEL_ACP || s[0].Workspace != h.Workspace {
		t.Errorf("the CLI lists %v, want the editor's session", s)
	}
	h.OK("agent", "run", "--session-id", e.session, "--approval-mode", "allow", "--prompt", "write a.txt")

	again := startEditor(t, h)
	contains(t, "the list", again.call("session/list", fmt.Sprintf(`{"cwd":%q}`, h.Workspace)).Raw, e.session)
	again.open("load", e.session)
	contains(t, "the prompts", again.updates("user_message_chunk", "content.text"), "hi", "write a.txt")
	contains(t, "the answers", again.updates("agent_message_chunk", "content.text"), "Hello.", "Result:")
	contains(t, "the thoughts", again.updates("agent_thought_chunk", "content.text"), "Hmm.")
	contains(t, "the calls", again.updates("tool_call_update", "@this"), `"completed"`, `"newText":"written\n"`)

	again.call("session/close", fmt.Sprintf(`{"sessionId":%q}`, e.session))
	contains(t, "a closed session", again.prompt("hi")().Raw, "not open")
	again.seen = nil
	again.open("resume", e.session)
	lacks(t, "a resume", again.updates("user_message_chunk", "@this"), "hi")
	contains(t, "an undo", again.turn("/undo"), "1 file")
	contains(t, "a missing session", again.ask("session/load", `{"sessionId":"nope","cwd":"/","mcpServers":[]}`)().Raw, "-32002")
	contains(t, "a relative folder", again.ask("session/new", `{"cwd":"here","mcpServers":[]}`)().Raw, "-32602", "absolute")
}

// Pitfall 15.
func TestEditorsQuestionIsAnsweredElsewhereOrAfterALoad(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, bridgeScript(nil))
	h.Write("a.txt", "old\n")
	e := startEditor(t, h)
	e.open("new", "")
	contains(t, "the options", e.call("session/set_config_option", fmt.Sprintf(`{"sessionId":%q,"configId":"mode","value":"ask"}`, e.session)).Raw, `"currentValue":"ask"`)
	done := e.prompt(`call edit_file {"path":"a.txt","old_text":"old","new_text":"new"}`)
	contains(t, "the question", e.question().Raw, `"kind":"edit"`, `"oldText":"old\n"`, `"newText":"new\n"`, `"line":1`)
	h.OK("approvals", "allow", pt.List[v1.ApprovalRecord](h, "approvals", "list")[0].Id.Ulid)
	contains(t, "the turn", done().Raw, "end_turn")
	e.await("method", "$/cancel_request")

	done = e.prompt("write never.txt")
	e.question()
	e.notify("session/cancel", fmt.Sprintf(`{"sessionId":%q}`, e.session))
	contains(t, "a turn cancelled at a question", done().Raw, `"stopReason":"cancelled"`)

	e.prompt("write b.txt")
	e.question()
	if err := e.cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	e.leave()
	again := startEditor(t, h)
	again.open("load", e.session)
	contains(t, "the replay", again.updates("user_message_chunk", "content.text"), "write b.txt")
	again.question()
	again.call("session/close", fmt.Sprintf(`{"sessionId":%q}`, e.session)) // which stops no run that it only watches
	again.open("load", e.session)
	again.answer(again.question(), "allow_once")
	again.turn("hi")
	if got := h.Read("a.txt") + h.Read("never.txt") + h.Read("b.txt"); got != "new\nwritten\n" {
		t.Errorf("the files hold %q", got)
	}
}

func TestEditorsPromptCarriesImagesAndResourcesToTheChosenModel(t *testing.T) {
	t.Parallel()
	const pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
	h, model := pt.WithModel(t, modeltest.Sequence(modeltest.Turn{Text: "One two", Fault: modeltest.Cut}, modeltest.Turn{Text: "One two three.", Deltas: 5},
		modeltest.Turn{Text: "Cut", Stop: modeltest.MaxTokens}))
	e := startEditor(t, h)
	e.open("new", "")
	e.call("session/set_config_option", fmt.Sprintf(`{"sessionId":%q,"configId":"model","value":"openai/other"}`, e.session))
	got := e.turn("look", `{"type":"image","mimeType":"image/png","data":"`+pixel+`"}`, `{"type":"resource_link","name":"a","uri":"file:///src/a%20b.go"}`,
		`{"type":"resource","resource":{"uri":"file:///src/c.go","text":"package unsaved"}}`)
	if got != "One two three." {
		t.Errorf("across a retry the editor got %q", got)
	}
	if r := model.Requests()[0]; r.Model != "other" || r.Messages[0].Images != 1 {
		t.Errorf("the model %s got %d images", r.Model, r.Messages[0].Images)
	}
	contains(t, "the request", string(model.Requests()[0].Body), "look /src/a b.go /src/c.go", "package unsaved")
	contains(t, "audio", e.prompt("hear", `{"type":"audio","mimeType":"audio/wav","data":""}`)().Raw, "-32602")
	contains(t, "an answer that was cut", e.prompt("more")().Raw, `"max_tokens"`)
}

func TestEditorsMistypedCommandDoesNotGoToTheModel(t *testing.T) {
	t.Parallel()
	h, model := pt.WithModel(t, bridgeScript(nil))
	h.Write(".claude/commands/greet.md", "Say hello.")
	e := startEditor(t, h)
	e.open("new", "")
	contains(t, "a slip", e.prompt("/udno")().Get("error.message").Str, "did you mean /undo?")
	if n := len(model.Requests()); n != 0 {
		t.Errorf("the model got %d requests", n)
	}
	for _, prompt := range []string{"/greet", "/etc/hosts is what?", " /udno"} {
		contains(t, prompt, e.turn(prompt), "Hello.")
	}
}

func TestEditorsQuestionOutlastsAChangeOfModeAndItsTurnALoad(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, bridgeScript(nil))
	h.Configure(askFirst)
	e := startEditor(t, h)
	e.open("new", "")
	done := e.prompt("write a.txt")
	question := e.question()
	e.call("session/set_mode", fmt.Sprintf(`{"sessionId":%q,"modeId":"allow"}`, e.session))
	e.answer(question, "allow_once")
	contains(t, "the turn", done().Raw, "end_turn")

	e.call("session/set_mode", fmt.Sprintf(`{"sessionId":%q,"modeId":"ask"}`, e.session))
	done = e.prompt("write b.txt")
	contains(t, "the next question", e.question().Raw, "b.txt")
	e.open("load", e.session)
	contains(t, "the turn that a load took over", done().Raw, `"stopReason":"cancelled"`)
	e.answer(e.question(), "allow_once")
	pt.Eventually(t, "the run to go on", func() bool { return h.Read("b.txt") != "" })
}
