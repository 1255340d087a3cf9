package worktree

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestEveryKindOfChangeIsAppliedAndUndone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `mkdir -p dir/deep gone; echo 1 >dir/deep/f; echo 2 >gone/g; echo 3 >file; echo 4 >tool; echo 5 >private; ln -s file link
		printf 'a\0b' >binary; printf 'a\r\nb\r\n' >crlf; echo '*.gen' >.gitignore`+committed+"chmod 600 private; echo mine >untracked")
	before := filesOf(w.user, false)
	c := w.copy(`rm -r dir gone file; echo now a file >dir; mkdir file; echo now a folder >file/f; chmod +x tool; ln -sf tool link
		printf 'c\0' >>binary; printf 'c\r\n' >>crlf; echo 6 >>private; mv -- untracked '-moved "é"'; : >empty
		echo forced >kept.gen; git add -f kept.gen; git commit -qm forced`)
	check := w.untouched()
	preview := must(c.Apply(t.Context(), Order{Preview: true}))
	check()
	repository := filesOf(w.user+"/.git", true)
	must(c.Apply(t.Context(), Order{Digest: preview.Digest}))
	w.has("applied", w.user, filesOf(c.Root, false))
	w.is("the work that is left", w.work(c), "")
	w.is("a private file's mode", must(os.Stat(w.user+"/private")).Mode().String(), "-rw-------")
	w.sh(w.user, "test ! -e gone")
	c = w.reopen(c)
	must(c.Undo(t.Context(), Order{}))
	w.has("undone", w.user, before)
	_, err := c.Undo(t.Context(), Order{})
	w.refuses(err, "no apply to undo")
	w.apply(c)
	w.has("applied again", w.user, filesOf(c.Root, false))
	if !maps.Equal(repository, filesOf(w.user+"/.git", true)) {
		t.Error("the user's repository has changed")
	}
}

func TestAConflictChangesNothingAndAnUpdateLosesNeitherSide(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ user, agent, why, inCopy string }{
		"the same line":  {"echo USER >f", "echo AGENT >f", "the same lines", "USER AGENT"},
		"both made it":   {"echo USER >new", "echo AGENT >new", "both sides made it", "USER AGENT"},
		"an ignored one": {"echo USER >x.log", "echo AGENT >x.log; git add -f x.log", "both sides made it", "USER AGENT"},
		"user deleted":   {"rm f", "echo AGENT >f", "deleted", "AGENT"},
		"agent deleted":  {"echo USER >f", "rm f", "deleted", "USER"},
		"binary":         {`printf 'USER\0' >f`, `printf 'AGENT\0' >f`, "as text", "USER AGENT"},
		"link":           {"echo USER >f", "ln -sf AGENT f", "symlink", "USER AGENT"},
		"a folder":       {"mkdir new; echo USER >new/u", "echo AGENT >new", "in its way", "AGENT"},
		"a file":         {"echo USER >new", "mkdir new; echo AGENT >new/a", "in its way", "AGENT"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "echo base >f; echo '*.log' >.gitignore"+committed)
			copied := w.copy("echo clean >other; " + c.agent)
			w.sh(w.user, c.user)
			defer w.untouched()()
			plan := must(copied.Apply(t.Context(), Order{}))
			if plan.Conflicts != 1 || !strings.Contains(fmt.Sprint(plan.Changes), c.why) {
				t.Errorf("the plan is %+v", plan)
			}
			if left := must(copied.Update(t.Context())); len(left) != 1 {
				t.Errorf("the agent is told %v", left)
			}
			for word := range strings.FieldsSeq(c.inCopy) {
				if now := fmt.Sprint(filesOf(copied.Root, false)); !strings.Contains(now, word) {
					t.Errorf("the copy lacks %s: %s", word, now)
				}
			}
		})
	}
}

func TestMarkersAreNeverApplied(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "echo base >f"+committed)
	c := w.copy("echo agent >f")
	w.sh(w.user, "echo user >f; echo new >g")
	must(c.Update(t.Context()))
	w.has("the copy", c.Root, files{"g": "new\n", "f": markUser + "\nuser\n" + markBase + "\nbase\n" + markSplit + "\nagent\n" + markAgent + "\n"})
	w.is("the conflict", must(c.Apply(t.Context(), Order{})).Changes[0].Conflict, stillMarked)
	w.refuses(c.CheckBranch(t.Context(), "b"), "conflict markers")
	w.sh(c.Root, "echo both >f")
	w.apply(c)
	w.has("applied", w.user, files{"f": "both\n", "g": "new\n"})
	must(c.Undo(t.Context(), Order{}))
	w.has("undone", w.user, files{"f": "user\n", "g": "new\n"})
}

