package e2e

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/core/work"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

func (d desk) copyOf(session string) string {
	return pt.Get[v1.Session](d.Home, "sessions", "show", session).Workspace
}

// The repository is Go's own container packages.
func TestThreeSessionsAndTheUserChangeOneRepositoryThroughTwoKills(t *testing.T) {
	const list, length, generated = "list/list.go", "func (l *List) Len() int { return l.len }", 200
	edit := func(old, text string) modeltest.Turn {
		return pt.Call("edit_file", "path", list, "old_text", old, "new_text", text)
	}
	meet, killed := meeting(6), make(chan struct{})
	turns := plays{
		"one":     {edit(length, length+" // ONE"), pt.Shell("git commit -qam one")},
		"two":     {edit("package list\n", "package list // TWO\n"), pt.Shell(fmt.Sprintf("mkdir gen; for i in $(seq %d); do echo $i >gen/$i; done", generated))},
		"three":   {edit(length, length+" // THREE"), fanOut(`"worktree":true,`, "$ echo heap >>heap/LOG", "$ echo ring >>ring/LOG", "$ echo top >>LOG")},
		"Resolve": {pt.Shell(`sed -i '/^<<<<<<</,/^>>>>>>>/c` + length + ` // ONE THREE' ` + list)},
	}
	goRoot := strings.TrimSpace(string(must(exec.Command("go", "env", "GOROOT").Output())))
	d, _ := atDesk(t, func(r modeltest.Request) modeltest.Turn {
		turn := turns.script(r)
		if prompt := r.LastUserText; prompt[0] == '$' && r.Step == 1 || len(prompt) == 3 && r.Step == 2 {
			meet(prompt)
			turn.Hold = killed
		}
		return turn
	}, "cp -r '"+goRoot+"'/src/container/. .; chmod -R u+w ."+committed+"echo '// STAGED' >>ring/ring.go; git add ring; echo notes >TODO")
	repository := d.tree(".git") + d.Read(".git/index")
	var sessions []*pt.Process
	for _, key := range []string{"one", "two", "three"} {
		sessions = append(sessions, d.Start(in(key, "--worktree", "--until", "test -s TODO && grep -q STAGED ring/ring.go", key)...))
	}
	select {
	case <-meet("the user"):
	case <-time.After(pt.Patience):
		t.Fatal("not all are at work: ", sessions[0].Printed(), sessions[1].Printed(), sessions[2].Printed())
	}
	d.user("echo '// USER' >>" + list)
	d.Kill() // in the middle of the fan-out
	close(killed)
	for _, session := range sessions {
		if r := session.Finish(); r.Code != 0 {
			t.Fatal(r)
		}
	}
	marks := func() string {
		return d.user("grep -ho '// [A-Z ]\\{3,\\}$' " + list + " ring/ring.go | xargs; cat TODO; find . -name LOG | sort | xargs -r cat; ls gen 2>/dev/null | wc -l")
	}
	d.same("before any apply", marks(), "// USER // STAGED\nnotes\n0\n")
	contains(t, "the status", d.OK("status"), "palyra-", "1 file +1 -1", "201 files +201 -1", "4 files +4 -1", "passes")
	d.Fails(2, "--yes", "sessions", "apply", "one")
	contains(t, "the apply", d.OK("sessions", "apply", "one", "--yes"), "+"+length+" // ONE", "has made commits")

	pt.Eventually(t, "a kill in the middle of an apply", func() bool {
		applying := d.Start("sessions", "apply", "two", "--yes")
		pt.Eventually(t, "the first file", func() bool { return d.Read("gen/1") != "" })
		d.Kill()
		inTime := !strings.Contains(d.Read(list), "TWO") // which is written last
		applying.Finish()
		d.OK("daemon", "token")
		d.same("after the restart", marks(), "// TWO // ONE // USER // STAGED\nnotes\n200\n")
		if !inTime {
			d.OK("sessions", "apply", "two", "--undo", "--yes")
		}
		return inTime
	})
	contains(t, "applying it again", d.Home.Run("sessions", "apply", "two", "--yes").String(), "nothing to apply")

	before := d.tree("")
	contains(t, "the conflict", d.Fails(1, "--resolve", "sessions", "apply", "three", "--yes").Stdout, list, "the same lines")
	d.same("after the conflict", d.tree(""), before)
	d.OK("sessions", "apply", "three", "--resolve", "--yes")
	d.same("after all three", marks(), "// TWO // ONE THREE // USER // STAGED\nnotes\ntop\nheap\nring\n200\n")
	d.awaitEmptyStatus()

	d.user("echo '// LATER' >>" + list)
	d.OK("sessions", "apply", "two", "--undo", "--yes")
	d.same("after undo", marks(), "// ONE THREE // USER // LATER // STAGED\nnotes\ntop\nheap\nring\n0\n")
	contains(t, "the status", d.OK("status"), "201 files")
	d.Fails(1, "nothing was changed", "sessions", "apply", "one", "--undo", "--yes")
	d.same("the user's repository", d.tree(".git")+d.Read(".git/index"), repository)
	d.same("stray files", d.user("find . -name '.palyra*'"), "")
}

