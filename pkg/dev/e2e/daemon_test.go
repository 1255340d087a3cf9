package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/home"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
	"github.com/palyra/palyra/pkg/store"
)

// alter runs SQL on a home's database, whose daemon must not be running.
func alter(t *testing.T, h *pt.Home, query string) {
	t.Helper()
	db := must(store.Open(t.Context(), home.At(h.Dir).Database()))
	defer db.Close()
	if err := db.Write(t.Context(), store.Synced, func(tx *store.Tx) error { _, err := tx.Exec(query); return err }); err != nil {
		t.Fatal(err)
	}
}

// Pitfall 5.
func TestTwentyClientsStartOneDaemon(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, echoing)
	h.Fails(1, "not running", "daemon", "status")
	var all []*pt.Process
	for i := range 20 {
		all = append(all, h.Start("agent", "run", "--session-key", fmt.Sprint("k", i%2), fmt.Sprint("n", i)))
	}
	for i, p := range all {
		if r := p.Finish(); r.Code != 0 || r.Stdout != fmt.Sprintf("echo: n%d\n", i) {
			t.Errorf("client %d: %v", i, r)
		}
	}
	if starts := strings.Count(h.OK("daemon", "logs"), `"listening"`); starts != 1 || len(pt.List[v1.Session](h, "sessions", "list")) != 2 {
		t.Errorf("%d daemons started, and the sessions are:\n%s", starts, h.OK("sessions", "list"))
	}
	h.Fails(1, "already runs", "daemon")
	if info := must(os.Stat(h.Dir)); info.Mode().Perm() != 0o700 {
		t.Errorf("the home's mode is %v", info.Mode())
	}
}

// Pitfall 18.
func TestTheTokenNeverGoesToADeadDaemonsPort(t *testing.T) {
	t.Parallel()
	h := pt.New(t)
	h.OK("daemon", "token")
	h.Kill()
	squatter := must(net.Listen("tcp", "127.0.0.1:0"))
	defer squatter.Close()
	// Its file now names the squatter's port, and a process that is alive.
	if err := home.At(h.Dir).Publish(home.Daemon{PID: os.Getpid(), Address: squatter.Addr().String(), URL: "http://" + squatter.Addr().String()}); err != nil {
		t.Fatal(err)
	}
	h.OK("sessions", "list")
	h.Env = append(h.Env, "PALYRA_URL=http://"+squatter.Addr().String())
	h.Fails(2, "PALYRA_TOKEN", "sessions", "list")
	_ = squatter.(*net.TCPListener).SetDeadline(time.Now().Add(20 * time.Millisecond))
	if _, err := squatter.Accept(); err == nil {
		t.Error("a client connected to the squatter")
	}
}

func TestAnIdleDaemonGivesWayOnlyToANewerBuild(t *testing.T) {
	t.Parallel()
	hold := make(chan struct{})
	h, server := pt.WithModel(t, modeltest.Sequence(modeltest.Turn{Calls: pt.Shell("echo alive").Calls, Hold: hold}, pt.Say("ok")))
	program := must(os.ReadFile(h.Binary))
	builtAt := func(age time.Duration) string {
		path := filepath.Join(t.TempDir(), "palyra")
		syscall.ForkLock.RLock() // or another test's child could hold the file open, and it would not run
		defer syscall.ForkLock.RUnlock()
		if err := os.WriteFile(path, program, 0o755); err != nil {
			t.Fatal(err)
		}
		_ = os.Chtimes(path, time.Time{}, time.Now().Add(-age))
		return path
	}
	older, first, newer := builtAt(3*time.Hour), builtAt(2*time.Hour), builtAt(time.Hour)
	pidAfter := func(binary string) int { h.Binary = binary; h.OK("sessions", "list"); return h.PID() }

	pid := pidAfter(first)
	if pidAfter(older) != pid {
		t.Error("it gave way to an older build")
	}
	_ = os.Remove(first)
	run := h.Start("agent", "run", "go")
	pt.Eventually(t, "the run", func() bool { return len(server.Requests()) > 0 })
	if pidAfter(newer) != pid {
		t.Error("it gave way while it was busy")
	}
	close(hold)
	if r := run.Finish(); r.Code != 0 || !strings.Contains(lastResult(server), "alive") {
		t.Errorf("with its binary deleted: %v", r)
	}
	pt.Eventually(t, "the idle daemon to give way", func() bool { return pidAfter(newer) != pid })
}

