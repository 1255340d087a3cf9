package workspace

import (
	"cmp"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"hash"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/rootfs"
	"github.com/palyra/palyra/pkg/dev/palyratest/asuser"
	"github.com/palyra/palyra/pkg/safety/sandbox"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/config"
)

func TestMain(m *testing.M) {
	sandbox.RunHelper()
	if len(os.Args) > 1 && os.Args[1] == "probe" {
		probe(os.Args[2:])
		syscall.Exit(0)
	}
	os.Exit(m.Run())
}

func TestAsAnOrdinaryUser(t *testing.T) {
	if os.Getenv("PALYRA_TEST_ALL") != "1" {
		t.Skip("runs all the tests again; set PALYRA_TEST_ALL=1")
	}
	asuser.Again(t, ".")
}

type testCipher struct {
	cipher.AEAD
	onOpen func()
}

func (c *testCipher) Seal(aad, plain []byte) ([]byte, error) {
	return c.AEAD.Seal(nil, nil, plain, aad), nil
}

func (c *testCipher) Open(aad, sealed []byte) ([]byte, error) {
	if c.onOpen != nil {
		c.onOpen()
	}
	return c.AEAD.Open(nil, nil, sealed, aad)
}

func (c *testCipher) NewDigest() (hash.Hash, error) { return hmac.New(sha256.New, []byte("key")), nil }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A way is how a world's commands are followed.
type way string

const (
	full    way = "full"
	basic   way = "basic"
	scanned way = "scanned"
)

// A world is a store, a sandbox, a workspace and a session in it.
type world struct {
	testing.TB
	*Store
	way      way
	box      *sandbox.Sandbox
	root     string
	session  ids.ID
	cipher   *testCipher
	settings *atomic.Pointer[config.Checkpoints] // upkeep reads them at any time
	// ask stands for the user.
	ask func(context.Context, string) bool
}

// inWorlds runs a test in a workspace that script makes, once for each way; by default for all.
func inWorlds(t *testing.T, script string, test func(*world), ways ...way) {
	t.Parallel()
	if ways == nil {
		ways = []way{full, basic, scanned}
	}
	for _, how := range ways {
		t.Run(string(how), func(t *testing.T) {
			t.Parallel()
			test(newWorld(t, how, script))
		})
	}
}

func newWorld(t testing.TB, how way, script string) *world {
	return newWorldIn(t, disk.Resolve(t.TempDir()), how, script)
}

func newWorldIn(t testing.TB, dir string, how way, script string) *world {
	t.Cleanup(func() { _ = exec.Command("chmod", "-R", "u+rwx", dir).Run() })
	db, err := store.Open(t.Context(), filepath.Join(dir, "db"))
	must(t, err)
	block, _ := aes.NewCipher(make([]byte, 32))
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	w := &world{TB: t, way: how, root: filepath.Join(dir, "work"), session: ids.New(), cipher: &testCipher{AEAD: aead}}
	w.settings = new(atomic.Pointer[config.Checkpoints])
	w.limitTo(space{})
	w.Store = New(Config{
		DB: db, Dir: dir + "/blobs", StagingDir: dir + "/staging", Cipher: w.cipher,
		Settings: func() config.Checkpoints { return *w.settings.Load() },
	})
	exe, _ := os.Executable()
	w.box = sandbox.New(sandbox.Config{Dir: dir + "/cache", Home: dir + "/home", Settings: func() config.Sandbox {
		return config.Sandbox{Enabled: new(how != scanned), Namespaces: new(how == full), Read: []string{exe}}
	}})
	t.Cleanup(func() {
		w.box.Close()
		w.halt()
		must(t, w.flushAll(context.Background())) // Close gives up after a few seconds
		must(t, w.Close())
		must(t, db.Close())
	})
	must(t, os.Mkdir(w.root, 0o755))
	if status := w.box.Status([]string{w.root}); how != scanned && (status.Level.String() != string(how) || status.Unsupervised != "") {
		asuser.Lacks(t, fmt.Sprintf("a supervised sandbox at the %s level: %+v", how, status))
	}
	w.sh(script)
	return w
}

// space is the limits of a store, in bytes. Zero is the default, but for the floor, where it is none.
type space struct{ quota, maxFile, floor int64 }