func TestACopyIsSetUpAndHasItsRepositorysRulesAndMemories(t *testing.T) {
	d, server := atDesk(t, stepwise, `printf '.env\ndeps\nCLAUDE.local.md\n' >.gitignore; echo .env >.worktreeinclude; mkdir private; echo HIDDEN >private/p`+
		committed+"echo API_KEY=copied-secret-77 >.env; echo LOCAL RULES >CLAUDE.local.md")
	needsFullSandbox(t, d.Home)
	d.Configure(d.config + fmt.Sprintf(`sandbox.hide = [%q]
policy.deny = [{ tool = "write_file", path = %q }]
worktrees = { setup = "exit 9", setup_in = { %q = "echo $PALYRA_SANDBOX >>deps" } }`, d.Workspace+"/private", d.Workspace+"/locked", d.Workspace))
	other := d.OK(in("other", "--worktree", "$ echo OTHERS >work; pwd")...)
	other = strings.TrimSpace(strings.TrimPrefix(other, "result: "))
	seen := d.OK(in("k", "--worktree", "$ cat deps private/p "+other+"/work ../.palyra/place; ls -a; git log --format=%s; echo x >"+d.Workspace+"/escaped; true")...)
	contains(t, "what a command sees", seen, "full\n", ".env", "first")
	lacks(t, "what a command sees", seen+d.user("ls"), "HIDDEN", "OTHERS", "Borrowed", "escaped\n")
	contains(t, "the request", string(lastRequest(server).Body), "LOCAL RULES", "a private copy of "+d.Workspace)
	contains(t, "a rule for a path", d.agent(`write_file {"path":"locked","content":""}`), "denied")
	contains(t, "a secret of the copy", d.agent("$ echo copied-secret-$((70+7)) masked"), "masked")
	lacks(t, "the requests", sentTo(server), "copied-secret-77")
	d.undo()
	d.undo()
	d.undo()
	d.same("the set-up, once and not undone", d.agent("$ cat deps"), "result: full")

	d.agent(`call_tool {"name":"memory_save","input":{"text":"The walrus builds with make."}}`)
	contains(t, "a memory in the user's folder", d.OK("agent", "run", `call_tool {"name":"memory_search","input":{"query":"walrus"}}`), "builds with make")
	asks(t, d.Home, "k", "--approval-mode", "ask", "$ mkdir -p granted")
	d.OK("approvals", "allow", pt.List[v1.ApprovalRecord](d.Home, "approvals", "list")[0].Id.Ulid, "--scope", "always")
	for _, where := range [][]string{{"--worktree"}, {}} {
		d.OK(append([]string{"agent", "run", "--approval-mode", "ask", "--approval-timeout", "1ms", "$ mkdir -p granted"}, where...)...)
	}

	r := d.Home.Run("agent", "run", "--workspace", t.TempDir(), "--worktree", "$ true")
	contains(t, "a set-up that fails", r.Stderr+notesOf(lastRequest(server)), "set-up command failed", "$ exit 9")
	d.OK(in("plain", "$ true")...)
	d.Fails(1, "cannot move to a copy", in("plain", "--worktree", "$ true")...)
	d.Fails(1, "there already", "sessions", "apply", "plain", "--yes")
}

func TestTwoCopiesServeOnTheSamePort(t *testing.T) {
	pt.Program(t, "python3")
	pt.Program(t, "curl")
	d, _ := atDesk(t, stepwise, "")
	needsFullSandbox(t, d.Home)
	taken := must(net.Listen("tcp", "127.0.0.1:0")) // so that neither is offered on a port of someone else's
	defer taken.Close()
	port := taken.Addr().(*net.TCPAddr).Port
	fetch := fmt.Sprintf("$ until curl -sf 127.0.0.1:%d/name; do sleep 0.05; done", port)
	for _, key := range []string{"left", "right"} {
		d.OK(in(key, "--worktree", fmt.Sprintf("$ echo %s >name\n& python3 -m http.server -b 127.0.0.1 %d\n%s", key, port, fetch))...)
	}
	for _, key := range []string{"left", "right"} {
		contains(t, "its own server", d.OK(in(key, fetch)...), "result: "+key)
	}
}

