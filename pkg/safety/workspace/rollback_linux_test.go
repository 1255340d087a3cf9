package workspace

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/palyra/palyra/pkg/store"
)

// Pitfall 9.
func TestShellChangesAreUndoneWithoutGit(t *testing.T) {
	const script = `printf '.env\ndata\n' >.gitignore; echo S=1 >settings; mkdir -p d/e data; printf '\0\1' >d/e/bin; echo a >x; ln -s x link
		head -c 3000000 /dev/urandom >data/big; echo 1 >data/f; mkfifo pipe`
	inWorlds(t, script, func(w *world) {
		w.equal(w.roundTrip("rm settings link pipe; mv d moved; echo b >>x; chmod +x x; rm -r data"),
			"rename d from moved, recreate data, recreate data/big, recreate data/f, recreate link, recreate pipe, recreate settings, restore x")
		w.equal(w.roundTrip("sort data/f >data/f; sed -i s/a/b/ x; truncate -s 5 data/big"), "restore data/big, restore data/f, restore x")
		w.equal(w.roundTrip("echo x >gone; rm gone; mv x y; mv y x; touch settings"), "")
	})
}

func TestChangesAndPreviewsShowDiffs(t *testing.T) {
	inWorlds(t, "echo a >x; mkdir d; echo old >d/gone", func(w *world) {
		cp := w.turn()
		w.agent("echo b >>x; chmod +x x; mv d e")
		w.edit("new/f", "mkdir new; echo made >new/f")
		changes, err := w.Changes(w.Context(), w.session, "")
		must(w, err)
		var got []string
		for _, c := range changes {
			got = append(got, fmt.Sprintf("%s %s%s %q", c.Op, c.Path[len(w.root):], strings.TrimPrefix(c.From, w.root), c.Unified))
		}
		w.equal(strings.Join(got, "\n"), `renamed /e/d ""
created /new ""
created /new/f "--- /dev/null\n+++ b/new/f\n@@ -0,0 +1 @@\n+made\n"
modified /x "--- a/x\n+++ b/x\n@@ -1 +1,2 @@\n a\n+b\n"`)
		steps := w.preview(cp, false).Steps
		if last := steps[len(steps)-1]; !strings.HasSuffix(last.Unified, "\n a\n-b\n") || last.NewMode != 0o644 {
			w.Errorf("got %+v", last)
		}
	})
}

// Pitfall 8.
func TestUsersEditsAreSpared(t *testing.T) {
	inWorlds(t, "for f in mine ours theirs twice; do echo 0 >$f; done", func(w *world) {
		cp := w.turn()
		w.agent("echo agent >ours; echo agent >theirs; echo agent >twice; mkdir d; touch d/a")
		w.sh("echo user >mine; echo user >>twice; touch d/user")
		w.agent("echo again >twice")
		w.sh("echo user >theirs")
		w.undoes(cp, "conflict d, delete d/a, restore ours, conflict theirs, restore twice")
		w.equal(w.read("mine")+w.read("ours")+w.read("theirs")+w.read("twice"), "user\n0\nuser\nagent\nuser\n")

		before := w.picture()
		steps, saved := w.rollBack(cp, true)
		w.equal(steps, "conflict d, restore theirs, restore twice")
		w.equal(w.read("mine")+w.read("theirs")+w.read("twice"), "user\n0\n0\n")
		w.undoes(saved, "restore theirs, restore twice")
		w.equal(w.picture(), before)
		w.undoes(cp, "conflict d, conflict theirs, conflict twice")
	})
}

// Pitfall 8.
func TestWhatOthersWriteInMidCommandIsSpared(t *testing.T) {
	inWorlds(t, "echo 0 >thesis; echo 0 >both; echo 0 >held; echo 0 >removed", func(w *world) {
		other := w.other()
		cp, otherCP := w.turn(), other.turn()
		c := w.start("echo agent >both; echo agent >own; rm removed; pause a; exec 3>>held; echo agent >&3; pause b")
		w.reach("a")
		w.settled()
		w.sh("echo user >thesis; echo user >ideas; echo user >>both; echo user >removed")
		other.agent("echo other >theirs")
		w.resume("a")
		w.reach("b")
		w.sh("echo user >saved; mv saved held")
		w.resume("b")
		c.end()
		w.undoes(cp, "conflict both, conflict held, delete own, conflict removed")
		w.equal(w.sh("cat thesis ideas both held removed theirs"), "user\nuser\nagent\nuser\nuser\nuser\nother\n")
		other.undoes(otherCP, "delete theirs")
	}, full, basic)
}

