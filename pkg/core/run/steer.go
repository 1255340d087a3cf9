package run

import (
	"slices"

	"google.golang.org/protobuf/proto"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/core/budget"
	"github.com/palyra/palyra/pkg/store"
)

// steers reports whether r is a queued prompt that the active run should take in.
func (r *record) steers(current *record) bool {
	return r.State == queued && r.Delivery == v1.Delivery_DELIVERY_STEER && r.asksOtherThan(current) == ""
}

// asksOtherThan names what r asked for that current would not honour, if anything.
// A prompt that is taken in gets the active run's settings, so such a one waits for
// a run of its own.
func (r *record) asksOtherThan(current *record) string {
	asked := r.stored.Request
	switch {
	case asked.ApprovalMode != v1.ApprovalMode_APPROVAL_MODE_UNSPECIFIED && r.ApprovalMode < current.ApprovalMode:
		return "a stricter approval mode"
	case asked.Agent != "" && r.Agent != current.Agent:
		return "another agent"
	case r.Agent == current.Agent && asked.Model != current.stored.Request.Model && r.Model != current.Model:
		return "another model"
	case !proto.Equal(budget.Lowest(current.Budget, r.Budget), current.Budget):
		return "a lower budget"
	case slices.ContainsFunc(r.stored.Roots, func(root string) bool {
		return len(asked.AddedFolders) > 0 && !slices.Contains(current.stored.Roots, root)
	}):
		return "another folder"
	case asked.Until != "" && asked.Until != current.stored.Request.Until:
		return "another goal"
	case asked.OutputSchema != "" && asked.OutputSchema != current.stored.Request.OutputSchema:
		return "another output schema"
	case asked.Unattended && !current.stored.Request.Unattended:
		return "a run that waits for nobody"
	case asked.Message.GetUntrusted(), asked.Notify != "" && asked.Notify != current.Notify, asked.Command || current.stored.Request.Command:
		return "a turn of its own"
	}
	return ""
}

// takeSteering moves the prompts that steer this run from the queue into its
// conversation, and reports whether there were any.
func (w *worker) takeSteering() (bool, error) {
	if !w.steered.Swap(false) {
		return false, nil
	}
	open, err := openRuns(w.cfg.DB, w.row.session())
	if err != nil || !slices.ContainsFunc(open, func(r *record) bool { return r.steers(w.row) }) {
		return false, err
	}
	if err := w.record.Refresh(); err != nil {
		return false, err
	}
	var taken []*v1.JournalEvent
	err = w.change(store.Synced, func(tx *store.Tx, me *record) (err error) {
		taken, err = w.states.merge(tx, me)
		return err
	})
	if err != nil {
		return false, err
	}
	w.record.view.Events = append(w.record.view.Events, taken...)
	return len(taken) > 0, nil
}

// merge ends the queued runs that steer current, and returns their prompts as current's.
func (s *states) merge(tx *store.Tx, current *record) (prompts []*v1.JournalEvent, _ error) {
	open, err := openRuns(tx, current.session())
	if err != nil || current.stored.AbortRequested {
		return nil, err
	}
	for _, r := range open {
		if !r.steers(current) {
			continue
		}
		r.MergedIntoId = current.Id
		prompts = append(prompts, promptEntry(current.id(), r))
		if err := s.set(tx, r, status{state: merged, message: "the active run took this prompt in"}); err != nil {
			return nil, err
		}
	}
	return prompts, s.cfg.Journal.Append(tx, current.session(), prompts...)
}