func TestSIGTERMDrainsAndSuspendsWhatIsLeft(t *testing.T) {
	t.Parallel()
	quick, slow := make(chan struct{}), make(chan struct{})
	h, server := pt.WithModel(t, func(r modeltest.Request) modeltest.Turn {
		return modeltest.Turn{Text: "finished", Hold: map[string]chan struct{}{"quick": quick, "slow": slow}[r.LastUserText]}
	})
	h.Configure("[daemon]\ndrain_timeout = '60s'")
	daemon := h.Start("daemon")
	daemon.Await("listening")
	attached := h.Start("agent", "run", "quick")
	h.OK("agent", "run", "--detach", "--session-key", "slow", "slow")
	pt.Eventually(t, "both runs", func() bool { return len(server.Requests()) == 2 })
	_ = daemon.Process.Signal(syscall.SIGTERM)
	daemon.Await("stopping")
	close(quick)
	if r := attached.Finish(); r.Code != 0 {
		t.Errorf("the run that could finish: %v", r)
	}
	h.Kill()

	h.Configure("[daemon]\ndrain_timeout = '10ms'")
	daemon = h.Start("daemon")
	pt.Eventually(t, "the run to resume", func() bool { return len(server.Requests()) == 3 })
	daemon.Await("listening")
	_ = daemon.Process.Signal(syscall.SIGTERM)
	if r := daemon.Finish(); r.Code != 0 {
		t.Errorf("past the deadline: %v", r)
	}
	close(slow)
	contains(t, "the suspended run", h.OK("sessions", "watch", "slow"), "finished")
}

// Pitfall 30.
func TestABadConfigNeverTakesTheDaemonDown(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, echoing)
	h.OK("config", "set", "run.max_turns", "9")
	h.Fails(2, "run.max_turnz: unknown key", "config", "set", "run.max_turnz", "9")
	if got := h.OK("config", "get", "run.max_turns"); got != "9" || h.OK("config", "path") != home.At(h.Dir).ConfigFile() {
		t.Errorf("got %q", got)
	}
	h.OK("agent", "run", "one")
	h.Configure("[run]\n\nmax_turns = 'many'")
	const where = "config.toml:3: run.max_turns"
	h.Fails(0, where, "agent", "run", "two")
	h.Fails(2, where, "config", "validate")
	h.Fails(2, "left running", "daemon", "restart")
	h.OK("daemon", "stop")
	h.Fails(2, where, "agent", "run", "three")
	contains(t, "doctor", h.Run("doctor").Stdout, where)
	h.OK("config", "set", "run.max_turns", "9")
	h.OK("agent", "run", "four")
}

func TestADamagedJournalAndANewerDatabaseAreNamed(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, echoing)
	session := pt.Get[v1.RunResponse](h, "agent", "run", "pay 10").SessionId.Ulid
	h.OK("daemon", "stop")
	alter(t, h, "UPDATE journal SET body = CAST(replace(body, 'pay 10', 'pay 99') AS BLOB) WHERE cursor >= 2")
	h.Fails(1, "session "+session+": event 2 is altered", "journal", "verify")
	alter(t, h, "PRAGMA user_version = 9999")
	before := h.Read(home.At(h.Dir).Database())
	h.Fails(1, "newer version", "sessions", "list")
	if h.Read(home.At(h.Dir).Database()) != before {
		t.Error("the database was changed")
	}
}

// Pitfall 18.
func TestAnOpenAddressNeedsTLSAndAChoice(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, echoing)
	local := h.Env
	h.Env = append(h.Env, "PALYRA_LISTEN=0.0.0.0:0")
	h.Fails(2, "allow_remote", "daemon")
	h.Configure("[daemon]\nallow_remote = true")
	h.Fails(2, "tls_cert", "daemon")

	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{DNSNames: []string{"palyra.test"}, NotAfter: time.Now().Add(time.Hour)}
	file := h.Write("tls.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))}))+
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))})))
	h.Configure(fmt.Sprintf("[daemon]\ntls_cert = %q\ntls_key = %[1]q", file))
	h.Fails(2, "allow_remote", "daemon")
	h.Env = local
	if h.OK("agent", "run", "over TLS"); !strings.HasPrefix(pt.Get[v1.GetHealthResponse](h, "daemon", "status").Url, "https://") {
		t.Error("the daemon does not serve TLS")
	}
}
