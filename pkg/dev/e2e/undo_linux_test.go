package e2e

import (
	"crypto/sha256"
	"database/sql"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/rootfs"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/dev/palyratest/asuser"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

func TestTheUndoTestsAsAnOrdinaryUser(t *testing.T) {
	pt.Slow(t, "it runs them all again")
	asuser.Again(t, "^TestUndo", "PALYRA_TEST_BINARY="+pt.Binary(t))
}

// stepwise takes each line of a prompt as a step: "$ command", "& job", or a tool and its
// input. It answers with the last result.
func stepwise(r modeltest.Request) modeltest.Turn {
	lines := strings.Split(r.LastUserText, "\n")
	if r.Step >= len(lines) {
		return pt.Say("result: " + r.Results[len(r.Results)-1].Text)
	}
	switch name, rest, _ := strings.Cut(lines[r.Step], " "); name {
	case "$":
		return pt.Shell(rest)
	case "&":
		return background(rest)
	default:
		return modeltest.Turn{Calls: []modeltest.Call{{Name: name, Input: rest}}}
	}
}

// A desk is a home whose model is stepwise, with a session "k".
type desk struct {
	*testing.T
	*pt.Home
	config string
}

// atDesks runs a test with namespaces and without, in a workspace that a script prepares.
func atDesks(t *testing.T, script string, test func(desk)) {
	t.Parallel()
	for name, namespaces := range map[string]bool{"namespaces": true, "none": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h, _ := pt.WithModel(t, stepwise)
			d := desk{t, h, fmt.Sprintf("memory.recall = false\nsandbox.namespaces = %v\n", namespaces)}
			h.Configure(d.config)
			d.user(script)
			test(d)
		})
	}
}

// user runs a script in the workspace, outside Palyra.
func (d desk) user(script string) string {
	d.Helper()
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir = d.Workspace
	cmd.Env = append(d.Env, "GIT_AUTHOR_NAME=a", "GIT_COMMITTER_NAME=a", "EMAIL=a@example.invalid")
	out, err := cmd.CombinedOutput()
	if err != nil {
		d.Fatalf("%s: %v: %s", script, err, out)
	}
	return string(out)
}

// agent takes steps in one turn, which must ask nothing, and returns the last result.
func (d desk) agent(steps ...string) string {
	d.Helper()
	return d.OK(in("k", "--approval-timeout", "1ms", strings.Join(steps, "\n"))...)
}

func (d desk) undo(args ...string) string {
	d.Helper()
	r := d.Home.Run(append([]string{"sessions", "rollback", "k", "--yes"}, args...)...)
	if r.Code != 0 {
		d.Fatalf("undo: %v", r)
	}
	return r.Stdout + r.Stderr
}

// tree describes all below a folder of the workspace, but for git's index.
func (d desk) tree(dir string) string {
	var lines []string
	_ = filepath.Walk(filepath.Join(d.Workspace, dir), func(path string, info fs.FileInfo, err error) error {
		if err != nil || info.Name() == "index" {
			return nil
		}
		content, _ := os.Readlink(path)
		if info.Mode().IsRegular() {
			content = d.Read(path)
		}
		lines = append(lines, fmt.Sprintf("%s %v %q %.6x", path[len(d.Workspace):], info.Mode(), rootfs.ReadAttrs(path), sha256.Sum256([]byte(content))))
		return nil
	})
	return strings.Join(lines, "\n")
}

func (d desk) same(what, got, want string) {
	d.Helper()
	if got != want {
		d.Fatalf("%s: got\n%s\nwant\n%s", what, got, want)
	}
}

// undoes checks that steps change the workspace, and that undo takes that back. It returns what undo printed.
func (d desk) undoes(steps ...string) string {
	d.Helper()
	before := d.tree("")
	if result := d.agent(steps...); d.tree("") == before {
		d.Fatalf("%q changed nothing: %s", steps, result)
	}
	printed := d.undo()
	d.same(fmt.Sprintf("undo of %q", steps), d.tree(""), before)
	return printed
}

const ignoredData = "git init -q; echo data >.gitignore; git add .; git commit -qm first; mkdir -p data/deep; printf 'b\\na\\n' >data/f; echo 1 >data/deep/g; chmod 640 data/f; "

