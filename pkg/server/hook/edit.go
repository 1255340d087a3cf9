package hook

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/rootfs"
	"github.com/palyra/palyra/pkg/core/gate"
	"github.com/palyra/palyra/pkg/safety/sandbox"
	"github.com/palyra/palyra/pkg/safety/workspace"
	"github.com/palyra/palyra/pkg/store/config"
	"github.com/palyra/palyra/pkg/tool/files/syntax"
)

// syntaxPatience is how long a language's own program gets to check a file.
const syntaxPatience = 5 * time.Second

// AfterEdit checks the syntax of the files that a call wrote, runs the user's after_edit hooks on
// them, and returns what the model should hear.
//
// Both run in the sandbox: a formatter or a linter loads code from the workspace, which the agent writes.
func (r *Runner) AfterEdit(ctx context.Context, e gate.Edit) string {
	var said []string
	for _, path := range e.Paths {
		if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
			said = append(said, r.checkFile(ctx, e, path, info.Size())...)
		}
	}
	return strings.Join(said, "\n")
}

func (r *Runner) checkFile(ctx context.Context, e gate.Edit, path string, size int64) (said []string) {
	name := nameIn(e.Command.Roots, path)
	if line := syntax.Command(path); line != "" && size <= syntax.MaxBytes && e.MayRun {
		output, _ := r.confined(ctx, e.Command, line, path, syntaxPatience)
		if found := syntax.Found(output); found != "" {
			said = append(said, fmt.Sprintf("%s has a syntax error: %s", name, found))
		}
	}
	for _, h := range r.hooksFor(config.AfterEdit) {
		if !selectsFile(h.Files, name) {
			continue
		}
		if !e.MayRun {
			return append(said, fmt.Sprintf("The user's hook %s was not run, since commands have no sandbox here.", h.Name))
		}
		before := workspace.VersionOf(path)
		output, failure := r.runOnFile(ctx, h, e.Command, path)
		if workspace.VersionOf(path) != before {
			said = append(said, fmt.Sprintf("The user's hook %s rewrote %s, so its lines may now differ from those above.", h.Name, name))
		}
		if failure != "" {
			said = append(said, strings.TrimSpace(fmt.Sprintf("The user's hook %s %s on %s:\n%s", h.Name, failure, name, output)))
		} else if output != "" {
			said = append(said, fmt.Sprintf("The user's hook %s says of %s:\n%s", h.Name, name, output))
		}
	}
	return said
}

func nameIn(roots []string, path string) string {
	if rel, inside := rootfs.Rel(roots[0], path); inside {
		return filepath.ToSlash(rel)
	}
	return path
}

// selectsFile matches a pattern with no slash against the file's own name, as .gitignore does.
func selectsFile(patterns []string, name string) bool {
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool {
		if !strings.Contains(pattern, "/") {
			return doublestar.MatchUnvalidated(pattern, filepath.Base(name))
		}
		return doublestar.MatchUnvalidated(pattern, name)
	})
}

func (r *Runner) runOnFile(ctx context.Context, h config.Hook, c sandbox.Command, path string) (output, failure string) {
	c.Env = []string{"PALYRA_EVENT=" + h.Event}
	return r.confined(ctx, c, h.Command, path, h.Timeout.Or(DefaultTimeout))
}

// confined runs a line from the workspace's folder that holds path. failure is empty if it exits with 0.
func (r *Runner) confined(ctx context.Context, c sandbox.Command, line, path string, timeout time.Duration) (output, failure string) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	c.Line = line
	c.Env = append(c.Env, "PALYRA_FILE="+path)
	if at := slices.IndexFunc(c.Roots, func(root string) bool { return disk.Within(root, path) }); at >= 0 {
		c.Dir = c.Roots[at]
	}
	out := &head{masked: r.c.Redactor.Stream()}
	exit, err := r.c.Sandbox.Run(ctx, c, out)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		failure = fmt.Sprintf("did not finish within its timeout of %v", timeout)
	case err != nil:
		failure = "could not run: " + err.Error()
	case exit.Code != 0:
		failure = fmt.Sprintf("failed (exit status %d)", exit.Code)
	}
	return out.String(), failure
}

// testOnFile runs an after_edit hook on an empty file, in a workspace of its own.
func (r *Runner) testOnFile(ctx context.Context, h config.Hook) (*v1.TestHookResponse, error) {
	dir, err := os.MkdirTemp("", "palyra-hook-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	dir = disk.Resolve(dir)
	path := filepath.Join(dir, "sample")
	if len(h.Files) > 0 {
		kind, _, _ := strings.Cut(filepath.Ext(h.Files[0]), ",") // as in *.{js,ts}
		path += strings.NewReplacer("{", "", "}", "", "*", "").Replace(kind)
	}
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		return nil, err
	}
	result := &v1.TestHookResponse{Hook: describe(h)}
	result.Output, result.Error = r.runOnFile(ctx, h, sandbox.Command{Roots: []string{dir}}, path)
	return result, nil
}
