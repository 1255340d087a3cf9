package e2e

import (
	"os"
	"os/exec"
	"testing"

	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

func TestTheStubsExamplesCompleteARun(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("starts a JVM")
	}
	rust, classpath := os.Getenv("PALYRA_TEST_RUST_EXAMPLE"), os.Getenv("PALYRA_TEST_KOTLIN_CLASSPATH")
	pt.Need(t, rust != "" && classpath != "", "the examples that .ci/stubs.sh builds")
	for language, command := range map[string][]string{"Rust": {rust}, "Kotlin": {"java", "-cp", classpath, "palyra.example.RunKt"}} {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			h, _ := pt.WithModel(t, modeltest.ByStep(pt.Call("write_file", "path", "allowed", "content", "x"), pt.Shell("echo x > denied"), pt.Say("All done.")))
			w := webOf(t, h)
			cmd := exec.CommandContext(t.Context(), command[0], append(command[1:], "go")...)
			cmd.Dir, cmd.Env = h.Workspace, append(h.Env, "PALYRA_URL="+w.url, "PALYRA_TOKEN="+w.token)
			if r := h.Launch(cmd).Finish(); r.Code != 0 || r.Stdout != "All done.\n" || h.Read("allowed") != "x" || h.Read("denied") != "" {
				t.Error(r)
			}
		})
	}
}
