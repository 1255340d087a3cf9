package config

import (
	"maps"
	"net/url"
	"slices"
	"strings"
)

// Profile is a named choice of model.
type Profile struct {
	// Model is "provider/model".
	Model string `toml:"model"`
	// Fallbacks are tried in order when Model cannot answer. Each is
	// "provider/model" or a profile, whose own fallbacks are not followed.
	Fallbacks []string `toml:"fallbacks"`
	// Auth names the stored credentials that Model may use, to the exclusion of any other.
	Auth []string `toml:"auth"`
	// Effort is how hard the model thinks, in the vendor's words.
	Effort string `toml:"effort"`
	// ThinkingBudget turns thinking on, in tokens, for Anthropic models that take no Effort.
	ThinkingBudget  int `toml:"thinking_budget"`
	MaxOutputTokens int `toml:"max_output_tokens"`
}

// Provider describes a vendor or a server. For a built-in one, each key that
// is set replaces the built-in value.
type Provider struct {
	// Protocol is "anthropic", "responses", "chat" or "ollama".
	Protocol string `toml:"protocol"`
	BaseURL  string `toml:"base_url"`
	// EnvPrefix is the X of X_API_KEY and X_BASE_URL. It defaults to the name in capitals.
	EnvPrefix    string            `toml:"env_prefix"`
	DefaultModel string            `toml:"default_model"`
	Headers      map[string]string `toml:"headers"`
	Quirks       []Quirk           `toml:"quirks"`
	// Retries is a pointer because zero is a choice.
	Retries            *int     `toml:"retries"`
	RetryDelay         Duration `toml:"retry_delay"`
	HeaderTimeout      Duration `toml:"header_timeout"`
	FirstOutputTimeout Duration `toml:"first_output_timeout"`
	ProgressTimeout    Duration `toml:"progress_timeout"`
}

// Quirk is a way in which a server departs from its protocol.
type Quirk string

// The quirks, which docs/models.md explains.
const (
	ReplayReasoning     Quirk = "replay_reasoning"
	ThoughtSignatures   Quirk = "thought_signatures"
	ShortIDs            Quirk = "short_ids"
	AssistantAfterTool  Quirk = "assistant_after_tool"
	MaxCompletionTokens Quirk = "max_completion_tokens"
	NoStreamOptions     Quirk = "no_stream_options"
	NoReasoningSummary  Quirk = "no_reasoning_summary"
	NoEagerInput        Quirk = "no_eager_input"
	PromptCacheKey      Quirk = "prompt_cache_key"
	CacheControl        Quirk = "cache_control"
	EmptyIsOverflow     Quirk = "empty_is_overflow"
)

// ModelInfo overrides what the catalog knows of one model. Prices are US
// dollars for a million tokens, and pointers because zero means free.
type ModelInfo struct {
	ContextWindow   int   `toml:"context_window"`
	MaxOutputTokens int   `toml:"max_output_tokens"`
	Images          *bool `toml:"images"`
	// ToolsInPrompt describes the tools in the prompt, and holds each reply to a schema. Unset, the server is asked.
	ToolsInPrompt   *bool    `toml:"tools_in_prompt"`
	InputPrice      *float64 `toml:"input_usd_per_million"`
	OutputPrice     *float64 `toml:"output_usd_per_million"`
	CacheReadPrice  *float64 `toml:"cache_read_usd_per_million"`
	CacheWritePrice *float64 `toml:"cache_write_usd_per_million"`
}

// Local sets up the llama-server that Palyra starts.
type Local struct {
	// Model is the absolute path of a GGUF file, or a Hugging Face name.
	Model         string `toml:"model"`
	ContextWindow int    `toml:"context_window"`
	// Args are added to llama-server's command line.
	Args         []string `toml:"args"`
	StartTimeout Duration `toml:"start_timeout"`
	IdleTimeout  Duration `toml:"idle_timeout"`
}

func (c *Config) checkModels(p *problems) {
	if c.Model != "" {
		c.checkModelName(p, key{"model"}, c.Model)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Profiles)) {
		c.checkProfile(p, name)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Providers)) {
		c.Providers[name].check(p, name)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Models)) {
		c.Models[name].check(p, name)
	}
	checkTokens(p, key{"local", "context_window"}, c.Local.ContextWindow)
}

