package workspace

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/safety/workspace/blob"
	"github.com/palyra/palyra/pkg/safety/workspace/dirfd"
)

const (
	// keptAnyway is the size up to which a rollback keeps a file that it replaces, whatever the quota.
	keptAnyway = 1 << 20
	// liftedPrefix starts the name that something has between leaving one place and reaching another.
	liftedPrefix = ".palyra-moving-"
	// With more steps than this, one sync of the disk is quicker than one for each.
	fewSteps = 32
)

var errMoved = errors.New("it was edited during the rollback")

// A restorer carries out steps. It logs each change like any call's, so a rollback can
// be undone, and after a crash a new plan takes up where it stopped.
//
// It first takes out all that must go or move, deepest first, and then puts things in,
// from the top down. The items of the history follow, so their paths are always the present ones.
type restorer struct {
	ctx context.Context
	*planner
	t *Tracking
	// tight means that the disk has no room for two versions of a file.
	tight  bool
	acting []*step
	failed []*step
	// opened are the folders whose owner had to be let in, with their modes.
	opened map[*item]fs.FileMode
	// checked are the folders that have been looked at for that.
	checked map[*item]bool
	links   linker
	// taken are the plain blobs that have become files of the workspace.
	taken []blob.Sum
}

func newRestorer(ctx context.Context, p *planner, t *Tracking, tight bool) *restorer {
	r := &restorer{ctx: ctx, planner: p, t: t, tight: tight, opened: map[*item]fs.FileMode{}, checked: map[*item]bool{}}
	r.links = linker{staging: p.s.staging, restored: map[uint64]*item{}, rewritten: map[uint64]bool{}}
	for _, it := range p.touched {
		if it.step == nil && it.old.linked && it.rolledBack { // an earlier rollback made the file anew
			r.links.restored[it.old.id] = it
		}
	}
	r.acting = slices.DeleteFunc(slices.Clone(p.steps), func(st *step) bool { return !st.action.acts() })
	return r
}

// run returns the steps that failed.
func (r *restorer) run() []*step {
	targets := map[*step]string{}
	for _, st := range r.acting {
		targets[st] = st.targetPath()
	}
	r.each(slices.Backward(r.acting), r.takeOut)
	slices.SortStableFunc(r.acting, func(a, b *step) int { return cmp.Compare(targets[a], targets[b]) })
	r.each(slices.All(r.acting), r.putIn)
	r.shutFolders()
	r.sync()
	if len(r.taken) > 0 {
		if err := r.s.blobs.Remove(r.ctx, r.taken...); err != nil {
			r.s.cfg.Log.Warn("could not let go of content that was moved back", "error", err)
		}
	}
	return r.failed
}

func (r *restorer) each(steps func(func(int, *step) bool), do func(*step) error) {
	for _, st := range steps {
		if !st.action.acts() {
			continue
		}
		if err := do(st); err != nil {
			r.fail(st, err)
		}
	}
}

func (r *restorer) fail(st *step, err error) {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Error() == err.Error() {
		err = pathErr.Err
	}
	st.leave(Conflict, "it could not be restored: "+err.Error())
	r.failed = append(r.failed, st)
}

// change logs what fn does at an item's path. sum is the digest of what it leaves, if that is known.
func (r *restorer) change(st *step, it *item, kind effect.ChangeKind, sum blob.Sum, fn func(dirfd.Entry) error) error {
	e, err := dirfd.At(it.path())
	if err != nil {
		return err
	}
	defer e.Close()
	l := r.t.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	r.chooseKeeping(st)
	n, err := l.before(r.ctx, r.t, st.root, effect.Change{Kind: kind, Path: e.Path(), Thread: noThread})
	if err != nil {
		return err
	}
	err = fn(e)
	now := stateOf(e.Stat())
	if err == nil && now.hasContent() {
		now.sum = sum
	}
	l.close(n, now)
	return err
}

// chooseKeeping says how hard to try at keeping what a step replaces. What may be someone
// else's is kept or not touched. The session's own must never stand in the way of undo.
func (r *restorer) chooseKeeping(st *step) {
	small := st.from.size <= keptAnyway && st.generated == nil
	tight := r.tight && r.s.sharesDisk(st.root)
	r.t.insist = st.foreign || small && !tight
	r.t.discard = tight || !small && !r.s.room.onDisk(0)
	r.t.mu.Lock()
	defer r.t.mu.Unlock()
	r.t.waived = !st.foreign
}

// check makes sure that a step's item is still what the plan saw.
func (r *restorer) check(st *step) error {
	now := look(st.path())
	if _, opened := r.opened[st.item]; opened {
		now.mode = st.from.mode
	}
	if !now.same(st.from) && !r.links.rewritten[now.id] {
		return errMoved
	}
	return nil
}

func (r *restorer) takeOut(st *step) error {
	if !st.lifted && !st.removes() {
		return nil
	}
	r.openFolders(st, st.parent)
	if err := r.check(st); err != nil {
		return err
	}
	if !st.lifted {
		return r.change(st, st.item, effect.Remove, blob.Sum{}, func(e dirfd.Entry) error { return e.Remove(st.from.kind == folder) })
	}
	if st.from.kind == folder { // its ".." changes
		r.openFolders(st, st.item)
	}
	return r.move(st, slot{r.topOfDisk(st), liftedPrefix + rand.Text()})
}