func TestAFileThatWasOnlyCheckedOutAgainIsNoConflict(t *testing.T) {
	inWorlds(t, "echo 0 >f", func(w *world) {
		cp := w.turn()
		w.agent("echo agent >f")
		w.tidy()
		w.sh("cp f stashed; mv stashed f")
		w.undoes(cp, "restore f")
	})
}

func TestHardLinksAndAttributesComeBack(t *testing.T) {
	const script = `mkdir ../store node_modules; echo pkg >../store/f; ln ../store/f node_modules/f; echo 1 >a; ln a b; echo 2 >noted`
	inWorlds(t, script, func(w *world) {
		probe([]string{"setxattr", w.root + "/noted", "user.origin", "the web"})
		names := func() string {
			return w.sh("stat -c %h ../store/f a b; cat ../store/f; [ ../store/f -ef node_modules/f ]")
		}
		before := names()
		for _, script := range []string{
			"echo more >>node_modules/f", "rm -r node_modules", "echo x >>a; echo y >>b", "rm a", "rm a b", "ln a c; echo z >>c; rm c",
			"sed -i s/1/3/ a", "rm noted", "$PROBE setxattr noted user.origin elsewhere; $PROBE setxattr a user.new x",
		} {
			if w.way == scanned && strings.Contains(script, "rm -r") {
				continue // once the name is gone, nothing leads to the store
			}
			w.roundTrip(script)
			w.tidy()
			w.equal(script+names(), script+before)
		}
	})
}

func TestAChangedStoreIsRestoredEvenAfterItsNameHasGone(t *testing.T) {
	inWorlds(t, "mkdir ../store; echo pkg >../store/f; ln ../store/f f", func(w *world) {
		cp := w.turn()
		w.agent("echo more >>f")
		w.turn()
		w.agent("rm f")
		w.undoes(cp, "recreate f")
		w.equal(w.sh("cat ../store/f; stat -c %h f"), "pkg\n2\n")
	}, full, basic)
}

func TestEveryWayToAPathIsSeen(t *testing.T) {
	inWorlds(t, "mkdir -p d/e; echo 0 >d/f; ln -s d/e deep", func(w *world) {
		for _, script := range []string{
			`ln -sfn "$PWD/d" "$TMPDIR/link"; echo 1 >"$TMPDIR/link/f"`,
			`exec 3<d/f; echo 1 >/proc/self/fd/3`, `exec 3<d/f; echo 1 >/dev/fd/3`, `echo 1 >/proc/self/cwd/d/f`,
			`echo 1 >deep/../f`, `cd d/e; echo 1 >.././/f`, `echo 1 >"$TMPDIR/t"; mv "$TMPDIR/t" d/f`, `mv d/f "$TMPDIR/away"`,
		} {
			if steps := w.roundTrip(script); !strings.HasSuffix(steps, " d/f") || strings.Contains(steps, ",") {
				w.Errorf("%s was undone by %q", script, steps)
			}
		}
	}, full, basic)
}

func TestFoldersThatShutTheirOwnerOutComeBack(t *testing.T) {
	inWorlds(t, "mkdir -p ro/sub d; echo 0 >ro/sub/f; echo 0 >d/f; echo 0 >secret; chmod -R a-w ro", func(w *world) {
		w.roundTrip("chmod -R u+w ro; rm -r ro")
		before, cp := w.picture(), w.turn()
		w.agent("echo 1 >d/f; echo 1 >d/new; chmod 0 d; chmod 200 secret; echo 1 >>secret")
		w.rollBack(cp, false)
		w.equal(w.picture(), before)
	}, full, basic)
}

func TestADatabaseAndItsLogComeBackTogetherOrNotAtAll(t *testing.T) {
	inWorlds(t, "echo 0 >app.db; echo 0 >app.db-wal", func(w *world) {
		w.equal(w.roundTrip("echo 1 >>app.db; rm app.db-wal"), "restore app.db, recreate app.db-wal")
		cp := w.turn()
		w.agent("echo 1 >>app.db; echo 1 >>app.db-wal")
		w.sh("echo user >>app.db")
		w.undoes(cp, "conflict app.db, conflict app.db-wal")

		w.sh("rm app.db-wal")
		cp = w.turn()
		w.agent("echo 2 >>app.db; sleep 0.02")
		w.sh("echo user >app.db-wal")
		w.undoes(cp, "conflict app.db")

		cp = w.turn()
		w.agent("echo 3 >>app.db-wal")
		open, err := os.OpenFile(w.root+"/app.db", os.O_RDWR, 0)
		must(w, err)
		defer open.Close()
		if plan := w.preview(cp, false); plan.Steps[0].Action != Conflict {
			w.Errorf("a database that is open gets %+v", plan.Steps)
		}
	})
}

