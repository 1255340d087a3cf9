package model

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/palyra/palyra/pkg/store/config"
)

// current returns how to reach the model and what it can do, as far as is known by now.
// The caller holds learned.mu.
func (t *target) current() (protocol, Info) {
	proto, info := t.protocol, t.info
	if f := t.learned.facts; f != nil {
		info = f.over(info, t.configured)
		proto = cmp.Or(f.protocol, proto)
	}
	if t.learned.responses {
		proto = responses{}
	}
	info.ToolsInPrompt = info.ToolsInPrompt || t.learned.toolsInPrompt
	return proto, info
}

// prepare fits a request to the model, and to what its server has refused before.
func (t *target) prepare(req Request) *prompt {
	t.learned.mu.Lock()
	defer t.learned.mu.Unlock()
	p := &prompt{request: req, model: t.id, server: t.server()}
	p.protocol, p.info = t.current()
	p.inspected = t.learned.facts != nil && t.learned.facts.answered
	if !blank(req.System) {
		p.system = req.System
	}
	for _, q := range slices.Concat(t.vendor.Quirks, t.learned.flipped) {
		if slices.Contains(t.vendor.Quirks, q) != slices.Contains(t.learned.flipped, q) {
			p.quirks = append(p.quirks, q)
		}
	}
	t.setLimits(p)

	p.enforced = !p.isAnthropic() && !t.atOpenAI
	p.tools = t.tools.of(req.Tools, p.enforced)
	p.noPatchType = t.learned.noPatchType
	p.patchType = p.wantsPatchType() && !p.noPatchType
	p.turns = repair(req.Messages, t.historyRules(p))
	if p.info.ToolsInPrompt {
		p.describeTools()
	}
	if p.isAnthropic() {
		p.bind()
	}
	return p
}

// setLimits decides how much the model may write and think.
func (t *target) setLimits(p *prompt) {
	p.maxOutput = cmp.Or(p.request.MaxOutputTokens, t.profile.MaxOutputTokens)
	for _, limit := range []int{t.profile.MaxOutputTokens, p.info.MaxOutput} {
		if limit > 0 {
			p.maxOutput = min(p.maxOutput, limit)
		}
	}

	var note string
	p.effort, note = effortFor(p.info, t.profile)
	if t.learned.noEffort {
		if p.effort != (effort{}) {
			note = "refuses the profile's effort, so it decides for itself how much to think"
		}
		p.effort = effort{}
		p.info.Thinks = ""
	}
	if note != "" {
		p.notes = append(p.notes, note)
	}
}

func (t *target) historyRules(p *prompt) historyRules {
	signed := p.isAnthropic() || p.protocol == responses{}
	rules := historyRules{
		model:          t.name,
		images:         p.info.Images,
		signedThinking: signed,
		uniqueIDs:      signed,
		shortIDs:       p.has(config.ShortIDs),
		stale: func(replay json.RawMessage) bool {
			return len(t.learned.stale) > 0 && t.learned.stale[digest(string(replay), 32)]
		},
	}
	if p.isAnthropic() {
		rules.maxImageBytes = MaxAnthropicImageBytes
	}
	return rules
}