// topOfDisk returns the outermost folder of the workspace that an item can be renamed into.
func (r *restorer) topOfDisk(st *step) *item {
	top := st.parent
	here, _ := dirfd.Stat(top.path())
	for root := r.find(st.root); top != root && top.parent != nil; top = top.parent {
		if above, _ := dirfd.Stat(top.parent.path()); above.Device != here.Device {
			break
		}
	}
	return top
}

func (r *restorer) move(st *step, to slot) error {
	source, err := dirfd.At(st.path())
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := dirfd.At(filepath.Join(to.parent.path(), to.name))
	if err != nil {
		return err
	}
	defer target.Close()
	if _, err := target.Stat(); err == nil {
		return errors.New("something else has taken its name")
	}
	l := r.t.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	r.t.moving = st.from.digest()
	err = l.rename(r.ctx, r.t, st.root, effect.Change{Path: source.Path()}, target.Path(), func() error { return source.Move(target) })
	if err == nil {
		delete(st.parent.children, st.name)
		st.enter(to)
	}
	return err
}

func (r *restorer) putIn(st *step) error {
	if st.to.kind == absent {
		return nil
	}
	vacant := st.from.kind == absent || st.removes()
	if err := r.goHome(st, vacant); err != nil {
		return err
	}
	r.openFolders(st, st.parent)
	switch {
	case vacant && look(st.path()).kind != absent:
		return errMoved
	case !vacant && !st.lifted:
		if err := r.check(st); err != nil {
			return err
		}
	}
	switch {
	case st.to.kind == folder && vacant:
		return r.change(st, st.item, effect.Write, blob.Sum{}, func(e dirfd.Entry) error { return e.Mkdir(0o700) })
	case st.to.kind == folder:
		return nil // its attributes follow once its contents are in
	case st.to.kind == pipe && st.from.kind != pipe, st.writes():
		return r.write(st, vacant)
	}
	return r.setAttributes(st)
}

// goHome puts an item in the slot that it came from.
func (r *restorer) goHome(st *step, vacant bool) error {
	var err error
	if vacant || st.lifted {
		err = r.makeFolders(st, st.home.parent)
	}
	switch {
	case st.lifted:
		if err == nil {
			r.openFolders(st, st.home.parent)
			err = r.move(st, st.home)
		}
		if err != nil {
			return fmt.Errorf("%w; it is now at %s", err, st.path())
		}
	case err == nil && (st.moved() || st.displaced):
		st.enter(st.home)
	}
	return err
}

// makeFolders makes again those that someone else has removed since.
func (r *restorer) makeFolders(st *step, dir *item) error {
	path := dir.path()
	switch {
	case dir.gone():
		return errors.New("its folder did not come back")
	case look(path).kind != absent:
		return nil
	case !disk.Within(st.root, path) || path == st.root:
		return os.MkdirAll(path, 0o777)
	}
	if err := r.makeFolders(st, dir.parent); err != nil {
		return err
	}
	r.openFolders(st, dir.parent)
	return r.change(st, dir, effect.Write, blob.Sum{}, func(e dirfd.Entry) error { return e.Mkdir(0o777) })
}

// openFolders lets the owner into a folder, and into those above it in the workspace.
func (r *restorer) openFolders(st *step, dir *item) {
	if r.checked[dir] || dir.parent == nil {
		return
	}
	r.checked[dir] = true
	if !disk.Within(st.root, dir.path()) {
		return
	}
	r.openFolders(st, dir.parent)
	if now := look(dir.path()); now.kind == folder && now.mode&0o700 != 0o700 {
		// If this fails, so does the step, which says why.
		if r.change(st, dir, effect.Attributes, blob.Sum{}, func(e dirfd.Entry) error { return e.Chmod(now.mode | 0o700) }) == nil {
			r.opened[dir] = now.mode
			dir.root = st.root
		}
	}
}

// shutFolders gives each folder its attributes, deepest first.
func (r *restorer) shutFolders() {
	var steps []*step
	for _, st := range r.acting {
		if st.fills() && st.to.kind == folder {
			steps = append(steps, st)
		}
	}
	for dir, mode := range r.opened {
		if dir.step == nil || !dir.step.action.acts() {
			steps = append(steps, &step{item: dir, action: Restore, at: dir.path(), to: state{kind: folder, mode: mode}})
		}
	}
	paths := map[*step]string{}
	for _, st := range steps {
		paths[st] = st.path()
	}
	slices.SortFunc(steps, func(a, b *step) int { return cmp.Compare(paths[a], paths[b]) })
	r.each(slices.Backward(steps), r.setAttributes)
}

// sync makes the changes durable, before the rollback is marked as over.
func (r *restorer) sync() {
	folders := map[string]bool{}
	for _, st := range r.acting {
		if len(r.acting) > fewSteps {
			folders[st.root] = true
		} else {
			folders[filepath.Dir(st.at)] = true
			folders[st.parent.path()] = true
		}
	}
	for dir := range folders {
		if len(r.acting) > fewSteps {
			_ = dirfd.SyncDisk(dir)
		} else if look(dir).kind == folder {
			_ = disk.SyncDir(dir) // not every file system can
		}
	}
}
