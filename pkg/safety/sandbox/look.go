package sandbox

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/safety/effect"
)

// A look is given this long, and this much of its output is kept.
const (
	lookPatience = 2 * time.Second
	lookBytes    = 1 << 20
)

// Look runs a command of Palyra's own that only reads, such as git status, and returns its output. It
// returns "" if that fails, is slow, or could not be confined: a repository can make git run programs.
func (s *Sandbox) Look(ctx context.Context, roots []string, path, line string) string {
	if s.Status(roots).Level == None {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, lookPatience)
	defer cancel()
	dirs := slices.DeleteFunc(filepath.SplitList(path), func(dir string) bool { return steerable(dir, roots) })
	var out head
	exit, err := s.Run(ctx, Command{Line: line, Roots: roots, Path: strings.Join(dirs, string(filepath.ListSeparator)), Keeper: noChanges{}}, &out)
	if err != nil || exit.Code != 0 {
		return ""
	}
	return string(out)
}

type head []byte

func (h *head) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), lookBytes-len(*h))]...)
	return len(p), nil
}

// noChanges is a Keeper that lets nothing be changed.
type noChanges struct{}

var errOnlyLooking = errors.New("this command only reads")

func (noChanges) Before(context.Context, effect.Change) error { return errOnlyLooking }
func (noChanges) Settle(func(int) bool) bool                  { return false }
func (noChanges) Detach(func()) func()                        { return func() {} }
func (noChanges) Notes() []string                             { return nil }
func (noChanges) Turn() effect.Turn                           { return effect.Turn{} }
func (noChanges) Rename(context.Context, effect.Change, string, func() error) error {
	return errOnlyLooking
}

// Sight is what confined commands can read beyond their workspace, such as toolchains and their own
// temp folder. The zero Sight has nothing.
type Sight struct {
	plan plan
	// ownTmp says that the /tmp of commands is plan.Tmp.
	ownTmp bool
}

// Sight returns that of commands such as c.
func (s *Sandbox) Sight(c Command) Sight {
	level := s.Status(c.Roots).Level
	if level == None {
		return Sight{}
	}
	p := s.place(c.Roots)
	defer s.leave(p)
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := s.resurvey(p, c.Path); err != nil {
		return Sight{}
	}
	pl, _ := p.survey.seenBy(c)
	return Sight{plan: pl, ownTmp: level == Full && !slices.Contains(pl.Write, "/tmp")}
}

// Real returns the path that a command means by a name, which may start with $TMPDIR.
func (v Sight) Real(name string) string {
	if v.plan.Tmp == "" {
		return name
	}
	prefixes := []string{"$TMPDIR", "${TMPDIR}"}
	if _, seen := v.Folder(disk.Resolve(name)); v.ownTmp && !seen {
		prefixes = append(prefixes, "/tmp")
	}
	for _, prefix := range prefixes {
		if rest, ok := strings.CutPrefix(name, prefix); ok && (rest == "" || rest[0] == '/') {
			return v.plan.Tmp + rest
		}
	}
	return name
}

// InTemp reports whether a path, which has no symlink in it, lies below the commands' temp folder.
func (v Sight) InTemp(path string) bool {
	return v.plan.Tmp != "" && path != v.plan.Tmp && disk.Within(v.plan.Tmp, path)
}

// Temp returns the temp folder, and the path below it that a command means by a name, with symlinks resolved.
// A folder of /tmp that leads to a mount, such as the workspace, is no part of it.
func (v Sight) Temp(name string) (root, path string, ok bool) {
	mounts := slices.Concat(v.plan.Read, v.plan.Write)
	if disk.WithinAny(foldersOfTmp(mounts), name) && !v.InTemp(name) || disk.WithinAny(mounts, name) {
		return "", "", false
	}
	path, err := disk.Follow(v.Real(name))
	return v.plan.Tmp, path, err == nil && v.InTemp(path)
}

// Folder returns the readable folder that holds a path, which has no symlink in it.
func (v Sight) Folder(path string) (string, bool) {
	if v.plan.Tmp != "" && disk.Within(v.plan.Tmp, path) {
		return v.plan.Tmp, true
	}
	for _, dir := range slices.Concat(v.plan.Read, v.plan.Write) {
		if disk.Within(dir, path) && !v.plan.hides(path) {
			return dir, true
		}
	}
	return "", false
}
