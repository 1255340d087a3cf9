package worktree

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/ids"
)

func TestMain(m *testing.M) {
	for name, value := range map[string]string{
		"GIT_CONFIG_GLOBAL": os.DevNull, "GIT_CONFIG_NOSYSTEM": "1", "XDG_CONFIG_HOME": os.DevNull,
		"GIT_AUTHOR_NAME": "a", "GIT_COMMITTER_NAME": "a", "GIT_AUTHOR_EMAIL": "a@example.invalid", "GIT_COMMITTER_EMAIL": "a@example.invalid",
	} {
		_ = os.Setenv(name, value)
	}
	os.Exit(m.Run())
}

// A world is a user's folder, and a store for copies of it.
type world struct {
	*testing.T
	store *Store
	user  string
}

const committed = "\ngit init -qb main; git add -A; git commit -qm first\n"

func newWorld(t *testing.T, script string) world {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("needs git")
	}
	top := disk.Resolve(t.TempDir())
	w := world{t, &Store{Dir: top + "/copies"}, top + "/my: repo"}
	w.ok(os.Mkdir(w.user, 0o755))
	w.sh(w.user, script)
	return w
}

func (w world) ok(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

func (w world) sh(dir, script string) string {
	w.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		w.Fatalf("%s: %v: %s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// copy makes one, in which an agent runs a script.
func (w world) copy(script string) *Copy {
	w.Helper()
	c, err := w.store.Create(w.Context(), ids.New(), w.user, false)
	w.ok(err)
	w.Cleanup(c.Close)
	if script != "" {
		w.sh(c.Root, script)
	}
	return c
}

// reopen returns a copy as the next daemon finds it.
func (w world) reopen(c *Copy) *Copy {
	c.Close()
	again := must((&Store{Dir: w.store.Dir}).Open(w.Context(), c.ID))
	w.Cleanup(again.Close)
	return again
}

func (w world) apply(c *Copy) {
	w.Helper()
	if plan := must(c.Apply(w.Context(), Order{})); plan.Conflicts > 0 {
		w.Fatalf("conflicts: %+v", plan.Changes)
	}
}

func (w world) work(c *Copy) string {
	var names []string
	for _, ch := range must(c.Work(w.Context())) {
		names = append(names, ch.Path)
	}
	return strings.Join(names, " ")
}

func (w world) is(what, got, want string) {
	w.Helper()
	if got != want {
		w.Errorf("%s: got\n%s\nwant\n%s", what, got, want)
	}
}

func (w world) refuses(err error, says string) {
	w.Helper()
	if !strings.Contains(fmt.Sprint(err), says) {
		w.Errorf("got %v, want %q", err, says)
	}
}

// files are the contents of a folder by path. A link's begins with "->", and an executable's with "x:".
type files map[string]string

func filesOf(top string, withGit bool) files {
	all := files{}
	_ = filepath.Walk(top, func(name string, info fs.FileInfo, err error) error {
		rel, _ := filepath.Rel(top, name)
		switch {
		case err != nil:
		case info.Name() == ".git" && !withGit && info.IsDir():
			return fs.SkipDir
		case info.Name() == ".git" && !withGit:
		case info.Mode()&fs.ModeSymlink != 0:
			all[rel] = "->" + must(os.Readlink(name))
		case info.Mode().IsRegular() && info.Mode()&0o100 != 0:
			all[rel] = "x:" + string(must(os.ReadFile(name)))
		case info.Mode().IsRegular():
			all[rel] = string(must(os.ReadFile(name)))
		}
		return nil
	})
	return all
}

func (w world) has(what, dir string, want files) {
	w.Helper()
	if got := filesOf(dir, false); !maps.Equal(got, want) {
		w.Fatalf("%s: got\n%q\nwant\n%q", what, got, want)
	}
}

// untouched returns a check that the user's folder is as it is now, with its repository.
func (w world) untouched() func() {
	before := filesOf(w.user, true)
	return func() {
		w.Helper()
		if !maps.Equal(filesOf(w.user, true), before) {
			w.Errorf("the user's folder has changed: %q", filesOf(w.user, false))
		}
	}
}
