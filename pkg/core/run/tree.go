package run

import (
	"context"
	"maps"
	"slices"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/safety/approval"
	"github.com/palyra/palyra/pkg/store"
)

// A sub-task is a run with a parent, in a session of its own. Whatever must reach
// all of a run's work (abort, rollback, delete, usage) finds it through tree.

// selectBare leaves out the request, which may be megabytes. Load a run again to change it.
const selectBare = "SELECT position, x'', record FROM runs "

// tree returns runs with all their descendants, ended ones too, each after its parent.
func tree(ctx context.Context, q store.Querier, roots ...*record) ([]*record, error) {
	all := slices.Clone(roots)
	for generation := roots; len(generation) > 0; {
		var err error
		if generation, err = childrenOf(ctx, q, generation...); err != nil {
			return nil, err
		}
		all = append(all, generation...)
	}
	return all, nil
}

// childrenOf returns the sub-tasks that these runs started themselves.
func childrenOf(ctx context.Context, q store.Querier, parents ...*record) (children []*record, _ error) {
	isParent := map[ids.ID]bool{}
	earliest := map[ids.ID]int64{} // by session
	for _, r := range parents {
		isParent[r.id()] = true
		if first, known := earliest[r.session()]; !known || r.position < first {
			earliest[r.session()] = r.position
		}
	}
	for _, id := range slices.Sorted(maps.Keys(earliest)) {
		below, err := store.All(ctx, q, scanRecord, selectBare+
			"WHERE session IN (SELECT id FROM sessions WHERE parent = ? AND parent != '') AND +position > ? ORDER BY +position", id, earliest[id])
		if err != nil {
			return nil, err
		}
		for _, r := range below {
			if isParent[ids.Of(r.ParentId)] {
				children = append(children, r)
			}
		}
	}
	return children, nil
}

func idsOf(runs []*record) []ids.ID {
	all := make([]ids.ID, len(runs))
	for i, r := range runs {
		all[i] = r.id()
	}
	return all
}

// EndJobs stops the background jobs of these runs and of all their sub-tasks, and
// waits for them. A run that no longer exists is passed over.
func (m *Manager) EndJobs(ctx context.Context, runs ...ids.ID) error {
	var roots []*record
	for _, id := range runs {
		found, err := store.All(ctx, m.cfg.DB, scanRecord, selectBare+"WHERE id = ?", id)
		if err != nil {
			return err
		}
		roots = append(roots, found...)
	}
	all, err := tree(ctx, m.cfg.DB, roots...)
	m.cfg.EndJobs(idsOf(all)...)
	return err
}

// Family returns a session's id, and after it those of the sessions that its
// sub-tasks ran in, parents first.
func (m *Manager) Family(ctx context.Context, id ids.ID) ([]ids.ID, error) {
	family := []ids.ID{id}
	known := map[ids.ID]bool{id: true}
	// Each session is searched in its turn, as a person may have sent a sub-task's session more prompts.
	for i := 0; i < len(family); i++ {
		runs, err := store.All(ctx, m.cfg.DB, scanRecord, selectBare+"WHERE session = ?", family[i])
		if err == nil {
			runs, err = tree(ctx, m.cfg.DB, runs...)
		}
		if err != nil {
			return nil, err
		}
		for _, r := range runs {
			if !known[r.session()] {
				known[r.session()] = true
				family = append(family, r.session())
			}
		}
	}
	return family, nil
}

// eachSubtask calls visit with each descendant of r that has not ended, as it is by then.
func eachSubtask(tx *store.Tx, r *record, visit func(*record) error) error {
	all, err := tree(context.Background(), tx, r)
	if err != nil {
		return err
	}
	for _, bare := range all[1:] {
		if Ended(bare.State) {
			continue
		}
		subtask, err := load(tx, bare.id())
		if err == nil {
			err = visit(subtask)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *states) abortSubtasks(tx *store.Tx, r *record) error {
	return eachSubtask(tx, r, func(subtask *record) error { return s.abortOne(tx, subtask) })
}

// resume wakes a parked run, and the sub-tasks that it is parked for.
func (s *states) resume(tx *store.Tx, r *record) error {
	if err := s.wake(tx, r, nil); err != nil {
		return err
	}
	return eachSubtask(tx, r, func(subtask *record) error {
		if subtask.State != parked {
			return nil
		}
		return s.wake(tx, subtask, nil)
	})
}

// wakeParent wakes r's parent if that is parked for r, and not for a reason of its own or of another sub-task.
func (s *states) wakeParent(tx *store.Tx, r *record, decision *v1.ToolDecision, parkedFor func(parent *record) bool) error {
	if r.ParentId == nil {
		return nil
	}
	parent, err := load(tx, ids.Of(r.ParentId))
	if err != nil || !isParked(parent) || !parkedFor(parent) {
		return err
	}
	return s.wake(tx, parent, decision)
}

func isParked(r *record) bool { return r.State == waiting || r.State == parked }

// isStale reports a run that a restart has parked, as it had been silent for long.
func isStale(r *record) bool { return r.Reason == v1.StopReason_STOP_REASON_STALE }

// parkedChild returns a parked sub-task of r, or nil. With detached it is one in the background, and else one that r waits on.
func parkedChild(q store.Querier, r *record, detached bool) (*record, error) {
	children, err := childrenOf(context.Background(), q, r)
	for _, child := range children {
		if isParked(child) && r.awaitsReport(child.id()) == detached {
			return child, err
		}
	}
	return nil, err
}

// parkWithChild parks a run for the same reason as a sub-task of it, and shows that
// one's question as its own. The others go on. If none is parked any more, so does the run.
func (s *states) parkWithChild(tx *store.Tx, r *record, detached bool) error {
	child, err := parkedChild(tx, r, detached)
	if err != nil {
		return err
	}
	if child == nil {
		tx.OnCommit(func() { s.crew.launch(r.id()) })
		return nil
	}
	if child.State == parked {
		message := strings.ReplaceAll(child.Message, string(child.session()), string(r.session()))
		return s.set(tx, r, status{parked, child.Reason, message})
	}
	a, err := approval.Find(tx, ids.Of(child.ApprovalId))
	if err != nil {
		return err
	}
	return s.waitFor(tx, r, a, &v1.RunStreamEvent{Event: &v1.RunStreamEvent_ApprovalRequest{ApprovalRequest: a.Request}})
}
