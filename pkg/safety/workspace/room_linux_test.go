package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/dev/palyratest/asuser"
	"github.com/palyra/palyra/pkg/store/config"
)

// Pitfall 10.
func TestWhatWouldFillTheDiskIsRefused(t *testing.T) {
	inWorlds(t, "head -c 200000 /dev/urandom >big; echo 0 >small", func(w *world) {
		if home, err := os.UserHomeDir(); err == nil && w.Covers([]string{disk.Resolve(home)}) == nil || w.Covers([]string{"/"}) == nil {
			w.Error("the home or root folder is covered")
		}
		var asked []string
		allow := false
		w.ask = func(_ context.Context, why string) bool { asked = append(asked, why); return allow }
		before, cp := w.picture(), w.turn()
		refused := func(script, setting string) {
			w.Helper()
			asked = nil
			if code, _ := w.start(script).end(); code == 0 || len(asked) != 1 || !strings.Contains(asked[0], "/big (195 KiB)") || !strings.Contains(asked[0], setting) {
				w.Errorf("%s: exit %d after the questions %q", script, code, asked)
			}
			w.equal(w.picture(), before)
		}
		w.limitTo(space{quota: 100000})
		refused("rm big || : >big || mv small big", "checkpoints.quota")
		w.limitTo(space{maxFile: 100000})
		refused("echo >>big", "checkpoints.max_file_size")
		w.limitTo(space{floor: 1 << 61})
		refused("echo >>big", "checkpoints.min_free_space")
		if _, err := w.Track(w.Context(), Call{Session: w.session, Roots: []string{w.root}, Writes: []string{w.root + "/big"}}); !errors.Is(err, ErrNotCovered) {
			w.Errorf("a file tool with no room gave %v", err)
		}

		w.limitTo(space{quota: 100000})
		allow = true
		w.agent("mv big large; chmod 600 large; mv large big; chmod 644 big") // these need no copy
		if code, warning := w.start("cp big copy; rm big small").end(); code != 0 || !strings.Contains(warning, "/big") {
			w.Errorf("once allowed: exit %d, %q", code, warning)
		}
		w.undoes(cp, "not captured big, not captured copy, recreate small")
	}, full, basic)
}

func TestATurnKeepsOneOldVersionAndItsUndoNeedsNoQuota(t *testing.T) {
	inWorlds(t, "head -c 2000000 /dev/urandom >data; echo 0 >theirs", func(w *world) {
		w.limitTo(space{quota: 2500000})
		other := w.other()
		otherCP := other.turn()
		other.agent("echo 1 >theirs")
		before, cp := w.sh("sha1sum data"), w.turn()
		for range 5 {
			w.agent("echo more >>data")
			w.tidy()
		}
		w.equal(fmt.Sprint(len(w.blobFiles())), "2")
		if notes := w.preview(cp, false).Notes; !strings.Contains(fmt.Sprint(notes), "cannot wholly be undone") {
			w.Errorf("the preview says %q", notes)
		}
		w.undoes(cp, "restore data")
		w.equal(w.sh("sha1sum data"), before)
		w.tidy()
		other.undoes(otherCP, "restore theirs")
	}, full)
}

func TestARebuildAsksNothingAndPushesNobodyOut(t *testing.T) {
	inWorlds(t, "echo dist >.gitignore; head -c 60000 /dev/urandom >theirs; mkdir build; head -c 90000 /dev/urandom >build/source", func(w *world) {
		w.limitTo(space{quota: 150000})
		other := w.other()
		otherCP := other.turn()
		other.agent("rm theirs")
		other.turn()
		other.agent("touch later")
		const build = "rm -rf dist node_modules; mkdir dist node_modules; for f in dist/{1,2} node_modules/{1..4}; do head -c 30000 /dev/urandom >$f; done"
		for range 4 {
			w.turn()
			w.agent(build)
			w.tidy()
			if u, err := w.Usage(w.Context()); err != nil || u.Bytes > u.Quota {
				w.Fatalf("usage is %+v, %v", u, err)
			}
		}
		cp := w.turn()
		w.agent(build)
		built := w.pictureOf("node_modules")
		w.undoes(cp, "restore dist (2), not captured node_modules (4)")
		w.equal(w.pictureOf("node_modules"), built)
		other.undoes(otherCP, "delete later, recreate theirs")
		w.limitTo(space{quota: 50000})
		if code, _ := w.start("rm build/source").end(); code == 0 {
			w.Error("a folder named build that is not ignored was taken for generated")
		}
	}, full)
}

