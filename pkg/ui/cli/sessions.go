package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/urfave/cli/v3"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
	"github.com/palyra/palyra/pkg/ui/cli/runview"
)

func sessionsCommand() *cli.Command {
	return kit.Group("sessions", "Work with conversations; SESSION is an id, a unique id prefix, a key or a label", slices.Concat([]*cli.Command{
		kit.Command("list", "", "List sessions, the latest used first", listSessions, kit.LimitFlag(),
			&cli.StringFlag{Name: "workspace", Usage: "only those that work in this `FOLDER`"},
			&cli.BoolFlag{Name: "subtasks", Usage: "also the sessions that runs delegated to"}),
		kit.Command("show", "SESSION", "Show a session, and the end of its conversation", showSession),
		kit.Command("resolve", "SESSION", "Print a session's id, or the candidates if the name is ambiguous", resolveSession),
		kit.Command("rename", "SESSION LABEL...", "Give a session a label", renameSession),
		kit.Command("reset", "SESSION", "Empty the conversation; a rollback to a checkpoint brings it back", resetSession, kit.YesFlag()),
		kit.Command("delete", "SESSION", "Remove a session and its content for good", deleteSession, kit.YesFlag()),
		kit.Command("search", "WORDS...", "Search transcripts", searchSessions, kit.LimitFlag(), sessionFlag()),
		kit.Command("export", "SESSION", "Print a session as a file", exportSession,
			&cli.StringFlag{Name: "format", Usage: "the `FORMAT`: markdown (the default), json, or replay for --model replay/FILE"}),
		kit.Command("usage", "SESSION", "Show the tokens and money that a session has used", sessionUsage),
		kit.Command("branch", "SESSION", "Copy a conversation into a new session", branchSession,
			&cli.StringFlag{Name: "from", Usage: "branch at this `CHECKPOINT` instead of the end"},
			&cli.StringFlag{Name: "key", Usage: "the branch's `KEY`"}, &cli.StringFlag{Name: "label", Usage: "the branch's `LABEL`"}),
	}, runCommands(), workCommands(), undoCommands())...)
}

func sessionFlag() cli.Flag {
	return namedSessionFlag("only in this `SESSION`")
}

// namedSessionFlag also answers to the name that `agent run` has for it.
func namedSessionFlag(usage string) cli.Flag {
	return &cli.StringFlag{Name: "session", Aliases: []string{"session-id"}, Usage: usage}
}

func findSession(ctx context.Context, c *kit.Call, name string) (*v1.Session, error) {
	found, err := c.Client.Sessions().GetSession(ctx, &v1.GetSessionRequest{Session: name})
	return found.GetSession(), err
}

func printSessions(p *output.Printer, all []*v1.Session) error {
	return output.List(p, all, "There are no sessions.", "ID USED STATE WORKSPACE NAME", func(s *v1.Session) []string {
		return []string{s.Id.GetUlid(), output.Time(s.UpdateTime), output.Word(s.State), output.Project(s), text.Line(cmp.Or(s.Label, s.Key, s.Title), 60)}
	})
}

func listSessions(ctx context.Context, c *kit.Call) error {
	req := &v1.ListSessionsRequest{IncludeSubtasks: c.Bool("subtasks")}
	if c.IsSet("workspace") {
		var err error
		if req.Workspace, err = workspaceOf(c); err != nil {
			return err
		}
	}
	all, err := kit.Collect(c, func(size int32, token string) ([]*v1.Session, string, error) {
		req.PageSize, req.PageToken = size, token
		res, err := c.Client.Sessions().ListSessions(ctx, req)
		return res.GetSessions(), res.GetNextPageToken(), err
	})
	if err != nil {
		return err
	}
	return printSessions(c.Printer, all)
}

func showSession(ctx context.Context, c *kit.Call) error {
	res, err := c.Client.Sessions().GetTranscript(ctx, &v1.GetTranscriptRequest{Session: c.Arg(0), PageSize: 200})
	if err != nil {
		return err
	}
	s := res.Session
	if c.Format == output.Text { // a token that only reads cannot, and need not
		_, _ = c.Client.Work().MarkSeen(ctx, &v1.MarkSeenRequest{Session: s.Id.GetUlid()})
	}
	return c.Record(s, func(out *output.Stream) {
		out.Fields("id", s.Id.GetUlid(), "key", s.Key, "label", s.Label, "workspace", s.Workspace, "copy of", s.Worktree.GetOrigin(),
			"agent", s.Agent, "model", s.Model,
			"approval mode", output.Word(s.ApprovalMode), "principal", s.Principal, "channel", output.Word(s.Channel), "state", output.Word(s.State),
			"active run", s.ActiveRunId.GetUlid(), "sub-task of", s.ParentId.GetUlid(), "branch of", s.BranchedFromId.GetUlid(),
			"begun", output.Time(s.CreateTime), "last used", output.Time(s.UpdateTime), "usage", output.Usage(s.Usage))
		out.Print(output.Plain, "\n")
		if res.NextPageToken != "" {
			out.Linef(output.Dim, "… `palyra sessions export %s` has what came before.", s.Id.GetUlid())
		}
		runview.New(&output.Printer{Format: output.Text, Out: out, Err: out}, true).Transcript(res.Events)
	})
}

