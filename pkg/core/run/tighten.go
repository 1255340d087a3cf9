package run

import (
	"cmp"
	"context"
	"fmt"

	"google.golang.org/protobuf/proto"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/core/agent"
	"github.com/palyra/palyra/pkg/core/budget"
	"github.com/palyra/palyra/pkg/core/gate"
	"github.com/palyra/palyra/pkg/core/session"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/tool"
)

// A run's mode, tools and budget are settled when its prompt is accepted. What is here holds it to
// the settings as they are now too. So an edit can take from a run, and never adds to it.

// agentNow returns an agent's present definition. It is nil, and limits nothing, for one that has been removed.
func (w *worker) agentNow(key string) *v1.AgentRecord {
	if key == "" {
		return nil
	}
	a, _ := w.cfg.Agents.Get(key)
	return a
}

// budgetNow returns the lowest of what the run was given, and what it would be given now.
func (w *worker) budgetNow() *v1.Budget {
	shared := w.cfg.Settings.Get().Run.Budget
	return budget.Lowest(w.row.Budget, w.agentNow(w.row.Agent).GetBudget(), &v1.Budget{RunTokens: shared.RunTokens, RunUsd: shared.RunUSD})
}

// keepsTool is gate.Scope.Keeps.
func (w *worker) keepsTool(name string) error {
	for _, key := range []string{w.row.Agent, w.row.Role} {
		if !tool.Selects(w.agentNow(key).GetTools(), name) {
			return fmt.Errorf("the user has taken the tool %s from the agent %s; go on without it", name, key)
		}
	}
	return nil
}

// modeNow returns r's mode, or the stricter one that the settings now give it. A mode that
// was chosen for the run at the top, or for its session, does not come from them.
func (w *worker) modeNow(q store.Querier, r *record) (v1.ApprovalMode, error) {
	mode := min(r.ApprovalMode, cmp.Or(w.agentNow(r.Role).GetApprovalMode(), r.ApprovalMode))
	if a := w.agentNow(r.Agent); a != nil {
		if usual := w.manager.places.usual(a); usual < mode {
			root, err := load(q, ids.Of(r.stored.RootRunId))
			if err != nil {
				return 0, err
			}
			s, err := session.Get(context.Background(), q, root.session())
			if err != nil {
				return 0, err
			}
			if cmp.Or(root.stored.Request.ApprovalMode, s.ApprovalMode) == v1.ApprovalMode_APPROVAL_MODE_UNSPECIFIED {
				mode = usual
			}
		}
	}
	if mode != r.ApprovalMode {
		mode, _ = w.manager.places.effectiveMode(mode, r.stored.Roots)
	}
	return mode, nil
}

// tightenMode gives the run's row the mode of modeNow, for followMode to take up.
func (w *worker) tightenMode() error {
	if mode, err := w.modeNow(w.cfg.DB, w.row); err != nil || mode == w.row.ApprovalMode {
		return err
	}
	w.moded.Store(true)
	return w.change(store.Synced, func(tx *store.Tx, r *record) error {
		mode, err := w.modeNow(tx, r) // the user may just have chosen one
		if err != nil || mode == r.ApprovalMode {
			return err
		}
		r.ApprovalMode = mode
		if err := r.save(tx); err != nil {
			return err
		}
		if err := w.states.append(tx, r, &v1.RunStreamEvent{Event: &v1.RunStreamEvent_Status{Status: proto.CloneOf(r.Run)}}); err != nil {
			return err
		}
		return w.states.append(tx, r, gate.Warning("the settings have changed, so the approval mode is now "+agent.ModeWord(mode)))
	})
}
