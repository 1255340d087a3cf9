package run

import (
	"cmp"
	"context"
	"fmt"

	"google.golang.org/protobuf/proto"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
)

type attemptKey struct{}

// attemptGroup returns the group that a run which is started with ctx belongs to, or "".
func attemptGroup(ctx context.Context) ids.ID {
	group, _ := ctx.Value(attemptKey{}).(ids.ID)
	return group
}

// StartAttempts starts one prompt several times, each in a copy. Sending the request again starts only what is missing.
func (m *Manager) StartAttempts(ctx context.Context, req *v1.StartAttemptsRequest) (*v1.StartAttemptsResponse, error) {
	each, models := int(cmp.Or(req.Attempts, 1)), req.Models
	if len(models) == 0 {
		models = []string{req.Run.GetModel()}
	}
	switch r := req.Run; {
	case r == nil:
		return nil, fault.Invalid("give the run that each attempt makes")
	case r.SessionId != nil || r.SessionKey != "" || r.ContinueLatest || r.Command:
		return nil, fault.Invalid("each attempt is a prompt in a new session, so none can be named or continued")
	case each < 0 || each > MaxAttempts || each*len(models) > MaxAttempts:
		return nil, fault.Limit("there can be from 1 to %d attempts, for all models together (run.MaxAttempts)", MaxAttempts)
	}
	m.keys.split(req.Run.Caller)
	for _, name := range req.Models { // so that a typo in the last starts none
		if _, err := m.keys.route(ctx, name, envOf(req.Run.Caller), req.Run.Workspace); err != nil {
			return nil, err
		}
	}
	group := cmp.Or(ids.Of(req.Run.RunId), ids.New())
	result := &v1.StartAttemptsResponse{AttemptGroupId: group.Proto()}
	for i := range each * len(models) {
		attempt := proto.CloneOf(req.Run)
		attempt.Worktree = true
		attempt.Model = models[i/each]
		attempt.RunId = group.Derive(i).Proto()
		r, err := m.Start(context.WithValue(ctx, attemptKey{}, group), attempt)
		if err != nil && i > 0 {
			err = fmt.Errorf("%w. %d of the attempts have begun; `palyra status` shows them", err, i)
		}
		if err != nil {
			return nil, err
		}
		result.Runs = append(result.Runs, r)
	}
	return result, nil
}
