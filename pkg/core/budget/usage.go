package budget

import (
	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/model"
)

// Usage returns what a call used, as it is recorded.
func Usage(u model.Usage) *v1.Usage {
	return &v1.Usage{
		InputTokens: u.Input, CacheReadTokens: u.CacheRead, CacheWriteTokens: u.CacheWrite,
		OutputTokens: u.Output, ThinkingTokens: u.Thinking, CostUsd: u.CostUSD,
	}
}
