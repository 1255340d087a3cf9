package e2e

import (
	"os"
	"path/filepath"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

// A process that closes any descriptor of a file loses its POSIX locks on it.
// Without them a second daemon would start on the same home.
func TestReadingThroughItsOwnHomeLeavesTheDaemonItsLocks(t *testing.T) {
	t.Parallel()
	for says, call := range map[string]modeltest.Turn{
		"Files not searched": pt.Call("search_files", "pattern", "needle"),
		"holds a lock":       pt.Call("read_file", "path", "palyra/palyra.db"),
	} {
		h, server := pt.WithModel(t, modeltest.ByStep(call, pt.Say("done")))
		c := h.Client()
		daemon := must(os.FindProcess(h.PID()))
		must(c.Gateway().Run(t.Context(), &v1.RunRequest{Prompt: "look", Workspace: filepath.Dir(h.Dir), ApprovalMode: v1.ApprovalMode_APPROVAL_MODE_ALLOW}))
		if contains(t, "the result", lastResult(server), says); h.PID() != daemon.Pid {
			t.Errorf("the daemon lost its lock (%v)", daemon.Kill())
		}
	}
}
