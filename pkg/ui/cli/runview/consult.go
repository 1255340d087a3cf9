package runview

import (
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/base/text"
)

// showConsultation prints a question or a plan of the model's.
func showConsultation(to *output.Stream, q *v1.Question) {
	heading := "The agent asks:"
	if q.Plan {
		heading = "The agent's plan:"
	}
	to.Linef(output.Yellow, "%s", heading)
	to.Linef(output.Bold, "    %s", strings.ReplaceAll(strings.TrimSpace(q.Text), "\n", "\n    "))
	for i, choice := range q.Choices {
		to.Linef(output.Plain, "    [%d] %s", i+1, choice)
	}
}

func consultPrompt(q *v1.Question) string {
	switch {
	case q.Plan:
		return "Go ahead? [y] yes  [y and your changes] yes, with those  [n] no, or n and a reason:"
	case len(q.Choices) > 0:
		return "A number, or your own answer:"
	}
	return "Your answer:"
}

// parseReply reads what a person typed at a question or a plan, or returns nil.
func parseReply(q *v1.Question, line string) *v1.ToolApprovalResponse {
	line = text.Valid(strings.TrimSpace(line))
	word, changes, _ := strings.Cut(line, " ")
	switch word = strings.ToLower(strings.TrimRight(word, ",:.")); {
	case line == "":
		return nil
	case !q.Plan:
		return &v1.ToolApprovalResponse{Allow: true, Answer: line}
	case word == "n" || word == "no":
		return parseAnswer(line)
	case word != "y" && word != "yes":
		return nil
	case changes != "":
		return &v1.ToolApprovalResponse{Allow: true, Answer: q.Text + "\n\nWith these changes: " + changes}
	}
	return &v1.ToolApprovalResponse{Allow: true}
}
