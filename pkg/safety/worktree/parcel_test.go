package worktree

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/palyra/palyra/pkg/base/ids"
)

// restore returns the store of another machine, with the parcels of this one's, and what those lack.
func (w world) restore() (_ *Store, missing error) {
	other := &Store{Dir: w.store.Dir + "-other", Parcels: w.TempDir()}
	add := func(id ids.ID, data []byte) error { return os.WriteFile(other.parcel(id), data, 0o600) }
	w.ok(w.store.Export(w.Context(), add, func(_ ids.ID, err error) { missing = err }))
	return other, missing
}

func TestRestoredWorkTakesNothingOfTheUsers(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "echo a >a; echo b >b")
	c := w.copy("echo agent >a; echo agent >later; mkdir dir; echo agent >dir/f; rm b")
	w.ok(c.Pack(t.Context()))
	c.Close()
	other, missing := w.restore()
	w.ok(missing)
	w.sh(w.user, "mkdir later; echo user >later/f; echo user >dir; echo user >new")
	w.ok(os.Rename(w.user, w.user+"-away"))
	_, err := other.Open(t.Context(), c.ID)
	w.refuses(err, "put that back")
	w.ok(os.Rename(w.user+"-away", w.user))

	revived := must(other.Open(t.Context(), c.ID))
	defer revived.Close()
	w.is("the work", w.work(revived), "a b dir/f later")
	if plan := must(revived.Apply(t.Context(), Order{})); plan.Conflicts != 2 {
		t.Errorf("the plan is %+v", plan.Changes)
	}
	w.sh(w.user, "mv later kept; rm dir")
	w.apply(revived)
	w.has("the user's folder", w.user, files{"a": "agent\n", "later": "agent\n", "dir/f": "agent\n", "kept/f": "user\n", "new": "user\n"})
}

func TestAFileOverMaxParcelBytesIsMissedAndTheRestIsKept(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "echo a >a")
	c := w.copy("echo agent >a; touch huge")
	w.ok(os.Truncate(filepath.Join(c.Tree, "huge"), MaxParcelBytes+1))
	c.Close()
	other, missing := w.restore()
	w.refuses(missing, "huge: the work is over")
	revived := must(other.Open(t.Context(), c.ID))
	defer revived.Close()
	w.is("the work", w.work(revived), "a")
}
