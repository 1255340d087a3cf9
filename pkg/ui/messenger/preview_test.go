package messenger

import (
	"strings"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
)

func TestAPreviewShowsTheTreeOfSubtasksAtWork(t *testing.T) {
	apply, show := Messenger{}.Preview()
	cursor := uint64(0)
	tell := func(id, parent string, state v1.RunState) {
		cursor++
		apply(&v1.RunStreamEvent{Cursor: cursor, RunId: &v1.CanonicalId{Ulid: "top"}, Event: &v1.RunStreamEvent_Subtask{Subtask: &v1.Subtask{
			RunId: &v1.CanonicalId{Ulid: id}, ParentId: &v1.CanonicalId{Ulid: parent}, Title: id, State: state,
		}}})
	}
	tell("one", "top", v1.RunState_RUN_STATE_RUNNING)
	tell("two", "top", v1.RunState_RUN_STATE_RUNNING)
	tell("below", "one", v1.RunState_RUN_STATE_WAITING_APPROVAL)
	if want := "one · running\n  below · waits for you\ntwo · running"; !strings.Contains(show(), want) {
		t.Errorf("the preview is %q, without %q", show(), want)
	}
	tell("one", "top", v1.RunState_RUN_STATE_DONE)
	if strings.Contains(show(), "one") || !strings.Contains(show(), "two") {
		t.Errorf("after one has ended, the preview is %q", show())
	}
}

func TestAPreviewKeepsUpWithItsRun(t *testing.T) {
	type event = v1.RunStreamEvent
	id := func(name string) *v1.CanonicalId { return &v1.CanonicalId{Ulid: name} }
	say := func(message, words string) *event {
		return &event{Event: &v1.RunStreamEvent_Text{Text: &v1.TextPiece{MessageId: id(message), Text: words}}}
	}
	call := func(name string) *v1.ToolProposal {
		return &v1.ToolProposal{CallId: id(name), Tool: "shell", Title: name}
	}
	propose := func(name string) *event {
		return &event{Event: &v1.RunStreamEvent_ToolProposal{ToolProposal: call(name)}}
	}
	start := func(name string) *event {
		return &event{Event: &v1.RunStreamEvent_ToolStart{ToolStart: &v1.ToolStart{CallId: id(name)}}}
	}
	finish := func(name string) *event {
		return &event{Event: &v1.RunStreamEvent_ToolResult{ToolResult: &v1.ToolResult{CallId: id(name)}}}
	}
	discard := &event{Event: &v1.RunStreamEvent_Discard{Discard: &v1.Discard{MessageId: id("2")}}}
	retry := &event{Event: &v1.RunStreamEvent_Log{Log: &v1.LogMessage{Text: "Retry in 6s"}}}
	ask := &event{Event: &v1.RunStreamEvent_ApprovalRequest{ApprovalRequest: &v1.ToolApprovalRequest{ApprovalId: id("q"), Proposal: call("rm")}}}

	apply, show := Messenger{}.Preview()
	cursor := uint64(0)
	for _, step := range []struct {
		events []*event
		want   string
	}{
		{[]*event{say("1", "One."), propose("slow"), start("slow"), propose("quick"), start("quick")}, "One. shell slow shell quick"},
		{[]*event{finish("quick")}, "One. shell slow"},
		{[]*event{finish("slow")}, "One."},
		{[]*event{say("2", "Tw")}, "One. Tw"},
		{[]*event{discard, retry}, "One. Retry in 6s"},
		{[]*event{say("2", "Two.")}, "One. Two."},
		{[]*event{propose("rm"), ask, start("rm")}, "shell rm"},
	} {
		for _, e := range step.events {
			cursor++
			e.Cursor = cursor
			apply(e)
		}
		if got := strings.Join(strings.Fields(strings.ReplaceAll(show(), "```", "")), " "); got != step.want {
			t.Fatalf("the preview is %q, want %q", got, step.want)
		}
	}
}
