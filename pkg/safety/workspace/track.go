package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/safety/workspace/blob"
	"github.com/palyra/palyra/pkg/store/config"
)

// Call is a tool call that may change files.
type Call struct {
	Session, ID ids.ID
	// Roots are absolute, with symlinks resolved.
	Roots []string
	// Writes are the absolute paths that a file tool writes. They are kept at once.
	Writes []string
	// Scan means that the call is a command of whose changes nothing will tell.
	Scan bool
	// Partial lets the call go on where something cannot be kept. Track and Ask are then silent about it.
	Partial bool
	// Ask puts to the user whether a command may make a change that cannot be kept,
	// and waits for the answer. If it is nil, the change is refused.
	Ask func(ctx context.Context, why string) bool
}

// Tracking is a call between Track and Finish. It is safe for concurrent use.
type Tracking struct {
	ledger *ledger
	call   Call
	author author
	scan   *scan // nil unless call.Scan
	// insist, for a rollback, keeps content whatever the quota, and discard keeps none.
	// They are guarded by ledger.mu.
	insist, discard bool
	// redoes marks a rollback that undoes another.
	redoes bool
	// moving, for a rollback, is the digest of the file that it renames, if that is known.
	moving blob.Sum

	mu sync.Mutex // guards the rest
	// waived means that what cannot be kept may change all the same. declined is the opposite answer.
	waived, declined bool
	// stop ends the job, once the call has become one.
	stop     func()
	finished bool
	notes    []string
	lost     int
	// firstLost describes the first change that was not kept.
	firstLost string
}

var _ effect.Keeper = (*Tracking)(nil)

// Track is called just before a call runs. An error that wraps ErrNotCovered means
// that the call could run, but not be wholly undone. The caller owes a Finish.
func (s *Store) Track(ctx context.Context, call Call) (*Tracking, error) {
	if config.Off(s.cfg.Settings().Enabled) {
		return nil, errDisabled
	}
	t, err := s.newTracking(ctx, call, byCall)
	if err != nil {
		return nil, err
	}
	s.catchUp(ctx, t.ledger)
	for _, path := range call.Writes {
		err = cmp.Or(err, t.claim(ctx, path))
	}
	if err == nil && call.Scan {
		err = t.startScan(ctx)
	}
	if err != nil {
		_ = t.finish(ctx)
		return nil, err
	}
	return t, nil
}

func (s *Store) newTracking(ctx context.Context, call Call, by author) (*Tracking, error) {
	l, err := s.ledger(ctx, call.Session)
	if err != nil {
		return nil, err
	}
	call.ID = cmp.Or(call.ID, ids.New())
	t := &Tracking{ledger: l, call: call, author: by, waived: call.Partial}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.active[t] = true
	return t, nil
}

// rootOf returns the outermost root that holds path, or "" if it is none of undo's business.
func (t *Tracking) rootOf(path string) (root string) {
	for _, each := range t.call.Roots {
		if disk.Within(each, path) && (root == "" || len(each) < len(root)) {
			root = each
		}
	}
	if t.ledger.s.reserved(root, path) {
		return ""
	}
	return root
}

// claim keeps a path that a file tool writes, and notes the folders that it would make.
func (t *Tracking) claim(ctx context.Context, path string) error {
	root := t.rootOf(path)
	if root == "" {
		t.lose(path + ": it is outside the workspace")
		return nil
	}
	paths := []string{path}
	for dir := filepath.Dir(path); dir != root && disk.Within(root, dir) && look(dir).kind == absent; dir = filepath.Dir(dir) {
		paths = append(paths, dir)
	}
	t.ledger.mu.Lock()
	defer t.ledger.mu.Unlock()
	for _, each := range slices.Backward(paths) {
		if _, err := t.ledger.before(ctx, t, root, effect.Change{Kind: effect.Write, Path: each, Thread: noThread}); err != nil {
			return err
		}
	}
	return nil
}

// Before implements effect.Keeper.
func (t *Tracking) Before(ctx context.Context, c effect.Change) error {
	root := t.rootOf(c.Path)
	if root == "" {
		return nil
	}
	return t.attempt(ctx, func() error {
		_, err := t.ledger.before(ctx, t, root, c)
		return err
	})
}

// Rename implements effect.Keeper.
func (t *Tracking) Rename(ctx context.Context, from effect.Change, to string, rename func() error) error {
	root := t.rootOf(from.Path)
	if root == "" || root != t.rootOf(to) {
		return syscall.EXDEV
	}
	return t.attempt(ctx, func() error { return t.ledger.rename(ctx, t, root, from, to, rename) })
}

// attempt runs a step under the ledger's lock, and again if the user lets it go on without undo.
func (t *Tracking) attempt(ctx context.Context, step func() error) error {
	for {
		t.ledger.mu.Lock()
		err := step()
		t.ledger.mu.Unlock()
		if unlogged, ok := errors.AsType[*unloggedError](err); ok {
			t.note("A change was refused, because it could not be logged for undo: " + unlogged.Error() + ".")
		}
		if !errors.Is(err, ErrNotCovered) {
			return err
		}
		if !t.ask(ctx, err) {
			return syscall.EDQUOT
		}
	}
}

