package worktree

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/palyra/palyra/pkg/base/ignore"
	"github.com/palyra/palyra/pkg/base/rootfs"
	"github.com/palyra/palyra/pkg/base/textfile"
)

// A change takes a path, which is relative and has slashes, from one entry to another.
type change struct {
	Path     string
	From, To entry
}

// Change is what happened, or would happen, to a file.
type Change struct {
	// Path is relative to the top of the copy, with slashes.
	Path             string
	Created, Deleted bool
	// Conflict says why it cannot be made, if so.
	Conflict string
	// Note stands in for a diff that cannot be shown.
	Note string
	// Diff holds the files' own text, secrets included.
	textfile.Diff
}

// A scan finds how the files of a copy differ from its base.
type scan struct {
	*Copy
	ctx     context.Context
	changes []change
	met     map[string]bool
	// folders are those that hold something of the base, which no rule hides.
	folders map[string]bool
}

// work returns what the agent has changed, by path.
func (c *Copy) work(ctx context.Context) ([]change, error) {
	top, err := os.OpenRoot(c.Tree)
	if os.IsNotExist(err) {
		return nil, gone(c.Tree)
	} else if err != nil {
		return nil, err
	}
	defer top.Close()
	s := scan{Copy: c, ctx: ctx, met: make(map[string]bool, len(c.record.Base)), folders: foldersOf(c.record.Base)}
	if err := s.walk(top, ".", nil, false); err != nil {
		return nil, err
	}
	if err := s.addStaged(); err != nil {
		return nil, err
	}
	packed := c.store.marked(c.ID, packedMark)
	for rel, was := range c.record.Base {
		if !s.met[rel] && (!packed || c.record.Deleted[rel]) {
			s.changes = append(s.changes, change{Path: rel, From: was})
		}
	}
	slices.SortFunc(s.changes, func(a, b change) int { return cmp.Compare(a.Path, b.Path) })
	return s.changes, nil
}

// addStaged adds the new files that a rule hides, but that the agent has given to git all the same.
func (s *scan) addStaged() error {
	if s.Branch == "" {
		return nil
	}
	staged, _ := s.git().list(s.ctx, "ls-files", "-z") // the files are the work, whatever has become of the repository
	for _, rel := range staged {
		if s.met[rel] || s.record.Base[rel].hasContent() || !isOrdinary(rel) {
			continue
		}
		now, err := readAt(s.Tree, rel, io.Discard)
		if err != nil {
			return err
		}
		if now.hasContent() {
			s.met[rel] = true
			s.changes = append(s.changes, change{Path: rel, To: now})
		}
	}
	return context.Cause(s.ctx)
}

func foldersOf(files map[string]entry) map[string]bool {
	folders := map[string]bool{}
	for rel := range files {
		for dir := path.Dir(rel); !folders[dir]; dir = path.Dir(dir) {
			folders[dir] = true
		}
	}
	return folders
}

// rulesIn returns what is ignored in a folder. A repository takes no rules from above.
func (c *Copy) rulesIn(dir *os.Root, rel string, above *ignore.Rules) *ignore.Rules {
	if c.record.Repositories[rel] != "" {
		above = (*ignore.Rules)(nil).With(rel, c.record.Excludes)
	}
	return above.Enter(dir, rel)
}