func TestAPlanThatNoLongerHoldsIsRefused(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "seq 9 >f"+committed)
	c := w.copy("echo 10 >>f")
	for _, dir := range []string{w.user, c.Root} {
		digest := must(c.Apply(t.Context(), Order{Preview: true})).Digest
		w.sh(dir, "(echo 0; cat f) >g; mv g f")
		if dir == c.Root {
			w.sh(dir, "echo unseen >h")
		}
		check := w.untouched()
		_, err := c.Apply(t.Context(), Order{Digest: digest})
		w.refuses(err, "since the preview")
		check()
	}
	w.apply(c)
	w.sh(w.user, "(echo 0; seq 9; echo ten) >f")
	defer w.untouched()()
	if plan := must(c.Undo(t.Context(), Order{})); plan.Conflicts != 1 {
		t.Errorf("undo over an edit: %+v", plan)
	}
}

func TestAFileTooLargeToMergeIsAppliedWhole(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fmt.Sprintf("yes | head -c %d >big", MaxTextBytes))
	c := w.copy("echo agent >>big")
	w.sh(w.user, "cp big ../was; (echo user; cat ../was) >big")
	w.is("the conflict", must(c.Apply(t.Context(), Order{})).Changes[0].Conflict, "both sides changed it, and it cannot be merged as text")
	w.sh(w.user, "cp ../was big")
	w.apply(c)
	w.is("its end", w.sh(w.user, "tail -1 big"), "agent")
}

func TestAnApplyThatIsCutShortIsFinishedAndSparesLaterEdits(t *testing.T) {
	t.Parallel()
	for done := range 5 {
		w := newWorld(t, "for f in a b c d; do seq 9 >$f; done")
		c := w.copy("for f in a b c d; do echo agent >>$f; done")
		func() {
			defer func() { _ = recover() }()
			_, _ = c.Apply(t.Context(), Order{Guard: func([]string) (func(), error) {
				for _, write := range c.record.Pending.Writes[:done] {
					w.ok(c.write(t.Context(), c.Source, write))
				}
				panic("the daemon dies")
			}})
		}()
		if !w.store.Summary(c.ID).Pending {
			t.Fatal("the apply is not pending")
		}
		w.sh(w.user, "(echo user; cat b) >t; mv t b; (seq 9; echo mine) >d")
		c = w.reopen(c)
		w.refuses(c.Finish(t.Context(), nil), "1 of 4 files")
		nine := "1\n2\n3\n4\n5\n6\n7\n8\n9\n"
		w.has("finished", w.user, files{"a": nine + "agent\n", "b": "user\n" + nine + "agent\n", "c": nine + "agent\n", "d": nine + "mine\n"})
		w.is("the work that is left", w.work(c), "d")
		must(c.Undo(t.Context(), Order{}))
		w.has("undone", w.user, files{"a": nine, "b": "user\n" + nine, "c": nine, "d": nine + "mine\n"})
	}
}

func TestAFileThatAPowerCutEmptiedIsNoWork(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "echo a >cut; echo a >emptied; touch -t 202001010000 *")
	c := w.copy(": >cut; : >emptied")
	// No call shortens a file and keeps its change time, so the record is made to agree with this one's.
	was := c.record.Base["cut"]
	was.Stamp = stampOf(must(os.Stat(c.Root+"/cut")), was.Size)
	c.record.Base["cut"] = was
	w.is("the work", w.work(c), "emptied")
}

