package worktree

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/rootfs"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/safety/sandbox"
)

// CheckBranch says why the work cannot become a branch of this name, if so.
func (c *Copy) CheckBranch(ctx context.Context, name string) error {
	source := git{dir: c.record.Repositories["."]}
	if source.dir == "" {
		return fault.State("%s is no git repository, so it can have no branch; apply the work to its files", c.Source)
	}
	if c.Source != c.Origin {
		return fault.State("this is a copy of another session's copy; apply it to that, and make the branch from there")
	}
	if _, err := source.run(ctx, "check-ref-format", "refs/heads/"+name); err != nil || strings.HasPrefix(name, "-") || name == "HEAD" {
		return fault.Invalid("git does not take %.80q as the name of a branch; use letters, digits, - and /", name)
	}
	if _, err := source.run(ctx, "rev-parse", "--quiet", "--verify", "refs/heads/"+name); err == nil {
		return fault.Exists("the branch %s exists already; choose another name", name)
	}
	work, err := c.work(ctx)
	for _, ch := range work {
		if inner := c.repositoryOf(ch.Path); inner != "." {
			return fault.State("the work changes %s, which is a repository of its own and cannot be on this branch; apply it to the files", inner)
		}
		if c.isMarked(ctx, ch) {
			return fault.State("%s still has conflict markers; have the agent resolve them first", ch.Path)
		}
	}
	return err
}

// MakeBranch makes a branch in the source's repository, and returns its commit. It has the agent's commits, and one
// more for what else the agent has changed. The source's files, index and HEAD stay as they are.
//
// Files are added as `git add` in the source would, with its filters. No config, attribute or script of the copy counts.
func (c *Copy) MakeBranch(ctx context.Context, name, message string) (string, error) {
	if err := cmp.Or(c.CheckBranch(ctx, name), c.unpack(ctx)); err != nil {
		return "", err
	}
	index := c.store.own(c.ID, "index")
	_ = os.Remove(index + ".lock") // of a daemon that crashed
	defer os.Remove(index)
	source := git{dir: c.record.Repositories["."], tree: c.Source, env: []string{"GIT_INDEX_FILE=" + index}}
	parent, paths, err := c.fetchCommits(ctx, source)
	if err != nil {
		return "", err
	}
	work, err := c.work(ctx)
	if err != nil {
		return "", err
	}
	for _, t := range c.record.Applies {
		work = append(work, t.Rebases...)
	}
	for _, ch := range work {
		paths = append(paths, ch.Path)
	}
	paths = slices.DeleteFunc(paths, c.isInInnerRepository)
	commit, err := source.commit(ctx, parent, message, func() error { return c.stage(ctx, source, paths) })
	if err != nil {
		return "", fault.State("make the branch: %w", err)
	}
	if commit == c.record.Commit {
		return "", fault.State("the session has changed nothing, so there is no branch to make")
	}
	if _, err := source.run(ctx, "update-ref", "-m", "palyra: apply", "refs/heads/"+name, commit, ""); err != nil {
		return "", fault.State("make the branch: %w", err)
	}
	return commit, nil
}

func (c *Copy) isInInnerRepository(rel string) bool { return c.repositoryOf(rel+"/.git") != "." }

// fetchCommits gives the source the commits that the agent has made. It returns the last, and the paths that they change.
// If there are none, it returns the commit that the base was taken at.
func (c *Copy) fetchCommits(ctx context.Context, source git) (head string, paths []string, _ error) {
	own := c.git()
	head = own.head(ctx)
	if head == "" || head == c.Commit {
		return c.record.Commit, nil, nil
	}
	revisions := head + "\n"
	if c.Commit != "" {
		revisions += "^" + c.Commit + "\n"
	}
	lent := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(filepath.Join(own.dir, "objects")) // quoted, as it may have a colon
	lender := git{dir: source.dir, env: []string{`GIT_ALTERNATE_OBJECT_DIRECTORIES="` + lent + `"`}}
	ctx, cancel := context.WithTimeout(ctx, gitPatience)
	defer cancel()
	pack, err := os.CreateTemp(c.blobs(), "pack-*")
	if err != nil {
		return "", nil, err
	}
	defer os.Remove(pack.Name())
	defer pack.Close()
	var complaint strings.Builder
	packing := lender.command(ctx, "pack-objects", "--quiet", "--revs", "--stdout")
	packing.Stdin = strings.NewReader(revisions)
	packing.Stdout = pack
	packing.Stderr = &capped{&complaint, 1 << 16}
	if err := packing.Run(); err != nil {
		return "", nil, fmt.Errorf("read the agent's commits: %w: %s", err, text.Line(text.Valid(complaint.String()), 400))
	}
	if _, err := pack.Seek(0, io.SeekStart); err != nil {
		return "", nil, err
	}
	if _, err := source.feed(ctx, pack, "unpack-objects", "-q", "--strict"); err != nil {
		return "", nil, err
	}
	if err := c.copyLargeFiles(source); err != nil || c.Commit == "" {
		return head, nil, err
	}
	paths, err = source.list(ctx, "diff-tree", "-r", "-z", "--name-only", "--ignore-submodules", c.Commit, head)
	return head, paths, err
}

