package api

import (
	"context"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/core/budget"
	"github.com/palyra/palyra/pkg/store"
)

// Usage serves UsageService.
type Usage struct{ DB *store.DB }

// GetUsageSummary adds up calls to models.
func (s Usage) GetUsageSummary(ctx context.Context, req *v1.GetUsageSummaryRequest) (*v1.GetUsageSummaryResponse, error) {
	return budget.Summarize(ctx, s.DB, req)
}
