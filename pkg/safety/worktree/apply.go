package worktree

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/palyra/palyra/pkg/base/fault"
)

// Order says how an apply, or its undoing, is to be done.
type Order struct {
	// Preview changes nothing.
	Preview bool
	// Digest, if set, is that of a Plan that must still hold.
	Digest string
	// Guard may be nil.
	Guard Guard
}

// Apply merges the work into the source as that now is. If the plan has a conflict, nothing changes.
func (c *Copy) Apply(ctx context.Context, o Order) (*Plan, error) {
	unlock, err := c.holdSource(ctx, o.Guard)
	if err != nil {
		return nil, err
	}
	defer unlock()
	work, err := c.work(ctx)
	if err != nil {
		return nil, err
	}
	steps, err := c.merge(ctx, work, c.Tree, c.Source)
	if err != nil {
		return nil, err
	}
	for i, st := range steps {
		if c.isMarked(ctx, st.wanted) {
			steps[i].conflict = stillMarked
		}
	}
	return c.carry(ctx, o, steps, transfer{Target: c.Source, Rebases: work})
}

const stillMarked = "it still has conflict markers"

func (c *Copy) isMarked(ctx context.Context, ch change) bool {
	if !slices.Contains(c.record.Marked, ch.Path) {
		return false
	}
	data, _, _ := c.text(ctx, c.Tree, ch.Path, ch.To)
	return hasMarkers(data)
}

// Undo takes the latest apply out of the source again, and leaves what else has changed there since.
// The work then counts as not applied. If the plan has a conflict, nothing changes.
func (c *Copy) Undo(ctx context.Context, o Order) (*Plan, error) {
	unlock, err := c.holdSource(ctx, o.Guard)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if len(c.record.Applies) == 0 {
		return nil, fault.State("nothing of this session has been applied to %s, so there is no apply to undo", c.Source)
	}
	last := c.record.Applies[len(c.record.Applies)-1]
	steps, err := c.merge(ctx, reversed(last.Writes), "", c.Source)
	if err != nil {
		return nil, err
	}
	return c.carry(ctx, o, steps, transfer{Target: c.Source, Rebases: reversed(last.Rebases), Undoes: true})
}

