package sandbox

import (
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/safety/sensitive"
)

// stamp changes whenever a file does.
type stamp struct {
	inode   uint64
	changed int64
}

// identities changes when one of paths becomes another file.
func identities(paths []string) uint64 {
	var sum uint64
	for _, path := range paths {
		sum = sum*1099511628211 + identity(path)
	}
	return sum
}

// readSmall returns a regular file's content, unless it has more than limit bytes.
func readSmall(path string, limit int64) (content []byte, whole bool) {
	f, err := os.OpenFile(path, os.O_RDONLY|openNonblocking, 0) // a command may have put a FIFO there
	if err != nil {
		return nil, false
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > limit {
		return nil, false
	}
	content, err = io.ReadAll(io.LimitReader(f, limit))
	return content, err == nil
}

// stamps records the hooks, git config and other files that run later which a
// command under pl could change.
func (p *place) stamps(pl *plan) map[string]stamp {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.index == nil {
		return nil
	}
	found, _ := p.index.current()
	stamps := map[string]stamp{}
	for _, path := range append(found, p.survey.repo.gitDirs...) {
		if !sensitive.RunsLater(path) || !disk.WithinAny(pl.Write, path) || pl.Level == Full && slices.Contains(pl.Freeze, path) {
			continue
		}
		for _, file := range filesThatRun(path) {
			if len(pl.Git) > 0 && slices.Contains(pl.Freeze, file) {
				continue // only an everyday setting can change
			}
			if info, err := os.Lstat(file); err == nil && !strings.HasSuffix(file, ".sample") {
				stamps[file] = stampOf(info)
			}
		}
	}
	return stamps
}

var rebaseCommand = pattern(`(?m)^\s*(exec|x)\s`)

// filesThatRun lists the files in or at a guarded path that can make code run.
func filesThatRun(path string) []string {
	var files []string
	if info, err := os.Lstat(path); err != nil || !info.IsDir() {
		return []string{path}
	}
	if filepath.Base(path) == ".git" || exists(filepath.Join(path, "HEAD")) {
		files = under(path, "config config.worktree commondir")
		todo := filepath.Join(path, "rebase-merge", "git-rebase-todo")
		if content, _ := readSmall(todo, 1<<20); rebaseCommand().Match(content) {
			files = append(files, todo)
		}
		path = filepath.Join(path, "hooks")
	}
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		files = append(files, filepath.Join(path, entry.Name()))
	}
	return files
}

// notes says what the user should know of a command that has ended.
func (p *place) notes(pl *plan, before map[string]stamp) []string {
	var notes, changed []string
	after := p.stamps(pl)
	for _, path := range slices.Sorted(maps.Keys(after)) {
		if before[path] != after[path] {
			changed = append(changed, path)
		}
	}
	if len(changed) > 0 {
		notes = append(notes, "Files that can run code outside the sandbox changed during this command, so the user should check them: "+
			strings.Join(changed[:min(len(changed), 10)], ", "))
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.index != nil && p.index.partial && pl.Level == Full {
		notes = append(notes, fmt.Sprintf("Credential files are masked only in the workspace's first %d folders (MaxScanFolders).", MaxScanFolders))
	}
	return notes
}