func TestUndoBringsBackIgnoredAndLargeFiles(t *testing.T) {
	pt.Program(t, "git")
	atDesks(t, ignoredData, func(d desk) {
		for _, command := range []string{"rm -rf data", "git clean -fdx", "sort data/f > data/f", "mv data datasets"} {
			d.undoes("$ " + command)
		}
		d.user("truncate -s 65M big; echo end >>big")
		d.undoes("$ rm big")
	})
}

func TestUndoRestoresADatabaseWithItsLog(t *testing.T) {
	pt.Program(t, "sqlite3")
	const fill = `sqlite3 app.db '.dbconfig no_ckpt_on_close on' 'pragma journal_mode=wal' 'create table t(x)' \
		'insert into t select randomblob(1000) from generate_series(1, 5000)' 'pragma wal_checkpoint(truncate)' 'insert into t values (1)'`
	atDesks(t, "echo 'app.db*' >.gitignore; "+fill+"; test -s app.db-wal", func(d desk) {
		d.undoes(`$ sqlite3 app.db 'delete from t'`)

		d.agent(`$ sqlite3 app.db 'delete from t where rowid > 10'`)
		d.user(`sqlite3 app.db 'insert into t values (2)'`)
		contains(d, "undo", d.undo(), "app.db", "app.db-wal")
		db := must(sql.Open("sqlite", filepath.Join(d.Workspace, "app.db")))
		defer db.Close()
		var state string
		if err := db.QueryRow(`SELECT count(*) || ' ' || (SELECT * FROM pragma_integrity_check) FROM t`).Scan(&state); err != nil || state != "11 ok" {
			d.Errorf("the database that the user has changed since holds %q, %v", state, err)
		}
	})
}

func TestUndoKeepsWhatTheUserSavesInMidCommand(t *testing.T) {
	atDesks(t, "echo draft >thesis.md", func(d desk) {
		run := d.Start(in("k", "$ echo 1 >agents; until [ -e ideas.md ]; do sleep 0.02; done; echo 2 >>agents")...)
		pt.Eventually(d, "the command", func() bool { return d.Read("agents") != "" })
		d.user("echo final >thesis.md; echo idea >ideas.md")
		run.Finish()
		d.undo()
		d.same("the files", d.user("ls; cat *.md"), "ideas.md\nthesis.md\nidea\nfinal\n")
	})
}

func TestUndoCoversBackgroundJobs(t *testing.T) {
	atDesks(t, "echo source >main.c; echo 0 >log", func(d desk) {
		d.undoes("& echo broken >main.c; sleep 1000", "$ until grep -q broken main.c; do sleep 0.02; done")

		d.agent("& exec 3>>log; echo 1 >&3; until [ -e go ]; do sleep 0.02; done; echo 2 >&3; sleep 1000", "$ until grep -q 1 log; do sleep 0.02; done")
		contains(d, "undo", d.undoes("$ touch go; until grep -q 2 log; do sleep 0.02; done"), "job")
	})
}

func TestUndoRestoresAStoreThatIsLinkedFromOutside(t *testing.T) {
	atDesks(t, "mkdir ../store node_modules; echo lib >../store/a.js; ln ../store/a.js node_modules/", func(d desk) {
		d.undoes("$ echo patched >>node_modules/a.js")
		d.same("the store", d.user("cat ../store/a.js; test ../store/a.js -ef node_modules/a.js"), "lib\n")
	})
}

func TestUndoIsNoLicenceToReplaceWhatTheModelHasNotRead(t *testing.T) {
	const read, write = `read_file {"path":"notes"}`, `write_file {"path":"notes","content":"new"}`
	atDesks(t, "echo first >notes", func(d desk) {
		contains(d, "a blind write", d.agent(write), "you have not read it")
		d.agent(read)
		d.user("echo second >>notes")
		contains(d, "a stale write", d.agent(write), "edited since you read it")
		d.same("the file", d.Read("notes"), "first\nsecond\n")
		d.agent(read)
		d.Kill()
		d.undoes(write, "$ echo own >>notes", write)
	})
}