func resolveSession(ctx context.Context, c *kit.Call) error {
	res, err := c.Client.Sessions().ResolveSession(ctx, &v1.ResolveSessionRequest{Session: c.Arg(0)})
	if err != nil {
		return err
	}
	if len(res.Candidates) == 1 {
		return c.Done(res.Candidates[0], "%s", res.Candidates[0].Id.GetUlid())
	}
	if err := printSessions(&output.Printer{Format: output.Text, Out: c.Err, Err: c.Err}, res.Candidates); err != nil {
		return err
	}
	return fault.Invalid("%q may mean any of these sessions; use one of their ids", c.Arg(0))
}

func renameSession(ctx context.Context, c *kit.Call) error {
	res, err := c.Client.Sessions().UpdateSession(ctx, &v1.UpdateSessionRequest{Session: c.Arg(0), Label: new(c.Words(1))})
	if err != nil {
		return err
	}
	return c.Done(res.Session, "Session %s is now %q.", res.Session.Id.GetUlid(), res.Session.Label)
}

func resetSession(ctx context.Context, c *kit.Call) error {
	if c.CanAsk() {
		if err := c.Confirm(ctx, "Empty the conversation?"); err != nil {
			return err
		}
	}
	saved, err := c.Client.Sessions().CreateCheckpoint(ctx, &v1.CreateCheckpointRequest{Session: c.Arg(0), Label: "before a reset"})
	if err != nil {
		return err
	}
	res, err := c.Client.Sessions().ResetSession(ctx, &v1.ResetSessionRequest{Session: c.Arg(0)})
	if err != nil {
		return err
	}
	return c.Done(res.Session, "The conversation is empty. To bring it back: palyra sessions rollback %s --conversation-only --to %s",
		res.Session.Id.GetUlid(), saved.Checkpoint.Id.GetUlid())
}

func deleteSession(ctx context.Context, c *kit.Call) error {
	s, err := findSession(ctx, c, c.Arg(0))
	if err == nil && c.CanAsk() { // a script that names a session to delete means it
		err = c.Confirm(ctx, fmt.Sprintf("Delete %q for good, with its checkpoints?", cmp.Or(s.Label, s.Key, s.Title)))
	}
	if err == nil {
		_, err = c.Client.Sessions().DeleteSession(ctx, &v1.DeleteSessionRequest{Session: s.Id.GetUlid()})
	}
	if err != nil {
		return err
	}
	if files, err := tuiFiles(); err == nil {
		files.Forget(s.Id.GetUlid())
	}
	return c.Done(&v1.Session{Id: s.Id}, "Deleted session %s.", s.Id.GetUlid())
}

func searchSessions(ctx context.Context, c *kit.Call) error {
	all, err := kit.Collect(c, func(size int32, token string) ([]*v1.TranscriptHit, string, error) {
		res, err := c.Client.Sessions().SearchSessions(ctx, &v1.SearchSessionsRequest{Query: c.Words(0), Session: c.String("session"), PageSize: size, PageToken: token})
		return res.GetHits(), res.GetNextPageToken(), err
	})
	if err != nil {
		return err
	}
	return output.List(c.Printer, all, "Nothing matches.", "SESSION NAME MATCH", func(h *v1.TranscriptHit) []string {
		return []string{h.SessionId.GetUlid(), text.Line(h.Title, 30), h.Snippet}
	})
}

func exportSession(ctx context.Context, c *kit.Call) error {
	if c.String("format") == "md" {
		_ = c.Set("format", "markdown")
	}
	format, err := kit.EnumFlag[v1.ExportFormat](c, "format")
	if err != nil {
		return err
	}
	if format == v1.ExportFormat_EXPORT_FORMAT_UNSPECIFIED && c.Format != output.Text {
		format = v1.ExportFormat_EXPORT_FORMAT_JSON
	}
	stream, err := c.Client.Sessions().ExportSession(ctx, &v1.ExportSessionRequest{Session: c.Arg(0), Format: format})
	if err != nil {
		return err
	}
	defer stream.Close()
	for c.Out.Err() == nil && stream.Receive() {
		c.Out.Content(stream.Msg().Text)
	}
	return stream.Err()
}

func sessionUsage(ctx context.Context, c *kit.Call) error {
	res, err := c.Client.Sessions().GetSessionUsage(ctx, &v1.GetSessionUsageRequest{Session: c.Arg(0)})
	if err != nil {
		return err
	}
	return c.Record(res, func(out *output.Stream) {
		rows := [][]string{{"MODEL", "CALLS", "USAGE"}}
		for _, m := range res.Models {
			rows = append(rows, []string{output.Model(m.Model), strconv.Itoa(int(m.Calls)), output.Usage(m.Usage)})
		}
		out.Table(append(rows, []string{"all", "", output.Usage(res.Usage)}))
		if res.ContextWindow > 0 {
			out.Linef(output.Dim, "The conversation fills %s of %s tokens.", output.Count(res.ContextTokens), output.Count(res.ContextWindow))
		}
	})
}

func branchSession(ctx context.Context, c *kit.Call) error {
	res, err := c.Client.Sessions().BranchSession(ctx, &v1.BranchSessionRequest{
		Session: c.Arg(0), Checkpoint: c.String("from"), Key: c.String("key"), Label: c.String("label"),
	})
	if err != nil {
		return err
	}
	return c.Done(res.Session, "%s", res.Session.Id.GetUlid())
}
