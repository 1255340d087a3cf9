package cli

import (
	"cmp"
	"fmt"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/ids"
	"github.com/palyra/palyra/pkg/output"
	"github.com/palyra/palyra/pkg/text"
)

const maxDiffLines = 60

// runView prints events for people: the answer on stdout, the rest on stderr.
type runView struct {
	p       *output.Printer
	prompts bool // show prompts, which whoever typed them doesn't need

	calls   map[ids.ID]*v1.ToolProposal
	midLine *output.Stream   // the stream whose line is unfinished
	begun   *v1.ToolProposal // the call whose line that is
	// printed is the text of the message in progress. repeat is what a discarded
	// attempt printed: print cannot be taken back, so while the next attempt says
	// the same, it is not printed again.
	printed strings.Builder
	repeat  string
}

func newRunView(p *output.Printer, prompts bool) *runView {
	return &runView{p: p, prompts: prompts, calls: map[ids.ID]*v1.ToolProposal{}}
}

func (v *runView) stream(to *output.Stream, style output.Style, piece string) {
	if piece = strings.ReplaceAll(piece, "\r", ""); piece == "" {
		return
	}
	if v.midLine != to {
		v.endLine()
	}
	to.Print(style, piece)
	if v.midLine = to; strings.HasSuffix(piece, "\n") {
		v.midLine = nil
	}
}

func (v *runView) endLine() {
	if v.midLine != nil {
		v.midLine.Print(output.Plain, "\n")
		v.midLine = nil
	}
}

// note prints a line of progress. A piped answer is not broken for it.
func (v *runView) note(style output.Style, format string, args ...any) {
	if v.midLine != nil && v.midLine.Terminal {
		v.endLine()
		v.repeat = "" // on a screen, the answer reads better from its start
		v.printed.Reset()
	}
	v.p.Err.Linef(style, format, args...)
}

func (v *runView) text(piece string) {
	switch {
	case strings.HasPrefix(v.repeat, piece):
		v.repeat = v.repeat[len(piece):]
	case strings.HasPrefix(piece, v.repeat):
		v.stream(v.p.Out, output.Plain, piece[len(v.repeat):])
		v.repeat = ""
	default:
		v.endLine()
		v.stream(v.p.Out, output.Plain, v.printed.String()+piece)
		v.repeat = ""
	}
	v.printed.WriteString(piece)
}

func (v *runView) show(e *v1.RunStreamEvent) {
	switch event := e.Event.(type) {
	case *v1.RunStreamEvent_Text:
		if v.p.Format == output.Text {
			v.text(event.Text.Text)
		}
	case *v1.RunStreamEvent_Thinking:
		if v.p.Err.Terminal {
			v.stream(v.p.Err, output.Dim, event.Thinking.Text)
		}
	case *v1.RunStreamEvent_Discard:
		v.repeat = v.printed.String() + v.repeat
		v.printed.Reset()
	case *v1.RunStreamEvent_MessageEnd:
		v.repeat = ""
		v.printed.Reset()
		v.endLine()
	case *v1.RunStreamEvent_Prompt:
		if v.prompts {
			v.note(output.Bold, "> %s", text.Clip(event.Prompt.Text, 2000))
		}
	case *v1.RunStreamEvent_ToolProposal:
		v.calls[ids.Of(event.ToolProposal.CallId)] = event.ToolProposal
	case *v1.RunStreamEvent_ToolStart:
		v.started(v.calls[ids.Of(event.ToolStart.CallId)])
	case *v1.RunStreamEvent_ToolResult:
		v.result(event.ToolResult)
	case *v1.RunStreamEvent_ToolDecision:
		if d := event.ToolDecision; d.DecidedBy != "" && d.Allowed {
			v.note(output.Dim, "allowed by %s", d.DecidedBy)
		}
	case *v1.RunStreamEvent_Log:
		v.note(output.Yellow, "! %s", event.Log.Text)
	case *v1.RunStreamEvent_Plan:
		for _, item := range event.Plan.Items {
			v.note(output.Dim, "  [%c] %s", " ~x"[max(0, min(item.Status-1, 2))], item.Text)
		}
	case *v1.RunStreamEvent_Compaction:
		v.note(output.Dim, "Compacted the conversation from about %s tokens to %s.", output.Count(event.Compaction.TokensBefore), output.Count(event.Compaction.TokensAfter))
	}
}

