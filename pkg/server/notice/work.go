package notice

import (
	"fmt"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/text"
)

// Work returns the Markdown that follows the end of a run: how its check came out, and where the work in its copy is.
func Work(r *v1.Run) (said string) {
	if goal := r.Goal; goal.GetMet() {
		said = fmt.Sprintf("\n\nThe check passed in round %d.", goal.Rounds)
	} else if output := strings.TrimSpace(text.Tail(goal.GetOutput(), 500)); output != "" {
		said = "\n\nThe check printed:\n\n" + literal("", output)
	}
	if tests := r.Goal.GetChangedTestFiles(); len(tests) > 0 {
		said += "\n\nTests changed on the way:\n\n" + literal("", strings.Join(tests, "\n"))
	}
	if r.InWorktree {
		said += fmt.Sprintf("\n\nIt worked in a copy. `palyra sessions apply %s` shows that work, and applies it.", r.SessionId.GetUlid())
	}
	return said
}
