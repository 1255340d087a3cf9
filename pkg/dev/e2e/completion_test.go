package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/ui/tui/tmuxtest"
)

func TestTabCompletesInEachShellAndRunsNothing(t *testing.T) {
	t.Parallel()
	for shell, c := range map[string]struct{ start, file, load string }{
		"bash": {"bash --norc", "palyra.bash", "source ../palyra.bash"},
		"zsh":  {"zsh -f", "_palyra", "fpath=(${PWD:h} $fpath); autoload compinit; compinit -u -D"},
		"fish": {"fish --no-config", "palyra.fish", "set fish_autosuggestion_enabled 0; source ../palyra.fish"},
	} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			pt.Program(t, "tmux")
			pt.Program(t, shell)
			h := pt.New(t)
			h.Write("../"+c.file, h.OK("completion", shell))
			h.Write("report.html", "kept")
			// Or fish would start indexing the manual pages in the background.
			h.Write("../user/.local/share/fish/generated_completions/none", "")
			term := tmuxtest.Start(h.Workspace, append(h.Env, onPath(h)), 200, 40, c.start+"; echo ENDED; read line")
			defer term.Close()
			term.Type(c.load + "; echo loaded | tr a-z A-Z\r")
			term.Await("LOADED")
			for typed, want := range map[string]string{
				"palyra sess\troll\t--files\t":             "palyra sessions rollback --files-only",
				"palyra agent run --approval-m\tde\t":      "palyra agent run --approval-mode deny",
				"palyra -o js\tagent run --attach repo\t":  "palyra -o json agent run --attach report.html",
				"palyra canvas export > report.html --o\t": "palyra canvas export > report.html --output",
			} {
				term.Type(typed)
				term.Await(want)
				term.Press("C-u")
				term.Until("an empty line", func(screen string) bool { return !strings.Contains(screen, want) })
			}
			term.Type("exit\r") // so that it has written its history before the folder goes
			term.Await("ENDED")
			if term.Err != nil || h.Read("report.html") != "kept" || h.PID() != 0 {
				t.Errorf("%v; the file holds %q, and the daemon is %d", term.Err, h.Read("report.html"), h.PID())
			}
		})
	}
}

// onPath returns a PATH on which a shell finds the binary as palyra.
func onPath(h *pt.Home) string {
	bin := filepath.Join(h.Workspace, "..", "bin")
	must(0, os.MkdirAll(bin, 0o755))
	must(0, os.Symlink(h.Binary, filepath.Join(bin, "palyra")))
	return "PATH=" + bin + string(os.PathListSeparator) + os.Getenv("PATH")
}
