package acp

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"sync"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/page"
	"github.com/palyra/palyra/pkg/client"
	"github.com/palyra/palyra/pkg/ui/chat"
)

// session is a session that the editor has open.
type session struct {
	*agent
	id        sdk.SessionId
	workspace string
	// open ends when the editor closes the session or leaves.
	open    context.Context
	close   context.CancelFunc
	servers *servers

	turn sync.Mutex // held by the prompt in progress; guards chat
	chat chat.Chat

	state sync.Mutex // guards the rest
	// views holds the runs that have been shown in part, by id.
	views map[string]*view
	// interrupt cancels the prompt in progress, if there is one.
	interrupt context.CancelFunc
}

// adopt opens a session for the editor, in place of an earlier opening.
func (a *agent) adopt(record *v1.Session, wanted []sdk.McpServer) *session {
	s := &session{agent: a, id: sdk.SessionId(record.Id.GetUlid()), workspace: record.Workspace, views: map[string]*view{}, interrupt: func() {}}
	s.open, s.close = context.WithCancel(a.life)
	s.chat = s.plainChat()
	s.servers = attach(s.open, a.client, string(s.id), wanted)
	a.mu.Lock()
	defer a.mu.Unlock()
	if old := a.sessions[s.id]; old != nil {
		old.close()
	}
	a.sessions[s.id] = s
	return s
}

func (s *session) plainChat() chat.Chat {
	return chat.Chat{Client: s.client, Channel: v1.Channel_CHANNEL_ACP, Session: string(s.id), Workspace: s.workspace}
}

// send sends updates. One fails only when the editor has left, which ends all else too.
func (s *session) send(updates ...sdk.SessionUpdate) {
	for _, update := range updates {
		_ = s.editor.SessionUpdate(s.life, sdk.SessionNotification{SessionId: s.id, Update: update})
	}
}

// NewSession makes a session whose workspace is the editor's folder.
func (a *agent) NewSession(ctx context.Context, req sdk.NewSessionRequest) (sdk.NewSessionResponse, error) {
	if !filepath.IsAbs(req.Cwd) {
		return sdk.NewSessionResponse{}, refusal(fault.Invalid("cwd must be an absolute path, not %.200q", req.Cwd))
	}
	made, err := a.client.Sessions().CreateSession(ctx, &v1.CreateSessionRequest{Workspace: req.Cwd, Channel: v1.Channel_CHANNEL_ACP})
	if err != nil {
		return sdk.NewSessionResponse{}, refusal(err)
	}
	s := a.adopt(made.Session, req.McpServers)
	now, err := s.options(ctx)
	return sdk.NewSessionResponse{SessionId: s.id, ConfigOptions: now.config, Modes: now.modes}, refusal(err)
}

// reopen opens a session that exists.
func (a *agent) reopen(ctx context.Context, id sdk.SessionId, wanted []sdk.McpServer) (*session, error) {
	found, err := a.client.Sessions().GetSession(ctx, &v1.GetSessionRequest{Session: string(id)})
	if err != nil {
		return nil, err
	}
	if found.Session.Id.GetUlid() != string(id) {
		return nil, fault.NotFound("there is no session with the id %.80q; session/list gives the ids", id)
	}
	s := a.adopt(found.Session, wanted)
	s.sendCommands()
	return s, nil
}

// ResumeSession opens a session without its history.
func (a *agent) ResumeSession(ctx context.Context, req sdk.ResumeSessionRequest) (sdk.ResumeSessionResponse, error) {
	s, err := a.reopen(ctx, req.SessionId, req.McpServers)
	if err != nil {
		return sdk.ResumeSessionResponse{}, refusal(err)
	}
	now, err := s.options(ctx)
	return sdk.ResumeSessionResponse{ConfigOptions: now.config, Modes: now.modes}, refusal(err)
}

// LoadSession replays a session's history before it answers. A run that is still going is then followed.
func (a *agent) LoadSession(ctx context.Context, req sdk.LoadSessionRequest) (sdk.LoadSessionResponse, error) {
	s, err := a.reopen(ctx, req.SessionId, req.McpServers)
	if err != nil {
		return sdk.LoadSessionResponse{}, refusal(err)
	}
	active, err := s.replay(ctx)
	if err != nil {
		return sdk.LoadSessionResponse{}, refusal(err)
	}
	if here, _ := filepath.EvalSymlinks(req.Cwd); here != s.workspace {
		s.note("This session works in " + s.workspace + ", not in the editor's folder.")
	}
	now, err := s.options(ctx)
	s.join(active)
	return sdk.LoadSessionResponse{ConfigOptions: now.config, Modes: now.modes}, refusal(err)
}

// replay sends the history, with what the active run has done so far, and returns that run's id.
func (s *session) replay(ctx context.Context) (active *v1.CanonicalId, _ error) {
	var pages [][]*v1.RunStreamEvent
	for token := ""; len(pages) == 0 || token != ""; {
		res, err := s.client.Sessions().GetTranscript(ctx, &v1.GetTranscriptRequest{Session: string(s.id), PageSize: page.MaxSize, PageToken: token})
		if err != nil {
			return nil, err
		}
		if token == "" {
			active = res.Session.ActiveRunId
		}
		pages, token = append(pages, res.Events), res.NextPageToken
	}
	slices.Reverse(pages)
	past := newView(s, true)
	for _, e := range slices.Concat(pages...) {
		past.show(past.talk.Recall(e))
	}
	if active == nil {
		return nil, nil
	}
	v, _ := s.claim(active, true)
	defer s.release(active, v)
	if err := v.catchUp(ctx, active); err != nil || client.Ended(v.status.GetState()) {
		return nil, err
	}
	return active, nil
}

// ListSessions lists the sessions of every client, the latest used first.
func (a *agent) ListSessions(ctx context.Context, req sdk.ListSessionsRequest) (sdk.ListSessionsResponse, error) {
	res, err := a.client.Sessions().ListSessions(ctx, &v1.ListSessionsRequest{Workspace: *cmp.Or(req.Cwd, new("")), PageToken: *cmp.Or(req.Cursor, new(""))})
	list := sdk.ListSessionsResponse{Sessions: []sdk.SessionInfo{}}
	for _, s := range res.GetSessions() {
		list.Sessions = append(list.Sessions, sdk.SessionInfo{
			SessionId: sdk.SessionId(s.Id.GetUlid()), Cwd: s.Workspace, Title: new(chat.Name(s)), UpdatedAt: new(s.UpdateTime.AsTime().Format(time.RFC3339)),
		})
	}
	if next := res.GetNextPageToken(); next != "" {
		list.NextCursor = &next
	}
	return list, refusal(err)
}

// CloseSession cancels the editor's prompt and stops its servers. The session
// stays, and so does a run that the editor was only watching.
func (a *agent) CloseSession(_ context.Context, req sdk.CloseSessionRequest) (sdk.CloseSessionResponse, error) {
	s, err := a.session(req.SessionId)
	if err != nil {
		return sdk.CloseSessionResponse{}, err
	}
	s.state.Lock()
	s.interrupt()
	s.state.Unlock()
	s.turn.Lock() // the prompt has been aborted once it lets go
	defer s.turn.Unlock()
	s.close()
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.sessions[s.id] == s {
		delete(a.sessions, s.id)
	}
	return sdk.CloseSessionResponse{}, nil
}
