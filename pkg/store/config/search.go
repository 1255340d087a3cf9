package config

import (
	"net/url"
	"slices"
	"strings"
)

// Search is the [search] section, for web_search.
type Search struct {
	// Provider is brave, tavily, searxng or parallel. Empty is the first of the first two that has a key.
	Provider string `toml:"provider"`
	// BaseURL is where the provider is. SearXNG needs it.
	BaseURL string `toml:"base_url"`
}

func (s Search) check(p *problems) {
	if !slices.Contains([]string{"", "brave", "tavily", "searxng", "parallel"}, strings.ToLower(s.Provider)) {
		p.add(key{"search", "provider"}, "choose brave, tavily, searxng or parallel")
	}
	if u, err := url.Parse(s.BaseURL); s.BaseURL != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		p.add(key{"search", "base_url"}, "this is not a URL like http://localhost:8888")
	}
}