// checkModelName checks the form alone: which providers exist is known to package model.
func (c *Config) checkModelName(p *problems, k key, name string) {
	if _, ok := c.Profiles[name]; !ok && !isModelName(name) {
		p.add(k, `%q is neither a profile nor a model: add [profiles.%s], or write "provider/model"`, name, name)
	}
}

func isModelName(name string) bool {
	provider, model, _ := strings.Cut(name, "/")
	return name == "local" || provider != "" && model != ""
}

func (c *Config) checkProfile(p *problems, name string) {
	profile := c.Profiles[name]
	if name == "" || strings.Contains(name, "/") {
		p.add(key{"profiles", name}, "a profile's name cannot be empty or hold a slash: rename it")
	}
	if !isModelName(profile.Model) {
		p.add(key{"profiles", name, "model"}, `%q is not a model: write "provider/model"`, profile.Model)
	}
	for _, fallback := range profile.Fallbacks {
		c.checkModelName(p, key{"profiles", name, "fallbacks"}, fallback)
	}
	checkChoice(p, key{"profiles", name, "effort"}, profile.Effort, "none", "minimal", "low", "medium", "high", "xhigh", "max")
	checkTokens(p, key{"profiles", name, "max_output_tokens"}, profile.MaxOutputTokens)
	if profile.ThinkingBudget != 0 && profile.ThinkingBudget < 1024 {
		p.add(key{"profiles", name, "thinking_budget"}, "%d is too small: write 1024 or more", profile.ThinkingBudget)
	}
}

func (v Provider) check(p *problems, name string) {
	if name == "" || name != strings.ToLower(name) || strings.Contains(name, "/") {
		p.add(key{"providers", name}, "a provider's name is in lower case and has no slash: rename it")
	}
	checkChoice(p, key{"providers", name, "protocol"}, v.Protocol, "anthropic", "responses", "chat", "ollama")
	if u, err := url.Parse(v.BaseURL); v.BaseURL != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		p.add(key{"providers", name, "base_url"}, `this is not an HTTP address: write one like "http://127.0.0.1:8000/v1"`)
	}
	for _, quirk := range v.Quirks {
		checkChoice(p, key{"providers", name, "quirks"}, quirk, ReplayReasoning, ThoughtSignatures, ShortIDs, AssistantAfterTool,
			MaxCompletionTokens, NoStreamOptions, NoReasoningSummary, NoEagerInput, PromptCacheKey, CacheControl, EmptyIsOverflow)
	}
	if v.Retries != nil && *v.Retries < 0 {
		p.add(key{"providers", name, "retries"}, "%d is negative: write 0 for no retries", *v.Retries)
	}
}

func (m ModelInfo) check(p *problems, name string) {
	if !isModelName(name) {
		p.add(key{"models", name}, `%q is not a model: write [models."provider/model"]`, name)
	}
	checkTokens(p, key{"models", name, "context_window"}, m.ContextWindow)
	checkTokens(p, key{"models", name, "max_output_tokens"}, m.MaxOutputTokens)
	checkPrice(p, key{"models", name, "input_usd_per_million"}, m.InputPrice)
	checkPrice(p, key{"models", name, "output_usd_per_million"}, m.OutputPrice)
	checkPrice(p, key{"models", name, "cache_read_usd_per_million"}, m.CacheReadPrice)
	checkPrice(p, key{"models", name, "cache_write_usd_per_million"}, m.CacheWritePrice)
}

func checkTokens(p *problems, k key, n int) {
	if n < 0 {
		p.add(k, "%d is negative: write a number of tokens", n)
	}
}

func checkPrice(p *problems, k key, price *float64) {
	if price == nil {
		return
	}
	if inRange := *price >= 0 && *price < 1e9; !inRange {
		p.add(k, "%v is not a price: write US dollars for a million tokens", *price)
	}
}

func checkChoice[S ~string](p *problems, k key, value S, choices ...S) {
	if value != "" && !slices.Contains(choices, value) {
		p.add(k, "%q is not known: choose from %q", value, choices)
	}
}
