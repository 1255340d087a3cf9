package runview

import (
	"cmp"
	"fmt"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
	"github.com/palyra/palyra/pkg/ui/fold"
)

const maxDiffLines = 60

// View prints a conversation for people: the answer on stdout, the rest on stderr.
type View struct {
	p       *output.Printer
	prompts bool // show prompts, which whoever typed them doesn't need

	silent  bool // leave answers out, as only the last is wanted
	talk    fold.Conversation
	answer  fold.Retelling
	midLine *output.Stream // the stream whose line is unfinished
	begun   *fold.Item     // the call whose line that is
}

// New returns a view that has shown nothing yet.
func New(p *output.Printer, prompts bool) *View { return &View{p: p, prompts: prompts} }

// Transcript prints a page of the past.
func (v *View) Transcript(events []*v1.RunStreamEvent) {
	for _, e := range events {
		v.show(v.talk.Recall(e))
	}
}

func (v *View) stream(to *output.Stream, style output.Style, piece string) {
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

func (v *View) endLine() {
	if v.midLine != nil {
		v.midLine.Print(output.Plain, "\n")
		v.midLine = nil
	}
}

// note prints a line of progress. A piped answer is not broken for it.
func (v *View) note(style output.Style, format string, args ...any) {
	if v.midLine != nil && v.midLine.Terminal {
		v.endLine()
		v.answer = fold.Retelling{} // on a screen, the answer reads better from its start
	}
	v.p.Err.Linef(style, format, args...)
}

func (v *View) show(changes []fold.Change) {
	for _, change := range changes {
		switch it := change.Item; change.What {
		case fold.Added:
			v.added(it)
		case fold.Grew:
			v.grew(it, change.Piece)
		case fold.Discarded:
			if it.Kind == fold.Answer {
				v.answer.Discard()
			}
		case fold.MessageEnded:
			v.answer = fold.Retelling{}
			v.endLine()
		case fold.Decided:
			if d := it.Call.Decision; d.DecidedBy != "" && d.Allowed {
				v.note(output.Dim, "allowed by %s", d.DecidedBy)
			}
		case fold.Started:
			v.started(it)
		case fold.SubtaskChanged:
			v.subtask(change.Subtask)
		case fold.Finished:
			if !it.Call.Delegated {
				v.finished(it)
			}
		}
	}
}

func (v *View) added(it *fold.Item) {
	switch it.Kind {
	case fold.Prompt:
		if v.prompts {
			v.note(output.Bold, "> %s", text.Clip(it.Text(), 2000))
		}
	case fold.Note:
		if it.Warning {
			v.note(output.Yellow, "! %s", it.Text())
		} else {
			v.note(output.Dim, "%s", it.Text())
		}
	case fold.Plan:
		for _, task := range it.Plan.Items {
			v.note(output.Dim, "  [%c] %s", " ~x"[max(0, min(task.Status-1, 2))], task.Text)
		}
	case fold.Summary:
		before, after := output.Count(it.Summary.TokensBefore), output.Count(it.Summary.TokensAfter)
		v.note(output.Dim, "Compacted the conversation from about %s tokens to %s.", before, after)
	}
}

func (v *View) grew(it *fold.Item, piece string) {
	switch {
	case it.Kind == fold.Answer && v.p.Format == output.Text && !v.silent:
		news, afresh := v.answer.Next(piece)
		if afresh {
			v.endLine()
		}
		v.stream(v.p.Out, output.Plain, news)
	case it.Kind == fold.Thinking && v.p.Err.Terminal:
		v.stream(v.p.Err, output.Dim, piece)
	}
}

// started begins the line of a call that may take a while. Its result ends the line.
func (v *View) started(it *fold.Item) {
	call := it.Call.Proposal
	if v.p.Err.Terminal && call.GetKind() == v1.ToolKind_TOOL_KIND_EXECUTE {
		v.endLine()
		v.p.Err.Print(output.Cyan, "• "+it.Call.Name())
		v.stream(v.p.Err, output.Plain, " "+text.Line(call.Title, 100))
		v.begun = it
	}
}

func (v *View) finished(it *fold.Item) {
	r := it.Call.Result
	if v.begun != it || v.midLine != v.p.Err {
		v.endLine()
		v.p.Err.Print(output.Cyan, "• "+cmp.Or(it.Call.Proposal.GetPurpose(), r.Tool))
		v.p.Err.Print(output.Plain, strings.TrimRight(" "+text.Line(it.Call.Proposal.GetTitle(), 100), " "))
	}
	v.midLine = nil
	v.begun = nil
	switch took := output.Duration(r.Duration.AsDuration()); {
	case r.GetExitCode() != 0:
		v.p.Err.Linef(output.Red, "  exit %d, %s", r.GetExitCode(), took)
	case r.Failed:
		v.p.Err.Linef(output.Red, "  failed: %s", text.Line(text.Tail(r.Text, 400), 200))
	case it.Call.Took() == 0:
		v.p.Err.Linef(output.Dim, "  %s", cmp.Or(r.Link, "done"))
	default:
		v.p.Err.Linef(output.Dim, "  %s", cmp.Or(r.Link, took))
	}
	for _, diff := range r.Diffs {
		ShowDiff(v.p.Err, diff, maxDiffLines)
	}
}

// ShowDiff prints up to most lines of a diff, without the names that head it.
func ShowDiff(to *output.Stream, diff *v1.FileDiff, most int) {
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

// ShowQuestion prints all that a person needs to answer: the whole command or diff.
func ShowQuestion(to *output.Stream, q *v1.ToolApprovalRequest) {
	if q.GetQuestion() != nil {
		showConsultation(to, q.Question)
		return
	}
	call := q.GetProposal()
	to.Linef(output.Yellow, "Approval needed: %s (%s risk)", call.GetTool(), output.Word(q.GetRisk()))
	subject := cmp.Or(call.GetCommand(), call.GetTitle())
	if input, err := call.GetInput().MarshalJSON(); err == nil && call.GetCommand() == "" && len(call.GetPaths()) == 0 {
		subject = fmt.Sprintf("%s\n%s", subject, input)
	}
	to.Linef(output.Bold, "    %s", strings.ReplaceAll(strings.TrimSpace(subject), "\n", "\n    "))
	for _, diff := range call.GetDiffs() {
		ShowDiff(to, diff, kit.AnyNumber)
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
