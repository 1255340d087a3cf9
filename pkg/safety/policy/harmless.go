package policy

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/safety/sandbox"
)

// harmless reports whether a step provably does no more than read what file tools may.
func (l *lineJudge) harmless(st step) bool {
	switch {
	case st.opaque:
		return false
	case len(st.words) == 0:
		return true
	case st.access != "":
		return st.access == Read && l.readable(reading{files: st.words}, st)
	case !l.isSystemProgram(st.words[0]):
		return false
	case st.wrapper:
		return true
	}
	// A folder of the workspace can pose as a repository, with a config that runs programs.
	if nameOf(st.words) == "git" && l.script.local && !l.free() && slices.ContainsFunc(st.dirs, posesAsRepository) {
		return false
	}
	r, ok := readsOnly(st.words)
	return ok && l.readable(r, st)
}

func posesAsRepository(dir string) bool {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return false
		}
		if _, err := os.Lstat(filepath.Join(dir, "HEAD")); err == nil {
			return true
		}
	}
	return false
}

func (l *lineJudge) readable(r reading, st step) bool {
	for _, w := range r.files {
		files, sure := l.script.files(w, st.dirs)
		if !sure {
			return false
		}
		for _, file := range files {
			if r.names && (disk.WithinAny(l.Roots, file) || !l.script.local) || isHarmlessDevice(file) {
				continue
			}
			if l.file(file, Read).Verdict != Allowed && !l.judgedApart(file) || r.recursive && !r.names && !l.searchable(file) {
				return false
			}
		}
	}
	return true
}

// judgedApart reports whether namedFiles has made a question about a file a part of its own.
func (l *lineJudge) judgedApart(file string) bool {
	return slices.ContainsFunc(l.parts, func(p Part) bool { return p.Kind == string(Read) && p.Text == file })
}

// searchable reports whether reading all under a path is sure to show nothing that needs approval.
func (l *lineJudge) searchable(path string) bool {
	if info, err := os.Stat(path); l.script.local && (err != nil || !info.IsDir()) {
		return true
	}
	restricted := slices.ContainsFunc(l.Rules, func(r Rule) bool { return r.Verdict != Allowed && r.Path != "" && r.coversAccess(Read) })
	return l.Sandbox == sandbox.Full && !l.leaving && !l.permit.Credentials && !restricted
}

// isSystemProgram reports whether a command's name leads to a program that the
// workspace could not have supplied.
func (l *lineJudge) isSystemProgram(name word) bool {
	if !name.plain() {
		return false
	}
	if strings.Contains(name.text, "/") {
		return has("/bin /usr/bin", filepath.Dir(name.text)) && filepath.Clean(name.text) == name.text
	}
	if !l.script.local || has("echo printf true false : cd pwd test [ type set command builtin exec", name.text) {
		return true
	}
	for _, dir := range filepath.SplitList(l.Path) {
		// A sandboxed job could put a program there between this look and the run.
		if !filepath.IsAbs(dir) || l.leaving && disk.WithinAny(l.Roots, disk.Resolve(dir)) {
			return false
		}
		if program := filepath.Join(dir, name.text); isFile(program) {
			return !disk.WithinAny(l.Roots, disk.Resolve(dir)) && !disk.WithinAny(l.Roots, disk.Resolve(program))
		}
	}
	return true
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir() && info.Mode()&0o111 != 0
}
