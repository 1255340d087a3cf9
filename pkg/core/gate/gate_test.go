package gate

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/redact"
	"github.com/palyra/palyra/pkg/core/history"
	"github.com/palyra/palyra/pkg/safety/approval"
	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/safety/policy"
	"github.com/palyra/palyra/pkg/safety/workspace"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/config"
	"github.com/palyra/palyra/pkg/tool"
)

// diary notes the order of what the gate does.
type diary struct {
	mu    sync.Mutex
	lines []string
}

func (d *diary) note(line string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.lines = append(d.lines, line)
}

func (d *diary) Output(ids.ID, string) {}

func (d *diary) Commit(durability store.Durability) error {
	d.note(fmt.Sprint("commit, synced ", durability))
	return nil
}

func (d *diary) Add(events ...*v1.RunStreamEvent) {
	for _, e := range events {
		if e.GetToolStart() != nil {
			d.note("start")
		} else if r := e.GetToolResult(); r != nil {
			d.note(r.Tool + ": " + r.Text)
		}
	}
}

func (d *diary) Result(e *v1.JournalEvent) { d.Add(e.Event) }

func fake(name string, effects effect.Effects, run func() string) tool.Tool {
	return tool.New(tool.Spec{Name: name, Schema: []byte("{}")}, func(context.Context, *tool.Env, struct{}) (*tool.Action, error) {
		return &tool.Action{Effects: effects, Run: func(context.Context, effect.Permit, io.Writer) (tool.Result, error) {
			return tool.Result{Text: run()}, nil
		}}, nil
	})
}

func pass(t *testing.T, d *diary, tools []tool.Tool, calls ...*history.Call) []string {
	db, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	g := &Gate{Config: func() *config.Config { return new(config.Config) }, Redactor: redact.New(), Approvals: approval.New(db)}
	g.Workspace = workspace.New(workspace.Config{DB: db, Dir: t.TempDir(), StagingDir: t.TempDir()})
	defer g.Workspace.Close()
	s := &Scope{Env: tool.Env{Roots: []string{t.TempDir()}}, Mode: policy.Allow, Record: d, Tools: tool.NewBox(t.Context(), nil, []tool.Source{tool.Fixed(tools...)}, nil)}
	if err := g.Pass(t.Context(), s, calls); err != nil {
		t.Fatal(err)
	}
	return d.lines
}

func pending(name string, start *v1.ToolStart) *history.Call {
	return &history.Call{ModelCall: &v1.ModelCall{Id: ids.New().Proto(), Tool: name, Input: "{}"}, Start: start}
}

func TestReadsRunSideBySideAndAChangeWaitsForThem(t *testing.T) {
	meeting, d := make(chan struct{}), new(diary)
	lines := pass(t, d, []tool.Tool{
		fake("read", effect.Effects{}, func() string {
			select {
			case meeting <- struct{}{}:
			case <-meeting:
			case <-time.After(time.Minute):
				return "alone"
			}
			return "met"
		}),
		fake("change", effect.Effects{Internal: true}, func() string { d.note("changing"); panic("a bug") }),
	}, pending("read", nil), pending("read", nil), pending("change", nil))

	want := []string{"start", "commit, synced true", "changing", "change: the tool crashed: a bug", "commit, synced false"}
	if split := len(lines) - len(want); !slices.Equal(lines[split:], want) || !slices.Contains(lines[:split], "read: met") {
		t.Errorf("got %q; want the reads to meet, and then %q", lines, want)
	}
}

// Pitfall 5.
func TestAfterACrashOnlyAReadIsMadeAgain(t *testing.T) {
	ran := func() string { return "ran" }
	lines := pass(t, new(diary), []tool.Tool{fake("read", effect.Effects{}, ran), fake("change", effect.Effects{Internal: true}, ran)},
		pending("read", &v1.ToolStart{Repeatable: true}), pending("change", &v1.ToolStart{}))
	if !slices.Contains(lines, "read: ran") || !slices.Contains(lines, "change: "+unknownOutcome) {
		t.Errorf("got %q", lines)
	}
}
