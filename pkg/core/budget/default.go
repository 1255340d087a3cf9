package budget

import v1 "github.com/palyra/palyra/gen/go/palyra/v1"

// What a million tokens cost on a large hosted model, in dollars.
const (
	usualInput     = 5.0
	usualCacheRead = 0.5
	usualOutput    = 25.0
)

// Guess returns what a call of unknown price would have cost at a usual one. It is zero where the
// price is known, as it is for every model that runs on this machine.
func Guess(u *v1.Usage) float64 {
	if u.CostUsd != nil {
		return 0
	}
	fresh := float64(u.InputTokens - u.CacheReadTokens)
	return (fresh*usualInput + float64(u.CacheReadTokens)*usualCacheRead + float64(u.OutputTokens)*usualOutput) / 1e6
}