// limitTo replaces all the limits.
func (w *world) limitTo(s space) {
	w.settings.Store(&config.Checkpoints{
		Quota:        config.Size{Bytes: s.quota},
		MaxFileSize:  config.Size{Bytes: s.maxFile},
		MinFreeSpace: config.Size{Bytes: cmp.Or(s.floor, 1)},
	})
}

// other returns another session in the same workspace.
func (w *world) other() *world {
	other := *w
	other.session = ids.New()
	return &other
}

// crash replaces the store without letting it finish anything.
func (w *world) crash() {
	w.halt()
	w.Store = New(w.cfg)
	must(w, w.Recover(w.Context()))
}

// sh runs a script as the user would: untracked.
func (w *world) sh(script string) string {
	w.Helper()
	cmd := exec.Command("bash", "-ec", "umask 022;"+script)
	cmd.Dir = w.root
	out, err := cmd.CombinedOutput()
	if err != nil {
		w.Fatalf("%s: %v: %s", script, err, out)
	}
	return string(out)
}

// A command is one of the agent's that is running.
type command struct {
	w *world
	*Tracking
	process *sandbox.Process
	cancel  context.CancelFunc
	output  strings.Builder
}

// start starts a command. In its script, $PROBE runs this binary's probe, and `pause NAME`
// waits for the user to call resume, once they have seen it with reach.
func (w *world) start(script string) *command {
	w.Helper()
	t, err := w.Track(w.Context(), Call{Session: w.session, Roots: []string{w.root}, Scan: w.way == scanned, Partial: w.way == scanned, Ask: w.ask})
	must(w, err)
	ctx, cancel := context.WithTimeout(w.Context(), 2*time.Minute)
	c := &command{w: w, Tracking: t, cancel: cancel}
	exe, _ := os.Executable()
	const prelude = `set -e; umask 022; pause() { : >"$SIGNALS/at-$1"; until [ -e "$SIGNALS/go-$1" ]; do sleep 0.01; done; }; `
	signals := filepath.Join(filepath.Dir(w.root), "signals")
	must(w, os.MkdirAll(signals, 0o755))
	c.process, err = w.box.Start(ctx, sandbox.Command{
		Line: prelude + script, Roots: []string{w.root, signals}, Keeper: t, GitWrite: true,
		Env: []string{"PROBE=" + exe + " probe", "SIGNALS=" + signals, "GIT_AUTHOR_NAME=a", "GIT_COMMITTER_NAME=a", "EMAIL=a@example.invalid"},
	}, &c.output)
	must(w, err)
	return c
}

func (w *world) reach(name string) {
	w.Helper()
	w.eventually("the command to reach "+name, func() bool { return w.exists("../signals/at-" + name) })
}

func (w *world) resume(name string) { w.sh("touch ../signals/go-" + name) }

// settled waits until the session's commands are known to be done with their files.
func (w *world) settled() {
	w.eventually("the records to be closed", func() bool {
		l := w.loadedLedger(w.session)
		l.mu.Lock()
		defer l.mu.Unlock()
		return len(l.openTraces()) == 0
	})
}

func (w *world) eventually(what string, holds func() bool) {
	w.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.Fatal("gave up waiting for " + what)
		}
	}
}

// end waits for a command, and returns its exit code and the warning about what was not kept.
func (c *command) end() (code int, warning string) {
	c.w.Helper()
	exit, _ := c.process.Wait()
	c.cancel()
	warning, err := c.Finish(c.w.Context())
	must(c.w, err)
	return exit.Code, warning
}

// detach makes a command a background job, and returns a channel that is closed when that has ended.
func (c *command) detach() <-chan struct{} {
	ended := make(chan struct{})
	stop := func() { c.cancel(); <-ended }
	finish := c.Detach(stop)
	go func() {
		defer close(ended)
		_, _ = c.process.Wait()
		finish()
	}()
	c.w.Cleanup(stop)
	return ended
}

// agent runs a command that must succeed, and be kept whole.
func (w *world) agent(script string) {
	w.Helper()
	c := w.start(script)
	if code, warning := c.end(); code != 0 || warning != "" {
		w.Fatalf("%s: exit %d, %q: %s", script, code, warning, &c.output)
	}
}

