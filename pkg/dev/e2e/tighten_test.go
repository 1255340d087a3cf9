package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

// The edit is made while a sub-task waits for the model, its parent waits for it, and a prompt waits in the queue.
// Each then writes the file that its prompt names.
func TestAStricterSettingHoldsForWorkThatIsUnderWay(t *testing.T) {
	t.Parallel()
	const allows = "run.approval_mode = 'allow'\n"
	const boss, helper = "[agents.boss]\n", "[agents.helper]\n"
	const noWriting, plans, poor = "tools = ['delegate']\n", "approval_mode = 'deny'\n", "budget.run_tokens = 1\n"
	for name, c := range map[string]struct {
		config, agents string
		chosen         v1.ApprovalMode
		written        string
	}{
		"nothing":              {agents: boss + helper, written: "sub active queued"},
		"the budget":           {config: allows + "run.budget.run_tokens = 1", agents: boss + helper, written: "sub queued"}, // one call may pass it
		"the agent's budget":   {agents: boss + poor + helper, written: "sub queued"},
		"the mode":             {config: "run.approval_mode = 'deny'", agents: boss + helper},
		"the agent's mode":     {agents: boss + plans + helper},
		"the agent's tools":    {agents: boss + noWriting + helper},
		"the sub-task's mode":  {agents: boss + helper + plans, written: "active queued"},
		"the sub-task's tools": {agents: boss + helper + noWriting, written: "active queued"},
		"a mode that was chosen": {
			config: "run.approval_mode = 'deny'", agents: boss + helper, chosen: v1.ApprovalMode_APPROVAL_MODE_ALLOW, written: "sub active queued",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			began, edited := make(chan struct{}, 1), make(chan struct{})
			h, _ := pt.WithModel(t, func(r modeltest.Request) modeltest.Turn {
				prompt, step := r.LastUserText[strings.LastIndex(r.LastUserText, "\n")+1:], r.Step
				if prompt == "active" {
					step--
				}
				switch {
				case step < 0:
					return pt.Call("delegate", "prompt", "sub", "agent", "helper")
				case step > 0:
					return pt.Say("Done.")
				case prompt == "sub":
					began <- struct{}{}
					select {
					case <-edited:
					case <-t.Context().Done():
					}
				}
				return pt.Call("write_file", "path", prompt, "content", prompt+" ")
			})
			agents := filepath.Join(h.Dir, "agents.toml")
			h.Configure(allows)
			h.Write(agents, boss+helper)
			client, ctx := h.Client(), t.Context()
			var last *v1.Run
			for _, prompt := range []string{"active", "queued"} {
				last = must(client.StartRun(ctx, &v1.RunRequest{SessionKey: "k", Workspace: h.Workspace, Agent: "boss", Prompt: prompt, ApprovalMode: c.chosen}))
			}
			pt.Eventually(t, "the sub-task", func() bool { return len(began) == 1 })
			if c.config != "" {
				h.Configure(c.config)
			}
			h.Write(agents, c.agents)
			close(edited)
			for _, err := range client.FollowRun(ctx, last.Id, 0) {
				must(0, err)
			}
			if got := strings.TrimSpace(h.Read("sub") + h.Read("active") + h.Read("queued")); got != c.written {
				t.Errorf("%q wrote, want %q", got, c.written)
			}
		})
	}
}
