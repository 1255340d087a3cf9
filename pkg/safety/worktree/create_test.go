package worktree

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/ids"
)

func TestACopyStartsAsTheUsersTreeIsNow(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `mkdir -p src conf/local node_modules/x; echo 1 >src/a; echo 2 >staged; echo 3 >deleted; ln -s src/a link
		printf '#!/bin/sh\n' >run; chmod +x run; printf '.env*\nconf/local/\nnode_modules\nCLAUDE.local.md\n' >.gitignore
		printf '\357\273\277.env\r\nconf/local/key\r\n' >.worktreeinclude`+committed+`
		echo stashed >src/a; git stash -q; echo edited >src/a; echo more >>staged; git add staged; rm deleted; echo new >'un tracked'
		for f in .env .env.prod conf/local/key conf/local/other node_modules/x/i.js CLAUDE.local.md; do echo $f >$f; done`)
	status := w.sh(w.user, "git status --short")
	check := w.untouched()
	c := w.copy("")
	want := filesOf(w.user, false)
	for _, name := range []string{".env.prod", "conf/local/other", "node_modules/x/i.js"} {
		delete(want, name)
	}
	w.has("the copy", c.Root, want)
	w.is("its status", w.sh(c.Root, "git status --short"), status)
	w.is("its branch, log and stash", w.sh(c.Root, "git branch --show-current; git log --format=%s; git stash list"), c.Branch+"\nfirst")
	w.is("BranchOf", BranchOf(c.Root+"/src")+" "+BranchOf(w.user), c.Branch+" main")
	w.is("its work", w.work(c), "")
	w.sh(c.Root, "git add -A; git commit -qm mine; git branch -qD main; git tag v1; echo x >>run; git stash -q; git gc -q; echo x >>.env")
	w.is("its work after a commit", w.work(c), "")
	check()
}

func TestSubmodulesAndLinkedWorktreesAreCopied(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `mkdir ../lib; (cd ../lib; seq 9 >l`+committed+`); echo a >a`+committed+`
		git -c protocol.file.allow=always submodule -q add ../lib deps/lib; git commit -qm lib; echo new >deps/lib/untracked
		git worktree add -q inner`)
	check := w.untouched()
	c := w.copy("cd deps/lib; echo 10 >>l; git commit -qam inside")
	w.is("the copy", w.sh(c.Root, "ls . deps/lib | xargs; git -C deps/lib status --short"), ".: a deps deps/lib: l untracked\n?? untracked")
	check()
	w.refuses(c.CheckBranch(t.Context(), "b"), "a repository of its own")
	w.sh(w.user, "(echo 0; seq 9) >deps/lib/l")
	w.apply(c)
	w.is("the merged file", w.sh(w.user, "xargs <deps/lib/l"), "0 1 2 3 4 5 6 7 8 9 10")

	w.user += "/inner"
	c = w.copy("echo b >>a")
	w.is("a copy of a linked worktree", w.sh(c.Root, "git status --short; git log -1 --format=%s"), "M a\nlib")
	must(c.MakeBranch(t.Context(), "from-inner", "b"))
	w.is("its branch", w.sh(w.user, "git show from-inner:a"), "a\nb")
}

func TestFoldersWithoutHistoryAreCopied(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{"no git": "", "no commit": "git init -q", "sha256": "git init -q --object-format=sha256; git add .; git commit -qm a"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "mkdir d; seq 9 >d/a; echo '*.log' >.gitignore; "+script)
			c := w.copy("echo 10 >>d/a; echo x >out.log; mkdir node_modules; echo x >node_modules/m")
			w.sh(w.user, "(echo 0; seq 9) >d/a")
			w.apply(c)
			w.has("the folder", w.user, files{"d/a": "0\n1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n", ".gitignore": "*.log\n"})
		})
	}
}

func TestASubfolderIsCopiedWithItsRepository(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "mkdir web state; echo a >web/a; echo b >b; echo token >state/token"+committed)
	w.store.Exclude = []string{w.user + "/state"}
	c := must(w.store.Create(t.Context(), ids.New(), w.user+"/web", false))
	defer c.Close()
	w.has("the copy", c.Tree, files{"web/a": "a\n", "b": "b\n"})
	w.is("its workspace", w.store.InOrigin(c.Root), w.user+"/web")
	w.sh(c.Root, "rm a")
	w.apply(c)
	w.is("what is left", w.sh(w.user, "ls | xargs"), "b state web")
}

