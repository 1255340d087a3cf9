package e2e

import (
	"bytes"
	"crypto/rand"
	"database/sql"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

// refused runs a command that a fault must stop with exit 1, saying each of the parts.
func refused(t *testing.T, h *pt.Home, args []string, parts ...string) {
	t.Helper()
	r := h.Fails(1, "palyra: ", args...)
	t.Log(r.Stderr)
	contains(t, strings.Join(args, " "), r.Stderr, parts...)
}

// midRun is a run whose first command has begun, and waits.
type midRun struct {
	*pt.Process
	t *testing.T
	h *pt.Home
}

// twoSteps is obedient, except that "two steps" makes the calls of a midRun.
func twoSteps(r modeltest.Request) modeltest.Turn {
	if r.LastUserText != "two steps" {
		return obedient(r)
	}
	return modeltest.ByStep(pt.Shell("echo one >> log; until [ -e go ]; do sleep 0.02; done; echo first output"), pt.Shell("echo two >> log"), pt.Say("both done"))(r)
}

func startMidRun(t *testing.T, h *pt.Home) midRun {
	p := h.Start(in("mid", "--approval-mode", "allow", "two steps")...)
	pt.Eventually(t, "the first command", func() bool { return h.Read("log") != "" })
	return midRun{p, t, h}
}

// meetsFault lets the command end while nothing can be recorded.
func (m midRun) meetsFault(says ...string) {
	m.t.Helper()
	m.h.Write("go", "")
	r := m.Finish()
	m.t.Logf("in mid-run: %s", r.Stderr)
	if contains(m.t, "the run's error", r.Stderr, append(says, "goes on by itself")...); r.Code != 1 || m.h.Read("log") != "one\n" {
		m.t.Errorf("want exit 1, and no command that is not on record; the log has %q after %v", m.h.Read("log"), r)
	}
}

// recovers checks that the run ends well in the same daemon, with nothing lost or repeated.
func (m midRun) recovers(pid int) {
	m.t.Helper()
	pt.Eventually(m.t, "the run to end", func() bool { return pt.Get[v1.Session](m.h, "sessions", "show", "mid").ActiveRunId == nil })
	contains(m.t, "the transcript", m.h.OK("sessions", "export", "mid"), "two steps", "first output\n", "both done")
	if m.h.Read("log") != "one\ntwo\n" || m.h.PID() != pid {
		m.t.Errorf("the commands wrote %q, and the daemon's pid went from %d to %d", m.h.Read("log"), pid, m.h.PID())
	}
	contains(m.t, "verify", m.h.OK("journal", "verify"), "whole")
}

func TestALockedDatabaseHoldsRunsUntilItIsLetGo(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits out the lock's timeout")
	}
	t.Parallel()
	h, _ := pt.WithModel(t, twoSteps)
	m, pid := startMidRun(t, h), h.PID()
	other := must(sql.Open("sqlite", filepath.Join(h.Dir, "palyra.db")))
	defer other.Close()
	holder := must(other.Conn(t.Context()))
	defer holder.Close()
	must(holder.ExecContext(t.Context(), "PRAGMA busy_timeout=60000; BEGIN IMMEDIATE"))

	fresh, doctor := h.Start(in("refused", "hello")...), h.Start("doctor")
	m.meetsFault("another program has locked", "close it")
	if r := fresh.Finish(); r.Code != 1 || !strings.Contains(r.Stderr, "another program has locked") {
		t.Errorf("a new prompt: %v", r)
	}
	contains(t, "doctor", doctor.Finish().Stdout, "error    database", "another program has locked")
	lacks(t, "the sessions, which can still be read", h.OK("sessions", "list"), "refused")
	must(holder.ExecContext(t.Context(), "ROLLBACK"))
	m.recovers(pid)
}