func TestCopiesAreClearedAwayButNeverTheirWork(t *testing.T) {
	d, _ := atDesk(t, stepwise, "echo same >same")
	sessions := d.Client().Sessions()
	create := func(key string) string {
		return must(sessions.CreateSession(t.Context(), &v1.CreateSessionRequest{Key: key, Workspace: d.Workspace, Worktree: true})).Session.Workspace
	}
	age := func(tree string, by time.Duration) {
		then := time.Now().Add(-by)
		must(0, os.Chtimes(filepath.Dir(tree)+"/.palyra/used", then, then))
	}
	isPacked := func(tree string) bool { return d.Read(tree+"/same") == "" }
	isGone := func(tree string) bool {
		_, err := os.Stat(filepath.Dir(tree))
		return err != nil
	}
	await := func(what string, holds func() bool) {
		d.OK("daemon", "restart")
		pt.Eventually(t, what, holds)
	}
	d.OK(in("kept", "--worktree", "$ echo precious >work")...)
	d.OK(in("dropped", "--worktree", "$ echo spare >spare")...)
	d.OK(in("applied", "--worktree", "$ echo x >applied")...)
	d.OK("sessions", "apply", "applied", "--yes")
	kept, dropped, applied, empty := d.copyOf("kept"), d.copyOf("dropped"), d.copyOf("applied"), create("empty")
	age(kept, time.Hour)
	for i := range work.DefaultKeep - 3 {
		create(fmt.Sprint("more", i))
	}
	await("the oldest to be packed", func() bool { return isPacked(kept) })
	if isPacked(dropped) || isPacked(empty) {
		t.Error("too many were packed")
	}
	d.OK("sessions", "discard", "dropped")
	pt.Eventually(t, "the discarded one to be packed", func() bool { return isPacked(dropped) })
	age(empty, work.DefaultLifetime+time.Hour)
	age(applied, work.DefaultLifetime+time.Minute)
	await("the empty one to go", func() bool { return isGone(empty) })
	if !isPacked(applied) || isGone(applied) {
		t.Error("a copy whose apply can be undone is not just packed")
	}
	for i, tree := range []string{kept, dropped, applied} {
		age(tree, 2*work.DefaultLifetime+time.Duration(i+1)*time.Hour)
	}
	await("the applied one to go", func() bool { return isGone(applied) })
	d.Fails(1, "makes a new one", "sessions", "apply", "applied", "--undo", "--yes")
	d.OK("sessions", "apply", "dropped", "--yes")
	d.same("a packed copy, used again", d.OK(in("kept", "$ cat same work")...), "result: same\nprecious")
	d.OK("sessions", "apply", "kept", "--yes")
	d.same("a removed copy, used again", d.OK(in("empty", "$ cat same spare work")...), "result: same\nspare\nprecious")
}

