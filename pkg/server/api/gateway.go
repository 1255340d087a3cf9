package api

import (
	"context"
	"errors"
	"os"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/build"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/page"
	"github.com/palyra/palyra/pkg/base/redact"
	"github.com/palyra/palyra/pkg/core/agent"
	"github.com/palyra/palyra/pkg/core/run"
	"github.com/palyra/palyra/pkg/core/session"
	"github.com/palyra/palyra/pkg/core/work"
	"github.com/palyra/palyra/pkg/model"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/config"
)

// Gateway serves GatewayService. The RPCs for runs and agents have files of their own.
type Gateway struct {
	Work     *work.Service
	Runs     *run.Manager
	DB       *store.DB
	Sessions *session.Store
	Agents   *agent.Registry
	Models   *model.Router
	Settings *config.File
	Redactor *redact.Redactor
	URL      string
	Started  time.Time
	// Idle reports whether the daemon has nothing to do but answer this request.
	Idle func() bool
	// Stop makes the daemon drain and exit. It does not wait.
	Stop func()
}

// optionalSession returns the id of the session that a name means, or "" for no name.
func optionalSession(ctx context.Context, sessions *session.Store, name string) (ids.ID, error) {
	if name == "" {
		return "", nil
	}
	s, err := sessions.Resolve(ctx, name)
	return ids.Of(s.GetId()), err
}

func (g *Gateway) GetHealth(ctx context.Context, _ *v1.GetHealthRequest) (*v1.GetHealthResponse, error) {
	caller := access.From(ctx)
	health := &v1.GetHealthResponse{
		Pid: int32(os.Getpid()), Url: g.URL, Version: build.Version, StartTime: timestamppb.New(g.Started),
		ActiveRuns: int32(g.Runs.Active()), Principal: caller.Principal, Rights: caller.Rights,
	}
	if err := errors.Join(g.Settings.Err(), g.Agents.Err()); err != nil {
		health.ConfigProblem = g.Redactor.String(err.Error())
	}
	return health, nil
}

func (g *Gateway) StopDaemon(_ context.Context, req *v1.StopDaemonRequest) (*v1.StopDaemonResponse, error) {
	if req.OnlyIfIdle && !g.Idle() {
		return nil, fault.State("the daemon is in use")
	}
	g.Stop()
	return &v1.StopDaemonResponse{}, nil
}

func (g *Gateway) ListModels(ctx context.Context, req *v1.ListModelsRequest) (*v1.ListModelsResponse, error) {
	var all []*v1.Model
	for _, l := range g.Models.List(ctx, model.Env(req.Caller.GetEnv())) {
		m := &v1.Model{Name: l.Name, Model: l.Name, Default: l.Default, Ready: l.Ready, Problem: l.Reason, ContextWindow: int64(l.Info.ContextWindow)}
		if l.Profile != "" {
			m.Name, m.Profile = l.Profile, true
		}
		if price := l.Info.Price; price != nil {
			m.InputUsdPerMillion, m.OutputUsdPerMillion = &price.Input, &price.Output
		}
		all = append(all, m)
	}
	models, next, err := page.Of(all, req)
	return &v1.ListModelsResponse{Models: models, NextPageToken: next}, err
}

func (g *Gateway) PullModel(ctx context.Context, req *v1.PullModelRequest, stream *connect.ServerStream[v1.PullModelResponse]) error {
	err := g.Models.Pull(ctx, req.Model, req.Caller.GetEnv(), func(done, total int64) {
		_ = stream.Send(&v1.PullModelResponse{DoneBytes: done, TotalBytes: total}) // a client that has left ends ctx
	})
	if err != nil && ctx.Err() == nil {
		return fault.State("%w", err)
	}
	return err
}
