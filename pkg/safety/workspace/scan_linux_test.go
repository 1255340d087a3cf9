package workspace

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func (w *world) scanAsks(want string) {
	w.Helper()
	_, err := w.Track(w.Context(), Call{Session: w.session, Roots: []string{w.root}, Scan: true})
	if !errors.Is(err, ErrNotCovered) || !strings.Contains(err.Error(), want) {
		w.Errorf("got %v, want a refusal that names %s", err, want)
	}
}

// Pitfall 9.
func TestWhatAScanCannotCoverAsksAndIsLeftAlone(t *testing.T) {
	inWorlds(t, "mkdir -p data/many; head -c 200000 /dev/urandom >data/big; touch data/many/{1..30}; echo 0 >f; sleep 0.08", func(w *world) {
		w.limitTo(space{quota: 170000})
		w.scanAsks("data/big (195 KiB)")
		w.limitTo(space{})
		w.maxEntries = 20
		w.scanAsks("data/many is past the 20 files and folders that a scan covers (workspace.MaxEntries)")

		w.limitTo(space{maxFile: 1000})
		w.equal(w.roundTrip("mv data datasets"), "rename data from datasets")
		w.sh("echo >>data/big")
		cp := w.turn()
		if _, warning := w.start("mv data/many/1 taken; cp data/big copy; rm data/big f").end(); !strings.Contains(warning, "data/big") {
			w.Errorf("the warning is %q", warning)
		}
		if notes := w.preview(cp, false).Notes; !strings.Contains(fmt.Sprint(notes), "data/many") {
			w.Errorf("the preview says %q", notes)
		}
		steps, _ := w.rollBack(cp, true)
		w.equal(steps, "not captured copy, not captured data/big, recreate f, not captured taken")
	}, scanned)
}

func TestAScanLeavesWhatCameFromOutside(t *testing.T) {
	inWorlds(t, "echo only >../thesis; sleep 0.08", func(w *world) {
		cp := w.turn()
		w.agent("mv ../thesis .; echo new >new")
		w.undoes(cp, "delete new, not captured thesis")
	}, scanned)
}

func TestAScanCopiesNoLargeGeneratedFolderAndAsksNothing(t *testing.T) {
	inWorlds(t, fmt.Sprintf("mkdir node_modules; touch node_modules/{0..%d}", MaxGeneratedEntries), func(w *world) {
		if w.canClone(w.root) {
			w.Skip("this disk has clones")
		}
		cp := w.turn()
		tracking, err := w.Track(w.Context(), Call{Session: w.session, Roots: []string{w.root}, Scan: true})
		must(w, err)
		w.sh("rm -r node_modules")
		_, err = tracking.Finish(w.Context())
		must(w, err)
		w.undoes(cp, "not captured node_modules")
	}, scanned)
}

// Pitfall 8.
func TestAScanTakesNobodyElsesChangesForSure(t *testing.T) {
	inWorlds(t, ":", func(w *world) {
		other := w.other()
		cp, otherCP := w.turn(), other.turn()
		long := w.start("touch first; pause here")
		w.reach("here")
		other.edit("new/file", "mkdir new; touch new/file")
		w.resume("here")
		long.end()
		w.undoes(cp, "delete first")
		other.undoes(otherCP, "delete new, delete new/file")

		long = w.start("pause again")
		other.agent("touch whose")
		w.resume("again")
		long.end()
		w.undoes(cp, "conflict whose")

		w.start("touch by-the-job; pause serving").detach()
		w.reach("serving")
		w.undoes(cp, "conflict by-the-job, conflict whose")
		steps, _ := w.rollBack(cp, true)
		w.equal(steps, "delete by-the-job, delete whose")
	}, scanned)
}

func TestAScanUsesClonesWhereTheDiskHasThem(t *testing.T) {
	t.Parallel()
	dir := mounted(t, "truncate -s 400M image; mkfs.xfs -q -m reflink=1 image; mount -o loop image")
	w := newWorldIn(t, dir, scanned, "mkdir data; head -c 30000000 /dev/urandom >data/big; echo 0 >f; sleep 0.1")
	w.turn()
	w.agent("true")
	w.equal(w.sh("ls ../staging/clones | wc -l")+fmt.Sprint(w.blobFiles()), "2\n[]")
	w.equal(w.roundTrip("echo x >>data/big; rm f"), "restore data/big, recreate f")
	must(t, w.DeleteSession(t.Context(), w.session))
	w.equal(w.sh("ls ../staging/clones"), "")
}