func TestParallelWorkWithCurl(t *testing.T) {
	curl := pt.Program(t, "curl")
	d, _ := atDesk(t, plays{"Resolve": {pt.Shell("echo both >f")}}.script, "echo base >f"+committed)
	w := webOf(t, d.Home)
	call := func(rpc, path, want, body string, args ...any) string {
		t.Helper()
		reply := must(exec.Command(curl, "-sq", "--noproxy", "*", "-H", "Authorization: Bearer "+w.token, "-H", "Content-Type: application/json",
			"-d", fmt.Sprintf(body, args...), w.url+"/palyra.v1."+rpc).Output())
		got := gjson.GetBytes(reply, path).String()
		if got == "" || !strings.Contains(got, want) {
			t.Fatalf("%s: want %s to have %q in %s", rpc, path, want, reply)
		}
		return got
	}
	const k = `{"session":"k"}`
	call("GatewayService/Run", "goal.met", "true", `{"prompt":"$ echo agent >f","workspace":%q,"sessionKey":"k","worktree":true,"until":"test -s f","maxRounds":2}`, d.Workspace)
	call("WorkService/ListWork", "items.0.diff.files", "1", `{"workspace":%q}`, d.Workspace)
	call("WorkService/GetSessionDiff", "changes.0.diff.unified", "+agent", k)
	call("WorkService/ApplySession", "commit", "", `{"session":"k","branch":"topic"}`)
	d.same("the branch", d.user("git show topic:f; cat f"), "agent\nbase\n")
	call("WorkService/ResolveConflicts", "code", "failed_precondition", k)
	digest := call("WorkService/ApplySession", "planDigest", "", `{"session":"k","preview":true}`)
	d.Write("f", "user\n")
	call("WorkService/ApplySession", "message", "since the preview", `{"session":"k","planDigest":%q}`, digest)
	call("WorkService/ApplySession", "conflicts", "1", k)
	call("WorkService/ResolveConflicts", "paths.0", "/f", k)
	pt.Eventually(t, "the resolution", func() bool { return d.status()[0].Unseen })
	call("WorkService/MarkSeen", "@this", "{}", k)
	call("WorkService/ListWork", "items.0.[unseen,run.goal.met]", "[true]", "{}")
	call("WorkService/ApplySession", "applied", "true", k)
	d.same("applied", d.Read("f"), "both\n")
	call("WorkService/UndoApply", "undone", "true", k)
	call("WorkService/DiscardSession", "@this", "{}", k)
	d.same("undone and discarded", d.Read("f")+fmt.Sprint(d.status()), "user\n[]")
	group := ids.New()
	for range 2 {
		call("WorkService/StartAttempts", "runs.#", "2", `{"attempts":2,"run":{"runId":{"ulid":%q},"prompt":"hi","workspace":%q}}`, group, d.Workspace)
	}
	call("WorkService/ListWork", "items.#", "2", `{"attemptGroupId":{"ulid":%q}}`, group)

	w.token = d.OK("tokens", "create", "stranger")
	call("WorkService/ListWork", "[items]", "[]", "{}")
	for _, rpc := range []string{"GetSessionDiff", "ApplySession", "UndoApply", "ResolveConflicts", "DiscardSession", "MarkSeen"} {
		call("WorkService/"+rpc, "code", "not_found", `{"session":%q}`, pt.Get[v1.Session](d.Home, "sessions", "show", "k").Id.Ulid)
	}
}

func TestTheStatusListsWhatFinishedUnseen(t *testing.T) {
	d, _ := atDesk(t, stepwise, "echo a >a"+committed)
	d.agent("$ echo watched >>a")
	d.OK(in("alone", "--detach", "$ seq 3 >b")...)
	pt.Eventually(t, "only the run that nobody watched", func() bool {
		items := d.status()
		return len(items) == 1 && items[0].Unseen && items[0].Session.Key == "alone"
	})
	contains(t, "the list", d.OK("status"), "done", "main", "1 file +3 -0")
	contains(t, "another folder's", d.Home.Run("status", "--workspace", t.TempDir()).String(), "Nothing is running")
	contains(t, "its diff", d.OK("sessions", "diff", "alone", "--stat"), "/b (+3 -0)")
	contains(t, "once seen", d.Home.Run("status", "--seen").String(), "Nothing is running")
}

func TestTheBoardAnswersAppliesDiscardsAndAttachesInTmux(t *testing.T) {
	hold := make(chan struct{})
	d, _ := atDesk(t, plays{
		"fan": {fanOut(`"agent":"explore",`, "look left", "look right")}, "look left": {fanOut("", "look below")},
		"look right": {pt.Call("list_files"), {Hold: hold}}, "look below": {{Hold: hold}},
	}.script, "echo a >a"+committed)
	d.OK(in("unwanted", "--worktree", "$ echo no >unwanted")...)
	d.OK(in("wanted", "--worktree", "--until", "echo ALL GREEN", "$ echo yes >wanted")...)
	asks(t, d.Home, "asker", "--approval-mode", "ask", "$ echo x >allowed")
	w := openChat(t, d.Home, "")
	gone := func(text string) {
		w.Until("no "+text, func(screen string) bool { return !strings.Contains(screen, text) })
	}
	w.enter("/status", "Asks: shell", "palyra-", "1 file +1 -0", "passes")
	w.Until("the answer to be taken", func(screen string) bool {
		if strings.Contains(screen, "Asks: shell") {
			w.Type("y") // too early a key is dropped
		}
		return d.Read("allowed") != ""
	})
	w.Await("✓ done")
	gone("running")
	gone("waiting")
	w.Type("j")
	w.Await("ALL GREEN")
	w.Type("a")
	w.Await("+yes")
	w.Type("y")
	w.Await("Applied 1 file")
	gone("ALL GREEN")
	w.Type("x")
	w.Await("Discarded")
	gone("unwanted")
	w.Press("Enter")
	w.Await("results:")
	d.same("the user's files", d.user("ls | xargs"), "a allowed wanted\n")

	w.enter("/worktree", "in a copy")
	w.enter("/mode auto", "auto")
	w.enter("/until test -e b", "until test -e b")
	w.turn("$ echo b >b", "The check passed in round 1")
	w.enter("/apply", "Apply?")
	w.Type("y")
	w.Await("Applied 1 file")
	d.same("the file", d.Read("b"), "b\n")
	w.enter("fan", "explore  look left", "└ list_files", "└ ● look below")
	close(hold)
	w.Await("└ ✓ look below")
}

