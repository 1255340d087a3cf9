package cli

import (
	"context"
	"fmt"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
)

// checkUnattendedModel asks whether runs would have their model without this shell's
// environment. If only the shell's key is missing, it offers to store that.
func checkUnattendedModel(ctx context.Context, c *kit.Call, agent, model string) (*v1.CheckRoutineResponse, error) {
	req := &v1.CheckRoutineRequest{Routine: &v1.Routine{Agent: agent, Model: model}, Caller: c.Client.Caller}
	check, err := c.Client.Cron().CheckRoutine(ctx, req)
	key := c.Client.Caller.GetEnv()[check.GetKeyVariable()]
	if err != nil || key == "" || !c.Interactive() {
		return check, err
	}
	answer, err := c.Ask(ctx, fmt.Sprintf("Runs without a terminal don't see %s. Store it in the vault? [Y/n]", check.KeyVariable))
	if err != nil || strings.HasPrefix(strings.ToLower(answer), "n") {
		return check, err
	}
	_, err = c.Client.Auth().AddAuthProfile(ctx, &v1.AddAuthProfileRequest{Profile: &v1.AuthProfile{
		Provider: check.Provider, Credential: &v1.AuthProfile_ApiKey{ApiKey: &v1.ApiKeyCredential{Key: strings.TrimSpace(key)}},
	}})
	if err != nil {
		return nil, err
	}
	return c.Client.Cron().CheckRoutine(ctx, req)
}

// hintAtChannels says so if a new routine's answers would reach nobody.
func hintAtChannels(ctx context.Context, c *kit.Call, r *v1.Routine) {
	if r.Notify != "" || c.Format != output.Text {
		return
	}
	if res, err := c.Client.Channels().ListChannels(ctx, &v1.ListChannelsRequest{}); err == nil && len(res.Channels) == 0 {
		c.Err.Linef(output.Dim, "There is no channel, so read its answers with `palyra cron show`. `palyra channels add` has them sent to you.")
	}
}
