package chat

import (
	"strings"
	"testing"

	"github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

func TestAPromptMayBeginWithAPathButATypoIsRefused(t *testing.T) {
	t.Parallel()
	h, _ := palyratest.WithModel(t, modeltest.ByStep(palyratest.Say("Fine.")))
	h.Write(".claude/commands/ship.md", "Ship it.")
	h.Write("Models/a.txt", "")
	c := &Chat{Client: h.Client(), Workspace: h.Workspace}
	for line, refusal := range map[string]string{
		"/tmp is full":            "",
		"/tmp":                    "",
		"/tmp: full":              "",
		"/no/such/folder":         "",
		"/index.html":             "",
		"/Models needs a README":  "",
		"/checkout returns a 500": "",
		"/ship":                   "",
		"/compcat":                "did you mean /compact?",
		"/compat keep the tests":  "did you mean /compact?",
		"/shipp it to staging":    "did you mean /ship?",
		"/plam how to do it":      "did you mean /plan?",
		"/nonsense":               "there is no command /nonsense",
		"/deploy prod":            "there is no command /deploy",
		"/":                       "there is no command /;",
	} {
		if err := c.CheckOwn(t.Context(), line); (err == nil) != (refusal == "") || err != nil && !strings.Contains(err.Error(), refusal) {
			t.Errorf("%q: got %v, want %q", line, err, refusal)
		}
	}
}