func TestWhatStaysBehindInACopyIsNamed(t *testing.T) {
	d, _ := atDesk(t, stepwise, "printf 'out/\\nlocal.ini\\n' >.gitignore; echo local.ini >.worktreeinclude; echo a >local.ini"+committed)
	const makes = "$ mkdir out node_modules; echo 1 >out/report.csv; echo 1 >node_modules/x"
	for what, said := range map[string]string{
		"the run":    d.Home.Run(in("k", "--worktree", makes)...).Stderr,
		"the apply":  d.OK("sessions", "apply", "k", "--yes"),
		"the parent": d.OK(in("p", `delegate {"worktree":true,"prompt":"`+makes+`"}`)...),
	} {
		contains(t, what, said, "Ignored files are not applied", ": out/report.csv.")
	}
}

func TestAFolderThatIsAddedIsTheCopysToo(t *testing.T) {
	d, _ := atDesk(t, stepwise, "mkdir web api; echo a >web/a; echo b >api/b"+committed)
	d.OK(in("k", "--worktree", "--workspace", "web", "--add-dir", "api", "$ echo new >../api/b; echo wrong >"+d.Workspace+"/api/b")...)
	d.same("the user's file", d.Read("api/b"), "b\n")
	d.OK("sessions", "apply", "k", "--yes")
	d.same("the applied file", d.Read("api/b"), "new\n")
}

func TestAnAttemptThatChangedNothingDiscardsNoOther(t *testing.T) {
	d, _ := atDesk(t, stepwise, "echo a >a")
	all := pt.List[v1.WorkItem](d.Home, "agent", "run", "--attempts", "2", "$ echo b >b")
	must(0, os.Remove(all[0].Session.Workspace+"/b"))
	d.OK("sessions", "apply", all[0].Session.Id.Ulid, "--yes")
	contains(t, "the status", d.OK("status"), all[1].Session.Id.Ulid)
}

func TestABackupHoldsTheWorkInCopies(t *testing.T) {
	old, _ := atDesk(t, stepwise, "seq 9 >count; echo x >gone; echo '*.gen' >.gitignore"+committed)
	old.OK(in("k", "--worktree", "$ sed -i 1s/1/agent/ count; rm gone; ln -s count link; echo private-words >a.gen; git add -f a.gen")...)
	archive, again := filepath.Join(t.TempDir(), "a.tar.gz"), filepath.Join(t.TempDir(), "b.tar.gz")
	key := recoveryKey(old.OK("backup", "create", archive))
	old.user("sed -i 9s/9/user/ count")
	must(0, os.RemoveAll(filepath.Dir(old.copyOf("k"))))

	h, _ := pt.WithModel(t, stepwise)
	h.Workspace = old.Workspace
	d := desk{t, h, old.config}
	contains(t, "without the key", d.OK("backup", "restore", archive), "work in copies")
	d.Pipe(key, "backup", "restore", "--key", archive)
	// Work that nobody has looked at since a restore is in the next backup too.
	d.OK("backup", "create", again)
	d.OK("daemon", "stop")
	d.OK("backup", "restore", again)
	d.Configure(d.config)
	contains(t, "the status", d.OK("status"), "4 files")
	d.same("the next prompt", d.OK(in("k", "$ cat a.gen; echo more >more")...), "result: private-words")
	d.same("the session's new copy", d.Read(d.copyOf("k")+"/more"), "more\n")
	d.OK("sessions", "apply", "k", "--yes")
	d.same("the user's folder", d.user("ls; head -1 link; tail -1 count"), "a.gen\ncount\nlink\nmore\nagent\nuser\n")

	d.user("truncate -s 129M " + d.copyOf("k") + "/huge")
	contains(t, "a backup that lacks some work", d.OK("backup", "create", t.TempDir()), "is not in the backup: huge", "MaxParcelBytes")
}
