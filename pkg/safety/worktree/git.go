package worktree

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/palyra/palyra/pkg/base/text"
)

// git runs plumbing commands, outside the sandbox. A command may have written a repository's config, so all
// are such as start no program that a config names, once hooks, the file monitor and fetching are off.
// The one exception is hash-object in branch.go, which runs in the user's own folder and never in a copy.
type git struct {
	dir, tree string
	env       []string
}

func (g git) command(ctx context.Context, args ...string) *exec.Cmd {
	flags := []string{"--git-dir=" + g.dir, "-c", "core.fsmonitor=false", "-c", "core.hooksPath=" + os.DevNull}
	if g.tree != "" {
		flags = append(flags, "--work-tree="+g.tree)
	}
	cmd := exec.CommandContext(ctx, "git", append(flags, args...)...)
	cmd.Dir = cmp.Or(g.tree, g.dir)
	cmd.WaitDelay = time.Second
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		kept := strings.HasPrefix(entry, "GIT_CONFIG_") || strings.HasPrefix(entry, "GIT_AUTHOR_") || strings.HasPrefix(entry, "GIT_COMMITTER_")
		return strings.HasPrefix(entry, "GIT_") && !kept
	})
	cmd.Env = append(cmd.Env, "GIT_OPTIONAL_LOCKS=0", "GIT_ALLOW_PROTOCOL=none", "GIT_NO_REPLACE_OBJECTS=1", "LC_ALL=C")
	cmd.Env = append(cmd.Env, g.env...)
	return cmd
}

// gitPatience ends a git that waits for ever, as on a pipe that a command has put in place of an index.
const gitPatience = 5 * time.Minute

// feed runs a command with some input, and returns its output without the last line break.
func (g git) feed(ctx context.Context, input io.Reader, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, gitPatience)
	defer cancel()
	cmd := g.command(ctx, args...)
	cmd.Stdin = input
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		err = errors.New(text.Line(text.Valid(string(exit.Stderr)), 400))
	}
	if err != nil {
		return "", fmt.Errorf("git %s: %w", args[0], cmp.Or(context.Cause(ctx), err))
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}

func (g git) run(ctx context.Context, args ...string) (string, error) {
	return g.feed(ctx, nil, args...)
}

// list runs a command whose output is a list, each item ended by a NUL.
func (g git) list(ctx context.Context, args ...string) ([]string, error) {
	out, err := g.run(ctx, args...)
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 }), err
}

// head returns the commit that is checked out, or "" before the first.
func (g git) head(ctx context.Context) string {
	commit, _ := g.run(ctx, "rev-parse", "--quiet", "--verify", "HEAD")
	return commit
}

// blobsOf returns the contents that a commit has, which git will not clear away.
func (g git) blobsOf(ctx context.Context, commit string) (map[sum]bool, error) {
	if commit == "" {
		return nil, nil
	}
	lines, err := g.list(ctx, "ls-tree", "-r", "-z", commit)
	blobs := make(map[sum]bool, len(lines))
	for _, line := range lines {
		facts, _, _ := strings.Cut(line, "\t")
		_, id, isBlob := strings.Cut(facts, " blob ")
		if raw, err := hex.DecodeString(id); isBlob && err == nil && len(raw) == len(sum{}) {
			blobs[sum(raw)] = true
		}
	}
	return blobs, err
}

// An objectReader reads any number of a repository's objects with one process.
type objectReader struct {
	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
}

func (g git) objects(ctx context.Context) (*objectReader, error) {
	r := &objectReader{cmd: g.command(ctx, "cat-file", "--batch")}
	var err error
	if r.in, err = r.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	out, err := r.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	r.out = bufio.NewReader(out)
	return r, r.cmd.Start()
}

var errNoContent = errors.New("its earlier content is no longer in the repository")

// read passes a blob to out. After any error but errNoContent the reader is of no more use.
func (r *objectReader) read(id sum, out io.Writer) error {
	if _, err := fmt.Fprintf(r.in, "%x\n", id[:]); err != nil {
		return err
	}
	header, err := r.out.ReadBytes('\n')
	if err != nil {
		return err
	}
	fields := bytes.Fields(header)
	if len(fields) != 3 {
		return errNoContent
	}
	size, err := strconv.ParseInt(string(fields[2]), 10, 64)
	if err != nil {
		return err
	}
	if _, err := io.CopyN(out, r.out, size); err != nil {
		return err
	}
	_, err = r.out.Discard(1)
	return err
}

func (r *objectReader) close() {
	_ = r.cmd.Process.Kill() // it may be in the middle of a large object
	_ = r.cmd.Wait()
}
