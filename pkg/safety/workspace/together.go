package workspace

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/palyra/palyra/pkg/safety/sensitive"
	"github.com/palyra/palyra/pkg/safety/workspace/dirfd"
)

// This file has the rules for files that come back together or not at all: a database
// and its logs, a git repository, and a generated folder that was not kept whole.

// logSuffixes end the names of the files that SQLite and DuckDB keep beside a database.
var logSuffixes = []string{"-wal", "-journal", "-shm", ".wal"}

// databaseOf returns the database that a path would belong to, and whether it is one of its logs.
func databaseOf(path string) (database string, isLog bool) {
	for _, suffix := range logSuffixes {
		if database, isLog = strings.CutSuffix(path, suffix); isLog {
			break
		}
	}
	return database, isLog
}

// repository returns the .git that an item is, or is in, or else nil.
func (it *item) repository() (git *item) {
	for ; it != nil; it = it.parent {
		if sensitive.IsGitFolder(it.name) {
			git = it
		}
	}
	return git
}

// spareRepositories leaves new objects in a repository that stays. Nothing tells whether
// the user's later work refers to one, and git clears unused ones by itself.
func (p *planner) spareRepositories() {
	p.steps = slices.DeleteFunc(p.steps, func(st *step) bool {
		git := st.repository()
		if git == nil || git.step != nil && git.step.to.kind == absent || st.to.kind != absent {
			return false
		}
		inside := strings.TrimPrefix(st.at, git.path()) + "/"
		if !strings.Contains(inside, "/objects/") || strings.Contains(inside, "/refs/") || strings.HasSuffix(st.at, ".lock") {
			return false
		}
		st.step = nil
		return true
	})
}

// A group is steps that stand or fall together.
type group struct {
	name  string
	steps []*step
	// onlyIfLost means that the group falls only for a member that was not kept.
	onlyIfLost bool
}

func (p *planner) groups() []*group {
	var all []*group
	byName := map[string]*group{}
	join := func(st *step, name string, onlyIfLost bool) {
		if byName[name] == nil {
			byName[name] = &group{name: name, onlyIfLost: onlyIfLost}
			all = append(all, byName[name])
		}
		byName[name].steps = append(byName[name].steps, st)
	}
	for _, st := range p.steps {
		if st.generated != nil {
			join(st, st.generated.path()+"/", true)
		}
		if git := st.repository(); git != nil && st.isStash(git) {
			join(st, git.path()+"/refs/stash/", false)
		} else if git != nil {
			join(st, git.path()+"/", false)
		} else if st.from.kind == regular || st.to.kind == regular {
			database, _ := databaseOf(st.at)
			join(st, database, false)
			p.checkDatabase(st)
		}
	}
	return slices.DeleteFunc(all, func(g *group) bool { return len(g.steps) < 2 })
}

// fall leaves all of a group alone if one member is, and reports whether that changed anything.
func (g *group) fall() (changed bool) {
	at := slices.IndexFunc(g.steps, func(st *step) bool {
		return st.action == NotCaptured || st.action == Conflict && !g.onlyIfLost
	})
	if at < 0 {
		return false
	}
	cause := g.steps[at]
	reason := "it belongs with " + filepath.Base(cause.at) + ", which is left alone"
	if g.onlyIfLost {
		reason = cause.reason
	}
	for _, st := range g.steps {
		if st.action.acts() {
			st.leave(cause.action, reason)
			changed = true
		}
	}
	return changed
}

// checkDatabase leaves a file alone if it is part of a database that someone else has
// changed in another part, or has open.
func (p *planner) checkDatabase(st *step) {
	if !st.action.acts() || st.gone() {
		return
	}
	database, isLog := databaseOf(st.at)
	parts := []string{database}
	for _, suffix := range logSuffixes {
		parts = append(parts, database+suffix)
	}
	var others []string
	for _, path := range parts {
		if _, err := os.Lstat(path); err == nil && path != st.at {
			others = append(others, path)
		}
	}
	if len(others) == 0 && !isLog || len(p.jobsAt(st.item)) > 0 {
		return
	}
	for _, path := range others {
		now := look(path)
		other := st.parent.children[filepath.Base(path)]
		own := other != nil && other.touched && (other.step != nil || now.same(other.new) || other.new.id == 0)
		if !own && now.changed > p.since.Created.UnixNano() && !p.forces(now) {
			st.leave(Conflict, "it belongs with "+filepath.Base(path)+", which someone else has changed")
			return
		}
	}
	if e, err := dirfd.At(database); err == nil {
		defer e.Close()
		if some, _ := e.Writers(); some && len(p.held[database]) == 0 && !p.forces(st.from) {
			st.leave(Conflict, "another program has the database "+filepath.Base(database)+" open")
		}
	}
}
