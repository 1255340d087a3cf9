package workspace

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path"
	"path/filepath"
	"slices"

	"github.com/palyra/palyra/pkg/ids"
	"github.com/palyra/palyra/pkg/rootfs"
	"github.com/palyra/palyra/pkg/store"
)

// Action is what a rollback does about a path.
type Action string

// The first three actions change the path. The others leave it alone.
const (
	Restore     Action = "restore"
	Delete      Action = "delete"
	Recreate    Action = "recreate"
	Conflict    Action = "conflict"
	NotCaptured Action = "not captured"
)

// Plan is a preview of a rollback. Apply needs only its first four fields.
type Plan struct {
	Session, Checkpoint ids.ID
	Force               bool
	// Digest changes if anything that the rollback would do does.
	Digest string
	// Steps is in order of path.
	Steps []Step
	// Unwatched lists some of the ignored folders. What commands did in them is
	// neither known nor undone.
	Unwatched []string
}

// Step is what a rollback does about one path.
type Step struct {
	// Path is absolute.
	Path   string
	Action Action
	Folder bool
	// Reason says why the path is left alone, or what force overrides.
	Reason string
	// Diff leads from the path as it is to the path as it was.
	Diff

	at       spot
	from, to state
}

func (st *Step) acts() bool { return st.Action != Conflict && st.Action != NotCaptured }

// Plan says what rolling a session's files back to a checkpoint would do. It
// changes nothing. Force overrides later edits, but never removes a folder that
// holds other files, nor deletes what was not captured.
func (s *Store) Plan(ctx context.Context, session, checkpoint ids.ID, force bool) (*Plan, error) {
	_, unlock, err := s.lockSession(ctx, session)
	if err != nil {
		return nil, err
	}
	defer unlock()
	p := &Plan{Session: session, Checkpoint: checkpoint, Force: force}
	if err := s.plan(ctx, p); err != nil {
		return nil, err
	}
	d := differ{ctx: ctx, blobs: s.blobs}
	for i := range p.Steps {
		step := &p.Steps[i]
		if step.Diff, err = d.diff(step.at, step.from, step.to, func() ([]byte, error) { return step.present(s.limits().maxFile) }); err != nil {
			return nil, err
		}
	}
	const maxUnwatched = 20
	p.Unwatched, err = store.All(ctx, s.db, store.Column[string], `SELECT root || '/' || path FROM workspace_baseline
		WHERE root IN (SELECT root FROM workspace_users WHERE session = ?) AND substr(state, 2, 1) = ? ORDER BY length(path), path LIMIT ?`,
		session, []byte{byte(missIgnored)}, maxUnwatched)
	return p, err
}

func (st *Step) present(limit int64) ([]byte, error) {
	dir, err := rootfs.OpenDir(st.at.root, path.Dir(st.at.path))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	if st.from.kind == symlink {
		target, err := dir.Readlink(path.Base(st.at.path))
		return []byte(target), err
	}
	data, _, err := rootfs.Read(dir, path.Base(st.at.path), limit)
	return data, err
}

// plan fills in the steps and the digest of p.
func (s *Store) plan(ctx context.Context, p *Plan) error {
	if p.Checkpoint == "" {
		return ErrNotFound
	}
	all, err := s.since(ctx, p.Session, p.Checkpoint)
	if err != nil {
		return err
	}
	c := s.newCapture(ctx)
	c.dry = true
	for _, h := range all {
		now, err := c.at(h.spot)
		if err != nil {
			return err
		}
		if !now.same(h.old) {
			p.Steps = append(p.Steps, h.step(now, p.Force))
		}
	}
	if err := checkFolders(c, p.Steps); err != nil {
		return err
	}
	sum := sha256.New()
	fmt.Fprintln(sum, p.Session, p.Checkpoint, p.Force)
	for _, step := range p.Steps {
		// A file that is left alone may go on changing, as a log does.
		if fmt.Fprintf(sum, "%q %s\n", step.Path, step.Action); step.acts() {
			fmt.Fprintln(sum, step.from, step.to)
		}
	}
	p.Digest = hex.EncodeToString(sum.Sum(nil)[:16])
	return nil
}

func (h *history) step(now state, force bool) Step {
	st := Step{Path: h.abs(), Action: Restore, Folder: h.old.kind == folder, Reason: h.doubt, at: h.spot, from: now, to: h.old}
	switch {
	case h.old.kind == absent:
		st.Action, st.Folder = Delete, now.kind == folder
	case now.kind == absent:
		st.Action = Recreate
	}
	switch {
	case h.missed() != captured:
		st.Action, st.Reason = NotCaptured, h.missed().String()
	case now.missed != captured && (h.old.kind == absent || now.missed == missReserved):
		st.Action, st.Reason = NotCaptured, now.missed.String()
	case now.missed != captured:
		st.Reason = "what is there now cannot be saved first: " + now.missed.String()
	case !now.same(h.new):
		st.Reason = "it was edited after this session changed it"
	}
	if st.acts() && st.Reason != "" && !force {
		st.Action = Conflict
	}
	return st
}

// checkFolders turns into conflicts the steps that other paths stand in the way of.
func checkFolders(c *capture, steps []Step) error {
	byPath := map[string]*Step{}
	for i := range steps {
		byPath[steps[i].Path] = &steps[i]
	}
	for i := range slices.Backward(steps) { // the contents of a folder first
		if st := &steps[i]; st.acts() && st.from.kind == folder && st.to.kind != folder && !emptied(st, byPath) {
			st.Action, st.Reason = Conflict, "the folder holds files that this rollback does not remove"
		}
	}
	for i := range steps {
		st := &steps[i]
		if !st.acts() || st.from.kind != absent {
			continue
		}
		if obstacle, err := obstacle(c, st.at, byPath); err != nil {
			return err
		} else if obstacle != "" {
			st.Action, st.Reason = Conflict, obstacle+" is no longer a folder"
		}
	}
	return nil
}

func emptied(st *Step, byPath map[string]*Step) bool {
	dir, err := rootfs.OpenDir(st.at.root, st.at.path)
	if err != nil {
		return false
	}
	defer dir.Close()
	infos, err := list(dir)
	for _, info := range infos {
		if child := byPath[filepath.Join(st.Path, info.Name())]; child == nil || child.Action != Delete {
			return false
		}
	}
	return err == nil
}

// obstacle returns the file or link that will be where at needs a folder.
func obstacle(c *capture, at spot, byPath map[string]*Step) (string, error) {
	for at.path = path.Dir(at.path); at.path != "."; at.path = path.Dir(at.path) {
		var will state
		var err error
		if st := byPath[at.abs()]; st != nil && st.acts() {
			will = st.to
		} else if will, err = c.at(at); err != nil {
			return "", err
		}
		if will.kind == folder {
			break
		} else if will.kind != absent {
			return at.abs(), nil
		}
	}
	return "", nil
}
