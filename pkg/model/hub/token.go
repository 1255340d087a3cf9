package hub

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
)

// Token returns HF_TOKEN, or else the token that `hf auth login` saved, or "".
func Token(getenv func(string) string) string {
	if token := strings.TrimSpace(getenv("HF_TOKEN")); token != "" {
		return token
	}
	cache := cmp.Or(getenv("XDG_CACHE_HOME"), filepath.Join(getenv("HOME"), ".cache"))
	home := cmp.Or(getenv("HF_HOME"), filepath.Join(cache, "huggingface"))
	path := cmp.Or(getenv("HF_TOKEN_PATH"), filepath.Join(home, "token"))
	if !filepath.IsAbs(path) {
		return ""
	}
	saved, _ := os.ReadFile(path) // most people have none
	return strings.TrimSpace(string(saved))
}