// Applied returns the files that the applies which still stand have changed.
func (c *Copy) Applied() (paths []string) {
	for _, t := range c.record.Applies {
		for _, w := range t.Writes {
			paths = append(paths, w.Path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func reversed(changes []change) []change {
	back := make([]change, len(changes))
	for i, ch := range changes {
		back[i] = change{Path: ch.Path, From: ch.To, To: ch.From}
	}
	return back
}

// holdSource keeps other copies from the source, and finishes what a crash has left unfinished.
func (c *Copy) holdSource(ctx context.Context, guard Guard) (unlock func(), err error) {
	if unlock, err = c.store.lock(ctx, c.Source, exclusive); err != nil {
		return nil, err
	}
	if err := c.Finish(ctx, guard); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

func (c *Copy) carry(ctx context.Context, o Order, steps []step, t transfer) (*Plan, error) {
	plan, err := c.plan(ctx, steps)
	switch {
	case err != nil || o.Preview:
		return plan, err
	case o.Digest != "" && o.Digest != plan.Digest:
		return nil, fault.State("files have changed since the preview, so nothing was done; preview it again")
	case plan.Conflicts > 0:
		return plan, nil
	}
	for _, st := range steps {
		if !st.From.same(st.To) {
			t.Writes = append(t.Writes, st.change)
		}
	}
	if t.Undoes { // the base is about to differ from files that a packed copy leaves out
		if err := c.unpackFrom(ctx); err != nil {
			return nil, err
		}
	}
	if err := c.begin(ctx, t); err != nil {
		return nil, err
	}
	return plan, c.Finish(ctx, o.Guard)
}

// Conflict is a file that an Update has left for the agent to settle.
type Conflict struct {
	// Path is relative to the top of the copy. Advice tells the agent what it will find there.
	Path, Advice string
}

// SetAside ends the name under which the agent's version of a file is kept, if it cannot have markers.
const SetAside = ".yours"

// Update merges what has changed in the source into the copy, and makes the source as it is now the base.
// Where the two disagree, neither side is lost.
func (c *Copy) Update(ctx context.Context) ([]Conflict, error) {
	unlock, err := c.holdSource(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if err := c.unpackFrom(ctx); err != nil {
		return nil, err
	}
	v, err := c.store.survey(ctx, c.Source)
	if err != nil {
		return nil, err
	}
	work, err := c.work(ctx)
	if err != nil {
		return nil, err
	}
	news, err := c.news(ctx, v, work)
	if err != nil {
		return nil, err
	}
	steps, err := c.merge(ctx, news, c.Source, c.Tree)
	if err != nil {
		return nil, err
	}
	t := transfer{Target: c.Tree}
	var conflicts []Conflict
	for _, ch := range work {
		if c.isMarked(ctx, ch) {
			conflicts = append(conflicts, Conflict{ch.Path, stillMarked})
		}
	}
	for _, st := range steps {
		if advice := c.take(&t, st); advice != "" {
			conflicts = append(conflicts, Conflict{st.Path, advice})
		}
	}
	for _, ch := range work { // the agent's files are kept before any gets markers
		if err := c.keep(c.Tree, ch.Path, ch.To); err != nil {
			return nil, err
		}
	}
	if len(v.repositories) > 0 && v.repositories[0].rel == "." {
		c.record.Commit = v.repositories[0].commit
	}
	if err := c.begin(ctx, t); err != nil {
		return nil, err
	}
	return conflicts, c.Finish(ctx, nil)
}

// news returns how the source differs from the base, at its own paths and at those of the work.
func (c *Copy) news(ctx context.Context, v *survey, work []change) (changes []change, _ error) {
	paths := slices.Clone(v.tracked)
	for rel := range c.record.Base {
		paths = append(paths, rel)
	}
	for _, ch := range work {
		paths = append(paths, ch.Path)
	}
	slices.Sort(paths)
	for _, rel := range slices.Compact(paths) {
		now, err := readAt(c.Source, rel, io.Discard)
		if err := cmp.Or(context.Cause(ctx), err); err != nil {
			return nil, err
		}
		if !now.hasContent() {
			now = entry{}
		}
		if was := c.record.Base[rel]; !now.same(was) {
			changes = append(changes, change{Path: rel, From: was, To: now})
		}
	}
	return changes, nil
}

// take adds a step of an Update to its transfer. If the agent must settle something, it returns what to tell it.
func (c *Copy) take(t *transfer, st step) (advice string) {
	users, agents := st.wanted.To, st.From
	if st.conflict != "" && (agents.Kind == folder || agents.Kind == obstacle) {
		return "the user has a file here, where you have a folder or need one; move yours elsewhere"
	}
	t.Rebases = append(t.Rebases, st.wanted)
	switch {
	case st.conflict == "":
	case !st.To.same(agents):
		c.record.Marked = append(c.record.Marked, st.Path)
		advice = "it has conflict markers"
	case users.Kind == absent:
		advice = "you changed it, and the user deleted it. Your version is there; delete it unless it is needed"
	case agents.Kind == absent:
		st.To = users
		advice = "you deleted it, and the user changed it. Their version is there; delete it again only if their change is kept elsewhere"
	default:
		st.To = users
		t.Writes = append(t.Writes, change{Path: st.Path + SetAside, To: agents})
		advice = "you both changed it, and it cannot be merged as text. It has the user's version, and yours is beside it with the ending " +
			SetAside + "; leave only one"
	}
	if !st.From.same(st.To) {
		t.Writes = append(t.Writes, st.change)
	}
	return advice
}
