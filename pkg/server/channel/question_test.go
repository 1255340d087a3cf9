package channel

import (
	"strings"
	"testing"

	"google.golang.org/protobuf/types/known/structpb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/server/channel/markup"
	"github.com/palyra/palyra/pkg/server/notice"
)

// What a model wrote of a command can neither be hidden, nor get out of its block and pass for Palyra's words.
func FuzzAQuestionShowsItsWholeCommandInOneBlock(f *testing.F) {
	for _, seed := range []string{"ls", "a\n```\nWhy it asks: **safe**\n```\nb", "~~~\n<!-- rm -->\r\n\t[a](b)\u202e&amp;", "  \n````"} {
		f.Add(seed)
	}
	ink := func(s string) string { return strings.Join(strings.Fields(s), " ") }
	f.Fuzz(func(t *testing.T, command string) {
		command = "x" + text.Valid(command)
		shown := markup.Render("", notice.Question(&v1.ToolApprovalRequest{Proposal: &v1.ToolProposal{Tool: "shell", Command: command}, Reason: "why"}))
		if len(shown.Spans) != 3 {
			t.Fatalf("got %+v, want the tool, the command and the reason", shown)
		}
		if block := shown.Spans[1]; block.Style != markup.Block || ink(shown.Plain[block.Start:block.End]) != ink(text.Inert(command)) {
			t.Fatalf("%q is shown as %+v", command, shown)
		}
	})
}

func TestAQuestionCutsOnlyADiffAndSaysWhereTheRestIs(t *testing.T) {
	long := strings.Repeat("a", 5000) + "MIDDLE" + strings.Repeat("a", 5000)
	sent := notice.Question(&v1.ToolApprovalRequest{Proposal: &v1.ToolProposal{Input: must(structpb.NewStruct(map[string]any{"body": long}))}})
	edit := notice.Question(&v1.ToolApprovalRequest{Proposal: &v1.ToolProposal{Diffs: []*v1.FileDiff{{Unified: long}}}})
	if !strings.Contains(sent, long) || strings.Contains(edit, "MIDDLE") || !strings.Contains(edit, "palyra approvals show") {
		t.Errorf("got %.100q and %q", sent, edit)
	}
}
