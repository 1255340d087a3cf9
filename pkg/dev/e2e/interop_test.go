package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	pt "github.com/palyra/palyra/pkg/dev/palyratest"
)

// nodeProject returns a copy of testdata/interop with its packages, which .ci/setup.d/node.sh installs.
func nodeProject(t *testing.T) string {
	if testing.Short() {
		t.Skip("it starts Node")
	}
	modules := os.Getenv("PALYRA_TEST_NODE_MODULES")
	pt.Need(t, modules != "", "the npm packages that .ci/setup.d/node.sh installs")
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/interop")); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(modules, filepath.Join(dir, "node_modules")); err != nil {
		t.Fatal(err)
	}
	return dir
}

// runNode runs a script that checks the binary, and returns what it printed.
func runNode(t *testing.T, h *pt.Home, project, script string, args ...string) string {
	t.Helper()
	cmd := exec.Command(pt.Program(t, "node"), append([]string{filepath.Join(project, script)}, args...)...)
	cmd.Env, cmd.Dir = h.Env, h.Workspace
	got := h.Launch(cmd).Finish()
	if got.Code != 0 {
		t.Fatal(got)
	}
	return got.Stdout
}

func TestInteropScriptsAreWellTyped(t *testing.T) {
	t.Parallel()
	project := nodeProject(t)
	runNode(t, pt.New(t), project, "node_modules/typescript/bin/tsc", "--project", project)
}

func TestInteropOfficialACPClient(t *testing.T) {
	t.Parallel()
	project := nodeProject(t)
	h, _ := pt.WithModel(t, bridgeScript(make(chan struct{})))
	contains(t, "the editor's report", runNode(t, h, project, "editor.ts", h.Binary), "messages fit the schema")
}

func TestInteropOfficialMCPClientOnAnOldRevisionAndTheNewest(t *testing.T) {
	t.Parallel()
	project := nodeProject(t)
	h, _ := pt.WithModel(t, bridgeScript(make(chan struct{})))
	h.Configure(askFirst)
	got := runNode(t, h, project, "client.ts", h.Binary, serveMCPOverHTTP(t, h), h.OK("daemon", "token"))
	contains(t, "the client's report", got, "stdio 2024-11-05", "stdio 2026-07-28", "http 2025-03-26", "http 2026-07-28")
}

func TestInteropAgentCallsServerEverything(t *testing.T) {
	t.Parallel()
	server := filepath.Join(nodeProject(t), "node_modules/@modelcontextprotocol/server-everything/dist/index.js")
	h, model := pt.WithModel(t, bridgeScript(nil))
	h.OK("mcp", "add", "everything", "--", "node", server, "stdio")
	for call, want := range map[string]string{
		`echo {"message":"ping"}`: "Echo: ping", `get-sum {"a":2,"b":40}`: "42", `get-sum {"a":"two"}`: "Error", `get-tiny-image {}`: "image",
	} {
		contains(t, call, h.OK("agent", "run", "--approval-mode", "allow", "--prompt", "call mcp_everything_"+call), want)
	}
	images := 0
	for _, r := range model.Requests() {
		images += r.Messages[len(r.Messages)-1].Images
	}
	if contains(t, "the first request", string(model.Requests()[0].Body), "mcp_everything_get-sum"); images != 1 {
		t.Errorf("the model saw %d images, want 1", images)
	}
}
