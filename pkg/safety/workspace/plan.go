package workspace

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/store"
)

// Action is what a rollback does about a path.
type Action string

// The first four actions change the path. The others leave it alone.
const (
	Restore     Action = "restore"
	Delete      Action = "delete"
	Recreate    Action = "recreate"
	Rename      Action = "rename"
	Conflict    Action = "conflict"
	NotCaptured Action = "not captured"
)

func (a Action) acts() bool { return a != Conflict && a != NotCaptured }

// Plan is a preview of a rollback. Apply needs only its first four fields.
type Plan struct {
	Session, Checkpoint ids.ID
	Force               bool
	// Digest changes if anything that the rollback would do does.
	Digest string
	// Steps is in order of path.
	Steps []Step
	// Notes say what else the user should know.
	Notes []string
}

// Step is what a rollback does about one path, or about many in one folder.
type Step struct {
	// Path is absolute. From is where a Rename takes it from.
	Path, From string
	Action     Action
	Folder     bool
	// Count, if set, is how many paths the step stands for. Path is then their folder.
	Count int
	// Reason says why the path is left alone, or what force overrides.
	Reason string
	// Diff leads from the path as it is to the path as it was.
	Diff

	step *step
}

// A step is the way back for one item.
type step struct {
	*item
	action Action
	reason string
	// at is the item's present path.
	at       string
	from, to state
	// lifted means that it goes back to its home as it is, by a rename.
	lifted bool
	// foreign means that what is there now may be someone else's.
	foreign bool
}

// vacates reports whether a step, which may be nil, leaves its item's slot empty.
func (st *step) vacates() bool {
	return st != nil && st.action.acts() && (st.to.kind == absent || st.moved())
}

// fills reports whether a step, which may be nil, leaves something in its item's home.
func (st *step) fills() bool { return st != nil && st.action.acts() && st.to.kind != absent }

// removes reports whether what is there now has to go, before anything can be made.
func (st *step) removes() bool {
	if st.from.kind == absent || st.lifted {
		return false
	}
	return st.to.kind == absent || st.moved() || (st.from.kind == folder) != (st.to.kind == folder)
}

// targetPath returns where an item will be after the rollback.
func (it *item) targetPath() string {
	return it.pathBy(func(it *item) slot {
		if it.step.fills() || it.displaced {
			return it.home
		}
		return it.slot
	})
}

// Plan says what rolling a session's files back to a checkpoint would do. It changes
// nothing. Force overrides others' edits, but never removes a folder that holds other
// files, nor deletes what may be the only copy of something.
func (s *Store) Plan(ctx context.Context, session, checkpoint ids.ID, force bool) (*Plan, error) {
	plan := &Plan{Session: session, Checkpoint: checkpoint, Force: force}
	err := s.flushed(ctx, session, func() error {
		p, err := s.plan(ctx, plan)
		if err != nil {
			return err
		}
		plan.Digest = p.digest(plan)
		plan.Steps = p.list()
		d := differ{ctx: ctx, s: s}
		for i, listed := range plan.Steps {
			if st := listed.step; st != nil {
				if plan.Steps[i].Diff, err = d.diff(st.item, side{st.from, st.at}, side{state: st.to}); err != nil {
					return err
				}
			}
		}
		plan.Notes, err = p.notes()
		return err
	})
	if err != nil {
		return nil, err
	}
	return plan, nil
}

func (s *Store) plan(ctx context.Context, plan *Plan) (*planner, error) {
	if plan.Checkpoint == "" {
		return nil, ErrNotFound
	}
	h, cp, err := s.since(ctx, plan.Session, plan.Checkpoint)
	if err != nil {
		return nil, err
	}
	p := s.newPlanner(ctx, h, cp)
	p.forces = func(state) bool { return plan.Force }
	return p, p.run()
}

// digest leaves out what a job is still changing: the rollback stops it, and takes back all that it did.
func (p *planner) digest(plan *Plan) string {
	sum := sha256.New()
	fmt.Fprintln(sum, plan.Session, plan.Checkpoint, plan.Force)
	for _, st := range p.steps {
		if len(p.jobsAt(st.item)) > 0 {
			continue
		}
		fmt.Fprintf(sum, "%q %s\n", st.at, st.action)
		if st.action.acts() { // a file that is left alone may go on changing, as a log does
			fmt.Fprintln(sum, st.from.kind, st.from.mode, st.from.version(), st.to.sum)
		}
	}
	return hex.EncodeToString(sum.Sum(nil)[:16])
}

// list returns the steps for people.
func (p *planner) list() []Step {
	all := make([]Step, len(p.steps))
	for i, st := range p.steps {
		all[i] = Step{Path: st.targetPath(), Action: st.action, Folder: cmp.Or(st.to.kind, st.from.kind) == folder, Reason: st.reason, step: st}
		switch {
		case st.action == Rename:
			all[i].From = st.at
		case st.action == Delete:
			all[i].Path = st.at
		case st.from.kind == absent && st.moved():
			all[i].Path = st.homePath()
		}
	}
	all = summarize(all, true)
	slices.SortStableFunc(all, func(a, b Step) int { return cmp.Compare(a.Path, b.Path) })
	return all
}

// JobsNote is a rollback's note on the jobs that it stops.
const JobsNote = "The background jobs that these turns began, or that have been changing these files, are stopped."

func (p *planner) notes() (notes []string, err error) {
	if len(p.jobsInTheWay()) > 0 {
		notes = append(notes, JobsNote)
	}
	notes = append(notes, p.repositoryNotes()...)
	var lost int64
	for _, st := range p.steps {
		if st.action.acts() && !st.foreign && st.generated == nil && st.destroys() {
			lost += st.from.size
		}
	}
	if lost > keptAnyway && p.s.room.admit(p.ctx, lost, false) != kept {
		notes = append(notes, fmt.Sprintf("The session's own %s that this replaces do not all fit in checkpoints.quota, so the rollback cannot wholly be undone.", size(lost)))
	}
	const most = 20
	uncovered, err := store.All(p.ctx, p.s.db, store.Column[string], `SELECT root || '/' || path FROM workspace_baseline
		WHERE root IN (SELECT root FROM workspace_users WHERE session = ? AND used >= ?) AND substr(state, 1, 1) = x'02' AND substr(state, 2, 1) != x'00'
		ORDER BY length(path), path LIMIT ?`, p.since.Session, p.since.Created.UnixNano(), most)
	if len(uncovered) > 0 {
		notes = append(notes, "What unsupervised commands did in these folders is not covered: "+strings.Join(uncovered, ", "))
	}
	return notes, err
}

// destroys reports whether the content that is there now is lost by the step.
func (st *step) destroys() bool {
	return st.from.hasContent() && st.to.keeping != untouched && (st.to.kind != st.from.kind || !st.from.sameContent(st.to))
}