func TestACorruptDatabaseIsNamedLeftAloneAndRestored(t *testing.T) {
	t.Parallel()
	source, _ := pt.WithModel(t, obedient)
	source.OK(in("k", "a marked prompt")...)
	archive := filepath.Join(t.TempDir(), "backup.tar.gz")
	source.OK("backup", "create", archive)
	source.Kill()
	read := func(name string) []byte { return must(os.ReadFile(filepath.Join(source.Dir, name))) }
	crashed, log := read("palyra.db"), read("palyra.db-wal")
	source.OK("daemon", "restart")
	source.OK("daemon", "stop")
	whole := read("palyra.db")
	spoil := func(data []byte, at, n int) []byte {
		data = bytes.Clone(data)
		copy(data[at:at+n], bytes.Repeat([]byte{0xa5}, n))
		return data
	}
	const page = 4096
	middle := bytes.Clone(whole)
	for at := 0; at < len(whole); at += page {
		if bytes.Contains(whole[at:at+page], []byte("a marked prompt")) {
			middle = spoil(middle, at, page)
		}
	}
	for name, files := range map[string][2][]byte{
		"header": {spoil(whole, 0, 100)}, "middle pages": {middle}, "truncated": {whole[:len(whole)/2]}, "emptied": {{}},
		"log's header": {crashed, spoil(log, 0, 32)}, "log's middle": {crashed, spoil(log, len(log)*3/4, 100)},
	} {
		t.Run(name, func(t *testing.T) {
			h := pt.New(t)
			h.Env = append(source.Env[:len(source.Env):len(source.Env)], h.Env...)
			h.Write(filepath.Join(h.Dir, "token"), string(read("token")))
			db := h.Write(filepath.Join(h.Dir, "palyra.db"), string(files[0]))
			if files[1] != nil {
				h.Write(db+"-wal", string(files[1]))
			}
			refused(t, h, in("k", "hello"), "palyra.db", "is damaged", "`palyra backup restore")
			contains(t, "doctor", h.Fails(1, "mending", "doctor").Stdout, "error    database", "is damaged", "`palyra backup restore")
			refused(t, h, []string{"journal", "verify"}, "is damaged")
			if h.OK("daemon", "stop"); h.Read(db) != string(files[0]) || h.Read(db+"-wal") != string(files[1]) {
				t.Error("the damaged files were changed")
			}
			h.OK("backup", "restore", archive)
			contains(t, "the transcript", h.OK("sessions", "export", "k"), "a marked prompt")
		})
	}
}

func TestAProviderThatDripsResetsOrSendsGarbageNeverHangsARun(t *testing.T) {
	t.Parallel()
	half := pt.Shell("touch never")
	half.Text = "half an answer"
	with := func(fault modeltest.Fault) modeltest.Turn { turn := half; turn.Fault = fault; return turn }
	faults := map[string]struct {
		turn modeltest.Turn
		says string
	}{
		"keep-alives": {with(modeltest.Stall), "no progress within 50ms (providers."},
		"reset":       {with(modeltest.Reset), "Check that the server is running"},
		"cut":         {with(modeltest.Cut), "Try again later"},
		"garbage":     {with(modeltest.Garbage), "not JSON"},
		"noise":       {modeltest.Turn{Body: "\x00\xff\x1b[2J" + rand.Text()}, "base URL"},
		"web page":    {modeltest.Turn{Body: "<html>Log in", Header: http.Header{"Content-Type": {"text/html"}}}, "Check the base URL"},
	}
	var flaky atomic.Int64
	server := modeltest.NewFunc(t, func(r modeltest.Request) modeltest.Turn {
		lines := strings.Split(r.LastUserText, "\n") // unanswered prompts are joined
		last := lines[len(lines)-1]
		if last == "once" && flaky.Add(1)%2 == 1 {
			return with(modeltest.Reset)
		} else if fault, ok := faults[last]; ok {
			return fault.turn
		}
		return modeltest.Turn{Text: "drip by drip", Deltas: 12, Drip: time.Millisecond}
	})
	h := pt.New(t)
	for _, p := range modeltest.Protocols() {
		h.Env = append(h.Env, server.Environ(p)...)
		settings, key := fmt.Sprintf("[providers.%s]\nretries = 1\nretry_delay = '1ms'\n", p.Provider()), string(p)
		for name, fault := range faults {
			if h.Configure(settings); fault.turn.Fault == modeltest.Stall {
				h.Configure(settings + "progress_timeout = '50ms'")
			}
			refused(t, h, in(key, "--approval-mode", "allow", name), fault.says)
		}
		h.Configure(settings)
		if r := pt.Get[v1.RunResponse](h, in(key, "once")...); r.Text != "drip by drip" {
			t.Errorf("%s: after a retry the answer is %q", p, r.Text)
		}
		transcript := h.OK("sessions", "export", key)
		contains(t, "the transcript", transcript, "keep-alives", "garbage", "drip by drip")
		lacks(t, "the transcript", transcript, "half an answer")
	}
	if _, err := os.Stat(filepath.Join(h.Workspace, "never")); err == nil {
		t.Error("half a call was run")
	}
}
