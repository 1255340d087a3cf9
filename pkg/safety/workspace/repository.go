package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// isStash reports whether a step is about a repository's stash, which depends on nothing else in it but objects.
func (st *step) isStash(git *item) bool {
	stays := git.step == nil || git.step.from.kind == git.step.to.kind && !git.moved()
	return stays && strings.HasSuffix(st.at, "/refs/stash")
}

// checkRepositories leaves a repository alone if someone else has moved its HEAD, as a commit or a switch
// does. Their work may build on an index or a branch that they have not changed.
func (p *planner) checkRepositories() {
	steps := map[*item][]*step{}
	for _, st := range p.steps {
		if git := st.repository(); git != nil && !st.isStash(git) && !st.gone() {
			steps[git] = append(steps[git], st)
		}
	}
	for git, all := range steps {
		if !slices.ContainsFunc(headsOf(git, all), p.changedByOthers) {
			continue
		}
		for _, st := range all {
			if st.action.acts() && !p.forces(st.from) {
				st.leave(Conflict, "someone else has committed or switched branches since")
			}
		}
	}
}

// headsOf returns the files that tell where the work trees stand which steps concern. For refs alone, those are all.
func headsOf(git *item, steps []*step) (files []string) {
	var dirs []string
	for _, st := range steps {
		if st.name == "index" || st.name == "HEAD" && st.parent.name != "logs" {
			dirs = append(dirs, filepath.Dir(st.at))
		}
	}
	if len(dirs) == 0 {
		dirs = []string{git.path()}
		linked, _ := os.ReadDir(filepath.Join(git.path(), "worktrees"))
		for _, entry := range linked {
			dirs = append(dirs, filepath.Join(git.path(), "worktrees", entry.Name()))
		}
	}
	for _, dir := range dirs {
		files = append(files, filepath.Join(dir, "HEAD"), filepath.Join(dir, "logs", "HEAD"))
	}
	return files
}

// changedByOthers reports whether a file that the session has left alone has changed since the checkpoint.
func (p *planner) changedByOthers(path string) bool {
	it := p.top
	for name := range strings.SplitSeq(path[1:], "/") {
		if it = it.children[name]; it == nil {
			break
		}
	}
	return (it == nil || !it.touched) && look(path).modified > p.since.Created.UnixNano()
}

// repositoryNotes say which repositories stay as they are.
func (p *planner) repositoryNotes() (notes []string) {
	const left = "The repository %s is left as it is, with the commits, branches and staged changes of these turns, " +
		"because someone else has worked in it since. Files that go back will show as uncommitted changes."
	told := map[*item]bool{}
	for _, st := range p.steps {
		if git := st.repository(); git != nil && st.action == Conflict && !st.isStash(git) && !told[git] {
			told[git] = true
			notes = append(notes, fmt.Sprintf(left, git.path()))
		}
	}
	return notes
}
