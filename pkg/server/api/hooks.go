package api

import (
	"context"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/page"
	"github.com/palyra/palyra/pkg/server/hook"
)

// Hooks serves HookService.
type Hooks struct{ Runner *hook.Runner }

// ListHooks lists hooks.
func (s Hooks) ListHooks(_ context.Context, req *v1.ListHooksRequest) (*v1.ListHooksResponse, error) {
	hooks, next, err := page.Of(s.Runner.List(), req)
	return &v1.ListHooksResponse{Hooks: hooks, NextPageToken: next}, err
}

// TestHook runs a hook on a sample event.
func (s Hooks) TestHook(ctx context.Context, req *v1.TestHookRequest) (*v1.TestHookResponse, error) {
	return s.Runner.Test(ctx, req.GetHook())
}