// started begins the line of a call that may take a while. Its result ends the line.
func (v *runView) started(call *v1.ToolProposal) {
	if v.p.Err.Terminal && call.GetKind() == v1.ToolKind_TOOL_KIND_EXECUTE {
		v.endLine()
		v.p.Err.Print(output.Cyan, "• "+call.Tool)
		v.stream(v.p.Err, output.Plain, " "+text.Line(call.Title, 100))
		v.begun = call
	}
}

func (v *runView) result(r *v1.ToolResult) {
	call := v.calls[ids.Of(r.CallId)]
	delete(v.calls, ids.Of(r.CallId))
	if call == nil || v.begun != call || v.midLine != v.p.Err {
		v.endLine()
		v.p.Err.Print(output.Cyan, "• "+r.Tool)
		v.p.Err.Print(output.Plain, strings.TrimRight(" "+text.Line(call.GetTitle(), 100), " "))
	}
	v.midLine, v.begun = nil, nil
	switch took := output.Duration(r.Duration.AsDuration()); {
	case r.GetExitCode() != 0:
		v.p.Err.Linef(output.Red, "  exit %d, %s", r.GetExitCode(), took)
	case r.Failed:
		v.p.Err.Linef(output.Red, "  failed: %s", text.Line(text.Tail(r.Text, 400), 200))
	default:
		v.p.Err.Linef(output.Dim, "  %s", cmp.Or(r.Link, took))
	}
	for _, diff := range r.Diffs {
		showDiff(v.p.Err, diff, maxDiffLines)
	}
}

// showDiff prints up to most lines of a diff, without the names that head it.
func showDiff(to *output.Stream, diff *v1.FileDiff, most int) {
	hunks := diff.GetUnified()
	if at := strings.Index(hunks, "\n@@"); at >= 0 && !strings.HasPrefix(hunks, "@@") {
		hunks = hunks[at+1:]
	}
	lines := strings.SplitAfter(strings.TrimSuffix(hunks, "\n"), "\n")
	to.Diff("    ", strings.Join(lines[:min(len(lines), most)], ""))
	if len(lines) > most {
		to.Linef(output.Dim, "    … %d more lines", len(lines)-most)
	}
}

// showQuestion prints all that a person needs to answer: the whole command or diff.
func showQuestion(to *output.Stream, q *v1.ToolApprovalRequest) {
	call := q.GetProposal()
	to.Linef(output.Yellow, "Approval needed: %s (%s risk)", call.GetTool(), output.Word(q.GetRisk()))
	subject := cmp.Or(call.GetCommand(), call.GetTitle())
	if input, err := call.GetInput().MarshalJSON(); err == nil && call.GetCommand() == "" && len(call.GetPaths()) == 0 {
		subject = fmt.Sprintf("%s\n%s", subject, input)
	}
	to.Linef(output.Bold, "    %s", strings.ReplaceAll(strings.TrimSpace(subject), "\n", "\n    "))
	for _, diff := range call.GetDiffs() {
		showDiff(to, diff, anyNumber)
	}
	to.Linef(output.Dim, "  %s (rule: %s)", q.GetReason(), q.GetRule())
	for _, rule := range q.GetGrantRules() {
		to.Linef(output.Dim, "  A lasting grant would save: %s", rule)
	}
}

// parseAnswer reads what a person typed at a question, or returns nil.
func parseAnswer(line string) *v1.ToolApprovalResponse {
	word, reason, _ := strings.Cut(line, " ")
	word = strings.ToLower(strings.TrimRight(word, ",:."))
	if word == "n" || word == "no" {
		return &v1.ToolApprovalResponse{Reason: text.Valid(strings.TrimSpace(reason))}
	}
	scope, known := map[string]v1.GrantScope{
		"y": v1.GrantScope_GRANT_SCOPE_ONCE, "yes": v1.GrantScope_GRANT_SCOPE_ONCE,
		"s": v1.GrantScope_GRANT_SCOPE_SESSION, "session": v1.GrantScope_GRANT_SCOPE_SESSION,
		"a": v1.GrantScope_GRANT_SCOPE_WORKSPACE, "always": v1.GrantScope_GRANT_SCOPE_WORKSPACE,
	}[word]
	if !known || reason != "" { // a sentence that happens to start with "a" allows nothing
		return nil
	}
	return &v1.ToolApprovalResponse{Allow: true, Scope: scope}
}
