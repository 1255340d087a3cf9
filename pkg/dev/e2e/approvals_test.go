package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

// asks runs a prompt that must park on an approval, and returns that.
func asks(t *testing.T, h *pt.Home, key string, args ...string) *v1.ToolApprovalRequest {
	t.Helper()
	r := h.Fails(4, "palyra approvals", in(key, append(args, "--approval-timeout", "1ms", "--output", "json")...)...)
	asked, verb := pt.Decode[v1.RunResponse](t, r.Stdout).Approval, "allow"
	if asked.GetProposal().GetTool() == "ask_user" {
		verb = "answer"
	}
	contains(t, "the way to go on", r.Stderr, "palyra approvals "+verb)
	return asked
}

// Pitfalls 7, 15.
func TestAnApprovalSurvivesARestartAndRunsOnce(t *testing.T) {
	t.Parallel()
	h, server := pt.WithModel(t, obedient)
	id := asks(t, h, "k", "--approval-mode", "ask", "$ echo once >> log").ApprovalId.Ulid
	h.Fails(4, "which is parked", in("k", "queued", "--approval-timeout", "1ms")...)
	h.Kill()
	contains(t, "show", h.OK("approvals", "show", id[:20]), "pending", "echo once >> log", "rule:")
	h.Fails(5, "approval.MaxReasonBytes", "approvals", "deny", id, "--reason", strings.Repeat("x", 8<<10+1))
	var answers []*pt.Process
	for range 5 {
		answers = append(answers, h.Start("approvals", "allow", id))
	}
	won := 0
	for _, p := range answers {
		if r := p.Finish(); r.Code == 0 {
			won++
		} else {
			contains(t, "a late answer", r.Stderr, "already allowed by owner")
		}
	}
	if h.OK(in("k", "after")...); won != 1 || h.Read("log") != "once\n" {
		t.Errorf("%d answers won, and the log has %q", won, h.Read("log"))
	}

	h.OK("approvals", "deny", asks(t, h, "k", "--approval-mode", "ask", "$ rm log").ApprovalId.Ulid, "--reason", "I need that")
	h.OK("sessions", "watch", "k")
	contains(t, "what the model was told", lastResult(server), "I need that")
	late := asks(t, h, "k", "--approval-mode", "ask", "$ rm log").ApprovalId.Ulid
	h.OK("sessions", "abort", "k")
	h.Fails(1, "its run has ended", "approvals", "allow", late)
	h.OK(in("k", "--approval-mode", "deny", "$ rm log")...)
	contains(t, "in plan mode", lastResult(server), "denied")
	if contains(t, "the export", h.OK("approvals", "export"), "ALLOWED", "DENIED", "CANCELLED", `"decidedBy":"owner"`); h.Read("log") == "" {
		t.Error("a call ran that was not allowed")
	}
}

// Pitfall 14.
func TestGrantsLastAsLongAsTheySay(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, obedient)
	h.Configure("[run]\napproval_mode = 'ask'")
	verdict := func(args ...string) v1.Verdict {
		return pt.Get[v1.ExplainPolicyResponse](h, append([]string{"policy", "explain"}, args...)...).Verdict
	}
	const allow, ask = v1.Verdict_VERDICT_ALLOW, v1.Verdict_VERDICT_ASK
	question := asks(t, h, "k", "$ touch a")
	contains(t, "the saved rule", h.OK("approvals", "allow", question.ApprovalId.Ulid, "--scope", "session"), question.GrantRules[0])
	h.OK(in("k", "--approval-timeout", "60s", "$ touch a")...)
	if verdict("touch a") != ask || verdict("touch a", "--session", "k") != allow {
		t.Error("a grant for the session does not stop at the session")
	}
	h.OK("approvals", "allow", asks(t, h, "always", "$ mkdir b").ApprovalId.Ulid, "--scope", "always")
	if verdict("mkdir b") != allow || verdict("mkdir b", "--workspace", t.TempDir()) != ask || verdict("mkdir b; rm a") != ask {
		t.Error("a lasting grant does not stop at its workspace and its command")
	}
	h.OK("approvals", "rules", "revoke", pt.List[v1.Grant](h, "approvals", "rules")[0].Id.Ulid)
	h.OK("approvals", "allow", asks(t, h, "hour", "$ rmdir b").ApprovalId.Ulid, "--for", "1h")
	h.OK("approvals", "allow", asks(t, h, "instant", "$ rm a").ApprovalId.Ulid, "--for", "1ns")
	if verdict("mkdir b") != ask || verdict("rmdir b") != allow || verdict("rm a") != ask {
		t.Error("a grant outlived its revocation or its time")
	}
}

