package worktree

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/palyra/palyra/pkg/base/fault"
)

// A step is what a merge does to one path of its target: From is what is there, and To what will be.
type step struct {
	change
	// wanted is the change that was merged.
	wanted change
	// conflict says why that could not be done. To then has markers if it can, and else is From.
	conflict string
}

// merge works out how changes, whose results lie in the folder from, would be made in target. It keeps the
// content of every result, and changes nothing else. The steps are in the order of the changes.
func (c *Copy) merge(ctx context.Context, changes []change, from, target string) ([]step, error) {
	if info, err := os.Stat(target); err != nil || !info.IsDir() {
		return nil, fault.State("the folder %s is gone; put it back, and try again", target)
	}
	steps := make([]step, len(changes))
	leaving := map[string]bool{}
	for i, ch := range changes {
		now, err := readAt(target, ch.Path, io.Discard)
		if err == nil && from != "" {
			err = c.keep(from, ch.Path, ch.To)
		}
		if err == nil {
			steps[i], err = c.mergeOne(ctx, ch, now, target)
		}
		if err != nil {
			return nil, err
		}
		leaving[ch.Path] = now.hasContent() && steps[i].To.Kind == absent
	}
	for i := range steps {
		if st := &steps[i]; st.From.Kind == folder || st.From.Kind == obstacle {
			st.reconsider(target, leaving)
		}
	}
	renameByCase(steps, target, leaving)
	return steps, context.Cause(ctx)
}

func (c *Copy) mergeOne(ctx context.Context, ch change, now entry, target string) (step, error) {
	st := step{change: change{Path: ch.Path, From: now, To: now}, wanted: ch}
	switch {
	case now.same(ch.To), !now.hasContent() && !ch.To.hasContent():
	case now.same(ch.From):
		st.To = ch.To
	case now.Kind == absent:
		st.conflict = "one side changed it, and the other deleted it"
	case ch.To.Kind == absent:
		st.conflict = "one side deleted it, and the other changed it"
	case !now.hasContent():
		st.conflict = "a folder or another file is in its way"
	case now.Kind == link || ch.To.Kind == link || ch.From.Kind == link:
		st.conflict = "both sides changed it, and it is a symlink"
	default:
		return st, c.mergeFiles(ctx, &st, target)
	}
	return st, nil
}

// mergeFiles settles a step whose file both sides have changed.
func (c *Copy) mergeFiles(ctx context.Context, st *step, target string) error {
	was, now, wanted := st.wanted.From, st.From, st.wanted.To
	perm := now.Perm
	if wanted.executable() != was.executable() {
		perm = withExecutable(perm, wanted.executable())
	}
	if wanted.Sum == was.Sum || wanted.Sum == now.Sum {
		st.To.Perm = perm
		return nil
	}
	if now.Sum == was.Sum {
		st.To = wanted
		st.To.Perm = perm
		return nil
	}
	var texts [3]string
	for i, e := range []entry{was, now, wanted} {
		data, ok, err := c.text(ctx, target, st.Path, e)
		if !ok || bytes.IndexByte(data, 0) >= 0 {
			st.conflict = "both sides changed it, and it cannot be merged as text"
			return err
		}
		texts[i] = string(data)
	}
	user, agent := texts[1], texts[2]
	if target == c.Tree {
		user, agent = agent, user
	}
	merged, conflicts := mergeLines(texts[0], user, agent)
	switch {
	case conflicts > 0 && was.Kind == absent:
		st.conflict = "both sides made it, with different content"
	case conflicts == 1:
		st.conflict = "both sides changed the same lines"
	case conflicts > 1:
		st.conflict = fmt.Sprintf("both sides changed the same lines, in %d places", conflicts)
	}
	var err error
	st.To, err = c.keepText([]byte(merged), perm)
	return err
}

// withExecutable gives or takes the right to run a file, for those who may read it.
func withExecutable(perm fs.FileMode, on bool) fs.FileMode {
	if on {
		return perm | 0o100 | perm&0o044>>2
	}
	return perm &^ 0o111
}

// reconsider lets a new file be made after all, if what is in its way is leaving.
func (st *step) reconsider(target string, leaving map[string]bool) {
	if st.wanted.From.hasContent() || !st.wanted.To.hasContent() {
		return
	}
	free := false
	for dir := path.Dir(st.Path); dir != "." && st.From.Kind == obstacle; dir = path.Dir(dir) {
		free = free || leaving[dir]
	}
	if st.From.Kind == folder {
		free = filepath.WalkDir(filepath.Join(target, st.Path), func(name string, d fs.DirEntry, err error) error {
			if err == nil && !d.IsDir() && !leaving[filepath.ToSlash(name[len(target)+1:])] {
				return fs.ErrExist
			}
			return err
		}) == nil
	}
	if free {
		st.change = change{Path: st.Path, To: st.wanted.To}
		st.conflict = ""
	}
}

// renameByCase is for file systems that ignore case. There a file that is renamed from README to Readme seems
// to have its new name already, and would only be deleted.
func renameByCase(steps []step, target string, leaving map[string]bool) {
	oldNames := map[string]string{}
	for rel, leaves := range leaving {
		if leaves {
			oldNames[strings.ToLower(rel)] = rel
		}
	}
	for i, st := range steps {
		old, ok := oldNames[strings.ToLower(st.Path)]
		if !ok || st.wanted.From.hasContent() {
			continue
		}
		before, _ := os.Lstat(filepath.Join(target, old))
		if after, _ := os.Lstat(filepath.Join(target, st.Path)); os.SameFile(before, after) {
			steps[i] = step{change: change{Path: st.Path, To: st.wanted.To}, wanted: st.wanted}
		}
	}
}

// Plan is what an apply, or its undoing, does to the source.
type Plan struct {
	// Changes are by path.
	Changes   []Change
	Conflicts int
	// Digest changes if anything that it would do does.
	Digest string
}

func (c *Copy) plan(ctx context.Context, steps []step) (*Plan, error) {
	p := new(Plan)
	hash := sha256.New()
	var shown []change
	var conflicts []string
	for _, st := range steps {
		if st.conflict == "" && st.From.same(st.To) {
			continue
		}
		fmt.Fprintf(hash, "%q %q %v %v\n", st.Path, st.conflict, st.From, st.To)
		conflicts = append(conflicts, st.conflict)
		if st.conflict != "" {
			p.Conflicts++
			st.change = st.wanted
		}
		shown = append(shown, st.change)
	}
	p.Digest = fmt.Sprintf("%x", hash.Sum(nil)[:16])
	var err error
	if p.Changes, err = c.describe(ctx, shown); err != nil {
		return nil, err
	}
	for i, why := range conflicts {
		p.Changes[i].Conflict = why
	}
	return p, nil
}
