package main

import (
	"strings"
	"testing"
	"time"
)

func TestRowsCarryTheWireRulesAndLeaveOutWhatHasEnded(t *testing.T) {
	const chat = `"mode":"chat","supports_function_calling":true,"max_input_tokens":9,"supports_reasoning":true`
	table := `{
		"claude-a-1": {` + chat + `,"litellm_provider":"anthropic","input_cost_per_token":3e-6,"output_cost_per_token":1.5e-5},
		"claude-a-2": {` + chat + `,"litellm_provider":"anthropic","supports_adaptive_thinking":true,"thinking_always_on":true,"supports_max_reasoning_effort":true},
		"claude-a-2-20260101": {` + chat + `,"litellm_provider":"anthropic"},
		"gpt-0": {` + chat + `,"litellm_provider":"openai","deprecation_date":"2020-01-01"},
		"xai/grok-1": {` + chat + `,"litellm_provider":"xai","input_cost_per_token_above_200k_tokens":4e-6}
	}`
	var out strings.Builder
	if err := write(&out, "1.0", []byte(table), time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)); err != nil {
		t.Fatal(err)
	}
	const want = `"anthropic/claude-a-1" = { window = 9, output = 0, images = false, thinks = "asked", budget = true, price = { input = 3.0, output = 15.0, cache_read = 3.0, cache_write = 3.0 } }
"anthropic/claude-a-2" = { window = 9, output = 0, images = false, thinks = "always", efforts = ["low", "medium", "high", "max"] }
"xai/grok-1" = { window = 9, output = 0, images = false, thinks = "unasked", long_above = 200000, long_price = { input = 4.0, output = 0.0, cache_read = 4.0, cache_write = 4.0 } }
`
	if _, got, _ := strings.Cut(out.String(), "\n\n"); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	if write(&out, "1.0", []byte("{}"), time.Now()) == nil {
		t.Error("an empty table would empty the catalog")
	}
}