// Pitfall 15.
func TestAnApprovalCoversOnlyWhatWasShown(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, modeltest.ByStep(pt.Call("edit_file", "path", "link", "old_text", "old", "new_text", "new"), pt.Say("ok")))
	link := filepath.Join(h.Workspace, "link")
	must(0, os.Symlink(h.Write("harmless", "old"), link))
	first := asks(t, h, "k", "--approval-mode", "ask", "go")
	must(0, os.Remove(link))
	must(0, os.Symlink(h.Write("precious", "old"), link))
	h.OK("approvals", "allow", first.ApprovalId.Ulid)
	r := h.Fails(4, "palyra approvals allow", "sessions", "watch", "k", "--approval-timeout", "1ms")
	if pending := pt.List[v1.ApprovalRecord](h, "approvals", "list"); h.Read("precious") != "old" || !strings.Contains(fmt.Sprint(pending), "precious") {
		t.Errorf("%v\npending: %v", r, pending)
	}
}

// Pitfalls 13, 16.
func TestByDefaultAnAgentWorksInTheSandboxAndAsksToLeaveIt(t *testing.T) {
	t.Parallel()
	outside := filepath.Join(t.TempDir(), "escaped")
	h, server := pt.WithModel(t, func(r modeltest.Request) modeltest.Turn {
		if r.LastUserText == "leave" && r.Step == 0 {
			return modeltest.Turn{Calls: []modeltest.Call{{Name: "shell", Input: fmt.Sprintf(`{"command":"echo out > %s","unsandboxed":true}`, outside)}}}
		}
		return obedient(r)
	})
	pt.Need(t, !strings.Contains(h.OK("doctor"), "falls to ask"), "a sandbox")
	key := h.Write(filepath.Join(h.Workspace, "../user/.ssh/id_test"), "the private key")
	h.Write("peek.sh", fmt.Sprintf("cat %s %s/token; echo in > %s; echo made > made; env", key, h.Dir, outside))
	h.OK(in("k", "$ sh peek.sh")...)
	lacks(t, "what the command saw", lastResult(server), "the private key", "palyra-redacted", "OPENAI_API_KEY", "PALYRA_HOME")
	if h.Read("made") == "" || h.Read(outside) != "" {
		t.Errorf("the command was not confined: %s", lastResult(server))
	}
	question := asks(t, h, "k", "leave")
	h.OK("approvals", "allow", question.ApprovalId.Ulid)
	if h.OK("sessions", "watch", "k"); h.Read(outside) != "out\n" || question.Risk != v1.Risk_RISK_HIGH {
		t.Errorf("after the approval: %s", lastResult(server))
	}
	h.Configure("[sandbox]\nenabled = false")
	h.Fails(4, "no sandbox", in("k", "--approval-timeout", "1ms", "$ touch x")...)
	contains(t, "doctor", h.OK("doctor"), "falls to ask")
}

// atTerminal runs a script in tmux, with the binary as $0. run is tmux itself.
func atTerminal(t *testing.T, h *pt.Home, script string) (run func(args ...string) string, await func(text string, times int)) {
	tmux := pt.Program(t, "tmux")
	run = func(args ...string) string {
		cmd := exec.Command(tmux, append([]string{"-u", "-S", filepath.Join(filepath.Dir(h.Dir), "t")}, args...)...)
		cmd.Dir, cmd.Env = h.Workspace, h.Env
		out, _ := cmd.CombinedOutput()
		return string(out)
	}
	await = func(text string, times int) {
		pt.Eventually(t, text, func() bool { return strings.Count(run("capture-pane", "-p"), text) >= times })
	}
	run("new-session", "-d", "-x", "200", "-y", "50", "sh", "-c", script+"; sleep 600", h.Binary)
	t.Cleanup(func() { run("kill-server") })
	return run, await
}