func TestARepositoryIsLeftSound(t *testing.T) {
	const git = "git -c user.name=u -c user.email=u@example.invalid "
	inWorlds(t, "command -v git || exit 0; git init -q; echo 0 >f; git add f; "+git+"commit -qm first; cp -r . ../nested; mv ../nested .", func(w *world) {
		if !w.exists(".git") {
			w.Skip("this test needs git")
		}
		w.roundTrip("rm -rf nested")
		cp := w.turn()
		w.agent("echo 1 >f; git commit -qam second")
		w.sh("git branch keep")
		if steps, _ := w.rollBack(cp, false); !strings.HasPrefix(steps, "restore .git (") {
			w.Errorf("got %q", steps)
		}
		w.equal(w.sh("git fsck --no-progress; git log --format=%s; git log -1 --format=%s keep; cat f"), "first\nsecond\n0\n")

		cp = w.turn()
		w.agent("echo 2 >f; git commit -qam third")
		w.sh(git + "commit -q --allow-empty -m mine")
		w.rollBack(cp, false)
		w.equal(w.sh("git fsck --no-progress; git log --format=%s; git diff --cached --name-only"), "mine\nthird\nfirst\n")
	}, full, basic)
}

func TestAJobsWritesBelongToTheTurnThatTheyAreMadeIn(t *testing.T) {
	inWorlds(t, "echo 0 >log; echo 0 >mapped; echo 0 >source", func(w *world) {
		first := w.turn()
		ended := w.start(`exec 3>>log; echo 1 >&3
			(echo a; until [ "$(cat mapped)" = a ]; do sleep 0.01; done; pause one; echo b; until [ "$(cat mapped)" = b ]; do sleep 0.01; done
			 echo 2 >&3; echo job >source; pause two) | $PROBE map mapped`).detach()
		w.reach("one")
		second := w.turn()
		w.resume("one")
		w.reach("two")
		if plan := w.preview(second, false); !strings.Contains(fmt.Sprint(plan.Notes), "job") {
			w.Errorf("the preview says %q", plan.Notes)
		}
		w.undoes(second, "restore log, restore mapped, restore source")
		<-ended
		w.equal(w.sh("cat log mapped source"), "0\n1\na\n0\n")
		w.undoes(first, "restore log, restore mapped")
		w.equal(w.sh("cat log mapped"), "0\n0\n")
	}, full, basic)
}

func TestAJobThatChangesNothingOutlivesARollback(t *testing.T) {
	inWorlds(t, "echo 0 >log; echo 0 >f", func(w *world) {
		w.turn()
		ended := w.start("exec 3>>log; pause serving; echo late >&3").detach()
		w.reach("serving")
		cp := w.turn()
		w.agent("echo 1 >f")
		w.undoes(cp, "restore f")
		w.resume("serving")
		<-ended
		w.equal(w.read("log"), "0\nlate\n")
		w.undoes(cp, "restore log")
	}, full)
}

func TestThePreviewIsShort(t *testing.T) {
	inWorlds(t, "mkdir -p big/a src node_modules; touch big/a/{1..300}", func(w *world) {
		w.equal(w.roundTrip("mv big large"), "rename big from large")
		w.equal(w.roundTrip("rm -r big; touch src/one node_modules/{1..3}"), "recreate big (302), delete node_modules (3), delete src/one")
		w.equal(w.roundTrip(fmt.Sprintf("touch src/{0..%d}", MaxListed)), fmt.Sprintf("delete src (%d)", MaxListed+1))
		w.equal(w.roundTrip("touch {1..250}"), "delete . (250)")
	}, full)
}

func TestDeeplyNestedFoldersAreUndoneOrRefused(t *testing.T) {
	inWorlds(t, ":", func(w *world) {
		cp := w.turn()
		w.agent("mkdir -p " + strings.Repeat("d/", 1500))
		w.undoes(cp, "delete d (1500)")
		c := w.start("mkdir -p " + strings.Repeat("folder/", 1500))
		if code, _ := c.end(); code == 0 || !strings.Contains(c.output.String(), "too long") {
			w.Errorf("a path that cannot be named gave exit %d", code)
		}
		w.rollBack(cp, false)
		w.equal(w.picture(), "")
	}, full)
}

func TestLinkInPlaceOfAFolderIsNotFollowed(t *testing.T) {
	inWorlds(t, "mkdir d ../outside; echo a >d/f", func(w *world) {
		cp := w.turn()
		w.agent("rm d/f")
		w.sh("rmdir d; ln -s ../outside d")
		steps, _ := w.rollBack(cp, true)
		w.equal(steps+w.read("../outside/f"), "conflict d/f")
	})
}