// copyLargeFiles gives the source what Git LFS has stored for the agent's commits.
func (c *Copy) copyLargeFiles(source git) error {
	_, shared := sandbox.GitDirs(c.Source)
	return copyParts(filepath.Join(c.Tree, ".git"), cmp.Or(shared, source.dir), []string{"lfs/objects"})
}

// stage gives the source's objects some paths as they are in the copy, and puts them in its index.
func (c *Copy) stage(ctx context.Context, source git, paths []string) error {
	staged, err := source.list(ctx, "ls-files", "-z", "--stage")
	if err != nil {
		return err
	}
	modes := map[string]string{}
	for _, line := range staged {
		mode, _, _ := strings.Cut(line, " ")
		_, name, _ := strings.Cut(line, "\t")
		modes[name] = mode
	}
	fileMode, _ := source.run(ctx, "config", "--bool", "core.fileMode")
	// Removals go first, since a file may have taken the place of a folder, or the other way round.
	var present, removed strings.Builder
	slices.Sort(paths)
	for _, rel := range slices.Compact(paths) {
		e, id, err := c.hashObject(ctx, source, rel)
		mode := "100644"
		switch {
		case err != nil:
			return err
		case !e.hasContent():
			removed.WriteString(rel + "\x00")
			continue
		case e.Kind == link:
			mode = "120000"
		case fileMode != "false" && e.executable(), fileMode == "false" && modes[rel] == "100755":
			mode = "100755"
		}
		fmt.Fprintf(&present, "%s %s\t%s\x00", mode, id, rel)
	}
	_, removeErr := source.feed(ctx, strings.NewReader(removed.String()), "update-index", "--force-remove", "-z", "--stdin")
	_, addErr := source.feed(ctx, strings.NewReader(present.String()), "update-index", "-z", "--index-info")
	return cmp.Or(removeErr, addErr)
}

// hashObject stores a file of the copy as git would if it lay in the source. Git gets only its content, so the
// filters that run, and the scripts that they find, are the user's own.
func (c *Copy) hashObject(ctx context.Context, source git, rel string) (e entry, id string, err error) {
	if e, err = c.put(false, func(out io.Writer) (entry, error) { return readAt(c.Tree, rel, out) }); err != nil || !e.hasContent() {
		return e, "", err
	}
	content, err := os.Open(c.blob(e.Sum))
	if err != nil {
		return e, "", err
	}
	defer content.Close()
	as := "--path=" + rel
	if e.Kind == link {
		as = "--no-filters"
	}
	id, err = source.feed(ctx, content, "hash-object", "-w", "--stdin", as)
	return e, id, err
}

// commit returns a commit after parent with the changes that stage makes to the index, or parent if it makes none.
func (g git) commit(ctx context.Context, parent, message string, stage func() error) (string, error) {
	if _, err := g.run(ctx, "read-tree", cmp.Or(parent, "--empty")); err != nil {
		return "", err
	}
	before, err := g.run(ctx, "write-tree")
	if err == nil {
		err = stage()
	}
	if err != nil {
		return "", err
	}
	tree, err := g.run(ctx, "write-tree")
	if err != nil || tree == before {
		return parent, err
	}
	if _, err := g.run(ctx, "var", "GIT_COMMITTER_IDENT"); err != nil { // the user has never told git their name
		g.env = append(g.env, "GIT_AUTHOR_NAME=Palyra", "GIT_COMMITTER_NAME=Palyra", "EMAIL=palyra@localhost")
	}
	args := []string{"commit-tree", "--no-gpg-sign", tree}
	if parent != "" {
		args = append(args, "-p", parent)
	}
	return g.feed(ctx, strings.NewReader(message+"\n"), args...)
}

// BranchOf returns the branch that a folder's repository is on, or "". It runs no program.
func BranchOf(folder string) string {
	home, _ := os.UserHomeDir()
	own, _ := sandbox.GitDirs(sandbox.Top(folder, home))
	dir, err := os.OpenRoot(own)
	if err != nil {
		return ""
	}
	defer dir.Close()
	head, _, _ := rootfs.Read(dir, "HEAD", 1<<10)
	if name, ok := strings.CutPrefix(strings.TrimSpace(string(head)), "ref: refs/heads/"); ok && name != ".invalid" {
		return text.Line(text.Valid(name), 100)
	}
	return ""
}
