package prompt

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/palyra/palyra/pkg/base/text"
)

// These bound the note on the workspace, which is only a first look.
const (
	mostEntries     = 60
	mostStatusLines = 20
)

// toolchains are the programs that a model would otherwise spend a turn looking for.
const toolchains = `go python3 python uv poetry pytest node npm pnpm yarn bun deno cargo java mvn gradle dotnet ruby php swift
	gcc clang make cmake git rg jq sqlite3 gdb lldb dlv`

// Date tells the model what day it is.
func Date(now time.Time) string { return "Today is " + now.Format("Monday, 2006-01-02") + "." }

// Machine tells the model what it can run. path is the PATH of its commands.
func Machine(path string) string {
	names := strings.Fields(toolchains)
	found := slices.DeleteFunc(names, func(name string) bool { return !onPath(path, name) })
	note := fmt.Sprintf("The system is %s on %s.", runtime.GOOS, runtime.GOARCH)
	if len(found) > 0 {
		note += " Of the usual toolchains, PATH has: " + strings.Join(found, ", ") + "."
	}
	return note
}

func onPath(path, name string) bool {
	return slices.ContainsFunc(filepath.SplitList(path), func(dir string) bool {
		info, err := os.Stat(filepath.Join(dir, name))
		return filepath.IsAbs(dir) && err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
	})
}

// Tree tells the model what lies at the top of each of the workspace's folders.
func Tree(roots []string) string {
	var lines []string
	for _, root := range roots {
		lines = append(lines, top(root))
	}
	return strings.Join(lines, "\n")
}

func top(root string) string {
	dir, err := os.Open(root)
	if err != nil {
		return root + " cannot be read."
	}
	defer dir.Close()
	entries, _ := dir.ReadDir(20 * mostEntries)
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return e.Name() == ".git" || e.Name() == ".DS_Store" })
	if len(entries) == 0 {
		return root + " is empty."
	}
	var folders, files []string
	for _, e := range entries {
		if name := text.Line(e.Name(), 80); e.IsDir() {
			folders = append(folders, name+"/")
		} else {
			files = append(files, name)
		}
	}
	slices.Sort(folders)
	slices.Sort(files)
	names := append(folders, files...)
	if len(names) > mostEntries {
		names = append(names[:mostEntries], "and more")
	}
	return fmt.Sprintf("At the top of %s: %s", root, strings.Join(names, ", "))
}

// GitStatusCommand prints what Git takes.
const GitStatusCommand = "exec git -c core.fsmonitor=false -c core.quotePath=false -c color.ui=false status --short --branch 2>/dev/null"

// Git tells the model where the repository at top stands. status is what GitStatusCommand
// printed; if that could not be run, only the branch is told.
func Git(top, status string) string {
	lines := strings.Split(strings.TrimSpace(status), "\n")
	branch, ok := strings.CutPrefix(lines[0], "## ")
	if !ok {
		return strings.TrimSpace("This is a git repository. " + headOf(top))
	}
	changes := lines[1:]
	if len(changes) == 0 {
		return fmt.Sprintf("Git branch: %s. Nothing is uncommitted.", branch)
	}
	if more := len(changes) - mostStatusLines; more > 0 {
		changes = append(changes[:mostStatusLines], fmt.Sprintf("and %d more", more))
	}
	return fmt.Sprintf("Git branch: %s. Uncommitted:\n%s", branch, strings.Join(changes, "\n"))
}

func headOf(top string) string {
	head := author{}.read(filepath.Join(top, ".git", "HEAD"), 300)
	if branch, ok := strings.CutPrefix(head, "ref: refs/heads/"); ok {
		return "Git branch: " + text.Line(branch, 100) + "."
	}
	return ""
}
