package notice

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/core/session"
	"github.com/palyra/palyra/pkg/store"
)

const (
	nameRunes = 60
	// diffBytes is how much of its changes a question shows. A command or arguments are never cut, as undo cannot take their call back.
	diffBytes = 2000
)

// RoutineName returns what a notice calls a routine.
func RoutineName(r *v1.Routine) string { return text.Line(cmp.Or(r.Name, r.Prompt), nameRunes) }

// about begins a notice of a run.
func (b *Board) about(ctx context.Context, r *v1.Run, kind v1.NoticeKind, verb string) (*v1.Notice, error) {
	n := &v1.Notice{
		Kind: kind, SessionId: r.SessionId, RunId: r.Id, RoutineId: r.RoutineId, Principal: r.Principal, Notify: r.Notify,
		Reply: isReply(r),
	}
	routines, err := store.All(ctx, b.cfg.DB, store.Record[v1.Routine], "SELECT record FROM routines WHERE id = ?", ids.Of(r.RoutineId))
	if err != nil {
		return n, err
	}
	if len(routines) > 0 {
		n.Title = fmt.Sprintf("Routine “%s” %s", RoutineName(routines[0]), verb)
		return n, nil
	}
	s, err := session.Get(ctx, b.cfg.DB, ids.Of(r.SessionId))
	n.Title = fmt.Sprintf("Session “%s” %s", text.Line(cmp.Or(s.GetLabel(), s.GetKey(), s.GetTitle()), nameRunes), verb)
	return n, err
}

// Ending says in Markdown how a run ended, from its last answer and its message.
func Ending(state v1.RunState, answer, message string) string {
	switch state {
	case v1.RunState_RUN_STATE_ABORTED:
		return "Stopped."
	case v1.RunState_RUN_STATE_FAILED, v1.RunState_RUN_STATE_PARKED:
		return Cause(message)
	}
	return cmp.Or(strings.TrimSpace(answer+"\n\n"+Cause(message)), "It ended without an answer.")
}

// fromChat returns how to go on in a chat, for a run whose message names commands for a terminal.
func fromChat(r *v1.Run) string {
	switch {
	case !isReply(r):
	case r.State == v1.RunState_RUN_STATE_PARKED:
		return "\n\nIn this chat, /resume goes on and /stop ends it."
	case r.State != v1.RunState_RUN_STATE_DONE && strings.HasSuffix(r.Message, " continue"):
		return "\n\nIn this chat, write “continue”."
	}
	return ""
}

// Cause puts in Markdown why something failed. That may quote a server, so only its `code` keeps a meaning.
func Cause(message string) string {
	pieces := strings.Split(message, "`")
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "_", `\_`, "[", `\[`, "<", `\<`, "&", `\&`, "~", `\~`)
	for i := 0; i < len(pieces); i += 2 {
		pieces[i] = escape.Replace(pieces[i])
	}
	return strings.Join(pieces, "`")
}

// Question puts a question in Markdown. What a model wrote of a call stands in
// code blocks, where it can neither hide anything nor pass for Palyra's words.
func Question(q *v1.ToolApprovalRequest) string {
	if asked := q.GetQuestion(); asked != nil {
		var choices strings.Builder
		for i, choice := range asked.Choices {
			fmt.Fprintf(&choices, "\n%d. %s", i+1, choice)
		}
		return strings.TrimSpace(asked.Text + "\n" + choices.String())
	}
	call := q.GetProposal()
	parts := []string{fmt.Sprintf("Allow `%s`?", call.GetTool()), literal("", cmp.Or(call.GetCommand(), call.GetTitle()))}
	if arguments := argumentsOf(call); arguments != "" {
		parts = append(parts, literal("json", arguments))
	}
	var diffs strings.Builder
	for _, diff := range call.GetDiffs() {
		diffs.WriteString(diff.Unified)
	}
	if diffs.Len() > 0 {
		parts = append(parts, literal("diff", text.Clip(diffs.String(), diffBytes)))
	}
	if diffs.Len() > diffBytes {
		parts = append(parts, fmt.Sprintf("The whole change is in the console, and in `palyra approvals show %s`.", q.ApprovalId.GetUlid()))
	}
	parts = append(parts, "Why it asks: "+inline(q.Reason))
	for _, rule := range q.GrantRules {
		parts = append(parts, "“Always” would save the rule "+inline(rule))
	}
	return strings.Join(parts, "\n\n")
}

// argumentsOf returns a call's arguments, unless its command or its changes show them.
func argumentsOf(call *v1.ToolProposal) string {
	if call.GetCommand() != "" || len(call.GetDiffs()) > 0 || len(call.GetInput().GetFields()) == 0 {
		return ""
	}
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(call.Input.AsMap()) // it came from JSON
	return b.String()
}

func literal(language, s string) string { return text.Fenced(language, text.Inert(s)) }

func inline(s string) string {
	ticks := text.Ticks(s, 1)
	return ticks + " " + strings.Join(strings.Fields(text.Inert(s)), " ") + " " + ticks
}
