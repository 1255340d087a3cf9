package session

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/core/history"
	"github.com/palyra/palyra/pkg/model"
	"github.com/palyra/palyra/pkg/store/journal"
)

// Export writes a session as a file, without what was rolled back.
func (st *Store) Export(ctx context.Context, s *v1.Session, format v1.ExportFormat, to io.Writer) error {
	all, err := st.entries(ctx, ids.Of(s.Id), journal.End)
	if err != nil {
		return err
	}
	st.Journal.Mask(s)
	w := bufio.NewWriterSize(to, 64<<10)
	switch format {
	case v1.ExportFormat_EXPORT_FORMAT_JSON:
		err = exportJSON(w, s, all)
	case v1.ExportFormat_EXPORT_FORMAT_REPLAY:
		var turns []model.Message
		for _, e := range all {
			if e.Message != nil {
				turns = append(turns, history.DecodeMessage(e.Message, ""))
			}
		}
		err = model.EncodeReplay(w, turns)
	default:
		exportMarkdown(w, s, all)
	}
	if err != nil {
		return err
	}
	return w.Flush()
}

func exportJSON(w *bufio.Writer, s *v1.Session, all []*v1.JournalEvent) error {
	data, err := protojson.Marshal(s)
	if err != nil {
		return err
	}
	fmt.Fprintf(w, "{\"session\": %s,\n\"events\": [", data)
	separator := "\n"
	for _, e := range all {
		for _, event := range whole(e) {
			if data, err = protojson.Marshal(event); err != nil {
				return err
			}
			fmt.Fprintf(w, "%s%s", separator, data)
			separator = ",\n"
		}
	}
	_, err = w.WriteString("\n]}\n")
	return err
}

func exportMarkdown(w *bufio.Writer, s *v1.Session, all []*v1.JournalEvent) {
	fmt.Fprintf(w, "# %s\n\nSession %s, begun %s in `%s`.\n", displayName(s), ids.Of(s.Id), s.CreateTime.AsTime().Format("2006-01-02 15:04 MST"), s.Workspace)
	for _, e := range all {
		switch event := e.Event.Event.(type) {
		case *v1.RunStreamEvent_Prompt:
			author := "User"
			if event.Prompt.GetOrigin().GetAutomatic() {
				author = "Palyra"
			}
			fmt.Fprintf(w, "\n## %s\n\n%s\n", author, event.Prompt.Text)
			for _, a := range event.Prompt.Attachments {
				fmt.Fprintf(w, "\nAttached: %s\n", text.Line(a.Name, 200))
			}
		case *v1.RunStreamEvent_MessageEnd:
			if answer := history.Text(e.Message); answer != "" {
				fmt.Fprintf(w, "\n## Assistant\n\n%s\n", answer)
			}
		case *v1.RunStreamEvent_ToolProposal:
			fmt.Fprintf(w, "\n### Tool: %s\n%s", event.ToolProposal.Tool, fenced("", cmp.Or(event.ToolProposal.Command, event.ToolProposal.Title)))
		case *v1.RunStreamEvent_ToolResult:
			fmt.Fprint(w, fenced("text", event.ToolResult.Text))
			for _, diff := range event.ToolResult.Diffs {
				fmt.Fprint(w, fenced("diff", diff.Unified))
			}
		case *v1.RunStreamEvent_Compaction:
			fmt.Fprintf(w, "\n## Summary of the above, as the model sees it\n\n%s\n", event.Compaction.Summary)
		case *v1.RunStreamEvent_Status:
			if run := event.Status; run.Message != "" && run.State > v1.RunState_RUN_STATE_DONE {
				fmt.Fprintf(w, "\n> %s\n", text.Line(run.Message, 500))
			}
		}
	}
}

// fenced returns body as a code block in a paragraph of its own, unless it is empty.
func fenced(language, body string) string {
	if body == "" {
		return ""
	}
	return "\n" + text.Fenced(language, strings.TrimRight(body, "\n")) + "\n"
}