func TestAGeneratedFolderThatWasFilledUnderAnotherNameIsOneLine(t *testing.T) {
	inWorlds(t, ":", func(w *world) {
		cp := w.turn()
		w.agent("mkdir new; echo 1 >new/README.md; echo 2 >new/TAG; mv new .pytest_cache; echo 3 >.pytest_cache/nodeids; echo 4 >own")
		w.undoes(cp, "delete .pytest_cache (4), delete own")
	})
}

// Pitfall 10.
func TestQuotaDropsTheOldestFirst(t *testing.T) {
	inWorlds(t, ":", func(w *world) {
		w.limitTo(space{quota: 100000})
		first := w.turn()
		for range 10 {
			w.turn()
			w.agent("head -c 20000 /dev/urandom >f; cp f copy")
			w.tidy()
			if u, err := w.Usage(w.Context()); err != nil || u.Bytes > u.Quota || u.Blobs != len(w.blobFiles()) {
				w.Fatalf("usage is %+v, %v", u, err)
			}
		}
		w.roundTrip("rm f copy")
		if _, err := w.Plan(w.Context(), w.session, first, true); !errors.Is(err, ErrExpired) {
			w.Errorf("the first checkpoint gave %v", err)
		}
	}, full, scanned)
}

// holding returns the store's files that hold a text.
func (w *world) holding(text string) string {
	return w.sh("grep -rl " + text + " ../blobs ../staging ../db* || true")
}

// Pitfall 10.
func TestContentIsStoredOnceEncryptedAndGoesWithItsSession(t *testing.T) {
	inWorlds(t, "echo plain-canary >a; cp a b; echo other >c", func(w *world) {
		probe([]string{"setxattr", w.root + "/a", "user.note", "plain-canary"})
		other := w.other()
		cp := other.turn()
		other.agent("rm c")
		w.turn()
		w.agent("rm a; echo x >b")
		w.eventually("the content to be encrypted", func() bool { return len(w.blobFiles()) == 2 && w.holding("plain-canary") == "" })
		must(w, w.DeleteSession(w.Context(), w.session))
		w.equal(fmt.Sprint(len(w.blobFiles())), "1")
		other.undoes(cp, "recreate c")
		other.agent("rm c")
		must(w, w.DeleteSession(w.Context(), other.session))
		if u, err := w.Usage(w.Context()); err != nil || u != (Usage{Quota: DefaultQuota}) {
			w.Errorf("usage is %+v, %v", u, err)
		}
		w.equal(w.sh("find ../blobs ../staging -type f ! -name in-use"), "")
	}, full)
}

// Pitfall 10.
func TestLeftoversAreClearedAndOwnFilesNeverKept(t *testing.T) {
	inWorlds(t, "mkdir home; echo a >f; echo a >home/db", func(w *world) {
		w.cfg.Exclude = []string{w.root + "/home"}
		w.crash()
		cp := w.turn()
		w.agent("echo b >home/db; echo b >f")
		w.tidy()
		blob := w.blobFiles()[0]
		must(w, os.WriteFile(blob+".partial", nil, 0o600))
		w.crash()
		w.tidy()
		w.equal(strings.Join(w.blobFiles(), " "), blob)
		w.undoes(cp, "restore f")
	}, full, scanned)
}

func TestAPinKeepsEveryBlobAndHoldsNoCallBack(t *testing.T) {
	inWorlds(t, "head -c 20000 /dev/urandom >f", func(w *world) {
		w.limitTo(space{quota: 100000})
		write := func() { w.turn(); w.agent("head -c 20000 /dev/urandom >f") }
		write()
		release, err := w.Pin(w.Context())
		must(w, err)
		first := w.blobFiles()[0]
		for range 6 {
			write()
			w.tend(w.Context(), time.Now())
		}
		if !slices.Contains(w.blobFiles(), first) {
			w.Error("a blob was collected under a pin")
		}
		release()
		if w.tidy(); slices.Contains(w.blobFiles(), first) {
			w.Error("the oldest blob outlived the pin")
		}
	}, full)
}

// Pitfall 21.
func TestAnIdleSessionIsForgottenAndComesBack(t *testing.T) {
	inWorlds(t, "echo 0 >f", func(w *world) {
		cp := w.turn()
		w.agent("true")
		w.equal(fmt.Sprint(len(w.loadedLedgers())), "0")
		w.agent("echo 1 >f")
		w.tend(w.Context(), time.Now().Add(2*idleTime))
		w.equal(fmt.Sprint(len(w.loadedLedgers())), "0")
		w.agent("rm f")
		w.undoes(cp, "recreate f")
		w.equal(w.read("f"), "0\n")
	}, full)
}

