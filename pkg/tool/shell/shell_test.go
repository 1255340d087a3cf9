//go:build linux

package shell

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/safety/sandbox"
	"github.com/palyra/palyra/pkg/tool"
)

func TestMain(m *testing.M) {
	sandbox.RunHelper()
	os.Exit(m.Run())
}

type fixture struct {
	*Shell
	t      *testing.T
	env    tool.Env
	permit effect.Permit
}

func newFixture(t *testing.T) *fixture {
	env := tool.Env{Session: ids.New(), Roots: []string{disk.Resolve(t.TempDir())}, Path: "/usr/bin:/bin"}
	box := sandbox.New(sandbox.Config{Dir: t.TempDir(), Home: t.TempDir()})
	f := &fixture{Shell: New(box), t: t, env: env}
	t.Cleanup(box.Close)
	t.Cleanup(f.Close)
	return f
}

func (f *fixture) try(ctx context.Context, args string, out io.Writer) (tool.Result, error) {
	which := f.Tools()[0]
	if strings.HasPrefix(args, `{"action"`) {
		which = f.Tools()[1]
	}
	action, err := which.Prepare(ctx, &f.env, json.RawMessage(args))
	if err != nil {
		return tool.Result{}, err
	}
	return action.Run(ctx, f.permit, out)
}

// expect checks that what the model sees of a call has each of wants.
func (f *fixture) expect(args string, failed bool, wants ...string) string {
	f.t.Helper()
	var out strings.Builder
	result, err := f.try(f.t.Context(), args, &out)
	if err != nil {
		result = tool.Result{Text: err.Error(), Failed: true}
	}
	seen := out.String() + result.Text
	for _, want := range append(wants, "") {
		if !strings.Contains(seen, want) || result.Failed != failed {
			f.t.Errorf("%.80s: got failed=%v and %.300q, want %v and %q", args, result.Failed, seen, failed, want)
		}
	}
	return seen
}

// holder returns a test of whether any process holds the FIFO "held" open for writing.
func (f *fixture) holder() func() bool {
	path := f.env.Roots[0] + "/held"
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		f.t.Fatal(err)
	}
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(func() { syscall.Close(fd) })
	return func() bool {
		_, err := syscall.Read(fd, make([]byte, 1))
		return errors.Is(err, syscall.EAGAIN)
	}
}

func (f *fixture) until(holds func() bool) {
	f.t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.t.Fatal("gave up waiting")
		}
	}
}

func TestTheSpecIsSmall(t *testing.T) {
	tools := New(nil).Tools()
	if size := len(tools[0].Description) + len(tools[0].Schema); size >= 1100 || tools[0].OnDemand || !tools[1].OnDemand {
		t.Errorf("shell takes %d bytes; want under 1100, and only shell_jobs on demand", size)
	}
}

func TestResults(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	if seen := f.expect(`{"command":"echo out; echo err >&2"}`, false); seen != "out\nerr\n" {
		t.Errorf("got %q, want the output alone", seen)
	}
	f.expect(`{"command":"pwd; exit 7"}`, true, f.env.Roots[0], "Exit code 7.")
	f.expect(`{"command":"true"}`, false, "no output")
	f.expect(`{"command":"printf '\\317\\360\\350\\n'"}`, false, "not UTF-8")
	if seen := f.expect(`{"command":"printf '語%.0s' {1..4000}"}`, false); seen != strings.Repeat("語", 4000) {
		t.Errorf("UTF-8 that is cut for the hints ends in %q", seen[len(seen)-100:])
	}
}

func TestAFetchThatCannotReachItsRemoteSaysHowToAsk(t *testing.T) {
	for _, output := range []string{
		"fatal: Could not read from remote repository.\n", "fatal: could not read Username for 'https://git.example': No such device or address\n",
	} {
		if got := hint(sandbox.Exit{Code: 128, Level: sandbox.Full}, output); !strings.Contains(got, `git credentials`) {
			t.Errorf("%q gave %q", output, got)
		}
	}
}

func TestBadCallsAreRefused(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for args, want := range map[string]string{
		`{"command":" "}`:        "empty",
		`{"command":"a\u0000b"}`: "NUL",
		`{"command":"` + strings.Repeat(":", MaxCommandBytes+1) + `"}`:              "MaxCommandBytes",
		fmt.Sprintf(`{"command":":","timeout_seconds":%v}`, MaxTimeout.Seconds()+1): "MaxTimeout",
		fmt.Sprintf(`{"action":"read","wait_seconds":%v}`, MaxJobWait.Seconds()+1):  "MaxJobWait",
		`{"command":":","secrets":["BASH_ENV"]}`:                                    "cannot be a command's variable",
		`{"command":":","secrets":["TOKEN"]}`:                                       "not granted",
		`{"action":"kill"}`:                                                         "list, read, wait or stop",
		`{"action":"read","id":4}`:                                                  "no job 4",
	} {
		f.expect(args, true, want)
	}
	f.expect(`{"command":"#`+strings.Repeat(":", MaxCommandBytes-1)+`"}`, false)
}

func TestOnlyTheSecretsNamedReachTheCommand(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.permit.Secrets = map[string]string{"api-token": "a b\n$c", "OTHER": "x"}
	f.expect(`{"command":"echo \"[$api_token][$OTHER]\" | tr a-c A-C","secrets":["api-token"]}`, false, "[A B\n$C][]")
}

