//go:build unix

package workspace

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/palyra/palyra/pkg/store"
)

// Pitfall 8.
func TestUsersEditsAreSpared(t *testing.T) {
	w := newWorld(t, "for f in mine ours theirs twice; do echo 0 >$f; done")
	cp := w.turn()
	w.agent("echo agent >ours; echo agent >theirs; echo agent >twice; mkdir d; touch d/a")
	w.sh("echo user >mine; echo user >>twice; touch d/user")
	w.equal(w.agent("echo agent >>twice"), "modified twice")
	w.sh("echo user >theirs")
	w.undoes(cp, "conflict d, delete d/a, restore ours, conflict theirs, conflict twice")
	w.equal(w.read("mine")+w.read("ours")+w.read("theirs")+w.read("twice"), "user\n0\nuser\nagent\nuser\nagent\n")

	before := w.picture()
	steps, saved := w.rollBack(cp, true)
	w.equal(steps, "conflict d, restore theirs, restore twice")
	w.equal(w.read("mine")+w.read("theirs")+w.read("twice"), "user\n0\n0\n")
	w.undoes(saved, "restore theirs, restore twice")
	w.equal(w.picture(), before)
}

// Pitfall 8.
func TestAnotherSessionsChangesAreSpared(t *testing.T) {
	w := newWorld(t, "mkdir sub")
	other, inner := w.other(), w.other()
	inner.root += "/sub"
	cp, otherCP := w.turn(), other.turn()
	long := w.track()
	w.sh("touch first")
	other.equal(other.agent("mkdir new; touch new/file", "new/file"), "created new, created new/file")
	other.agent("touch undone", "undone")
	inner.agent("touch file", "file")
	inner.agent("touch whose")
	other.undoes(otherCP, "delete new, delete new/file, delete undone")
	w.sh("touch last")
	w.equal(w.finish(long), "created first, created last, created sub/whose")
	w.undoes(cp, "delete first, delete last, conflict sub/whose")
}

// Pitfall 8.
func TestMissingBlobIsAnErrorAndDeletesNothing(t *testing.T) {
	w := newWorld(t, "echo old >f")
	cp := w.turn()
	w.agent("echo new >f; echo new >a")
	plan, before := w.preview(cp, true), w.picture()
	for _, damage := range []func(string) error{func(f string) error { return os.Truncate(f, 30) }, os.Remove} {
		for _, file := range w.blobFiles() {
			must(t, damage(file))
		}
		if _, err := w.Apply(t.Context(), plan, Undo{}); !errors.Is(err, ErrDamaged) {
			t.Errorf("got %v", err)
		}
		w.equal(w.picture(), before)
	}
}

// Pitfall 8.
func TestFolderThatStopsBeingIgnoredIsNotDeleted(t *testing.T) {
	w := newWorld(t, "echo data/ >.gitignore; mkdir data src; echo precious >data/f; echo code >src/f")
	before, cp := w.picture(), w.turn()
	w.equal(w.agent("echo src/ >.gitignore; touch data; echo lost >src/f"), "modified .gitignore, modified src/f")
	w.equal(w.agent("touch data"), "")
	w.undoes(cp, "restore .gitignore, restore src/f")
	w.equal(w.picture(), before)
}

// Pitfall 9.
func TestShellChangesAreUndoneWithoutGit(t *testing.T) {
	w := newWorld(t, `printf '.env\ndist\n' >.gitignore; echo S=1 >.env; mkdir -p d/e dist; printf '\0\1' >d/e/bin; echo a >x; ln x hard; ln -s x link`)
	before, cp := w.picture(), w.turn()
	w.agent("rm .env link; mv d moved; echo b >>x; chmod +x x; ln -s /nowhere d")
	w.agent("mkdir dist/js; echo out >dist/js/f", "dist/js/f")
	changes, err := w.Changes(t.Context(), w.session, "")
	must(t, err)
	if last := changes[len(changes)-1]; last.Unified != "--- a/x\n+++ b/x\n@@ -1 +1,2 @@\n a\n+b\n" || last.NewMode != 0o755 {
		t.Errorf("got %+v", last)
	}
	plan := w.preview(cp, false)
	if last := plan.Steps[len(plan.Steps)-1]; !strings.HasSuffix(last.Unified, "\n a\n-b\n") || len(plan.Unwatched) != 1 {
		t.Errorf("got %+v, and unwatched %v", last, plan.Unwatched)
	}
	w.rollBack(cp, false)
	w.equal(w.picture(), before)

	cp = w.turn()
	w.agent(`rm -r "$PWD"`)
	w.rollBack(cp, false)
	w.equal(w.read("d/e/bin")+w.read(".env"), "\x00\x01S=1\n")
}

