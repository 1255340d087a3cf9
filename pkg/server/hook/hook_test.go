//go:build unix

package hook

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/redact"
	"github.com/palyra/palyra/pkg/store/config"
	"github.com/palyra/palyra/pkg/tool"
)

func setUp(t *testing.T, hooks ...config.Hook) *Runner {
	t.Helper()
	env := map[string]string{"PATH": os.Getenv("PATH"), "OPENAI_API_KEY": "the-key", "TOPIC": "news"}
	r := New(Config{
		Settings: func() *config.Config { return &config.Config{Hooks: hooks} }, Dir: t.TempDir(),
		Getenv: func(name string) string { return env[name] }, Redactor: redact.New(), Log: slog.New(slog.DiscardHandler),
	})
	t.Cleanup(r.Close)
	return r
}

func veto(t *testing.T, r *Runner) string {
	t.Helper()
	return r.Veto(t.Context(), &tool.Env{}, &v1.ToolProposal{Tool: "shell", Title: "$(touch x)", Command: strings.Repeat("x", 1<<20)})
}

func TestVeto(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ command, tools, want string }{
		{"true", "*", ""},
		{"false", "*_file", ""},
		{"false", "Shell", "said no"},
		{`grep -q '"tool":"shell"' && echo not today >&2 && exit 2`, "shell", "(exit status 2): not today"},
		{"./missing", "*", "exit status 127"},
		{`echo "[$OPENAI_API_KEY] $TOPIC $PALYRA_EVENT $PALYRA_SUMMARY"; false`, "*", "[] news before_tool Tool call: $(touch x)"},
	} {
		got := veto(t, setUp(t, config.Hook{Event: config.BeforeTool, Command: c.command, Tools: []string{c.tools}, Env: []string{"TOPIC"}}))
		if (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.command, got, c.want)
		}
	}
}

func TestHookThatHangsVetoes(t *testing.T) {
	t.Parallel()
	r := setUp(t, config.Hook{Event: config.BeforeTool, Command: "sleep 600", Timeout: config.Duration{Duration: 20 * time.Millisecond}})
	if got := veto(t, r); !strings.Contains(got, "timeout of 20ms") {
		t.Errorf("got %q, want the timeout", got)
	}
}

func TestStoppedHookLeavesNoChild(t *testing.T) {
	t.Parallel()
	r := setUp(t, config.Hook{Name: "h", Event: config.RunEnded, Command: "sleep 600 > pipe & wait"})
	path := filepath.Join(r.c.Dir, "pipe")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	r.working.Go(func() { _, _ = r.Test(ctx, "h") })
	pipe, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = pipe.Close() }()
	stop()
	_ = pipe.SetReadDeadline(time.Now().Add(time.Minute))
	if _, err := io.ReadAll(pipe); err != nil {
		t.Errorf("the child still holds its pipe: %v", err)
	}
}

func TestOutputIsMaskedThenCut(t *testing.T) {
	t.Parallel()
	r := setUp(t, config.Hook{Event: config.RunEnded, Command: "printf %4086s x | tr ' ' x; yes the-sec7et-va1ue | head -c 1000000"})
	r.c.Redactor.Add("S", "the-sec7et-va1ue")
	result, err := r.Test(t.Context(), "run_ended-1")
	if err != nil || result.Error != "" || len(result.Output) != MaxOutputBytes || strings.Contains(result.Output, "the-sec") {
		t.Errorf("got %v, %v", result, err)
	}
}

func TestOnlyTheEndOfATopRunIsTold(t *testing.T) {
	t.Parallel()
	r := setUp(t, config.Hook{Event: config.RunEnded, Command: `echo "$PALYRA_SUMMARY" >> told`})
	r.OnStatus(&v1.Run{State: v1.RunState_RUN_STATE_RUNNING})
	r.OnStatus(&v1.Run{State: v1.RunState_RUN_STATE_DONE, ParentId: ids.New().Proto()})
	r.OnStatus(&v1.Run{State: v1.RunState_RUN_STATE_FAILED, Title: "fix\nit"})
	r.working.Wait()
	if told, _ := os.ReadFile(filepath.Join(r.c.Dir, "told")); string(told) != "Run failed: fix it\n" {
		t.Errorf("told %q", told)
	}
}

func TestSlowHooksNeverBlockARun(t *testing.T) {
	t.Parallel()
	r := setUp(t)
	var log bytes.Buffer
	release := make(chan struct{})
	defer close(release)
	r.c.Log, r.c.Settings = slog.New(slog.NewTextHandler(&log, nil)), func() *config.Config { <-release; return &config.Config{} }
	for range MaxPending + 1 {
		r.OnStatus(&v1.Run{State: v1.RunState_RUN_STATE_DONE})
	}
	if strings.Count(log.String(), "MaxPending") != 1 {
		t.Errorf("logged %q, want one dropped event", log.String())
	}
}
