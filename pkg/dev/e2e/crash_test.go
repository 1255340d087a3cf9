package e2e

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/client"
	"github.com/palyra/palyra/pkg/core/run"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/journal"
)

func fromEnv(name string, fallback int) int {
	n, _ := strconv.Atoi(os.Getenv(name))
	return cmp.Or(n, fallback)
}

// Pitfall 5.
func TestKill9AtRandomPointsLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	kills, seed := fromEnv("PALYRA_TEST_KILLS", 25), fromEnv("PALYRA_TEST_SEED", 1)
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	const steps = 6
	h, server := pt.WithModel(t, func(r modeltest.Request) modeltest.Turn {
		if r.Step == steps {
			return modeltest.Turn{Text: "all done here", Deltas: 4, Drip: time.Millisecond}
		}
		turn := pt.Shell(fmt.Sprintf("echo %s-%d >> log; sleep 0.003", r.LastUserText, r.Step))
		turn.Text, turn.Deltas, turn.Calls = "next step", 3, append(turn.Calls, pt.Call("list_files").Calls...)
		return turn
	})
	var clients []*pt.Process
	for round := 0; kills > 0; round++ {
		// Each round has two clients on one session, so one queues, and a third on its own.
		running := []*pt.Process{}
		for i, key := range []string{"pair", "pair", "alone"} {
			running = append(running, h.Start(in(fmt.Sprint(key, round), "--output", "ndjson", fmt.Sprintf("r%dc%d", round, i))...))
		}
		for range min(kills, 3) {
			target := len(server.Requests()) + random.IntN(5)
			pt.Eventually(t, "a daemon at work", func() bool {
				return len(server.Requests()) >= target && h.PID() != 0 || strings.Count(h.Read("log"), fmt.Sprintf("r%dc", round)) >= 2*steps
			})
			time.Sleep(time.Duration(random.IntN(15_000)) * time.Microsecond)
			if h.PID() != 0 {
				h.Kill()
				kills--
			}
		}
		for _, p := range running {
			if r := p.Finish(); r.Code != 0 {
				t.Fatalf("seed %d, round %d: %v", seed, round, r)
			}
		}
		clients = append(clients, running...)
	}

	ran := map[string]bool{}
	for line := range strings.Lines(h.Read("log")) {
		if ran[line] {
			t.Errorf("%s ran twice", strings.TrimSpace(line))
		}
		ran[line] = true
	}
	c := h.Client()
	for _, p := range clients {
		checkSawTheJournal(t, c, p.Finish().Stdout, ran)
	}
	contains(t, "journal verify", h.OK("journal", "verify"), "whole")
}

// checkSawTheJournal compares what a client printed with what is stored.
func checkSawTheJournal(t *testing.T, c *client.Client, printed string, ran map[string]bool) {
	var seen []*v1.RunStreamEvent
	for line := range strings.Lines(printed) {
		seen = append(seen, pt.Decode[v1.RunStreamEvent](t, line))
	}
	commands, ends := map[string]string{}, 0
	for e, err := range c.FollowRun(t.Context(), seen[0].RunId, 0) {
		if err != nil || len(seen) == 0 || !proto.Equal(e, seen[0]) {
			t.Fatalf("the journal has %v (%v) where the client saw %v", e, err, seen)
		}
		seen = seen[1:]
		commands[e.GetToolProposal().GetCallId().GetUlid()] = e.GetToolProposal().GetCommand()
		if r := e.GetToolResult(); r.GetTool() == "shell" && !r.Failed && !ran[strings.Fields(commands[r.CallId.Ulid])[1]+"\n"] {
			t.Errorf("%s is recorded as done, but left no trace", commands[r.CallId.Ulid])
		}
		if client.Ended(e.GetStatus().GetState()) {
			ends++
		}
	}
	if len(seen) > 0 || ends != 1 {
		t.Errorf("the run ended %d times, and the journal lacks %v", ends, seen)
	}
}

// Pitfall 5.
func TestACrashEndsChildrenAndARunThatKeepsCrashingIsFailed(t *testing.T) {
	t.Parallel()
	h, server := pt.WithModel(t, func(r modeltest.Request) modeltest.Turn {
		if r.LastUserText == "doomed" {
			return modeltest.Turn{Hold: make(chan struct{})}
		}
		return obedient(r)
	})
	p := h.Start(in("k", "$ setsid sh -c 'while :; do echo >> beat; sleep 0.01; done' & wait")...)
	pt.Eventually(t, "the command", func() bool { return h.Read("beat") != "" })
	h.Kill()
	if r := p.Finish(); r.Code != 0 {
		t.Fatal(r)
	}
	contains(t, "what the model was told", lastResult(server), "outcome is unknown")
	pt.Eventually(t, "the leftover to end", func() bool {
		before := h.Read("beat")
		time.Sleep(100 * time.Millisecond)
		return h.Read("beat") == before
	})

	before := len(server.Requests())
	p = h.Start(in("k", "doomed")...)
	for i := range 5 {
		pt.Eventually(t, "the run to resume", func() bool { return len(server.Requests()) > before+i })
		h.Kill()
	}
	if r := p.Finish(); r.Code != 1 || !strings.Contains(r.Stderr, "run.MaxCrashes") {
		t.Error(r)
	}
}

