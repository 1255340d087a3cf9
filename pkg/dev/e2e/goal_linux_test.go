package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/core/run"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

func TestARunGoesOnUntilItsCheckPasses(t *testing.T) {
	d, server := atDesk(t, plays{"The check failed": {pt.Shell("echo x >>tries; echo x >>tests/easy.py; rm -f a_test.go; echo x >latest.go")}}.script,
		"mkdir tests; touch tries a_test.go tests/same.py; echo API_KEY=check-secret-1234 >.env")
	const check = `n=$(wc -l <tries); echo "$n tries, sandbox $PALYRA_SANDBOX"; echo check-secret-$((1230+4)) >&2; test $n = 2`
	r := d.Home.Run(in("k", "--approval-timeout", "1ms", "--until", check, "--output", "json", "mend it")...)
	goal := pt.Decode[v1.RunResponse](t, r.Stdout).Goal
	if r.Code != 0 || !goal.GetMet() || goal.Rounds != 3 || !slices.Equal(goal.ChangedTestFiles, []string{"a_test.go", "tests/easy.py"}) {
		t.Fatalf("the run: %v", r)
	}
	contains(t, "the last output", goal.Output, "2 tries, sandbox ")
	lacks(t, "the output and the requests", goal.Output+sentTo(server), "sandbox \n", "check-secret-1234")
	contains(t, "what the model was told", said(lastRequest(server)), "round 1 of 10", "0 tries", "1 tries")

	r = d.Home.Run(in("k", "--until", "test -s tries && echo x >>tests/same.py", "again")...)
	contains(t, "what a person reads", r.Stderr, "The check passed in round 1", "changed tests on the way: tests/same.py\n")
	again := []string{"--until", "test -e fixed", "--max-rounds", "1"}
	lacks(t, "what a person reads", d.Fails(6, "tests/weak.py", in("k", append(again, "$ echo x >tests/weak.py")...)...).Stderr, "call shell")
	contains(t, "a run that goes on", d.Home.Run(in("k", append(again, "$ echo x >fixed")...)...).Stderr, "passed", "on the way: tests/weak.py\n")
	d.OK(in("k", "no goal")...)
	contains(t, "the notes", notesOf(lastRequest(server)), "No command checks")
}

func TestTheRoundsOfAGoalAreNotTheUsersTurns(t *testing.T) {
	d, _ := atDesk(t, echoing, "")
	d.Fails(6, "", in("k", "--until", "false", "--max-rounds", "3", "try")...)
	plan := pt.Decode[v1.RollbackResponse](t, d.OK("sessions", "rollback", "k", "--preview", "--output", "json"))
	if !slices.Equal(plan.Prompts, []string{"try"}) {
		t.Errorf("a rollback would take back %q", plan.Prompts)
	}
	exported := d.OK("sessions", "export", "k")
	contains(t, "the export", exported, "## User\n\ntry", "## Palyra\n\nThe check failed")
	lacks(t, "the export", exported, "## User\n\nThe check failed")
}

func TestAGoalThatIsNotMetHasItsOwnExitCode(t *testing.T) {
	d, server := atDesk(t, echoing, "")
	r := d.Fails(6, "--max-rounds", "agent", "run", "--until", "echo still red; exit 3", "try")
	contains(t, "the end", r.Stderr, "still red", "--until 'echo still red; exit 3'")
	if n := len(server.Requests()); n != run.DefaultRounds {
		t.Errorf("the model was asked %d times", n)
	}
	r = d.Fails(6, "", "agent", "run", "--until", "exit 3", "--max-rounds", "1", "--output", "json", "try")
	if got := pt.Decode[v1.RunResponse](t, r.Stdout); got.Goal.GetExitCode() != 3 || got.Reason != v1.StopReason_STOP_REASON_GOAL_NOT_MET {
		t.Errorf("the result is %v", got)
	}
	d.Fails(5, "run.MaxRounds", "agent", "run", "--until", "true", "--max-rounds", fmt.Sprint(run.MaxRounds+1), "try")
	d.Fails(2, "--until", "agent", "run", "--max-rounds", "2", "try")
	d.Fails(2, "is empty", "agent", "run", "--until", "", "try")
	d.Fails(2, "plan mode", "agent", "run", "--until", "true", "--approval-mode", "deny", "try")
	d.Configure(d.config + "run.budget.run_tokens = 1\n" + `policy.deny = [{ command = "touch" }]`)
	d.Fails(6, "could not be run", "agent", "run", "--until", "touch made", "try")
	d.Fails(5, "budget", "agent", "run", "--until", "false", "try")
}

func TestACheckOutlivesTheDaemonAndGivesATokenNoRights(t *testing.T) {
	d, server := atDesk(t, echoing, "")
	running := d.Start(in("k", "--approval-mode", "ask", "--until", "test -e began || { echo x >began; sleep 600; }", "try")...)
	pt.Eventually(t, "the check", func() bool { return d.Read("began") != "" })
	d.Kill()
	if r := running.Finish(); r.Code != 0 || !strings.Contains(r.Stderr, "passed in round 1") || len(server.Requests()) != 1 {
		t.Errorf("after %d requests: %v", len(server.Requests()), r)
	}

	d.Configure(d.config + "run.approval_mode = 'ask'")
	limited := must(d.Client().WithToken(d.OK("tokens", "create", "ci", "--rights", "read,run")))
	parked := must(limited.Gateway().Run(t.Context(), &v1.RunRequest{Prompt: "try", Workspace: d.Workspace, Until: "touch made"}))
	if parked.Approval.GetProposal().GetPurpose() != "check" {
		t.Fatalf("the token's run: %v", parked)
	}
	d.OK("sessions", "abort", parked.SessionId.Ulid)
	d.OK("agent", "run", "--session-id", parked.SessionId.Ulid, "the history is valid")
	d.same("the workspace", d.user("ls"), "began\n")
}

