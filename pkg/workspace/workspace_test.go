//go:build unix

package workspace

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/palyra/palyra/pkg/config"
	"github.com/palyra/palyra/pkg/fspath"
	"github.com/palyra/palyra/pkg/ids"
	"github.com/palyra/palyra/pkg/store"
)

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

func (c *testCipher) Digest(data []byte) ([32]byte, error) {
	h := hmac.New(sha256.New, []byte("key"))
	h.Write(data)
	return [32]byte(h.Sum(nil)), nil
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A world is a store, a workspace and a session in it.
type world struct {
	testing.TB
	*Store
	root     string
	session  ids.ID
	cipher   *testCipher
	settings *config.Checkpoints
}

// newWorld makes a workspace by running script in it.
func newWorld(t testing.TB, script string) *world {
	if t, ok := t.(*testing.T); ok {
		t.Parallel()
	}
	dir := fspath.Resolve(t.TempDir())
	t.Cleanup(func() { _ = exec.Command("chmod", "-R", "u+rwx", dir).Run() })
	db, err := store.Open(t.Context(), filepath.Join(dir, "db"))
	must(t, err)
	block, _ := aes.NewCipher(make([]byte, 32))
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	w := &world{TB: t, root: filepath.Join(dir, "work"), session: ids.New(), cipher: &testCipher{AEAD: aead}}
	w.settings = &config.Checkpoints{MinFreeSpace: config.Size{Bytes: 1}}
	w.Store = New(Config{DB: db, Dir: filepath.Join(dir, "blobs"), Cipher: w.cipher, Settings: func() config.Checkpoints { return *w.settings }})
	t.Cleanup(func() {
		must(t, w.Close())
		must(t, db.Close())
	})
	must(t, os.Mkdir(w.root, 0o755))
	w.sh(script)
	return w
}

// other returns another session in the same workspace.
func (w *world) other() *world {
	other := *w
	other.session = ids.New()
	return &other
}

// crash replaces the store without letting it finish anything.
func (w *world) crash() {
	w.mu.Lock()
	w.closed = true
	w.mu.Unlock()
	for _, t := range w.loaded() {
		w.unload(t.root)
	}
	w.Store = New(w.cfg)
}

// sh runs a script as the user would: untracked.
func (w *world) sh(script string) {
	w.Helper()
	cmd := exec.Command("sh", "-ec", "umask 022;"+script)
	cmd.Dir = w.root
	if out, err := cmd.CombinedOutput(); err != nil {
		w.Fatalf("%s: %v: %s", script, err, out)
	}
}

// track starts a file tool's call if it names paths, and else a command.
func (w *world) track(writes ...string) *Tracking {
	w.Helper()
	t, err := w.Track(w.Context(), w.call(writes...))
	must(w, err)
	return t
}

func (w *world) call(writes ...string) Call {
	call := Call{Session: w.session, ID: ids.New(), Roots: []string{w.root}, Command: len(writes) == 0}
	for _, name := range writes {
		call.Writes = append(call.Writes, filepath.Join(w.root, name))
	}
	return call
}

func (w *world) finish(t *Tracking) string {
	w.Helper()
	changes, err := t.Finish(w.Context())
	must(w, err)
	var lines []string
	for _, c := range changes {
		if c.NotCaptured != "" {
			c.Op += "!"
		}
		lines = append(lines, string(c.Op)+" "+strings.TrimPrefix(c.Path, w.root+"/"))
	}
	return strings.Join(lines, ", ")
}

func (w *world) agent(script string, writes ...string) string {
	w.Helper()
	t := w.track(writes...)
	w.sh(script)
	return w.finish(t)
}

func (w *world) turn() ids.ID {
	cp, err := w.Checkpoint(w.Context(), CheckpointSpec{Session: w.session, Automatic: true})
	must(w, err)
	return cp.ID
}

func (w *world) preview(cp ids.ID, force bool) *Plan {
	w.Helper()
	p, err := w.Plan(w.Context(), w.session, cp, force)
	must(w, err)
	return p
}

// rollBack returns a summary of the steps, and the checkpoint that undoes them.
func (w *world) rollBack(cp ids.ID, force bool) (string, ids.ID) {
	w.Helper()
	out, err := w.Apply(w.Context(), w.preview(cp, force), Undo{})
	must(w, err)
	var lines []string
	for _, step := range out.Steps {
		if lines = append(lines, string(step.Action)+" "+strings.TrimPrefix(step.Path, w.root+"/")); out.Failed > 0 {
			w.Errorf("%s: %s", step.Path, step.Reason)
		}
	}
	return strings.Join(lines, ", "), out.Saved.ID
}

func (w *world) undoes(cp ids.ID, want string) {
	w.Helper()
	got, _ := w.rollBack(cp, false)
	w.equal(got, want)
}

func (w *world) equal(got, want string) {
	w.Helper()
	if got != want {
		w.Errorf("got  %q\nwant %q", got, want)
	}
}

func (w *world) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(w.root, name))
	return string(data)
}

// picture describes every path in the workspace: type, mode and content.
func (w *world) picture() string {
	all := map[string]string{}
	must(w, filepath.Walk(w.root, func(path string, info fs.FileInfo, err error) error {
		if err != nil || path == w.root {
			return err
		}
		content, _ := os.Readlink(path)
		if info.Mode().IsRegular() {
			content = w.read(path[len(w.root):])
		}
		all[path] = fmt.Sprintf("%q %v %.200q %x", path[len(w.root):], info.Mode(), content, sha256.Sum224([]byte(content)))
		return nil
	}))
	return strings.Join(slices.Sorted(maps.Values(all)), "\n")
}

func (w *world) blobFiles() []string {
	files, err := filepath.Glob(filepath.Join(w.cfg.Dir, "*", "*"))
	must(w, err)
	return files
}

func withoutWatcher(string) *watcher { return nil }
