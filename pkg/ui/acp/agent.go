// Package acp makes Palyra an editor's agent, over version 1 of the Agent Client
// Protocol. It is only a client of the daemon: an ACP session is the daemon's
// session with the same id, so it shows everywhere and outlives the bridge.
package acp

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"os"
	"sync"

	"connectrpc.com/connect"
	sdk "github.com/coder/acp-go-sdk"

	"github.com/palyra/palyra/pkg/base/build"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/client"
	"github.com/palyra/palyra/pkg/ui/rpcline"
)

// The codes of ACP's errors.
const (
	codeInvalidParams = -32602
	codeInternal      = -32603
	codeNotFound      = -32002
)

// agent answers one editor.
type agent struct {
	// life ends when the editor leaves, which stops no run.
	life   context.Context
	client *client.Client
	editor *sdk.AgentSideConnection
	stream *rpcline.Stream

	mu       sync.Mutex
	sessions map[sdk.SessionId]*session
}

// Serve serves one editor until in or ctx ends.
func Serve(ctx context.Context, c *client.Client, in io.Reader, out io.Writer) {
	life, end := context.WithCancel(ctx)
	defer end()
	a := &agent{life: life, client: c, stream: rpcline.New(out), sessions: map[sdk.SessionId]*session{}}
	a.stream.Answered = a.answered
	a.editor = sdk.NewAgentSideConnection(a, a.stream, a.stream)
	a.editor.SetLogger(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})))
	go a.stream.Pump(ctx, in)
	<-a.editor.Done()
}

// leaving reports whether the bridge is ending, as against the editor cancelling.
func (a *agent) leaving() bool {
	select {
	case <-a.stream.Leaving():
		return true
	case <-a.editor.Done():
		return true
	default:
		return false
	}
}

// answered sends a new session's commands once the editor has its id. Sooner, it would drop them.
func (a *agent) answered(result json.RawMessage) {
	var made struct{ SessionID sdk.SessionId }
	if json.Unmarshal(result, &made) != nil {
		return
	}
	if s, err := a.session(made.SessionID); err == nil {
		go s.sendCommands() // the SDK is in the middle of a write
	}
}

func (a *agent) session(id sdk.SessionId) (*session, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if s := a.sessions[id]; s != nil {
		return s, nil
	}
	return nil, refusal(fault.NotFound("the session %.80q is not open; send session/new or session/load first", id))
}

// refusal turns an error into ACP's, with the words for people as its message.
func refusal(err error) error {
	if err == nil {
		return nil
	}
	code := codeInternal
	switch rpc := connect.CodeOf(err); {
	case rpc == connect.CodeNotFound, errors.Is(err, fault.ErrNotFound):
		code = codeNotFound
	case rpc == connect.CodeInvalidArgument, errors.Is(err, fault.ErrInvalid):
		code = codeInvalidParams
	}
	return &sdk.RequestError{Code: code, Message: client.Message(err)}
}

// Initialize needs no daemon, so that it is quick.
func (a *agent) Initialize(context.Context, sdk.InitializeRequest) (sdk.InitializeResponse, error) {
	return sdk.InitializeResponse{
		ProtocolVersion: sdk.ProtocolVersionNumber, AuthMethods: []sdk.AuthMethod{},
		AgentInfo: &sdk.Implementation{Name: "palyra", Title: new("Palyra"), Version: build.Version},
		AgentCapabilities: sdk.AgentCapabilities{
			LoadSession:        true,
			McpCapabilities:    sdk.McpCapabilities{Http: true},
			PromptCapabilities: sdk.PromptCapabilities{Image: true, EmbeddedContext: true},
			SessionCapabilities: sdk.SessionCapabilities{
				List: &sdk.SessionListCapabilities{}, Resume: &sdk.SessionResumeCapabilities{}, Close: &sdk.SessionCloseCapabilities{},
			},
		},
	}, nil
}

// Authenticate has no method to offer.
func (a *agent) Authenticate(context.Context, sdk.AuthenticateRequest) (sdk.AuthenticateResponse, error) {
	return sdk.AuthenticateResponse{}, refusal(fault.Invalid("Palyra needs no sign-in here; `palyra setup` in a terminal sets up a model"))
}

// Logout is not advertised.
func (a *agent) Logout(context.Context, sdk.LogoutRequest) (sdk.LogoutResponse, error) {
	return sdk.LogoutResponse{}, sdk.NewMethodNotFound(sdk.AgentMethodLogout)
}

// DeleteSession is not advertised: it would take the session's checkpoints with it.
func (a *agent) DeleteSession(context.Context, sdk.DeleteSessionRequest) (sdk.DeleteSessionResponse, error) {
	return sdk.DeleteSessionResponse{}, sdk.NewMethodNotFound(sdk.AgentMethodSessionDelete)
}