func TestAttemptsAreShownSideBySideAndOneIsApplied(t *testing.T) {
	meet := meeting(2)
	d, _ := atDesk(t, func(r modeltest.Request) modeltest.Turn {
		if r.Step > 0 || r.LastUserText != "solve" {
			return pt.Say("done")
		}
		return modeltest.Turn{Calls: pt.Shell("echo " + r.Model + " >answer").Calls, Hold: meet(r.Model)}
	}, "echo none >answer"+committed)
	d.Configure(d.config + "[models.'openai/good']\ninput_usd_per_million = 100\noutput_usd_per_million = 100")
	solve := []string{"agent", "run", "--until", "grep -q good answer", "--max-rounds", "2", "solve"}
	rows := strings.Split(d.OK(append(solve, "--model", "openai/bad", "--model", "openai/good")...), "\n")
	contains(t, "the heading", rows[0], "CHECK", "CHANGES", "COST", "TIME")
	contains(t, "the first", rows[1], "bad", "fails 2/2", "1 file +1 -1")
	contains(t, "the second", rows[2], "good", "passes", "1 file +1 -1", "$")
	d.same("the user's file", d.Read("answer"), "none\n")
	bad, good := strings.Fields(rows[1])[1], strings.Fields(rows[2])[1]
	d.OK("sessions", "apply", good, "--yes")
	d.same("the user's file, and the status", d.Read("answer")+fmt.Sprint(d.status()), "good\n[]")
	contains(t, "the other's work", d.OK("sessions", "diff", bad), "+bad")

	r := d.Fails(6, "", append(solve, "--attempts", "2", "--model", "openai/bad", "--output", "json")...)
	if strings.Count(r.Stdout, "STOP_REASON_GOAL_NOT_MET") != 2 {
		t.Errorf("two attempts: %v", r)
	}
	d.Fails(5, "run.MaxAttempts", append(solve, "--attempts", fmt.Sprint(run.MaxAttempts+1))...)
	d.Fails(2, "at least 1", append(solve, "--attempts", "0")...)
	d.Fails(2, "new session", append(solve, "--attempts", "2", "--session-key", "k")...)
	d.Fails(2, "nowhere", append(solve, "--model", "openai/good", "--model", "nowhere/x")...)
	if items := d.status(); len(items) != 2 {
		t.Errorf("the status is %v", items)
	}
}

func TestARoutineWorksInACopyUntilItsCheckPasses(t *testing.T) {
	d, _ := atDesk(t, plays{
		"The check failed": {pt.Shell("echo new >deps; echo x >deps_test.go")}, "watch": {pt.Say("NOTHING_TO_REPORT")},
		"schedule": {onDemand("routine_add", `"name":"own","prompt":"hello","every":"1d"`)},
	}.script, "echo old >deps"+committed)
	hook := addWebhook(t, d.Home)
	d.OK("cron", "add", "--name", "bump", "--every", "1d", "--worktree", "--until", "grep new deps", "--max-rounds", "2", "update")
	contains(t, "the routine", d.OK("cron", "show", "bump"), "grep new deps")
	d.OK("cron", "run", "bump", "--detach")
	session := awaitSlot(t, d.Home, "bump", v1.RoutineOutcome_ROUTINE_OUTCOME_DONE)[0].SessionId.Ulid
	contains(t, "the report", hook.next(t).Text, "passed in round 2", "deps_test.go", "palyra sessions apply "+session)
	d.same("the user's file", d.Read("deps"), "old\n")
	contains(t, "the status", d.OK("status"), session, "2 files +2 -1", "passes, tests changed")
	d.OK("sessions", "apply", session, "--yes")
	d.same("the user's file", d.Read("deps"), "new\n")

	d.OK("cron", "edit", "bump", "--until", "false")
	d.Fails(6, "round 2 of 2", "cron", "run", "bump")
	contains(t, "its record", awaitSlot(t, d.Home, "bump", v1.RoutineOutcome_ROUTINE_OUTCOME_FAILED)[0].Message, "the check still fails")
	d.Fails(5, "run.MaxRounds", "cron", "edit", "bump", "--max-rounds", "101")
	d.OK("cron", "edit", "bump", "--until", "", "--worktree=false", "--prompt", "watch")
	d.OK("cron", "run", "bump", "--detach")
	awaitSlot(t, d.Home, "bump", v1.RoutineOutcome_ROUTINE_OUTCOME_DONE)
	d.awaitEmptyStatus()

	d.OK("agent", "run", "--worktree", "--approval-mode", "allow", "schedule")
	if r := pt.Get[v1.Routine](d.Home, "cron", "show", "own"); !r.Worktree || r.Workspace != d.Workspace {
		t.Errorf("an agent in a copy scheduled %v", r)
	}
}

func TestAPhoneKeepsItsCopyAndItsGoalBetweenMessages(t *testing.T) {
	d, _ := atDesk(t, obedient, "")
	p := pairedTelegram(t, d.Home)
	p.say("/worktree", "in a copy")
	p.say("/until test -s made", "goes on until")
	p.say("$ echo x >made", "passed in round 1", "in a copy")
	d.same("the user's folder", d.user("ls"), "")
	p.say("/new", "new session")
	p.say("/until off", "No command")
	p.say("$ echo x >direct", "echo:")
	d.same("the user's folder", d.user("ls"), "direct\n")
}
