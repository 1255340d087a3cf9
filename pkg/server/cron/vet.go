package cron

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/core/agent"
	"github.com/palyra/palyra/pkg/core/run"
	"github.com/palyra/palyra/pkg/model"
	"github.com/palyra/palyra/pkg/safety/worktree"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/config"
)

// Checks asks when a routine is added what its runs would meet, since nobody will be there to see it.
type Checks struct {
	DB     *store.DB
	Runs   *run.Manager
	Agents *agent.Registry
	Models *model.Router
	// Protected are the folders in which no agent works.
	Protected []string
	// Getenv reads the daemon's environment.
	Getenv   func(string) string
	Settings func() *config.Config
}

func (c Checks) agent(ctx context.Context, r *v1.Routine) (*v1.AgentRecord, error) {
	if r.Agent != "" {
		return c.Agents.Get(r.Agent)
	}
	a, _, err := c.Agents.Effective(ctx, c.DB, nil, v1.Channel_CHANNEL_CRON)
	return a, err
}

// Vet is for Config.Vet.
func (c Checks) Vet(ctx context.Context, r *v1.Routine) error {
	a, err := c.agent(ctx, r)
	if err != nil {
		return fault.Invalid("%v", err)
	}
	var folders []string
	for _, folder := range append([]string{r.Workspace}, a.WorkspaceRoots...) {
		if folder == "" {
			continue
		}
		folders = append(folders, disk.Resolve(folder))
		if err := access.From(ctx).Reach(disk.Resolve(folder)); err != nil {
			return err
		}
	}
	if err := c.vetPlace(r, a, folders); err != nil {
		return err
	}
	_, err = c.Runs.Mode(access.From(ctx), r.ApprovalMode, nil, a)
	return err
}

// vetPlace refuses now what each run would be refused. The folders are r's workspace, if it has one, and then its agent's.
func (c Checks) vetPlace(r *v1.Routine, a *v1.AgentRecord, folders []string) error {
	switch {
	case len(folders) == 0:
		return nil
	case disk.WithinAny(c.Protected, folders[0]):
		return fault.Invalid("%s is in Palyra's own home, which agents may not touch; choose another workspace", folders[0])
	case r.Workspace != "" && len(folders) > 1 && !disk.WithinAny(folders[1:], folders[0]):
		return fault.Invalid("the agent %s works only in %s, and %s is outside; choose a workspace there, or add to its workspace_roots",
			a.Key, strings.Join(folders[1:], ", "), folders[0])
	case r.Worktree:
		return worktree.CheckSource(folders[0])
	}
	return nil
}

// Check is for Config.Check.
func (c Checks) Check(ctx context.Context, req *v1.CheckRoutineRequest) *v1.CheckRoutineResponse {
	a, err := c.agent(ctx, cmp.Or(req.Routine, new(v1.Routine)))
	if err != nil {
		return &v1.CheckRoutineResponse{Problem: err.Error()}
	}
	name := cmp.Or(req.Routine.GetModel(), a.Model)
	route, err := c.Models.Resolve(ctx, name, nil)
	res := &v1.CheckRoutineResponse{Ready: err == nil}
	if req.Caller != nil {
		route, err = c.Models.Resolve(ctx, name, req.Caller.Env)
	}
	if err != nil {
		res.Problem = fmt.Sprintf("there is no model to run with: %v", err)
		if errors.Is(err, model.ErrNoCredential) || errors.Is(err, model.ErrNoModel) {
			res.Problem = "no model has a stored key; run `palyra setup`, or `palyra auth add PROVIDER`"
		}
		return res
	}
	provider, _, _ := strings.Cut(route.Name(), "/")
	key, address := c.Models.Variables(provider)
	inShell := func(name string) bool { return req.Caller.GetEnv()[name] != "" || c.Getenv(name) != "" }
	lasting := c.Models.ResolveLasting(ctx, name)
	keepKey := fmt.Sprintf("store the key with `palyra auth add %s`", provider)
	switch {
	case inShell(address) && c.Settings().Providers[provider].BaseURL == "":
		res.Problem = fmt.Sprintf("%s is only in the environment; keep it with `palyra config set providers.%s.base_url URL`", address, provider)
		if inShell(key) && lasting != nil {
			res.Problem += ", and " + keepKey
		}
	case lasting == nil:
	case errors.Is(lasting, model.ErrNoModel) && !inShell(key):
		res.Problem = fmt.Sprintf("the model is chosen only in the environment; keep it with `palyra config set model %s`", route.Name())
	default:
		res.Provider = provider
		res.KeyVariable = key
		res.Problem = fmt.Sprintf("the key for %s is only in the environment; %s", provider, keepKey)
	}
	return res
}
