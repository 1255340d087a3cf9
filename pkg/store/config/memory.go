package config

import (
	"net/url"
	"path/filepath"
	"strings"
)

// Memory is the [memory] section.
type Memory struct {
	// Model is the folder of an embedding model, a model's name at BaseURL, or
	// "off" for search by keyword alone. Empty is all-MiniLM-L6-v2.
	Model string `toml:"model"`
	// BaseURL is an OpenAI-compatible API that serves /embeddings.
	BaseURL string `toml:"base_url"`
	// APIKeyEnv names the daemon's variable that holds the key for BaseURL.
	APIKeyEnv string `toml:"api_key_env"`
	// Recall set to false adds no memories to prompts.
	Recall *bool `toml:"recall"`
}

// check allows a model's name without a base URL and the reverse, so that
// `config set` can set them one at a time. Search says what is missing.
func (m Memory) check(p *problems) {
	if u, err := url.Parse(m.BaseURL); m.BaseURL != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		p.add(key{"memory", "base_url"}, "this is not a URL like http://localhost:11434/v1")
	}
	if strings.HasPrefix(filepath.ToSlash(m.Model), ".") {
		p.add(key{"memory", "model"}, "the daemon has no current folder: give the model's folder as an absolute path")
	}
}