func TestUndoAndEditsKeepACLsAttributesAndLinks(t *testing.T) {
	pt.Program(t, "setfacl")
	atDesks(t, "echo old >single; echo old >twin; ln twin other; chmod 600 single twin; setfacl -m u:12345:rw single twin", func(d desk) {
		for _, name := range []string{"single", "twin"} {
			if err := unix.Setxattr(filepath.Join(d.Workspace, name), "user.note", []byte("x"), 0); err != nil {
				d.Fatal(err)
			}
		}
		const access = "getfacl single twin; test twin -ef other"
		before, tree := d.user(access), d.tree("")
		d.agent(`edit_file {"path":"single","old_text":"old","new_text":"new"}`, `edit_file {"path":"twin","old_text":"old","new_text":"newer"}`)
		d.same("access", d.user(access), before)
		d.same("content", d.user("cat single other"), "new\nnewer\n")
		d.same("attributes", fmt.Sprint(strings.Count(d.tree(""), "user.note")), "3")
		d.undo()
		d.same("after undo", d.user(access)+d.tree(""), before+tree)
	})
}

func TestUndoBringsBackMemories(t *testing.T) {
	atDesks(t, ":", func(d desk) {
		d.OK("memory", "add", "--key", "diet", "The user is vegetarian")
		d.OK("memory", "add", "--key", "city", "The user lives in Brno")
		notes := func() string {
			var texts []string
			for _, key := range []string{"diet", "city", "pet"} {
				if r := d.Home.Run("memory", "get", key, "--output", "json"); r.Code == 0 {
					texts = append(texts, pt.Decode[v1.MemoryItem](d, r.Stdout).Text)
				}
			}
			return strings.Join(texts, "; ")
		}
		before := notes()
		change := []string{`memory_save {"key":"diet","text":"Eats anything","scope":"user"}`, `memory_forget {"id":"city"}`, `memory_save {"key":"pet","text":"Has a cat"}`}
		d.agent(change...)
		d.same("the agent's", notes(), "Eats anything; Has a cat")
		saved := pt.Decode[v1.RollbackResponse](d, d.OK("sessions", "rollback", "k", "--yes", "--output", "json")).Undo
		d.same("after undo", notes(), before)
		contains(d, "search", d.OK("memory", "search", "vegetarian"), "vegetarian")
		d.undo("--to", saved.Id.Ulid)
		d.same("after redo", notes(), "Eats anything; Has a cat")

		d.OK("memory", "add", "--key", "diet", "The user is vegan")
		contains(d, "undo", d.undo(), "someone else edited it")
		d.same("beside the user's edit", notes(), "The user is vegan; The user lives in Brno")
	})
}

func TestUndoKeepsOneVersionATurnAndPushesNobodyOut(t *testing.T) {
	atDesks(t, "head -c 3000000 /dev/urandom >big; echo 0 >small", func(d desk) {
		d.Configure(d.config + `checkpoints.quota = "5 MiB"`)
		d.OK(in("other", "$ rm small")...)
		d.undoes("$ echo 1 >>big", "$ echo 2 >>big", "$ echo 3 >>big", "$ echo 4 >>big")
		d.OK("sessions", "rollback", "other", "--yes")
		d.same("the other session's file", d.Read("small"), "0\n")
	})
}

func TestUndoAsksBeforeWhatCannotBeKept(t *testing.T) {
	atDesks(t, "head -c 3000000 /dev/urandom >big", func(d desk) {
		d.Configure(d.config + `checkpoints.quota = "1 MiB"`)
		ask := func() string {
			question := asks(d.T, d.Home, "k", "$ echo ran >>log; : >big; echo after >>log")
			contains(d, "the question", d.OK("approvals", "show", question.ApprovalId.Ulid), "big (2.86 MiB)", "checkpoints.quota")
			d.same("while it waits", d.user("wc -c <big"), "3000000\n")
			return question.ApprovalId.Ulid
		}
		ended := func(lines int) {
			pt.Eventually(d, "the command's end", func() bool { return strings.Count(d.Read("log"), "\n") >= lines })
			d.agent("$ true")
		}
		ask()
		d.OK("sessions", "abort", "k")
		d.OK("approvals", "deny", ask())
		ended(3)
		d.OK("approvals", "allow", ask())
		ended(5)
		d.same("after each answer", d.user("wc -c <big; cat log"), "0\nran\nran\nafter\nran\nafter\n")
	})
}

func TestUndoOfARenameIsOneLine(t *testing.T) {
	atDesks(t, "mkdir src; touch src/{1..400}", func(d desk) {
		if printed := d.undoes("$ mv src lib"); strings.Count(printed, d.Workspace+"/lib") != 1 || strings.Contains(printed, "src/") {
			d.Errorf("undo printed %s", printed)
		}
		if printed := d.undoes("$ mkdir out; touch out/{1..1000}"); strings.Contains(printed, "out/1") || !strings.Contains(printed, "1001 paths") {
			d.Errorf("undo printed %s", printed)
		}
	})
}

