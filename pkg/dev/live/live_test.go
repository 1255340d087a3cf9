//go:build live

package live

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	pt "github.com/palyra/palyra/pkg/dev/palyratest"
)

func TestMain(m *testing.M) { pt.Main(m) }

// patience is for a model on two shared cores. It only ever ends a failing test.
const patience = 25 * time.Minute

func run(tb testing.TB, h *pt.Home, args ...string) pt.Result {
	ctx, cancel := context.WithTimeout(tb.Context(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, h.Binary, args...)
	cmd.Dir, cmd.Env = h.Workspace, h.Env
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) } // which aborts the run too
	cmd.WaitDelay = time.Minute
	return h.Launch(cmd).Finish()
}

// newHome is an empty home on default settings.
func newHome(tb testing.TB) *pt.Home {
	h := pt.New(tb)
	h.Env = slices.DeleteFunc(h.Env, func(entry string) bool { return strings.HasPrefix(entry, "PALYRA_DISCOVER=") })
	return h
}

func gguf(tb testing.TB) string {
	file := os.Getenv("PALYRA_TEST_LIVE_GGUF")
	pt.Need(tb, file != "", "PALYRA_TEST_LIVE_GGUF, an instruct model of 1.7B parameters or more")
	return file
}

func localModel(tb testing.TB) string {
	pt.Program(tb, "llama-server")
	return "local/" + gguf(tb)
}
