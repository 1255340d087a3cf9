package run

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/redact"
	"github.com/palyra/palyra/pkg/core/session"
	"github.com/palyra/palyra/pkg/safety/approval"
	"github.com/palyra/palyra/pkg/safety/workspace"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/journal"
)

// machine is the state machine on a real database, with the test in the workers' place.
type machine struct {
	*states
	t           *testing.T
	launched    []ids.ID
	interrupted []ids.ID
}

func (m *machine) launch(id ids.ID)    { m.launched = append(m.launched, id) }
func (m *machine) interrupt(id ids.ID) { m.interrupted = append(m.interrupted, id) }
func (m *machine) nudge(ids.ID)        {}

func newMachine(t *testing.T) *machine {
	db, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	cfg := &Config{
		DB: db, Journal: journal.New(db), Approvals: approval.New(db), Redactor: redact.New(),
		Workspace: workspace.New(workspace.Config{DB: db, Dir: t.TempDir()}),
	}
	m := &machine{t: t}
	m.states = &states{cfg: cfg, keys: newKeyring(cfg), crew: m}
	return m
}

func (m *machine) write(fn func(*store.Tx) error) {
	m.t.Helper()
	if err := m.cfg.DB.Write(m.t.Context(), store.Lazy, fn); err != nil {
		m.t.Fatal(err)
	}
}

func (m *machine) get(id ids.ID) *record {
	m.t.Helper()
	r, err := load(m.cfg.DB, id)
	if err != nil {
		m.t.Fatal(err)
	}
	return r
}

func (m *machine) do(id ids.ID, change func(*store.Tx, *record) error) {
	m.t.Helper()
	r := m.get(id)
	m.write(func(tx *store.Tx) error { return change(tx, r) })
}

func (m *machine) finish(id ids.ID, state v1.RunState) {
	m.t.Helper()
	m.do(id, func(tx *store.Tx, r *record) error { return m.end(tx, r, status{state: state}) })
}

// start admits a run: in a new session, in that of beside, or as a sub-task of parent.
func (m *machine) start(beside, parent ids.ID, delivery v1.Delivery) ids.ID {
	m.t.Helper()
	p := &placement{isNew: beside == "", session: &v1.Session{Id: ids.New().Proto()}}
	if beside != "" {
		p.session.Id = m.get(beside).SessionId
	}
	if parent != "" {
		p.session.ParentId = m.get(parent).SessionId
	}
	r := &record{
		Run:    &v1.Run{Id: ids.New().Proto(), SessionId: p.session.Id, ParentId: parent.Proto(), Delivery: delivery},
		stored: &v1.StoredRun{Request: &v1.RunRequest{Message: &v1.MessageEnvelope{Text: "go"}}},
	}
	m.write(func(tx *store.Tx) error { return m.admit(tx, r, p) })
	return r.id()
}

func TestATreeHasEndedDescendantsAndNoStrangers(t *testing.T) {
	m := newMachine(t)
	earlier := m.start("", "", 0)
	m.finish(m.start("", earlier, 0), done)
	m.finish(earlier, done)
	top := m.start(earlier, "", 0)
	left := m.start("", top, 0)
	right := m.start("", top, 0)
	deep := m.start("", left, 0)
	m.finish(deep, done)
	m.finish(left, done)
	m.start(left, "", 0) // a person's prompt to a sub-task's session

	all, err := tree(t.Context(), m.cfg.DB, m.get(top))
	if want := []ids.ID{top, left, right, deep}; err != nil || !slices.Equal(idsOf(all), want) {
		t.Errorf("got %v, %v; want %v", idsOf(all), err, want)
	}
	m.do(top, m.abort)
	if want := []ids.ID{top, right}; !slices.Equal(m.interrupted, want) {
		t.Errorf("%v were interrupted; want %v", m.interrupted, want)
	}
}

