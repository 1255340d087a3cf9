package worktree

import (
	"errors"
	"testing"
)

func TestPackingKeepsAllThatCannotBeMadeAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `mkdir src; seq 9 >src/a; echo b >src/b; echo c >c; ln -s c link; printf 'dist\n*.csv\n' >.gitignore`+committed+"echo u >untracked")
	c := w.copy(`echo 10 >>src/a; git commit -qam mine; rm c; echo n >new; echo 1,2 >results.csv
		mkdir -p dist node_modules/m; echo x >dist/x; echo x >node_modules/m/x; chmod 555 node_modules/m`)
	whole := filesOf(c.Root, false)
	w.ok(w.store.SetUp(c.ID))
	w.ok(c.Pack(t.Context()))
	w.is("the packed copy", w.sh(c.Root, "ls -A . src | LC_ALL=C sort | xargs"), ".: .git .gitignore a new results.csv src src:")
	c = w.reopen(c)
	w.is("its work", w.work(c), "c new src/a")
	w.sh(w.user, "rm untracked; echo later >src/b")
	w.ok(c.Use(t.Context()))
	delete(whole, "dist/x")
	delete(whole, "node_modules/m/x")
	w.has("unpacked", c.Root, whole)
	if !w.store.IsFresh(c.ID) {
		t.Error("its set-up command would not run again")
	}

	// The work outlasts the history that it began from.
	w.ok(c.Pack(t.Context()))
	w.sh(w.user, "rm -rf .git; (echo 0; seq 9) >src/a")
	w.apply(c)
	w.is("applied", w.sh(w.user, "cat src/a src/b new | xargs; test ! -e c"), "0 1 2 3 4 5 6 7 8 9 10 later n")
}

func TestOnlyACopyWithNothingOfItsOwnIsSpent(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "echo a >a; printf '.env\n*.csv\n' >.gitignore; echo .env >.worktreeinclude; echo e >.env"+committed+
		"git switch -qc theirs; git commit -q --allow-empty -m theirs; git switch -q main")
	for script, want := range map[string]bool{
		"":                                    true,
		"git switch -qc other; git tag t":     true,
		"mkdir node_modules; >node_modules/x": true,
		"echo b >a":                           false,
		"echo b >a; git commit -qam b":        false,
		"echo b >a; git stash -q":             false,
		"echo 1 >results.csv":                 false,
		"echo f >.env":                        false,
		"echo b >a; git commit -qam b; git switch -q main": false,
	} {
		c := w.copy(script)
		w.ok(c.Pack(t.Context()))
		if got := must(c.IsSpent(t.Context())); got != want {
			t.Errorf("after %q, spent is %v", script, got)
		}
		c.Close()
		w.ok(w.store.Remove(t.Context(), c.ID))
		if _, err := w.store.Open(t.Context(), c.ID); !errors.Is(err, ErrGone) || len(w.store.List()) > 0 {
			t.Errorf("after its removal: %v, %v", err, w.store.List())
		}
	}
}