func TestOnlyTheLatestIdleSessionsAreRemembered(t *testing.T) {
	s := New(Config{})
	now := time.Now()
	var latest ids.ID
	for i := range 2 * maxIdleLedgers {
		latest = ids.New()
		s.ledgers[latest] = &ledger{session: latest, used: now.Add(time.Duration(i))}
	}
	if left := s.dropIdle(now); left != maxIdleLedgers || s.loadedLedger(latest) == nil {
		t.Errorf("%d are left, and the latest is %v", left, s.loadedLedger(latest))
	}
}

func TestDiffsStopAtTheirLimits(t *testing.T) {
	const size, files = 60000, MaxDiffTotal/60000 + 2
	inWorlds(t, fmt.Sprintf("head -c %d /dev/zero | tr '\\0' y | tee at >past; echo >>past", MaxDiffFileBytes), func(w *world) {
		cp := w.turn()
		w.agent("rm past")
		changes, err := w.Changes(w.Context(), w.session, cp)
		if must(w, err); !changes[0].Binary {
			w.Errorf("got %.300v", changes)
		}
		cp = w.turn()
		w.agent("rm at")
		changes, err = w.Changes(w.Context(), w.session, cp)
		if must(w, err); changes[0].Removed != 1 {
			w.Errorf("got %.300v", changes)
		}
		cp = w.turn()
		w.agent(fmt.Sprintf("for i in {1..%d}; do printf %%%ds x >$i; done", files, size))
		changes, err = w.Changes(w.Context(), w.session, cp)
		if err != nil || len(changes) != files || changes[files-2].Unified == "" || changes[files-1].Unified != "" {
			w.Errorf("got %d changes, %v", len(changes), err)
		}
		w.settings.Store(&config.Checkpoints{})
		if _, floor, _ := w.Room(); floor != DefaultMinFreeSpace {
			w.Errorf("with nothing configured the floor is %d", floor)
		}
	}, full)
}

// mounted returns a folder with a file system of its own. It is for root.
func mounted(t *testing.T, prepare string) string {
	if os.Geteuid() != 0 {
		t.Skip("only root can mount")
	}
	dir := filepath.Join(disk.Resolve(t.TempDir()), "disk")
	cmd := exec.Command("sh", "-ec", "mkdir disk; "+prepare+" disk")
	cmd.Dir = filepath.Dir(dir)
	if out, err := cmd.CombinedOutput(); err != nil {
		asuser.Lacks(t, fmt.Sprintf("a small disk: %v: %s", err, out))
	}
	t.Cleanup(func() { _ = exec.Command("umount", "--lazy", dir).Run() })
	return dir
}

func TestUndoWorksOnANearlyFullDisk(t *testing.T) {
	t.Parallel()
	const fill = "head -c $(($(stat -f -c '%a*%S' .) - 1500000)) /dev/zero >>../filler"
	w := newWorldIn(t, mounted(t, "mount -t tmpfs -o size=64m tmpfs"), full, "head -c 8000000 /dev/urandom >a; head -c 8000000 /dev/urandom >b")
	before, cp := w.picture(), w.turn()
	w.agent("echo more >>a")
	w.tidy()
	w.sh(fill)
	w.agent("rm b") // by a link, and there is no room to encrypt it
	w.undoes(cp, "restore a, recreate b")
	w.equal(w.picture(), before)

	w.sh("rm ../filler")
	cp = w.turn()
	w.agent("rm b")
	w.tidy()
	w.sh(fill)
	if _, err := w.Apply(t.Context(), w.preview(cp, false), Undo{}); !errors.Is(err, ErrNoRoom) || w.exists("b") {
		t.Errorf("with no room at all: %v", err)
	}
}

func TestAWorkspaceOnAnotherDiskIsKeptByCopies(t *testing.T) {
	t.Parallel()
	w := newWorld(t, basic, ":") // a helper with namespaces would not see the new disk
	w.root = mounted(t, "mount -t tmpfs tmpfs") + "/work"
	must(t, os.Mkdir(w.root, 0o755))
	w.sh("echo 1 >a; mkdir d; ln a d/b; echo 2 >c")
	w.equal(w.roundTrip("echo x >>a; rm a c"), "recreate a, recreate c")
}