func TestOnlyAPromptThatAsksForNothingElseSteers(t *testing.T) {
	const ask, auto, allow = v1.ApprovalMode_APPROVAL_MODE_ASK, v1.ApprovalMode_APPROVAL_MODE_AUTO, v1.ApprovalMode_APPROVAL_MODE_ALLOW
	plain := func() *record {
		return &record{
			Run:    &v1.Run{Agent: "a", Model: "p/m", ApprovalMode: auto, Budget: &v1.Budget{RunUsd: 5}},
			stored: &v1.StoredRun{Request: new(v1.RunRequest)},
		}
	}
	for _, c := range []struct {
		want   string
		change func(r *record, asked *v1.RunRequest)
	}{
		{"", func(*record, *v1.RunRequest) {}},
		{"", func(r *record, _ *v1.RunRequest) { r.ApprovalMode, r.Agent, r.Budget = ask, "the default", nil }},
		{"", func(r *record, asked *v1.RunRequest) { r.ApprovalMode, asked.ApprovalMode = allow, allow }},
		{"a stricter approval mode", func(r *record, asked *v1.RunRequest) { r.ApprovalMode, asked.ApprovalMode = ask, ask }},
		{"another agent", func(r *record, asked *v1.RunRequest) { r.Agent, asked.Agent = "b", "b" }},
		{"another model", func(r *record, asked *v1.RunRequest) { r.Model, asked.Model = "local/m", "local" }},
		{"a run that waits for nobody", func(_ *record, asked *v1.RunRequest) { asked.Unattended = true }},
		{"a lower budget", func(r *record, _ *v1.RunRequest) { r.Budget.RunUsd = 1 }},
	} {
		r := plain()
		c.change(r, r.stored.Request)
		if got := r.asksOtherThan(plain()); got != c.want {
			t.Errorf("%v asks for %q; want %q", r, got, c.want)
		}
	}
}

func TestAnyOrderOfChangesKeepsOneActiveRunAndRevivesNone(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			m, random := newMachine(t), rand.New(rand.NewPCG(seed, 0))
			all := []ids.ID{m.start("", "", 0)}
			final := map[ids.ID]v1.RunState{}
			for range 80 {
				all = m.step(random, all)
				for _, id := range all {
					r := m.get(id)
					if was, ended := final[id]; ended && r.State != was {
						t.Fatalf("a run went from %v to %v", was, r.State)
					}
					if Ended(r.State) {
						final[id] = r.State
					}
					m.check(r)
				}
			}
		})
	}
}

// step does one thing that a client or a worker could do now.
func (m *machine) step(random *rand.Rand, all []ids.ID) []ids.ID {
	id := all[max(0, len(all)-1-random.IntN(6))]
	r := m.get(id)
	switch choice := random.IntN(7); {
	case r.State == running && r.stored.AbortRequested:
		m.finish(id, aborted)
	case choice == 0:
		m.do(id, m.abort)
	case r.State == parked:
		m.do(id, m.resume)
	case r.State != running || choice == 1:
		return append(all, m.start(id, "", v1.Delivery(random.IntN(4))))
	case choice == 2:
		return append(all, m.start("", id, 0))
	case choice == 3:
		m.do(id, func(tx *store.Tx, r *record) error { return m.set(tx, r, status{state: parked}) })
	case choice == 4:
		m.do(id, func(tx *store.Tx, r *record) error { _, err := m.merge(tx, r); return err })
	default:
		m.finish(id, done)
	}
	return all
}

func (m *machine) check(r *record) {
	s, err := session.Get(m.t.Context(), m.cfg.DB, r.session())
	if err != nil {
		m.t.Fatal(err)
	}
	open := !Ended(r.State)
	switch {
	case (open && r.State != queued) != (ids.Of(s.ActiveRunId) == r.id()):
		m.t.Fatalf("the run %v disagrees with its session %v", r.Run, s)
	case r.State == queued && s.ActiveRunId == nil:
		m.t.Fatal("a run waits behind nothing")
	case r.State == running && !slices.Contains(m.launched, r.id()):
		m.t.Fatal("a running run never got a worker")
	case open && r.ParentId != nil && Ended(m.get(ids.Of(r.ParentId)).State) && !r.stored.AbortRequested:
		m.t.Fatal("a sub-task outlives its parent")
	}
}