// walk fails at a folder that it cannot read, whose files would else count as deleted. In a hidden one, new files don't count.
func (s *scan) walk(dir *os.Root, rel string, rules *ignore.Rules, hidden bool) error {
	entries, err := fs.ReadDir(dir.FS(), ".")
	if err := cmp.Or(context.Cause(s.ctx), err); err != nil {
		return fmt.Errorf("read %s: %w", rel, err)
	}
	rules = s.rulesIn(dir, rel, rules)
	for _, e := range entries {
		child := path.Join(rel, e.Name())
		_, inBase := s.record.Base[child]
		switch {
		case isGit(e.Name()):
		case e.IsDir():
			err = s.enter(dir, child, rules, hidden)
		case inBase || !hidden && !ignored(rules, child, false):
			err = s.compare(dir, child, e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *scan) enter(parent *os.Root, rel string, rules *ignore.Rules, hidden bool) error {
	if !s.folders[rel] && (hidden || ignored(rules, rel, true)) {
		return nil
	}
	dir, err := rootfs.Sub(parent, path.Base(rel))
	if err != nil {
		return unless(fmt.Errorf("read %s: %w", rel, err), fs.ErrNotExist)
	}
	defer dir.Close()
	return s.walk(dir, rel, rules, s.record.Repositories[rel] == "" && (hidden || rules.Ignored(rel, true)))
}

// isUntouched reports a file that nobody has written since it was copied. A copy is not synced, so a power cut
// can leave such a file without its last blocks. That must not count as work, and be applied.
func isUntouched(info fs.FileInfo, was entry) bool {
	const block = 4096
	return stampOf(info, was.Size) == was.Stamp && (info.Size() == was.Size || info.Size() < was.Size && info.Size()%block == 0)
}

func (s *scan) compare(dir *os.Root, rel string, e fs.DirEntry) error {
	was := s.record.Base[rel]
	if info, err := e.Info(); err == nil && isUntouched(info, was) {
		s.met[rel] = true
		return nil
	}
	now, err := read(dir, e.Name(), io.Discard)
	if err != nil {
		return unless(fmt.Errorf("read %s: %w", rel, err), fs.ErrNotExist)
	}
	if !now.hasContent() {
		return nil
	}
	s.met[rel] = true
	if !now.same(was) {
		s.changes = append(s.changes, change{Path: rel, From: was, To: now})
	}
	return nil
}

// Work returns what the agent has changed and is not applied yet, by path.
func (c *Copy) Work(ctx context.Context) ([]Change, error) {
	changes, err := c.work(ctx)
	if err != nil {
		return nil, err
	}
	return c.describe(ctx, changes)
}

// Changed returns only the full paths of that.
func (c *Copy) Changed(ctx context.Context) (paths []string, _ error) {
	changes, err := c.work(ctx)
	for _, ch := range changes {
		paths = append(paths, filepath.Join(c.Tree, ch.Path))
	}
	return paths, err
}

// HasWork reports whether Work would return any, or the agent has left other commits.
func (c *Copy) HasWork(ctx context.Context) (bool, error) {
	changes, err := c.work(ctx)
	return len(changes) > 0 || err == nil && c.HasOtherCommits(ctx), err
}

// mostDiffBytes bounds the diffs of one list. The changes after that have only their counts.
const mostDiffBytes = 4 << 20

func (c *Copy) describe(ctx context.Context, changes []change) ([]Change, error) {
	all := make([]Change, len(changes))
	spent := 0
	for i, ch := range changes {
		var err error
		if all[i], err = c.describeOne(ctx, ch); err != nil {
			return nil, err
		}
		spent += len(all[i].Unified)
		if spent > mostDiffBytes {
			all[i].Unified = ""
			all[i].Note = "too much to show"
		}
	}
	return all, nil
}

func (c *Copy) describeOne(ctx context.Context, ch change) (Change, error) {
	d := Change{Path: ch.Path, Created: !ch.From.hasContent(), Deleted: !ch.To.hasContent()}
	switch {
	case ch.From.Kind == link || ch.To.Kind == link:
		d.Note = "a symlink"
	case ch.To.executable() && !ch.From.executable():
		d.Note = "executable"
	case ch.From.executable() && !ch.To.executable() && !d.Deleted:
		d.Note = "no longer executable"
	}
	var sides [2]*textfile.File
	for i, side := range []struct {
		top string
		entry
	}{{c.Source, ch.From}, {c.Tree, ch.To}} {
		if !side.hasContent() {
			continue
		}
		data, ok, err := c.text(ctx, side.top, ch.Path, side.entry)
		decoded, isText := textfile.Decode(data)
		if !ok || !isText {
			d.Note = "not text"
			return d, err
		}
		sides[i] = &decoded
	}
	d.Diff = textfile.Compare(string([]rune(ch.Path)), sides[0], sides[1])
	if d.Unified == "" && d.Note == "" && !d.Created && !d.Deleted {
		d.Note = "line endings or encoding"
	}
	return d, nil
}
