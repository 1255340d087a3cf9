package model

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/palyra/palyra/pkg/config"
)

// lessons are what a server's refusals have taught about it.
type lessons struct {
	mu      sync.Mutex
	flipped []config.Quirk
	stale   map[string]bool // digests of refused Replays
}

// prepare fits a request to the model, and to what its server has refused before.
func (t *target) prepare(req Request) *prompt {
	t.learned.mu.Lock()
	defer t.learned.mu.Unlock()
	p := &prompt{
		request: req, model: t.id, info: t.info, tools: t.tools.of(req.Tools),
		effort: t.profile.Effort, budget: t.profile.ThinkingBudget, maxOutput: cmp.Or(req.MaxOutputTokens, t.profile.MaxOutputTokens),
	}
	for _, limit := range []int{t.profile.MaxOutputTokens, t.info.MaxOutput} {
		if limit > 0 {
			p.maxOutput = min(p.maxOutput, limit)
		}
	}
	if !blank(req.System) {
		p.system = req.System
	}
	for _, q := range slices.Concat(t.vendor.Quirks, t.learned.flipped) {
		if slices.Contains(t.vendor.Quirks, q) != slices.Contains(t.learned.flipped, q) {
			p.quirks = append(p.quirks, q)
		}
	}
	_, isChat := t.protocol.(chat)
	rules := historyRules{
		model: t.name, images: t.info.Images, signedThinking: !isChat, uniqueIDs: !isChat, shortIDs: p.has(config.ShortIDs),
		stale: func(replay json.RawMessage) bool {
			return len(t.learned.stale) > 0 && t.learned.stale[digest(string(replay), 32)]
		},
	}
	if _, ok := t.protocol.(anthropic); ok {
		rules.maxImageBytes = MaxAnthropicImageBytes
	}
	p.turns = repair(req.Messages, rules)
	return p
}

// learn changes how requests are made, if a refusal says what to change. Each
// change is made once, so retries of this kind come to an end.
func (t *target) learn(said string, p *prompt) bool {
	t.learned.mu.Lock()
	defer t.learned.mu.Unlock()
	for _, sign := range []struct {
		words string
		quirk config.Quirk
	}{
		{"reasoning_content", config.ReplayReasoning},
		{"max_completion_tokens", config.MaxCompletionTokens},
		{"stream_options", config.NoStreamOptions},
		{"prompt_cache_key", config.PromptCacheKey},
		{"reasoning.summary", config.NoReasoningSummary},
		{"with a length of 9", config.ShortIDs},
		{"role 'user' after role 'tool'", config.AssistantAfterTool},
	} {
		if strings.Contains(said, sign.words) && !slices.Contains(t.learned.flipped, sign.quirk) {
			t.learned.flipped = append(t.learned.flipped, sign.quirk)
			return true
		}
	}
	if !containsAny(said, "signature", "different conversation", "encrypted", "thinking", "reasoning") {
		return false
	}
	found := false
	for _, turn := range p.turns {
		for _, it := range turn.items {
			if it.Replay != nil && turn.role == Assistant {
				t.learned.stale[digest(string(it.Replay), 32)], found = true, true
			}
		}
	}
	return found
}
