package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

// reader is someone who tries one page's examples, in order, in a fresh home.
type reader struct {
	*pt.Home
	// addresses are pairs of an address in the docs, and the server of this test that stands for it.
	addresses []string
}

func newReader(t *testing.T, topic string) *reader {
	server := modeltest.NewFunc(t, func(r modeltest.Request) modeltest.Turn {
		switch {
		case summarizing(r) || r.Step > 0:
			return pt.Say("Done.")
		case strings.HasPrefix(r.LastUserText, "Chart"):
			return onDemand("canvas", `"title":"Builds","content":"# Builds"`)
		}
		return pt.Call("write_file", "path", "NOTES.md", "content", r.LastUserText)
	})
	r := &reader{Home: pt.New(t)}
	r.Env = append(append(r.Env, server.Environ(modeltest.Anthropic)...), onPath(r.Home), "GIT_CONFIG_NOSYSTEM=1")
	r.Configure(fmt.Sprintf("providers.anthropic.base_url = %q\n", server.URL))
	r.addresses = []string{"127.0.0.1:7420", strings.TrimPrefix(r.Client().URL(), "http://")}
	r.prepare(t, topic)
	return r
}

// prepare gives the reader what a page takes for granted.
func (r *reader) prepare(t *testing.T, topic string) {
	switch topic {
	case "approvals":
		for _, key := range []string{"one", "two"} {
			r.Fails(4, "", in(key, "--approval-mode", "ask", "--approval-timeout", "1ms", "Take notes")...)
		}
	case "browser":
		shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = fmt.Fprint(w, `<!doctype html><title>Shop</title><form><input aria-label=User><input aria-label=Password type=password><button>Log in</button></form>`)
		}))
		t.Cleanup(shop.Close)
		r.addresses = append(r.addresses, "localhost:3000", shop.Listener.Addr().String())
	case "canvas":
		r.OK("agent", "run", "Chart the builds")
	case "channels":
		hook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
		t.Cleanup(hook.Close)
		r.addresses = append(r.addresses, "https://hooks.example.com", hook.URL)
	case "mcp":
		r.Write("../user/.cursor/mcp.json", fmt.Sprintf(`{"mcpServers": {"tracker": {"command": %q, "args": ["mcp-fixture", "plain"]}}}`, must(os.Executable())))
	case "memory":
		r.Write("../user/notes/home.md", "# Home\nThe dog is Biscuit.\n")
	case "parallel":
		pt.Program(t, "git")
		inWorkspace(t, r.Home, "git init -q; git -c user.name=a -c user.email=a@example.invalid commit -q --allow-empty -m first")
	case "secrets":
		r.Write("deploy.token", "example-deploy-token\n")
		r.Write("spare.key", "example-spare-key\n")
		r.OK("agents", "create", "release")
	case "sessions":
		r.Write("screenshot.png", string(must(os.ReadFile(filepath.Join(pt.Root(), "docs", "tui.png")))))
		git := exec.Command(pt.Program(t, "git"), "init", "--quiet")
		git.Dir, git.Env = r.Workspace, r.Env
		must(git.Output())
		for i := range 3 {
			r.OK(in("review", fmt.Sprint("An earlier turn, number ", i))...)
		}
	}
}

// try runs blocks in one shell, which stops at the first failure.
func (r *reader) try(t *testing.T, blocks []block) {
	local := strings.NewReplacer(r.addresses...)
	script := "set -euo pipefail\ntrap 'echo \"FAILED: $BASH_COMMAND\" >&2' ERR\n"
	var shown []string
	for _, b := range blocks {
		commands, output := b.script()
		rest := regexp.MustCompile(`127\.0\.0\.1:7420|localhost:3000|https://hooks\.example\.com|"url": "[^"]*"`).ReplaceAllString(commands, "")
		if outside := regexp.MustCompile(`https?://[\w\[]|:\d{4}\b|\bnpx\b|daemon install|models pull|auth login`).FindString(rest); outside != "" {
			t.Fatalf("%q would reach beyond this test's servers; mark the block as not run:\n%s", outside, commands)
		}
		script, shown = script+local.Replace(commands), append(shown, output...)
	}
	cmd := r.Command("-c", script)
	cmd.Path = pt.Program(t, "bash")
	cmd.Args[0] = "bash"
	result := r.Launch(cmd).Finish()
	// curl exits with 0 whatever the daemon answers, and a Connect error has a code.
	if result.Code != 0 || strings.Contains(result.Stdout, `{"code":`) {
		t.Fatalf("%v\n%s", result, result.Stderr[max(0, len(result.Stderr)-600):])
	}
	for _, line := range shown {
		line, _, _ = strings.Cut(local.Replace(line), "…")
		contains(t, "the output", result.Stdout+result.Stderr, line)
	}
}

// programsFor returns what a block needs besides bash and palyra.
func programsFor(t *testing.T, b block) (programs []string) {
	script, _ := b.script()
	for _, words := range commandsIn(t, script) {
		if slices.Contains([]string{"curl", "grpcurl", "jq", "git"}, words[0]) {
			programs = append(programs, words[0])
		} else if words[0] == "palyra" && slices.Contains(words, "browser") {
			programs = append(programs, "chromium")
		}
	}
	return programs
}

func TestDocsShellExamplesRun(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("runs a hundred commands")
	}
	for _, p := range pages(t) {
		blocks := slices.DeleteFunc(p.blocks, func(b block) bool { return b.notRun != "" || b.language != "sh" && b.language != "console" })
		if len(blocks) == 0 {
			continue
		}
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			missing := ""
			for i, b := range blocks {
				for _, program := range programsFor(t, b) {
					if _, err := exec.LookPath(program); missing == "" && err != nil {
						missing, blocks = program, blocks[:i]
					}
				}
			}
			newReader(t, p.name).try(t, blocks)
			pt.Need(t, missing == "", missing+" for the rest of the page")
		})
	}
}

func TestDocsTOMLExamplesAreAccepted(t *testing.T) {
	t.Parallel()
	checked := 0
	for _, p := range pages(t) {
		for _, b := range p.blocks {
			if b.language != "toml" {
				continue
			}
			checked++
			h, file := pt.New(t), "config.toml"
			if strings.Contains(b.text, "[agents.") {
				file = "agents.toml"
			}
			h.Write(filepath.Join(h.Dir, file), b.text)
			if r := h.Run("config", "validate"); r.Code != 0 {
				t.Errorf("%s: %v", p.name, r)
			}
		}
	}
	if checked < 8 {
		t.Errorf("only %d examples were found", checked)
	}
	lacks(t, "the manual", pt.New(t).OK("docs", "nodes"), "<!--")
}