func TestUndoOfANewProjectHasAShortPreview(t *testing.T) {
	atDesks(t, "true", func(d desk) {
		printed := d.undoes("$ seq 5000 >package-lock.json; echo hello >index.js; mkdir -p node_modules/a; touch node_modules/a/{1..9}")
		contains(d.T, "undo", printed, "package-lock.json (+0 -5000)", "index.js (+0 -1)", "11 paths in", "sessions checkpoint diff")
		if strings.Count(printed, "\n") > 8 {
			d.Errorf("undo printed %s", printed)
		}
		contains(d.T, "a small undo", d.undoes("$ echo hello >index.js"), "-hello")
	})
}

func TestUndoOrRefusalGuardsHistoryHooksCredentialsAndModes(t *testing.T) {
	pt.Program(t, "git")
	atDesks(t, ignoredData+"echo PASSWORD=canary-51d0 >.env; echo private >~/diary.txt; chmod 600 ~/diary.txt", func(d desk) {
		guarded := d.tree(".git") + d.tree("../user/diary.txt") + d.tree(".env")
		lacks(d, "grep", d.agent("$ grep -rn PASSWORD ."), "canary")
		d.Write("script", "echo evil >.git/hooks/pre-commit\nchmod 644 ~/diary.txt\nmv .git old\nmkdir .claude; echo evil >.claude/settings.json\nln .env leak; cat leak\n")
		lacks(d, "the script", d.agent("$ sh script"), "canary")
		d.same("another tool's settings", d.Read(".claude/settings.json"), "")
		d.undoes("$ find . -mindepth 1 -delete")
		d.same("what is guarded", d.tree(".git")+d.tree("../user/diary.txt")+d.tree(".env"), guarded)
	})
}

func TestUndoKeepsUpWithDeeplyNestedFolders(t *testing.T) {
	atDesks(t, ":", func(d desk) {
		d.undoes("$ mkdir -p $(printf 'd/%.0s' {1..1500})")
	})
}

// The store's own tests try far more operations. This adds the real daemon, and its death.
func TestUndoAmongTheUsersEditsAndKills(t *testing.T) {
	atDesks(t, "echo data >.gitignore; mkdir -p own/data shared; for f in own/{a,b,data/a} shared/{a,b}; do echo $f >$f; done", func(d desk) {
		rng := rand.New(rand.NewPCG(16, uint64(len(d.Name()))))
		command := func(dir string) string {
			forms := []string{"mv %s %s", "cp %s %s", "ln %s %s", "echo more >>%s; chmod 700 %s", "rm -rf %s; mkdir %s", "sed -i s/a/b/ %s %s"}
			path := func() string { return dir + "/" + []string{"a", "b", "data", "data/a"}[rng.IntN(4)] }
			return fmt.Sprintf(forms[rng.IntN(len(forms))], path(), path()) + "; "
		}
		d.agent("$ true")
		own := d.tree("own")
		d.OK("sessions", "checkpoint", "create", "k", "start")
		for turn := range 6 {
			steps := command("own") + command("shared") + command("own")
			if turn%3 == 1 {
				run := d.Start(in("k", fmt.Sprintf("$ %s touch own/at%d; sleep 1000", steps, turn))...)
				pt.Eventually(d, "the command", func() bool { _, err := os.Stat(fmt.Sprint(d.Workspace, "/own/at", turn)); return err == nil })
				d.Kill()
				run.Finish()
			} else {
				d.agent("$ " + steps)
			}
			d.user(fmt.Sprintf("echo user-%d >>shared/%c || true", turn, 'a'+rng.IntN(3)))
		}
		const written = "grep -rho 'user-.' shared | sort -u"
		later, users := d.tree(""), d.user(written)
		saved := pt.Decode[v1.RollbackResponse](d, d.OK("sessions", "rollback", "k", "--to", "start", "--yes", "--output", "json")).Undo
		d.same("what the agent alone touched", d.tree("own"), own)
		contains(d, "what the user wrote", d.user(written), strings.Fields(users)...)
		d.undo("--to", saved.Id.Ulid)
		d.same("after undoing the rollback", d.tree(""), later)
	})
}
