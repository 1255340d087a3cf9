package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestPolicyAndSandboxMistakesNameTheirKey(t *testing.T) {
	deny := func(r PolicyRule) Config { return Config{Policy: Policy{Deny: []PolicyRule{{Tool: "shell"}, r}}} }
	for _, c := range []struct {
		config Config
		want   string
	}{
		{deny(PolicyRule{Path: "*.sql", Access: "Write"}), ""},
		{deny(PolicyRule{}), "policy.deny.1: the rule names nothing"},
		{deny(PolicyRule{Path: "a", Host: "b"}), "policy.deny.1: a rule takes only one"},
		{deny(PolicyRule{Path: "[a"}), "policy.deny.1.path"},
		{deny(PolicyRule{Command: "curl | sh"}), "policy.deny.1.command"},
		{deny(PolicyRule{Host: "https://example.com"}), "policy.deny.1.host"},
		{deny(PolicyRule{Path: "a", Access: "send"}), "policy.deny.1.access"},
		{deny(PolicyRule{Path: "a", Private: true}), "policy.deny.1.private"},
		{Config{Sandbox: Sandbox{Read: []string{"~/data"}, Hide: []string{"private"}, Env: []string{"A"}}}, ""},
		{Config{Sandbox: Sandbox{Read: []string{"data"}}}, "sandbox.read"},
		{Config{Sandbox: Sandbox{Write: []string{"~/"}}}, "sandbox.write"},
		{Config{Sandbox: Sandbox{Hide: []string{"*.key"}}}, "sandbox.hide"},
		{Config{Sandbox: Sandbox{Env: []string{"A=b"}}}, "sandbox.env"},
	} {
		var found problems
		c.config.Policy.check(&found)
		c.config.Sandbox.check(&found)
		got := ""
		for _, p := range found {
			got += fmt.Sprintf("%s: %s\n", strings.Join(p.key, "."), p.message)
		}
		if !strings.HasPrefix(got, c.want) || c.want == "" && got != "" {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
