package config

import (
	"slices"
	"strings"
	"testing"
)

func TestModelSettingsAreCheckedByKey(t *testing.T) {
	c := Config{
		Model: "absent",
		Profiles: map[string]Profile{
			"good": {Model: "local", Fallbacks: []string{"bad", "a/b"}, Effort: "high"},
			"bad":  {Model: "gpt", Fallbacks: []string{"none"}, Effort: "hard", ThinkingBudget: 5},
		},
		Providers: map[string]Provider{
			"good": {BaseURL: "http://127.0.0.1:1/v1", Retries: new(0), Quirks: []Quirk{ShortIDs}},
			"bad":  {Protocol: "grpc", BaseURL: "localhost:1", Quirks: []Quirk{"odd"}, Retries: new(-1)},
		},
		Models: map[string]ModelInfo{"a/b": {InputPrice: new(0.0), OutputPrice: new(-1.0)}},
	}
	var found problems
	c.checkModels(&found)
	var got []string
	for _, p := range found {
		got = append(got, strings.Join(p.key, "."))
	}
	want := strings.Fields(`model profiles.bad.model profiles.bad.fallbacks profiles.bad.effort profiles.bad.thinking_budget
		providers.bad.protocol providers.bad.base_url providers.bad.quirks providers.bad.retries models.a/b.output_usd_per_million`)
	if !slices.Equal(got, want) {
		t.Errorf("got problems at %q, want %q", got, want)
	}
}