func TestABlockedCommandSaysHowToAskAndOnlyThePermitLetsItOut(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	if st := f.sandbox.Status(f.env.Roots); st.Level == sandbox.None && os.Getenv("PALYRA_TEST_ALL") != "1" {
		t.Skip(st.Reason)
	}
	args := `{"command":"echo x >` + t.TempDir() + `/f","unsandboxed":true}`
	f.expect(args, true, `"unsandboxed": true`)
	f.permit.Unsandboxed = true
	f.expect(args, false)
}

func TestAProgramThatWritesToTheHomeFolderNeedNotLeaveTheSandbox(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	if st := f.sandbox.Status(f.env.Roots); st.Level == sandbox.None && os.Getenv("PALYRA_TEST_ALL") != "1" {
		t.Skip(st.Reason)
	}
	f.expect(`{"command":"bash -c 'mkdir -p ~/.scratch'"}`, true, "HOME=$TMPDIR")
	f.expect(`{"command":"HOME=$TMPDIR bash -c 'mkdir -p ~/.scratch'"}`, false)
}

// Pitfall 19.
func TestCommandsDoNotHang(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	held := f.holder()
	f.expect(`{"command":"cat; exec 3>held; sleep 600 & echo done"}`, false, "done\n", "Set background")
	f.expect(`{"command":"exec 3>held; setsid sleep 600 & wait","timeout_seconds":0.2}`, false, "goes on as job 1")
	f.expect(`{"action":"stop"}`, false, "stopped")
	ctx, abort := context.WithCancel(t.Context())
	defer abort()
	stream := writerFunc(func([]byte) { abort() })
	if _, err := f.try(ctx, `{"command":"exec 3>held; echo streamed; sleep 600"}`, stream); !errors.Is(err, context.Canceled) || held() {
		t.Errorf("got %v and held=%v, want an abort that ends all", err, held())
	}
}

type writerFunc func([]byte)

func (w writerFunc) Write(p []byte) (int, error) {
	w(p)
	return len(p), nil
}

func TestAGigabyteStreamsInConstantMemory(t *testing.T) {
	f := newFixture(t)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	total := 0
	_, err := f.try(t.Context(), `{"command":"dd if=/dev/zero bs=1M count=1024 status=none"}`, writerFunc(func(p []byte) { total += len(p) }))
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; err != nil || total != 1<<30 || allocated > 32<<20 {
		t.Errorf("got %d bytes and %v, with %d bytes allocated", total, err, allocated)
	}
}

// Pitfall 19.
func TestAJobOutlivesItsCallUntilItIsStopped(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	held := f.holder()
	ctx, endCall := context.WithCancel(t.Context())
	result, err := f.try(ctx, `{"command":"exec 3>held; until [ -e go ]; do sleep 0.01; done; echo later; : >said; sleep 600","background":true}`, io.Discard)
	endCall()
	if err != nil || !strings.Contains(result.Text, "shell_jobs") {
		t.Fatalf("got %+v and %v, want the name of the tool", result, err)
	}
	f.expect(`{"command":": >go; until [ -e said ]; do sleep 0.01; done"}`, false)
	f.until(func() bool { return strings.Contains(f.expect(`{"action":"read","id":1}`, false, "running"), "later") })
	f.expect(`{"action":"list"}`, false, "1 (running): exec")
	stranger := *f
	stranger.env.Session = ids.New()
	stranger.expect(`{"action":"stop","id":1}`, true, "no job 1")
	if seen := f.expect(`{"action":"stop","id":1}`, false); seen != "Job 1: stopped." || held() {
		t.Errorf("got %q and held=%v", seen, held())
	}
}

func TestAJobKeepsTheEndOfItsOutput(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.expect(fmt.Sprintf(`{"command":"until [ -e go ]; do sleep 0.01; done; yes | head -c %d; echo end; exit 2","background":true}`, MaxJobOutput), false)
	f.expect(`{"command":": >go"}`, false)
	f.expect(`{"action":"read","id":1,"wait_seconds":60}`, true, "MaxJobOutput", "y\nend\n", "Exit code 2")
	_, _ = f.try(t.Context(), `{"command":"sleep 600","background":true,"timeout_seconds":0.01}`, io.Discard)
	f.expect(`{"action":"read","id":2,"wait_seconds":60}`, true, "timed out")
}

func TestJobsEndWithTheirSessionAndAreLimited(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	held := f.holder()
	const start = `{"command":"exec 3>held; sleep 600","background":true}`
	f.expect(start, false, "running")
	f.until(held)
	occupy := func(n int, session ids.ID) {
		for range n {
			j := &job{session: session, done: make(chan struct{})}
			j.cancel = func(error) { close(j.done) }
			if err := f.jobs.add(j); err != nil {
				t.Fatal(err)
			}
		}
	}
	occupy(MaxSessionJobs-1, f.env.Session)
	f.expect(start, true, "MaxSessionJobs")
	if f.EndSession(f.env.Session); held() {
		t.Error("the job outlived its session")
	}
	f.expect(`{"action":"list"}`, false, "No jobs")
	for range MaxJobs {
		occupy(1, ids.New())
	}
	f.expect(start, true, "MaxJobs")
}
