package acp

import (
	"strconv"

	sdk "github.com/coder/acp-go-sdk"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
)

// The protocol has no way to ask for words. So the answer that needs them ends the turn, and they come as the next prompt.
const (
	rejectExplain = "reject_explain"
	explainReason = "They will say what they want in their next message. End your turn now, with no more calls."
	choicePrefix  = "choice_"
)

// consultRequest puts a question or a plan of the model's to the editor, as a request for permission.
func consultRequest(id sdk.SessionId, q *v1.ToolApprovalRequest) sdk.RequestPermissionRequest {
	c := describe(q.Proposal)
	var options []sdk.PermissionOption
	add := func(id, name string, kind sdk.PermissionOptionKind) {
		options = append(options, sdk.PermissionOption{OptionId: sdk.PermissionOptionId(id), Name: name, Kind: kind})
	}
	if q.Question.Plan {
		add(allowOnce, "Accept the plan", sdk.PermissionOptionKindAllowOnce)
		add(rejectExplain, "Say what to change", sdk.PermissionOptionKindRejectOnce)
		add(rejectOnce, "Reject", sdk.PermissionOptionKindRejectOnce)
	} else {
		for i, choice := range q.Question.Choices {
			add(choicePrefix+strconv.Itoa(i), choice, sdk.PermissionOptionKindAllowOnce)
		}
		add(rejectExplain, "Answer in my own words", sdk.PermissionOptionKindRejectOnce)
	}
	content := []sdk.ToolCallContent{sdk.ToolContent(sdk.TextBlock(q.Question.Text))}
	return sdk.RequestPermissionRequest{SessionId: id, Options: options, ToolCall: sdk.ToolCallUpdate{
		ToolCallId: c.ToolCallId, Title: sdk.PatchSet(c.Title), Kind: sdk.PatchSet(c.Kind), Content: sdk.PatchSet(content),
	}}
}

// chosen returns the choice of a question that an option stands for.
func chosen(q *v1.Question, option sdk.PermissionOptionId) (string, bool) {
	for i, choice := range q.GetChoices() {
		if string(option) == choicePrefix+strconv.Itoa(i) {
			return choice, true
		}
	}
	return "", false
}