func TestABranchHasTheWorkAndLeavesTheCheckoutAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "mkdir d; echo a >a; echo b >b; echo c >c; echo f >d/f"+committed+"echo uncommitted >>c; git add c")
	w.refuses(second(w.copy("").MakeBranch(t.Context(), "none", "")), "changed nothing")
	c := w.copy(`echo 1 >>a; git commit -qm "the agent's" a; rm -r b d; echo x >d; chmod +x d; ln -s a link`)
	before, index := filesOf(w.user, false), filesOf(w.user, true)[".git/index"]
	for name, says := range map[string]string{"main": "exists already", "a..b": "does not take", "-f": "does not take"} {
		w.refuses(c.CheckBranch(t.Context(), name), says)
	}
	commit := must(c.MakeBranch(t.Context(), "fix/it", "the rest"))
	w.has("the user's files", w.user, before)
	w.is("the index", filesOf(w.user, true)[".git/index"], index)
	c.Close()
	w.ok(w.store.Remove(t.Context(), c.ID))
	w.is("the branch", w.sh(w.user, "git fsck --no-dangling; git branch --show-current; git rev-parse fix/it; git log --format=%s fix/it"),
		"main\n"+commit+"\nthe rest\nthe agent's\nfirst")
	w.sh(w.user, "git clone -q -b fix/it . ../clone")
	w.has("its files", w.user+"/../clone", files{"a": "a\n1\n", "c": "c\n", "d": "x:x\n", "link": "->a"})
}

func second[T any](_ T, err error) error { return err }

// Three agents and the user edit their own lines of the same files, and make and delete their own. Whatever is
// applied, undone, updated and packed, in any order, the user's folder has the user's edits and those that stand applied.
func TestAnyOrderOfAppliesAndUndosLosesNothing(t *testing.T) {
	t.Parallel()
	const user, shared = 3, 3
	type edits struct {
		lines [shared]int
		own   int
	}
	render := func(all [4]edits) files {
		want := files{}
		for who, e := range all {
			for f, version := range e.lines {
				want[fmt.Sprint("dir/", f)] += fmt.Sprintf("head %d\nline %d.%d\nfoot %d\n", who, who, version, who)
			}
			if e.own%3 != 1 {
				want[fmt.Sprintf("own%d/deep/file", who)] = fmt.Sprintln(e.own)
			}
		}
		return want
	}
	write := func(dir string, was, now files) {
		for name := range was {
			if _, stays := now[name]; !stays {
				must(0, os.Remove(filepath.Join(dir, name)))
			}
		}
		for name, content := range now {
			if was[name] != content {
				must(0, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
				must(0, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
			}
		}
	}
	for seed := range uint64(6) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 20))
			w := newWorld(t, "")
			var (
				views   [4][4]edits // what each has in its folder
				copies  [3]*Copy
				history [3][]edits // what the user's folder had before each apply
			)
			write(w.user, nil, render(views[user]))
			if seed%2 == 0 {
				w.sh(w.user, committed)
			}
			for i := range copies {
				copies[i] = w.copy("")
			}
			for step := 1; step <= 40; step++ {
				who, action := random.IntN(4), random.IntN(7)
				switch {
				case who == user || action < 2:
					dir := w.user
					if who != user {
						dir = copies[who].Root
						if w.store.Summary(copies[who].ID).Packed && seed%2 == 1 { // without git, it comes back from the user's folder
							must(copies[who].Update(t.Context()))
							views[who] = merged(views[user], views[who], who)
						}
						w.ok(copies[who].Use(t.Context()))
					}
					was := render(views[who])
					w.has("before an edit", dir, was)
					views[who][who].lines[random.IntN(shared)] = step
					views[who][who].own += random.IntN(2)
					write(dir, was, render(views[who]))
				case action < 4:
					w.apply(copies[who])
					if views[user][who] != views[who][who] {
						history[who] = append(history[who], views[user][who])
						views[user][who] = views[who][who]
					}
				case action == 4 && len(history[who]) > 0:
					if plan := must(copies[who].Undo(t.Context(), Order{})); plan.Conflicts > 0 {
						t.Fatalf("step %d: %+v", step, plan)
					}
					last := len(history[who]) - 1
					views[user][who], history[who] = history[who][last], history[who][:last]
					if seed%2 == 1 {
						must(copies[who].Update(t.Context()))
						views[who] = merged(views[user], views[who], who)
					}
				case action == 5:
					if left := must(copies[who].Update(t.Context())); left != nil {
						t.Fatalf("step %d: %v", step, left)
					}
					views[who] = merged(views[user], views[who], who)
				default:
					w.ok(copies[who].Pack(t.Context()))
					copies[who] = w.reopen(copies[who])
				}
				w.has(fmt.Sprintf("step %d, action %d of %d", step, action, who), w.user, render(views[user]))
			}
		})
	}
}

// merged returns theirs with one part of mine.
func merged[T any](theirs, mine [4]T, part int) [4]T {
	theirs[part] = mine[part]
	return theirs
}
