package files

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/tool"
)

type args map[string]any

type bench struct {
	*testing.T
	env  tool.Env
	root string
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// setup makes a workspace from pairs of name and content.
func setup(t *testing.T, files ...string) *bench {
	t.Parallel()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	b := &bench{T: t, root: filepath.Join(dir, "work")}
	b.env = tool.Env{Roots: []string{b.root}, Artifacts: filepath.Join(dir, "artifacts")}
	must(t, os.Mkdir(b.root, 0o755))
	for i := 0; i < len(files); i += 2 {
		b.put(files[i], files[i+1])
	}
	return b
}

func (b *bench) path(name string) string { return filepath.Join(b.root, name) }

func (b *bench) put(name, content string) {
	must(b, os.MkdirAll(filepath.Dir(b.path(name)), 0o755))
	must(b, os.WriteFile(b.path(name), []byte(content), 0o644))
}

func (b *bench) holds(name, want string) {
	b.Helper()
	if got, err := os.ReadFile(b.path(name)); err != nil || string(got) != want {
		b.Errorf("%s holds %q (%v), want %q", name, got, err, want)
	}
}

func (b *bench) prepare(name string, in args) (*tool.Action, error) {
	raw, err := json.Marshal(in)
	must(b, err)
	for _, t := range Tools() {
		if t.Name == name {
			return t.Prepare(b.Context(), &b.env, raw)
		}
	}
	panic("no tool " + name)
}

func (b *bench) run(a *tool.Action, err error) (tool.Result, error) {
	if err != nil {
		return tool.Result{}, err
	}
	return a.Run(b.Context(), effect.Permit{}, io.Discard)
}

func (b *bench) ok(name string, in args) string {
	b.Helper()
	result, err := b.run(b.prepare(name, in))
	must(b, err)
	return result.Text
}

func (b *bench) gives(name string, in args, want string) {
	b.Helper()
	if got := b.ok(name, in); got != want {
		b.Errorf("%s %v gave %q, want %q", name, in, got, want)
	}
}

func (b *bench) fails(name string, in args, want string) {
	b.Helper()
	if _, err := b.run(b.prepare(name, in)); err == nil || !strings.Contains(err.Error(), want) {
		b.Errorf("%s: got error %v, want one with %q", name, err, want)
	}
}

func edit(path, old, now string) args { return args{"path": path, "old_text": old, "new_text": now} }

func TestSpecsAreSmallAndValid(t *testing.T) {
	var specs []tool.Spec
	for _, t := range Tools() {
		specs = append(specs, t.Spec)
	}
	if raw, err := json.Marshal(specs); err != nil || len(raw) > 2560 {
		t.Errorf("the specs take %d bytes (%v), want at most 2560", len(raw), err)
	}
}