// edit runs a script in a file tool's place.
func (w *world) edit(path, script string) {
	w.Helper()
	t, err := w.Track(w.Context(), Call{Session: w.session, Roots: []string{w.root}, Writes: []string{filepath.Join(w.root, path)}})
	must(w, err)
	w.sh(script)
	_, err = t.Finish(w.Context())
	must(w, err)
}

func (w *world) turn() ids.ID {
	cp, err := w.Checkpoint(w.Context(), CheckpointSpec{Session: w.session, Automatic: true})
	must(w, err)
	return cp.ID
}

// tidy does the store's background work now.
func (w *world) tidy() {
	w.eventually("the store to settle", func() bool {
		must(w, w.flushAll(w.Context()))
		settled, err := w.keepQuota(w.Context())
		must(w, err)
		return settled
	})
}

func (w *world) preview(cp ids.ID, force bool) *Plan {
	w.Helper()
	p, err := w.Plan(w.Context(), w.session, cp, force)
	must(w, err)
	return p
}

func (w *world) describe(steps []Step) string {
	var lines []string
	for _, step := range steps {
		line := fmt.Sprint(step.Action, " ", step.Path)
		if step.From != "" {
			line += " from " + step.From
		}
		if step.Count > 0 {
			line += fmt.Sprintf(" (%d)", step.Count)
		}
		lines = append(lines, strings.NewReplacer(w.root+"/", "", w.root, ".").Replace(line))
	}
	return strings.Join(lines, ", ")
}

// rollBack returns a summary of the steps, and the checkpoint that undoes them.
func (w *world) rollBack(cp ids.ID, force bool) (string, ids.ID) {
	w.Helper()
	out, err := w.Apply(w.Context(), w.preview(cp, force), Undo{})
	must(w, err)
	if out.Failed > 0 {
		w.Errorf("%d steps failed: %+v", out.Failed, out.Steps)
	}
	return w.describe(out.Steps), out.Saved.ID
}

func (w *world) undoes(cp ids.ID, want string) {
	w.Helper()
	got, _ := w.rollBack(cp, false)
	w.equal(got, want)
}

// roundTrip runs a command in a turn of its own, and checks its undo and the undo of that. It returns the steps.
func (w *world) roundTrip(script string) string {
	w.Helper()
	before, cp := w.picture(), w.turn()
	w.agent(script)
	after := w.picture()
	steps, saved := w.rollBack(cp, false)
	w.equal(w.picture(), before)
	w.rollBack(saved, false)
	w.equal(w.picture(), after)
	w.rollBack(cp, false)
	w.equal(w.picture(), before)
	return steps
}

func (w *world) equal(got, want string) {
	w.Helper()
	if got != want {
		w.Fatalf("got\n%s\nwant\n%s", got, want)
	}
}

func (w *world) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(w.root, name))
	return string(data)
}

func (w *world) exists(name string) bool {
	_, err := os.Lstat(filepath.Join(w.root, name))
	return err == nil
}

func (w *world) picture() string { return w.pictureOf("") }

// pictureOf describes every path below a folder: type, mode, attributes, content, and which are one file.
func (w *world) pictureOf(dir string) string {
	var lines []string
	firstNames := map[uint64]string{}
	top := filepath.Join(w.root, dir)
	_ = filepath.Walk(top, func(path string, info fs.FileInfo, err error) error {
		if info == nil || path == top {
			return nil
		}
		name := path[len(w.root)+1:]
		content, _ := os.Readlink(path)
		if inode := info.Sys().(*syscall.Stat_t).Ino; info.Mode().IsRegular() {
			if content = w.read(name); firstNames[inode] == "" {
				firstNames[inode] = name
			}
			content = firstNames[inode] + "=" + content
		}
		lines = append(lines, fmt.Sprintf("%q %v %q %.80q %.4x", name, info.Mode(), rootfs.ReadAttrs(path), content, sha256.Sum224([]byte(content))))
		return nil
	})
	return strings.Join(lines, "\n")
}

func (w *world) blobFiles() []string {
	files, err := filepath.Glob(filepath.Join(w.cfg.Dir, "*", "*"))
	must(w, err)
	return files
}