// Pitfall 8.
func TestTheOnlyCopyIsNeverDeleted(t *testing.T) {
	inWorlds(t, "mkdir data; echo precious >data/f; echo notes >a", func(w *world) {
		cp := w.turn()
		w.agent("mv data datasets; cp a b; rm a")
		w.sh("mkdir data; echo user >a")
		w.undoes(cp, "conflict a, conflict b, conflict datasets")
		w.equal(w.read("datasets/f")+w.read("b"), "precious\nnotes\n")
	})
}

// Pitfall 8.
func TestMissingBlobIsAnErrorAndDeletesNothing(t *testing.T) {
	inWorlds(t, "head -c 2500000 /dev/urandom >f", func(w *world) {
		cp := w.turn()
		w.agent("echo new >f; echo new >a")
		plan, before := w.preview(cp, true), w.picture()
		const twoChunks = len("\xffpalyra chunks 1") + 2*(4+1<<20+28)
		for _, damage := range []func(string) error{
			func(f string) error { return os.Truncate(f, int64(twoChunks)) }, func(f string) error { return os.Truncate(f, 30) }, os.Remove,
		} {
			for _, file := range w.blobFiles() {
				must(w, damage(file))
			}
			if _, err := w.Apply(w.Context(), plan, Undo{}); !errors.Is(err, ErrDamaged) {
				w.Errorf("got %v", err)
			}
			w.equal(w.picture(), before)
		}
	}, full)
}

func TestApplyRefusesAndChangesNothing(t *testing.T) {
	inWorlds(t, "echo 0 >f", func(w *world) {
		cp := w.turn()
		w.agent("echo 1 >f")
		plan, refused := w.preview(cp, true), errors.New("refused")
		_, err := w.Apply(w.Context(), plan, Undo{Also: func(*store.Tx, Checkpoint) error { return refused }})
		running := w.start("pause here")
		_, busy := w.Apply(w.Context(), plan, Undo{})
		w.resume("here")
		running.end()
		w.sh("echo 22 >f")
		_, stale := w.Apply(w.Context(), plan, Undo{})
		_, foreign := w.Plan(w.Context(), w.other().session, cp, false)
		if !errors.Is(err, refused) || !errors.Is(busy, ErrBusy) || !errors.Is(stale, ErrStale) || !errors.Is(foreign, ErrNotFound) {
			w.Errorf("got %v, %v, %v, %v", err, busy, stale, foreign)
		}
		if all, err := w.List(w.Context(), w.session); err != nil || len(all) != 1 || w.read("f") != "22\n" {
			w.Errorf("got %+v, %v", all, err)
		}
	}, full)
}

func TestRollbackSurvivesACrashMidway(t *testing.T) {
	inWorlds(t, "mkdir d m; echo 1 >a; echo 2 >d/f; echo 3 >z; echo 4 >m/f", func(w *world) {
		before, cp := w.picture(), w.turn()
		w.agent("rm -r a d z; mkdir z; echo 4 >d; touch z/f; mv m z/n")
		after := w.picture()
		for writes := range 3 {
			plan, opened := w.preview(cp, false), 0
			func() {
				defer func() { _ = recover() }()
				_, err := w.Apply(w.Context(), plan, Undo{Also: func(*store.Tx, Checkpoint) error {
					w.cipher.onOpen = func() {
						if opened++; opened > writes {
							panic("crash")
						}
					}
					return nil
				}})
				w.Errorf("Apply returned: %v", err)
			}()
			w.cipher.onOpen = nil
			w.crash()
			w.equal(w.picture(), before)
			all, err := w.List(w.Context(), w.session)
			must(w, err)
			w.rollBack(all[0].ID, false)
			w.equal(w.picture(), after)
		}
	}, full, scanned)
}

func TestAnEditLongAfterACrashIsNotTakenForTheCalls(t *testing.T) {
	inWorlds(t, "echo 0 >f; echo 0 >g", func(w *world) {
		cp := w.turn()
		c := w.start("echo agent >g; exec 3>>f; pause here")
		w.reach("here")
		// A dead daemon would not see the command let go of the file. This keeps the live one from seeing it.
		holder, err := os.OpenFile(w.root+"/f", os.O_WRONLY, 0)
		must(w, err)
		c.cancel()
		_, _ = c.process.Wait()
		must(w, holder.Close())
		w.halt()
		w.sh("echo user >f; find ../staging -name log -exec touch -d '1 hour ago' {} +")
		must(w, w.db.Write(w.Context(), store.Lazy, func(tx *store.Tx) error {
			_, err := tx.Exec(`UPDATE workspace_pending SET alive = alive - 3600000000000`)
			return err
		}))
		w.crash()
		w.undoes(cp, map[way]string{full: "conflict f, restore g", scanned: "conflict f, conflict g"}[w.way])
	}, full, scanned)
}