// Pitfall 5.
func TestAfterARestartRunsParkForTheirKeyOrTheirAge(t *testing.T) {
	t.Parallel()
	hold := make(chan struct{})
	h, server := pt.WithModel(t, modeltest.ByStep(modeltest.Turn{Text: "resumed", Hold: hold}))
	withKey, withoutKey := h.Env, pt.New(t).Env
	withoutKey = append(withoutKey, withKey[:4]...)
	runs := map[string]*v1.Run{}
	for _, key := range []string{"keyed", "old", "cancelled"} {
		runs[key] = pt.Get[v1.Run](h, in(key, "--detach", key)...)
	}
	pt.Eventually(t, "the runs", func() bool { return len(server.Requests()) == 3 })
	h.OK("sessions", "abort", "cancelled")
	h.Kill()
	close(hold)

	db := must(store.Open(t.Context(), home.At(h.Dir).Database()))
	must(0, db.Write(t.Context(), store.Synced, func(tx *store.Tx) error {
		return journal.New(db).Append(tx, ids.Of(runs["old"].SessionId), &v1.JournalEvent{Event: &v1.RunStreamEvent{
			RunId: runs["old"].Id, Time: timestamppb.New(time.Now().Add(-run.StaleAfter - time.Second)), Event: &v1.RunStreamEvent_Log{Log: &v1.LogMessage{Text: "long ago"}},
		}})
	}))
	must(0, db.Close())

	h.Env = withoutKey
	h.Fails(4, "the key for openai/scripted is gone", "sessions", "watch", "keyed", "--approval-timeout", "1ms")
	h.Env = withKey
	h.Fails(4, "more than an hour ago", "sessions", "watch", "old", "--approval-timeout", "1ms")
	contains(t, "a client with the key", h.OK("sessions", "watch", "keyed"), "resumed")
	contains(t, "the old run, asked to go on", h.OK("sessions", "resume", "old"), "resumed")
	if h.Fails(130, "aborted", "sessions", "watch", "cancelled"); len(server.Requests()) != 5 {
		t.Errorf("the model was called %d times; want 5", len(server.Requests()))
	}
}

// Pitfall 1. The scripted server fails the test on any history that a real one would refuse.
func TestAnyMixOfOperationsLeavesAValidHistory(t *testing.T) {
	t.Parallel()
	server := modeltest.NewFunc(t, func(r modeltest.Request) modeltest.Turn {
		turn := modeltest.Turn{Thinking: "hm", Text: "some words here", Deltas: 3, Drip: 300 * time.Microsecond}
		if !summarizing(r) && r.Step < 2 {
			turn.Calls = append(pt.Shell(fmt.Sprintf("echo %d >> f; sleep 0.004", r.Index)).Calls, pt.Call("list_files").Calls...)
		}
		return turn
	})
	h := pt.New(t)
	c, ctx := h.Client(), t.Context()
	for seed := range fromEnv("PALYRA_TEST_SEEDS", 4) {
		m := &mixer{c: c, server: server, workspace: t.TempDir(), random: rand.New(rand.NewPCG(uint64(seed), 1))}
		m.session = must(c.Sessions().CreateSession(ctx, &v1.CreateSessionRequest{Workspace: m.workspace})).Session.Id
		for range 25 {
			if err := m.step(ctx); err != nil && !strings.Contains(err.Error(), "failed_precondition") {
				t.Fatalf("seed %d: %v", seed, err)
			}
		}
		for _, protocol := range modeltest.Protocols() {
			if r := must(c.Gateway().Run(ctx, m.request(protocol, v1.Delivery_DELIVERY_QUEUE))); r.State != v1.RunState_RUN_STATE_DONE {
				t.Errorf("seed %d, %s: %v", seed, protocol, r)
			}
		}
	}
	h.OK("journal", "verify")
}

type mixer struct {
	c         *client.Client
	server    *modeltest.Server
	random    *rand.Rand
	workspace string
	session   *v1.CanonicalId
}

func (m *mixer) request(protocol modeltest.Protocol, delivery v1.Delivery) *v1.RunRequest {
	env := m.server.Env(protocol)
	env["PATH"] = os.Getenv("PATH")
	return &v1.RunRequest{Prompt: fmt.Sprint("prompt ", m.random.Int()), SessionId: m.session, Delivery: delivery, Caller: &v1.CallerContext{Env: env}}
}

func (m *mixer) step(ctx context.Context) (err error) {
	sessions, name := m.c.Sessions(), m.session.Ulid
	request := m.request(modeltest.Protocols()[m.random.IntN(3)], v1.Delivery(1+m.random.IntN(3)))
	operation := m.random.IntN(10)
	if operation < 4 {
		_, err = m.c.StartRun(ctx, request)
		time.Sleep(time.Duration(m.random.IntN(40)) * time.Millisecond)
		return err
	}
	if operation > 4 { // the rest need an idle session
		must(sessions.DrainQueue(ctx, &v1.DrainQueueRequest{Session: name}))
		must(sessions.AbortSession(ctx, &v1.AbortSessionRequest{Session: name}))
	}
	switch operation {
	case 4:
		m.session = must(sessions.BranchSession(ctx, &v1.BranchSessionRequest{Session: name})).Session.Id
	case 5, 6:
		if _, err = sessions.PreviewCompaction(ctx, &v1.PreviewCompactionRequest{Session: name, Caller: request.Caller, WithoutModel: operation == 5}); err == nil {
			_, err = sessions.ApplyCompaction(ctx, &v1.ApplyCompactionRequest{Session: name})
		}
	case 7:
		_, err = sessions.UndoCompaction(ctx, &v1.UndoCompactionRequest{Session: name})
	case 8:
		if all := must(sessions.ListCheckpoints(ctx, &v1.ListCheckpointsRequest{Session: name})).Checkpoints; len(all) > 0 {
			_, err = sessions.Rollback(ctx, &v1.RollbackRequest{Session: name, Checkpoint: all[m.random.IntN(len(all))].Id.Ulid})
		}
	}
	return err
}