func TestNeighbouringFoldersAreNotMixedUp(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `for a in a a.b a-b ab $(seq 8); do for b in . a a.b a/a b/deep/er; do mkdir -p $a/$b; echo $a/$b >$a/$b/f; done; done`+committed+"rm -r a/a 3")
	w.has("the copy", w.copy("").Root, filesOf(w.user, false))
}

func TestWhatIsTooLargeIsNotCopied(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	_, err := w.store.Create(t.Context(), ids.New(), disk.Resolve(must(os.UserHomeDir())), false)
	w.refuses(err, "your home folder")
	v := &survey{tracked: make([]string, MaxFiles)}
	w.ok(v.checkSize())
	v.extras = []string{"one more"}
	w.refuses(v.checkSize(), "worktree.MaxFiles")
	if free, _, ok := disk.Space(w.user); ok {
		w.refuses(checkRoom(w.user, free+MinFreeSpace), "worktree.MinFreeSpace")
	}
}

func TestNothingInACopyMakesGitRunAProgram(t *testing.T) {
	t.Parallel()
	// The user's filter names a script of the repository, as those for notebooks do.
	w := newWorld(t, `echo 'tr a-z A-Z' >clean.sh; echo '*.up filter=up' >.gitattributes; echo a >a`+committed+`git config filter.up.clean 'sh clean.sh'`)
	ran := filepath.Join(t.TempDir(), "ran")
	c := w.copy(`echo b >b; git add b; git commit -qm b; echo text >x.up; mkdir -p nested .git/hooks; (cd nested; echo n >n` + committed + `)
		printf '#!/bin/sh\necho >>"` + ran + `"; cat\n' >trap; chmod +x trap; cp trap clean.sh; echo '* filter=trap diff=trap' >>.gitattributes
		echo '*.up filter=up' >>.gitattributes
		for repo in . nested; do
			for hook in reference-transaction post-index-change post-checkout; do mkdir -p $repo/.git/hooks; cp trap $repo/.git/hooks/$hook; done
			for key in core.fsmonitor core.pager core.sshCommand filter.trap.clean diff.trap.textconv gpg.program core.alternateRefsCommand; do
				git -C $repo config $key "$PWD/trap"
			done
		done`)
	inner := must(w.store.Create(t.Context(), ids.New(), c.Root, true))
	defer inner.Close()
	w.sh(inner.Root, "echo c >>a; echo m >>nested/n")
	w.apply(inner)
	w.refuses(inner.CheckBranch(t.Context(), "b"), "another session's copy")
	must(inner.Update(t.Context()))
	must(c.IsSpent(t.Context()))
	must(c.HasWork(t.Context()))
	w.ok(c.Pack(t.Context()))
	must(c.MakeBranch(t.Context(), "work", "the rest"))
	if _, err := os.Stat(ran); err == nil {
		t.Error("a program of the copy was run")
	}
	w.is("the filtered file", w.sh(w.user, "git cat-file blob work:x.up"), "TEXT")
}

func TestLinksLeadNoReadOrWriteOutside(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "mkdir d e ../outside; echo a >d/a; echo b >e/b; echo private >../outside/a"+committed)
	outside := filepath.Dir(w.user) + "/outside"
	c := w.copy("rm -r d; ln -s '" + outside + "' d; echo new >e/new")
	for _, ch := range must(c.Work(t.Context())) {
		if ch.Path == "d/a" && !ch.Deleted {
			t.Errorf("read through a link: %+v", ch)
		}
	}
	w.sh(w.user, "mv e was; ln -s ../outside e")
	if plan := must(c.Apply(t.Context(), Order{})); plan.Conflicts != 1 {
		t.Errorf("the plan is %+v", plan.Changes)
	}
	w.sh(w.user, "rm e; mv was e")
	w.apply(c)
	must(c.Undo(t.Context(), Order{}))
	w.has("outside", outside, files{"a": "private\n"})
	w.has("after undo", w.user, files{"d/a": "a\n", "e/b": "b\n"})
}
