// Package config reads, checks and edits config.toml. Each section has its own
// file here, with its keys and the checks on them. A zero value always means
// the default, which the feature that reads the key applies.
package config

import "strings"

// Config is the content of config.toml.
type Config struct {
	// Model is the default: a profile's name, or "provider/model".
	Model       string               `toml:"model"`
	Profiles    map[string]Profile   `toml:"profiles"`
	Providers   map[string]Provider  `toml:"providers"`
	Models      map[string]ModelInfo `toml:"models"`
	Local       Local                `toml:"local"`
	Policy      Policy               `toml:"policy"`
	Sandbox     Sandbox              `toml:"sandbox"`
	Checkpoints Checkpoints          `toml:"checkpoints"`
	Worktrees   Worktrees            `toml:"worktrees"`
	Daemon      Daemon               `toml:"daemon"`
	Console     Console              `toml:"console"`
	Run         Run                  `toml:"run"`
	Vault       Vault                `toml:"vault"`
	Hooks       []Hook               `toml:"hooks"`
	Memory      Memory               `toml:"memory"`
	Search      Search               `toml:"search"`
	MCP         MCP                  `toml:"mcp"`
	Browser     Browser              `toml:"browser"`
	Nodes       Nodes                `toml:"nodes"`
}

// lowerChoices lets the words that are chosen from a list be written in any case.
func (c *Config) lowerChoices() {
	c.Vault.KeySource = strings.ToLower(c.Vault.KeySource)
	for i := range c.Hooks {
		c.Hooks[i].Event = strings.ToLower(c.Hooks[i].Event)
	}
	for name, profile := range c.Profiles {
		profile.Effort = strings.ToLower(profile.Effort)
		c.Profiles[name] = profile
	}
	for name, provider := range c.Providers {
		provider.Protocol = strings.ToLower(provider.Protocol)
		for i, quirk := range provider.Quirks {
			provider.Quirks[i] = Quirk(strings.ToLower(string(quirk)))
		}
		c.Providers[name] = provider
	}
}

func (c *Config) check(p *problems) {
	c.lowerChoices()
	c.checkModels(p)
	c.Policy.check(p)
	c.Sandbox.check(p)
	c.Worktrees.check(p)
	c.Daemon.check(p)
	c.Console.check(p)
	c.Run.check(p)
	c.Vault.check(p)
	c.checkHooks(p)
	c.Memory.check(p)
	c.Search.check(p)
	c.MCP.check(p)
	c.Browser.check(p)
	c.Nodes.check(p)
}
