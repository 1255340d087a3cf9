//go:build linux

package main

import (
	"encoding/json"
	"fmt"

	"github.com/palyra/palyra/pkg/model/modeltest"
)

// agent says how to run one contestant without a terminal and without questions.
type agent struct {
	name, program string
	// args come before the prompt.
	args []string
	env  []string
	// files are its settings, by their paths in the home folder.
	files map[string]string
	// shell is its tool for commands, and input is that tool's input, with %s
	// for the command as a JSON string.
	shell, input string
	// stop ends a daemon that it leaves running.
	stop []string
}

func (a agent) call(command string) modeltest.Turn {
	quoted, _ := json.Marshal(command) // a string always encodes
	return modeltest.Turn{Calls: []modeltest.Call{{Name: a.shell, Input: fmt.Sprintf(a.input, quoted)}}}
}

// agents returns the peers, and last Palyra, all pointed at the model at url.
// The peers run with no sandbox, and with update checks and telemetry off.
// Palyra has its defaults.
func agents(palyra, url string) []agent {
	return []agent{codex(url), crush(url), pi(url), openCode(url), {
		name: "Palyra", program: palyra, args: []string{"agent", "run", "--prompt"}, stop: []string{"daemon", "stop"},
		env:   []string{"PALYRA_MODEL=openai/" + modeltest.Model, "OPENAI_BASE_URL=" + url, "OPENAI_API_KEY=" + modeltest.Key},
		shell: "shell", input: `{"command":%s}`,
	}}
}

func codex(url string) agent {
	return agent{
		name: "Codex", program: "codex", args: []string{"exec", "--dangerously-bypass-approvals-and-sandbox"},
		env: []string{"SCRIPTED_KEY=" + modeltest.Key},
		files: map[string]string{".codex/config.toml": fmt.Sprintf(`model = %q
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
[model_providers.scripted]
name = "scripted"
base_url = %q
env_key = "SCRIPTED_KEY"
wire_api = "responses"
`, modeltest.Model, url)},
		shell: "exec_command", input: `{"cmd":%s,"login":false}`,
	}
}

func crush(url string) agent {
	return agent{
		name: "Crush", program: "crush", args: []string{"run", "--quiet"},
		files: map[string]string{".config/crush/crush.json": fmt.Sprintf(`{
"options": {"disable_provider_auto_update": true, "disable_metrics": true},
"providers": {"scripted": {"type": "openai-compat", "base_url": %q, "api_key": %q,
  "models": [{"id": %[3]q, "name": %[3]q, "context_window": 1000000, "default_max_tokens": 64000}]}},
"models": {"large": {"provider": "scripted", "model": %[3]q}, "small": {"provider": "scripted", "model": %[3]q}}
}`, url, modeltest.Key, modeltest.Model)},
		shell: "bash", input: `{"command":%s,"description":"Count"}`,
	}
}

func pi(url string) agent {
	return agent{
		name: "pi", program: "pi", args: []string{"--provider", "scripted", "--model", modeltest.Model, "--print"},
		env: []string{"PI_OFFLINE=1"},
		files: map[string]string{".pi/agent/models.json": fmt.Sprintf(`{
"providers": {"scripted": {"api": "openai-completions", "baseUrl": %q, "apiKey": %q,
  "models": [{"id": %q, "contextWindow": 1000000, "maxTokens": 64000}]}}
}`, url, modeltest.Key, modeltest.Model)},
		shell: "bash", input: `{"command":%s}`,
	}
}

func openCode(url string) agent {
	return agent{
		name: "OpenCode", program: "opencode", args: []string{"run"},
		env: []string{"OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1"},
		files: map[string]string{".config/opencode/opencode.json": fmt.Sprintf(`{
"autoupdate": false, "share": "disabled", "permission": "allow", "model": "scripted/%s",
"provider": {"scripted": {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": %q, "apiKey": %q},
  "models": {%[1]q: {"limit": {"context": 1000000, "output": 64000}}}}}
}`, modeltest.Model, url, modeltest.Key)},
		shell: "bash", input: `{"command":%s,"description":"Count"}`,
	}
}