// Pitfall 9.
func TestWhatWasNotCapturedIsListedAndLeftAlone(t *testing.T) {
	w := newWorld(t, "printf 'deps\n*.log' >.gitignore; mkdir .git deps; head -c 2000001 /dev/zero >big; head -c 1048577 /dev/zero >a.log")
	w.settings.MaxFileSize.Bytes = 2000000
	cp := w.turn()
	w.equal(w.agent("mv big moved; rm -r deps a.log; touch .git/index; mkfifo pipe"), "deleted! a.log, deleted! big, deleted! deps, created! moved, created! pipe")
	w.equal(w.agent("touch .git/config", ".git/config"), "created! .git/config")
	before := w.picture()
	steps, _ := w.rollBack(cp, true)
	w.equal(strings.ReplaceAll(steps, "not captured ", ""), ".git/config, a.log, big, deps, moved, pipe")
	w.equal(w.picture(), before)
}

func TestLinkInPlaceOfAFolderIsNotFollowed(t *testing.T) {
	w := newWorld(t, "mkdir d ../outside; echo a >d/f")
	cp := w.turn()
	w.agent("rm d/f")
	w.sh("rmdir d; ln -s ../outside d")
	steps, _ := w.rollBack(cp, true)
	w.equal(steps+w.read("../outside/f"), "conflict d/f")
}

func TestApplyRefusesAndChangesNothing(t *testing.T) {
	w := newWorld(t, "echo 0 >f")
	cp := w.turn()
	w.agent("echo 1 >f")
	plan, refused := w.preview(cp, true), errors.New("refused")
	_, err := w.Apply(t.Context(), plan, Undo{Also: func(*store.Tx, Checkpoint) error { return refused }})
	running := w.track()
	_, busy := w.Apply(t.Context(), plan, Undo{})
	w.finish(running)
	w.sh("echo 2 >f")
	_, stale := w.Apply(t.Context(), plan, Undo{})
	_, foreign := w.Plan(t.Context(), w.other().session, cp, false)
	if !errors.Is(err, refused) || !errors.Is(busy, ErrBusy) || !errors.Is(stale, ErrStale) || !errors.Is(foreign, ErrNotFound) {
		t.Errorf("got %v, %v, %v, %v", err, busy, stale, foreign)
	}
	if all, err := w.List(t.Context(), w.session); err != nil || len(all) != 1 || all[0].Paths != 1 || w.read("f") != "2\n" {
		t.Errorf("got %+v, %v", all, err)
	}
}

func TestAbortedCallIsStillRecorded(t *testing.T) {
	w := newWorld(t, ":")
	ctx, cancel := context.WithCancel(t.Context())
	tracking := w.track()
	w.sh("touch f")
	cancel()
	if changes, err := tracking.Finish(ctx); err != nil || len(changes) != 1 {
		t.Errorf("got %v, %v", changes, err)
	}
}

func TestRollbackSurvivesACrashMidway(t *testing.T) {
	w := newWorld(t, "mkdir d; echo 1 >a; echo 2 >d/f; echo 3 >z")
	before, cp := w.picture(), w.turn()
	w.agent("rm -r a d z; mkdir z; echo 4 >d; touch z/f")
	after := w.picture()
	for writes := range 3 {
		plan, opened := w.preview(cp, false), 0
		func() {
			defer func() { _ = recover() }()
			_, err := w.Apply(t.Context(), plan, Undo{Also: func(*store.Tx, Checkpoint) error {
				w.cipher.onOpen = func() {
					if opened++; opened > writes {
						panic("crash")
					}
				}
				return nil
			}})
			t.Errorf("Apply returned: %v", err)
		}()
		w.cipher.onOpen = nil
		w.crash()
		w.sh("touch .palyra-tmp-left")
		must(t, w.Recover(t.Context()))
		w.equal(w.picture(), before)
		all, err := w.List(t.Context(), w.session)
		must(t, err)
		w.rollBack(all[0].ID, false)
		w.equal(w.picture(), after)
	}
}

func TestEditLongAfterACrashIsNotTakenForTheCalls(t *testing.T) {
	w := newWorld(t, "echo 0 >f; echo 0 >g")
	cp := w.turn()
	w.track("g")
	w.sh("echo agent >g")
	long := w.track()
	w.crash()
	must(t, w.db.Write(t.Context(), store.Lazy, func(tx *store.Tx) error {
		_, err := tx.Exec(`UPDATE workspace_pending SET alive = alive - 3600000000000 WHERE call = ?`, long.id)
		return err
	}))
	w.sh("echo user >f")
	must(t, w.Recover(t.Context()))
	w.undoes(cp, "conflict f, restore g")
}
