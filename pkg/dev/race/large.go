//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// largeTree is one repository of the Go source tree, which all lanes work in by turns.
type largeTree struct {
	path string
	uses int
}

// firstCommand times a run of one command in the repository, under a path and a first
// commit that the agent has not seen.
func (t *largeTree) firstCommand(r *referee, l *lane) ([]float64, error) {
	there := *l
	t.uses++
	there.workspace = filepath.Join(filepath.Dir(filepath.Dir(l.workspace)), fmt.Sprint("go-", t.uses))
	if err := t.moveTo(&there); err != nil {
		return nil, err
	}
	j := counting()
	j.steps = 1
	o, err := r.run(&there, j)
	return []float64{ms(o.took)}, err
}

func (t *largeTree) moveTo(l *lane) error {
	script := fmt.Sprintf("git commit --quiet --amend --message %d", t.uses)
	if t.path == "" {
		root, err := exec.Command("go", "env", "GOROOT").Output()
		if err != nil {
			return fmt.Errorf("find the Go source tree: %w", err)
		}
		if err := os.CopyFS(l.workspace, os.DirFS(filepath.Join(strings.TrimSpace(string(root)), "src"))); err != nil {
			return err
		}
		script = "git init --quiet; git config user.name race; git config user.email race@example.invalid; git config gc.auto 0; git add .; git commit --quiet --message first"
	} else if err := os.Rename(t.path, l.workspace); err != nil {
		return err
	}
	t.path = l.workspace
	_, _, err := l.exec("sh", "-ec", script+"; git clean --quiet -fdx; sync")
	return err
}
