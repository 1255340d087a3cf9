package mcpserver

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/ui/fold"
)

// resultBytes keeps tool output from crowding the conversation out of a transcript.
const resultBytes = 2000

func (b *bridge) addSessionTools() {
	add(b, reads, "sessions_list", "List sessions", "List Palyra's sessions, the latest used first.", listSessions)
	add(b, reads, "session_transcript_read", "Read a session", "Read a session's conversation, a page at a time from its end.", readTranscript)
	add(b, reads, "session_export", "Export a session", "Return a whole session as Markdown or JSON.", exportSession)
	add(b, adds, "session_create", "Create a session", "Make an empty session. session_prompt also makes one when it is given none.", createSession)
}

type paging struct {
	Limit     int32  `json:"limit,omitempty" jsonschema:"The most to return: 50 by default, and 1000 at most."`
	PageToken string `json:"page_token,omitempty" jsonschema:"The next_page_token of the page before."`
}

type sessionName struct {
	Session string `json:"session" jsonschema:"A session's id, key or label."`
}

type session struct {
	ID        string `json:"id"`
	Key       string `json:"key,omitempty"`
	Label     string `json:"label,omitempty"`
	Title     string `json:"title,omitempty" jsonschema:"The start of its first prompt."`
	Workspace string `json:"workspace,omitempty"`
	State     string `json:"state,omitempty" jsonschema:"The state of its active or last run."`
	ActiveRun string `json:"active_run_id,omitempty"`
	Updated   string `json:"update_time"`
}

func sessionOf(s *v1.Session) session {
	return session{
		ID: s.Id.GetUlid(), Key: s.Key, Label: s.Label, Title: s.Title, Workspace: s.Workspace,
		State: stateWord(s.State), ActiveRun: s.ActiveRunId.GetUlid(), Updated: s.UpdateTime.AsTime().Format(time.RFC3339),
	}
}

func stateWord(state v1.RunState) string { return strings.ReplaceAll(output.Word(state), "-", "_") }

type listInput struct {
	Workspace string `json:"workspace,omitempty" jsonschema:"Only sessions that work in this folder."`
	paging
}

type sessionList struct {
	Sessions []session `json:"sessions"`
	Next     string    `json:"next_page_token,omitempty"`
}

func listSessions(ctx context.Context, c call, in listInput) (sessionList, error) {
	res, err := c.Sessions().ListSessions(ctx, &v1.ListSessionsRequest{Workspace: in.Workspace, PageSize: in.Limit, PageToken: in.PageToken})
	return sessionList{each(res.GetSessions(), sessionOf), res.GetNextPageToken()}, err
}

// each converts a list. The result is never nil, which would be null in JSON.
func each[A, B any](all []A, convert func(A) B) []B {
	converted := make([]B, len(all))
	for i, a := range all {
		converted[i] = convert(a)
	}
	return converted
}

type createInput struct {
	Key       string `json:"key,omitempty" jsonschema:"A unique name to reach it by."`
	Label     string `json:"label,omitempty" jsonschema:"A name for people."`
	Workspace string `json:"workspace,omitempty" jsonschema:"The absolute path of the folder to work in."`
	Agent     string `json:"agent,omitempty" jsonschema:"The agent, if not the default one."`
}

func createSession(ctx context.Context, c call, in createInput) (session, error) {
	res, err := c.Sessions().CreateSession(ctx, &v1.CreateSessionRequest{
		Key: in.Key, Label: in.Label, Workspace: cmp.Or(in.Workspace, c.Workspace), Agent: in.Agent, Channel: v1.Channel_CHANNEL_MCP,
	})
	if err != nil {
		return session{}, err
	}
	return sessionOf(res.Session), nil
}

type transcriptInput struct {
	sessionName
	paging
}

type message struct {
	Role   string `json:"role" jsonschema:"user, assistant, tool_call or tool_result."`
	Text   string `json:"text"`
	Tool   string `json:"tool,omitempty"`
	Failed bool   `json:"failed,omitempty"`
}

type transcript struct {
	Session  session   `json:"session"`
	Messages []message `json:"messages" jsonschema:"Oldest first. They stop before the active run."`
	Next     string    `json:"next_page_token,omitempty" jsonschema:"Set when there are older messages."`
}

func readTranscript(ctx context.Context, c call, in transcriptInput) (transcript, error) {
	res, err := c.Sessions().GetTranscript(ctx, &v1.GetTranscriptRequest{Session: in.Session, PageSize: in.Limit, PageToken: in.PageToken})
	if err != nil {
		return transcript{}, err
	}
	t := transcript{Session: sessionOf(res.Session), Messages: []message{}, Next: res.NextPageToken}
	for _, it := range fold.Of(res).Items {
		t.Messages = append(t.Messages, messagesOf(it)...)
	}
	return t, nil
}

func messagesOf(it *fold.Item) (all []message) {
	switch {
	case it.Void(), it.Call.Delegated:
		return nil
	case it.Kind == fold.Prompt:
		return []message{{Role: "user", Text: it.Text()}}
	case it.Kind == fold.Answer:
		return []message{{Role: "assistant", Text: it.Text()}}
	}
	if p := it.Call.Proposal; p != nil {
		all = append(all, message{Role: "tool_call", Tool: p.Tool, Text: p.Title})
	}
	if r := it.Call.Result; r != nil {
		clipped := text.Clip(r.Text, resultBytes)
		all = append(all, message{Role: "tool_result", Tool: r.Tool, Text: clipped, Failed: r.Failed})
	}
	return all
}

type exportInput struct {
	sessionName
	Format string `json:"format,omitempty" jsonschema:"markdown, the default, or json."`
}

type export struct {
	Text string `json:"text"`
}

func exportSession(ctx context.Context, c call, in exportInput) (export, error) {
	format, err := output.ParseWord[v1.ExportFormat](cmp.Or(in.Format, "markdown"))
	if err != nil {
		return export{}, fmt.Errorf("format: %w", err)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := c.Sessions().ExportSession(ctx, &v1.ExportSessionRequest{Session: in.Session, Format: format})
	if err != nil {
		return export{}, err
	}
	var whole strings.Builder
	for stream.Receive() {
		if whole.WriteString(stream.Msg().Text); whole.Len() > MaxExportBytes {
			return export{}, fmt.Errorf("the session has more than %d bytes (MaxExportBytes); read it with session_transcript_read", MaxExportBytes)
		}
	}
	return export{whole.String()}, stream.Err()
}
