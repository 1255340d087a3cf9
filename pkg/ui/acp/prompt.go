package acp

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/ui/chat"
)

// patience bounds the calls that a cancel does not cut short: starting a run, and aborting it.
const patience = time.Minute

// Prompt runs a prompt or a chat command. The SDK ends ctx at a cancel, and at the session's next prompt.
func (a *agent) Prompt(ctx context.Context, req sdk.PromptRequest) (sdk.PromptResponse, error) {
	s, err := a.session(req.SessionId)
	if err != nil {
		return sdk.PromptResponse{}, err
	}
	message, err := envelope(req.Prompt)
	if err != nil {
		return sdk.PromptResponse{}, refusal(err)
	}
	s.turn.Lock()
	defer s.turn.Unlock()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s.state.Lock()
	s.interrupt = cancel
	s.state.Unlock()

	run, err := s.begin(ctx, message)
	if run != nil {
		run, err = s.see(ctx, run)
	}
	if ctx.Err() != nil || s.open.Err() != nil { // a load has taken its place, and goes on showing the run
		return sdk.PromptResponse{StopReason: sdk.StopReasonCancelled}, nil
	}
	if err != nil {
		return sdk.PromptResponse{}, refusal(err)
	}
	if found, err := s.client.Sessions().GetSession(ctx, &v1.GetSessionRequest{Session: string(s.id)}); err == nil {
		s.send(sdk.SessionUpdate{SessionInfoUpdate: &sdk.SessionSessionInfoUpdate{Title: sdk.PatchSet(chat.Name(found.Session))}})
	}
	reason, err := s.stopReason(run)
	return sdk.PromptResponse{StopReason: reason}, refusal(err)
}

// begin starts the run that a message asks for. A chat command may need none.
func (s *session) begin(ctx context.Context, message *v1.MessageEnvelope) (*v1.Run, error) {
	for _, problem := range s.servers.ready(ctx) {
		s.note(problem)
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if cmd, args, ok := chat.Parse(message.Text); ok {
		s.chat.Attachments = append(message.Attachments, s.chat.Attachments...)
		return s.command(ctx, cmd, args)
	}
	ctx, cancel := context.WithTimeout(s.open, patience)
	defer cancel()
	if strings.HasPrefix(message.Text, "/") {
		if err := s.chat.CheckOwn(ctx, message.Text); err != nil {
			return nil, err
		}
	}
	waiting := s.chat.Attachments
	s.chat.Attachments = append(message.Attachments, waiting...)
	run, err := s.chat.Send(ctx, message.Text, v1.Delivery_DELIVERY_QUEUE)
	if err != nil {
		s.chat.Attachments = waiting
	}
	return run, err
}

func (s *session) command(ctx context.Context, cmd chat.Command, args string) (*v1.Run, error) {
	if cmd.Moves {
		return nil, fault.Invalid("/%s would leave this session; use the editor's own list of sessions", cmd.Name)
	}
	result, err := s.chat.Do(ctx, cmd, args)
	if err != nil {
		return nil, err
	}
	if result.Text != "" {
		s.send(sdk.UpdateAgentMessageText(result.Text + "\n\n"))
	}
	if result.Draft != "" {
		s.send(sdk.UpdateAgentMessageText("The prompt was:\n\n" + text.Fenced("", result.Draft) + "\n\n"))
	}
	if slices.Contains([]string{modeOption, modelOption, "agent", "plan"}, cmd.Name) {
		s.sendOptions(ctx)
	}
	return result.Run, nil
}

// see shows a run until it ends or parks. If ctx ends first the run is aborted, unless the bridge is leaving.
func (s *session) see(ctx context.Context, run *v1.Run) (*v1.Run, error) {
	if run.State == v1.RunState_RUN_STATE_QUEUED { // whatever is ahead of it may be waiting for this very person
		found, _ := s.client.Sessions().GetSession(ctx, &v1.GetSessionRequest{Session: string(s.id)})
		if ahead := found.GetSession().GetActiveRunId(); ahead.GetUlid() != run.Id.GetUlid() {
			s.join(ahead)
		}
	}
	v, free := s.claim(run.Id, false)
	if !free {
		return nil, nil // it is being shown already
	}
	defer s.release(run.Id, v)
	watching, stop := context.WithCancel(s.open)
	defer stop()
	defer context.AfterFunc(ctx, func() {
		if s.leaving() || s.abort(run.Id) != nil {
			stop()
		}
	})()
	return v.follow(watching, run.Id)
}

func (s *session) abort(run *v1.CanonicalId) error {
	ctx, cancel := context.WithTimeout(s.life, patience)
	defer cancel()
	_, err := s.client.Gateway().AbortRun(ctx, &v1.AbortRunRequest{RunId: run})
	return err
}

// stopReason says how a turn ended. A failure is an error, so that no editor takes it for an answer.
func (s *session) stopReason(run *v1.Run) (sdk.StopReason, error) {
	switch state, reason := run.GetState(), run.GetReason(); {
	case state == v1.RunState_RUN_STATE_ABORTED:
		return sdk.StopReasonCancelled, nil
	case reason == v1.StopReason_STOP_REASON_REFUSAL:
		return sdk.StopReasonRefusal, nil
	case run == nil, state == v1.RunState_RUN_STATE_DONE:
		return sdk.StopReasonEndTurn, nil
	case state != v1.RunState_RUN_STATE_LIMITED:
		return "", errors.New(run.Message)
	}
	if s.note(run.Message); run.Reason == v1.StopReason_STOP_REASON_MAX_TOKENS {
		return sdk.StopReasonMaxTokens, nil
	}
	return sdk.StopReasonMaxTurnRequests, nil
}

// Cancel stops the runs that the editor was shown without prompting. The SDK cancels the prompt itself.
func (a *agent) Cancel(_ context.Context, req sdk.CancelNotification) error {
	if s, err := a.session(req.SessionId); err == nil {
		s.abortJoined()
	}
	return nil
}

// note tells the user something in Palyra's own voice.
func (s *session) note(words string) {
	s.send(sdk.UpdateAgentMessageText("\n\n> " + strings.Join(strings.Fields(words), " ") + "\n\n"))
}
