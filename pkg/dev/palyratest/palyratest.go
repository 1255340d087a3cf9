// Package palyratest runs the real binary in a fresh home, for tests and benchmarks.
package palyratest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/client"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

// Patience is the deadline of every wait. It is long, because it only ever ends a failing test.
const Patience = 90 * time.Second

var builtIn string

// Main is TestMain for a package that uses this one. It calls each of after once the tests have run.
func Main(m *testing.M, after ...func()) {
	code := m.Run()
	for _, each := range after {
		each()
	}
	_ = os.RemoveAll(builtIn)
	os.Exit(code)
}

// Root returns the repository's folder.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

var build = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("PALYRA_TEST_BINARY"); path != "" {
		return path, nil
	}
	// Reading the sources' names makes `go test` notice when they change.
	_ = filepath.WalkDir(filepath.Join(Root(), "pkg"), func(path string, _ os.DirEntry, _ error) error {
		if filepath.Base(path) == "node_modules" {
			return filepath.SkipDir
		}
		_, _ = os.Stat(path)
		return nil
	})
	var err error
	if builtIn, err = os.MkdirTemp("", "palyra-test-"); err != nil {
		return "", err
	}
	_ = os.Chmod(builtIn, 0o755) // some tests run it as another user
	path := filepath.Join(builtIn, "palyra")
	cmd := exec.Command("go", "build", "-tags=urfave_cli_no_template", "-ldflags=-w", "-o", path, ".") // the tag of a release
	cmd.Dir = Root()
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build palyra: %w\n%s", err, out)
	}
	return path, nil
})

// Binary returns the executable, building it once unless PALYRA_TEST_BINARY names one.
func Binary(tb testing.TB) string {
	tb.Helper()
	path, err := build()
	if err != nil {
		tb.Fatal(err)
	}
	return path
}

// Need skips a test that lacks something, or under PALYRA_TEST_ALL=1 fails it.
func Need(tb testing.TB, have bool, what string) {
	tb.Helper()
	if !have && os.Getenv("PALYRA_TEST_ALL") == "1" {
		tb.Fatalf("needs %s", what)
	} else if !have {
		tb.Skipf("needs %s", what)
	}
}

// Program returns the path of a program that a test needs, as Need does.
func Program(tb testing.TB, name string) string {
	tb.Helper()
	path, err := exec.LookPath(name)
	Need(tb, err == nil, name+" on PATH")
	return path
}

// Eventually waits until a condition holds.
func Eventually(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	for began := time.Now(); !holds(); time.Sleep(2*time.Millisecond + time.Since(began)/20) {
		if time.Since(began) > Patience {
			tb.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Home is a new user's installation, with a workspace. Its daemon ends with the test.
type Home struct {
	tb testing.TB
	// Dir is PALYRA_HOME, and Workspace is where commands run.
	Dir, Workspace string
	// Binary is what commands run.
	Binary string
	// Env is the whole environment of commands. Later entries win.
	Env []string
}

// New returns a fresh home with no model.
func New(tb testing.TB) *Home {
	tb.Helper()
	root, err := filepath.EvalSymlinks(tb.TempDir())
	if err != nil {
		tb.Fatal(err)
	}
	h := &Home{tb: tb, Dir: filepath.Join(root, "palyra"), Workspace: filepath.Join(root, "work"), Binary: Binary(tb)}
	h.Env = []string{
		"PALYRA_HOME=" + h.Dir, "HOME=" + filepath.Join(root, "user"), "PATH=" + os.Getenv("PATH"), "TMPDIR=" + filepath.Join(root, "tmp"),
		"PALYRA_LISTEN=127.0.0.1:0", "PALYRA_DISCOVER=off", "PALYRA_KEYRING=off", "LANG=C.UTF-8", "GORACE=halt_on_error=1 atexit_sleep_ms=0",
	}
	for _, dir := range []string{h.Workspace, filepath.Join(root, "user"), filepath.Join(root, "tmp")} {
		if err := os.Mkdir(dir, 0o755); err != nil {
			tb.Fatal(err)
		}
	}
	tb.Cleanup(h.cleanUp)
	return h
}

// WithModel returns a fresh home whose model is a script, over Chat Completions.
func WithModel(tb testing.TB, script modeltest.Script) (*Home, *modeltest.Server) {
	tb.Helper()
	server := modeltest.NewFunc(tb, script)
	h := New(tb)
	h.Env = append(h.Env, server.Environ(modeltest.Chat)...)
	return h, server
}

func (h *Home) cleanUp() {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	if c, err := client.New(client.Options{Home: h.Dir, NoStart: true}); err == nil {
		_ = c.StopDaemon(ctx)
	}
	h.Kill()
	for _, name := range []string{"stderr.log", "stderr.log.1"} {
		said, _ := os.ReadFile(filepath.Join(h.Dir, "logs", name))
		if strings.Contains(string(said), "DATA RACE") || strings.Contains(string(said), "goroutine ") {
			h.tb.Errorf("the daemon crashed:\n%s", said)
		}
	}
	if log, _ := os.ReadFile(home.At(h.Dir).LogFile()); h.tb.Failed() {
		h.tb.Logf("the daemon's log:\n%s", log[max(0, len(log)-4000):])
	}
}

// PID returns the daemon's process id, or zero if none runs.
func (h *Home) PID() int { return home.At(h.Dir).LockHolder() }

// Kill ends the daemon with SIGKILL, and returns once it is gone.
func (h *Home) Kill() {
	if pid := h.PID(); pid != 0 {
		if p, err := os.FindProcess(pid); err == nil {
			_ = p.Kill()
		}
		Eventually(h.tb, "the daemon to die", func() bool { return h.PID() != pid })
	}
}

// Client starts the daemon with h.Env, and returns a client that never starts
// one and sends no environment, so its runs use the daemon's.
func (h *Home) Client() *client.Client {
	h.tb.Helper()
	h.OK("daemon", "token")
	c, err := client.New(client.Options{Home: h.Dir, NoStart: true})
	if err != nil {
		h.tb.Fatal(err)
	}
	c.Caller = nil
	h.tb.Cleanup(c.Close)
	return c
}

// Write saves a file under the workspace, or at an absolute path.
func (h *Home) Write(name, content string) string {
	h.tb.Helper()
	path := h.path(name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		h.tb.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		h.tb.Fatal(err)
	}
	return path
}

// Configure replaces config.toml.
func (h *Home) Configure(toml string) { h.Write(home.At(h.Dir).ConfigFile(), toml) }

// Read returns a file as Write names it, or "" if there is none.
func (h *Home) Read(name string) string {
	data, _ := os.ReadFile(h.path(name))
	return string(data)
}

func (h *Home) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(h.Workspace, name)
}

// Holding returns the files of Palyra's home that hold a text.
func (h *Home) Holding(text string) (paths []string) {
	_ = filepath.WalkDir(h.Dir, func(path string, entry os.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && strings.Contains(h.Read(path), text) {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}
