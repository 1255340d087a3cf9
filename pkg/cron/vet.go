package cron

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/access"
	"github.com/palyra/palyra/pkg/fault"
	"github.com/palyra/palyra/pkg/model"
	"github.com/palyra/palyra/pkg/run"
)

// Checks asks when a routine is added what its runs would meet, since nobody will be there to see it.
type Checks struct {
	Runs *run.Manager
	// Getenv reads the daemon's environment.
	Getenv func(string) string
	// Stored lists the saved credentials.
	Stored func(context.Context) ([]*v1.AuthProfile, error)
}

func (c Checks) agent(ctx context.Context, r *v1.Routine) (*v1.AgentRecord, error) {
	if r.Agent != "" {
		return c.Runs.Agents.Get(r.Agent)
	}
	a, _, err := c.Runs.Agents.Effective(ctx, c.Runs.DB, nil, v1.Channel_CHANNEL_CRON)
	return a, err
}

// Vet is for Config.Vet.
func (c Checks) Vet(ctx context.Context, r *v1.Routine) error {
	a, err := c.agent(ctx, r)
	if err != nil {
		return fault.Invalid("%v", err)
	}
	_, err = c.Runs.Mode(access.From(ctx), r.ApprovalMode, nil, a)
	return err
}

// Warn is for Config.Warn.
func (c Checks) Warn(ctx context.Context, r *v1.Routine) []string {
	a, err := c.agent(ctx, r)
	if err != nil {
		return []string{err.Error()}
	}
	name := cmp.Or(r.Model, a.Model)
	route, err := c.Runs.Models.Resolve(ctx, name, nil)
	switch {
	case errors.Is(err, model.ErrNoCredential), errors.Is(err, model.ErrNoModel):
		return []string{"its model has no stored credential, and routines don't see your shell's keys: store one with `palyra auth add PROVIDER`"}
	case err != nil:
		return []string{fmt.Sprintf("its model is not ready: %v", err)}
	}
	provider, _, _ := strings.Cut(route.Name(), "/")
	variable := strings.ToUpper(strings.ReplaceAll(provider, "-", "_")) + "_API_KEY"
	stored, _ := c.Stored(ctx)
	if c.Getenv(variable) != "" && !slices.ContainsFunc(stored, func(p *v1.AuthProfile) bool { return p.Provider == provider }) {
		return []string{fmt.Sprintf("its model has no stored credential, and the daemon may lack %s after its next start: store one with `palyra auth add %s`", variable, provider)}
	}
	return nil
}