func TestWhatWasTypedBeforeAQuestionDoesNotAnswerIt(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, obedient)
	run, await := atTerminal(t, h, `after() { until [ -e $1 ]; do sleep 0.02; done; shift; "$0" "$@"; echo "exit $?"; }
		after 1 agent run --session-key k --approval-mode ask "$ echo x > a"; after 2 sessions delete k`)
	for i, question := range []string{"Allow?", "for good"} {
		run("send-keys", "yes", "Enter", "typed", "Enter")
		await("typed", i+1)
		h.Write(fmt.Sprint(i+1), "")
		await(question, 1)
		run("send-keys", "n", "Enter")
		await("exit ", i+1)
		if h.Read("a") != "" || len(pt.List[v1.Session](h, "sessions", "list")) != 1 {
			t.Fatal(run("capture-pane", "-p"))
		}
	}
}

func TestAPersonAnswersAtTheTerminal(t *testing.T) {
	t.Parallel()
	h, server := pt.WithModel(t, obedient)
	run, await := atTerminal(t, h, `for f in a b; do "$0" agent run --approval-mode ask "$ echo x > $f"; echo "exit $?"; done`)
	await("Allow?", 1)
	run("send-keys", "a bad idea", "Enter")
	await("Allow?", 2)
	run("send-keys", "y", "Enter")
	await("Allow?", 3)
	run("send-keys", "n not that one", "Enter")
	await("exit 0", 2)
	if contains(t, "the denial", lastResult(server), "not that one"); h.Read("a") == "" || h.Read("b") != "" {
		t.Error(run("capture-pane", "-p"))
	}
}

// Pitfall 16.
func TestACommandGetsASecretOnlyWithApproval(t *testing.T) {
	t.Parallel()
	const secret = "correct-horse-battery"
	h, server := pt.WithModel(t, modeltest.ByStep(modeltest.Turn{Calls: []modeltest.Call{{Name: "shell", Input: `{"command":"echo $DEPLOY | tee used","secrets":["DEPLOY"]}`}}}, pt.Say("ok")))
	h.Pipe(secret+"\n", "vault", "put", "DEPLOY")
	question := asks(t, h, "k", "go")
	if contains(t, "the question", fmt.Sprint(question), "DEPLOY"); h.Read("used") != "" {
		t.Error("the command ran before it was approved")
	}
	h.OK("approvals", "allow", question.ApprovalId.Ulid)
	h.OK("sessions", "watch", "k")
	if contains(t, "the result", lastResult(server), "palyra-redacted:DEPLOY"); h.Read("used") != secret+"\n" || len(h.Holding(secret)) > 0 {
		t.Errorf("the command got %q, and the secret is in %v", h.Read("used"), h.Holding(secret))
	}
	lacks(t, "the diff", h.OK("sessions", "checkpoint", "diff", "k"), secret)
	contains(t, "the list", h.OK("vault", "list"), "DEPLOY")
	h.OK("vault", "delete", "DEPLOY")
	h.OK(in("k", "again")...)
	contains(t, "with the secret gone", lastResult(server), "DEPLOY")
}

func TestATokensPathAndStreamsGoNoFurtherThanItsRights(t *testing.T) {
	t.Parallel()
	h, server := pt.WithModel(t, obedient)
	owner, ctx := h.Client(), t.Context()
	made := must(owner.Tokens().CreateToken(ctx, &v1.CreateTokenRequest{Principal: "bot", Rights: []v1.Right{v1.Right_RIGHT_RUN}}))
	bot := must(owner.WithToken(made.Secret))
	must(bot.Gateway().Run(ctx, &v1.RunRequest{Prompt: "$ echo path=$PATH", SessionKey: "k", Caller: &v1.CallerContext{Env: map[string]string{"PATH": "/chosen:/usr/bin:/bin"}}}))
	contains(t, "the command", lastResult(server), "path=")
	lacks(t, "the command's PATH", lastResult(server), "/chosen")

	stream := must(bot.Sessions().WatchSession(ctx, &v1.WatchSessionRequest{Session: "k"}))
	stream.Receive()
	h.OK("tokens", "revoke", made.Token.Id.Ulid)
	for stream.Receive() {
	}
	contains(t, "the stream's end", fmt.Sprint(stream.Err()), "unauthenticated")
}

func TestALockedVaultHoldsRunsBack(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, echoing)
	h.Pipe("a long passphrase", "vault", "rotate-key", "--to", "passphrase")
	h.OK("daemon", "restart")
	h.Fails(1, "palyra vault unlock", "agent", "run", "hello")
	h.Pipe("a long passphrase", "vault", "unlock")
	h.OK("agent", "run", "hello")
}