// ask gets the user's word on a change that cannot be kept. It holds for the rest of the call.
func (t *Tracking) ask(ctx context.Context, why error) bool {
	t.mu.Lock()
	isJob, declined := t.stop != nil, t.declined
	t.mu.Unlock()
	switch {
	case declined:
		return false
	case isJob:
		t.note("A change was refused: " + why.Error() + ". Run the command without background, and the user is asked.")
	case t.call.Ask != nil && t.call.Ask(ctx, why.Error()):
		t.mu.Lock()
		defer t.mu.Unlock()
		t.waived = true
		return true
	default:
		t.note("A change was refused: " + why.Error() + ".")
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.declined = true
	return false
}

// admit says whether there is room in the quota for content of a size: kept if so, or else why not.
func (t *Tracking) admit(ctx context.Context, size int64, generated bool) keeping {
	switch {
	case t.insist:
		return kept
	case t.discard:
		return missNoRoom
	}
	return t.ledger.s.room.admit(ctx, size, generated)
}

// mayCopy reports whether the disk has room for a copy.
func (t *Tracking) mayCopy(size int64) bool { return t.insist || t.ledger.s.room.onDisk(size) }

// cannotKeep returns the error that stops a change, unless the user has let such changes go on.
func (t *Tracking) cannotKeep(path string, st state, miss keeping) error {
	why := fmt.Sprintf("%s (%s) cannot be kept, as %s", path, size(st.size), t.ledger.s.room.explain(miss, st.size))
	t.mu.Lock()
	waived := t.waived
	t.mu.Unlock()
	if !waived {
		return notCovered("%s", why)
	}
	t.lose(why)
	return nil
}

func (t *Tracking) lose(what string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lost++
	t.firstLost = cmp.Or(t.firstLost, what)
}

func (t *Tracking) note(text string) {
	const most = 3
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.notes) < most && !slices.Contains(t.notes, text) {
		t.notes = append(t.notes, text)
	}
}

// Notes implements effect.Keeper.
func (t *Tracking) Notes() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	notes := t.notes
	t.notes = nil
	return notes
}

// Settle implements effect.Keeper.
func (t *Tracking) Settle(inCall func(thread int) bool) (more bool) {
	l := t.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	l.settle(nil, inCall)
	_ = l.write() // the next change tries again, and is refused if it fails
	l.beat()
	return len(l.fresh)+len(l.held) > 0
}

// Turn implements effect.Keeper.
func (t *Tracking) Turn() effect.Turn {
	return effect.Turn{Session: string(t.call.Session), Checkpoint: t.ledger.latest.Load()}
}

// Detach implements effect.Keeper.
func (t *Tracking) Detach(stop func()) (finish func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stop = stop
	return func() {
		if err := t.finish(context.Background()); err != nil {
			t.ledger.s.cfg.Log.Warn("could not record what a job changed", "error", err)
		}
	}
}

// job returns the function that ends the job, or nil if the call has not become one.
func (t *Tracking) job() func() {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.stop
}

// halt has a job stopped, without waiting for it.
func (t *Tracking) halt(why string) {
	t.mu.Lock()
	stop, waived := t.stop, t.waived
	t.mu.Unlock()
	if stop != nil && !waived {
		t.note(why)
		go stop()
	}
}

// Finish ends the tracking, unless it was detached. It returns a warning if changes were
// not kept. It does its work even if ctx has ended, since an aborted call changes files
// too. On nil it does nothing.
func (t *Tracking) Finish(ctx context.Context) (warning string, err error) {
	if t == nil {
		return "", nil
	}
	if t.job() == nil {
		err = t.finish(ctx)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.lost > 0 {
		warning = fmt.Sprintf("%d of this call's changes cannot be undone, such as %s", t.lost, t.firstLost)
	}
	return warning, err
}

func (t *Tracking) finish(ctx context.Context) (err error) {
	t.mu.Lock()
	again := t.finished
	t.finished = true
	t.mu.Unlock()
	if again {
		return nil
	}
	l := t.ledger
	if t.scan != nil {
		err = t.endScan(context.WithoutCancel(ctx))
	}
	l.mu.Lock()
	err = errors.Join(err, l.release(t))
	l.mu.Unlock()
	l.s.mu.Lock()
	delete(l.s.active, t)
	l.s.mu.Unlock()
	l.s.leave(l)
	return err
}

// trackings returns the calls and jobs that are under way, of one session or with "" of all.
func (s *Store) trackings(session ids.ID) (all []*Tracking) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for t := range s.active {
		if session == "" || t.call.Session == session {
			all = append(all, t)
		}
	}
	return all
}
