package sandbox

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/safety/effect"
)

// judge says what becomes of a system call. An error is its result.
func (s *supervisor) judge(ctx context.Context, n *notice, c call) (verdict, error) {
	flags := n.arg(c.flags)
	switch c.op {
	case opOpen:
		return s.judgeOpen(ctx, n, c.at, flags)
	case opOpenHow:
		how := s.buffer[:unix.SizeofOpenHow]
		if got, _ := n.read(flags, how); got < len(how) {
			return 0, unix.EFAULT
		}
		if binary.NativeEndian.Uint64(how[16:])&unix.RESOLVE_IN_ROOT != 0 {
			return 0, unix.ENOSYS // its path means something else
		}
		return s.judgeOpen(ctx, n, c.at, binary.NativeEndian.Uint64(how))
	case opCreate:
		return s.judgeOpen(ctx, n, c.at, unix.O_CREAT|unix.O_WRONLY|unix.O_TRUNC)
	case opTruncate:
		return s.judgeOpen(ctx, n, c.at, unix.O_WRONLY|unix.O_TRUNC)
	case opUnlink, opRmdir:
		return s.judgeRemove(ctx, n, c.at, c.op == opRmdir || flags&unix.AT_REMOVEDIR != 0)
	case opMake, opSymlink:
		return proceed, s.judgeMake(ctx, n, c.at, c.op == opSymlink)
	case opBind:
		return proceed, s.judgeBind(ctx, n)
	case opLink:
		return s.judgeLink(ctx, n, c, flags)
	case opRename:
		return s.judgeRename(ctx, n, c, uint(flags))
	}
	follow := !c.noFollow && flags&unix.AT_SYMLINK_NOFOLLOW == 0
	return proceed, s.judgeAttributes(ctx, n, c.at, follow, flags&unix.AT_EMPTY_PATH != 0 || c.op == opTimes && n.arg(c.at.path) == 0)
}

// allow checks a change against the guard.
func (s *supervisor) allow(t target) error {
	switch z, _ := s.guard.zoneOf(t.path); {
	case t.path == "" || z == openZone:
		return nil
	case z == outside && s.level == Full: // it is in /tmp, or on a mount that is read-only
		return nil
	case z == outside:
		return unix.EACCES
	}
	s.noteProtected(t.path)
	return unix.EROFS
}

// before checks a change, and has what it would destroy kept.
func (s *supervisor) before(ctx context.Context, t target, c effect.Change) error {
	if err := s.allow(t); err != nil {
		return err
	}
	return s.keep(ctx, t.path, c)
}

func (s *supervisor) keep(ctx context.Context, path string, c effect.Change) error {
	if s.keeper == nil || !disk.WithinAny(s.kept, path) {
		return nil
	}
	s.changed = true
	c.Path = path
	return s.keeper.Before(ctx, c)
}

// beforeMaking is before for a name that is new.
func (s *supervisor) beforeMaking(ctx context.Context, t target, c effect.Change, standsIn bool) error {
	if err := s.refusePlanting(t.path, standsIn); err != nil {
		return err
	}
	return s.before(ctx, t, c)
}

func (n *notice) change(kind effect.ChangeKind) effect.Change {
	return effect.Change{Kind: kind, Thread: int(n.thread)}
}

func (s *supervisor) judgeOpen(ctx context.Context, n *notice, at pathArgs, flags uint64) (verdict, error) {
	const exclusive = unix.O_CREAT | unix.O_EXCL
	if flags&unix.O_PATH != 0 || flags&changingFlags == 0 && s.level == Full {
		return proceed, nil
	}
	t, err := s.locate(n, at, flags&unix.O_NOFOLLOW == 0 && flags&exclusive != exclusive, false)
	if err != nil {
		return 0, err
	}
	defer t.close()
	if fd := s.standIn(n, t, flags); fd >= 0 {
		defer unix.Close(fd)
		return answered, s.listener.handOver(n, fd, flags)
	}
	writes := flags&changingFlags&^unix.O_CREAT != 0
	switch {
	case s.inSharedMemory(t) && s.shm.takes(t.path, flags):
		return answered, s.shm.open(s.listener, n, t.path, flags)
	case t.kind != 0 && flags&exclusive == exclusive:
		return 0, unix.EEXIST
	case t.missing() && flags&unix.O_CREAT == 0:
		return 0, unix.ENOENT
	case t.missing():
		return proceed, s.beforeMaking(ctx, t, n.change(effect.Write), false)
	case t.kind == unix.S_IFREG && writes:
		return proceed, s.before(ctx, t, n.change(effect.Write))
	case s.level == Full:
		return proceed, nil
	}
	return s.judgeRead(n, t, flags)
}

// judgeRead shows a command what the mounts would, of a file that it may not read.
func (s *supervisor) judgeRead(n *notice, t target, flags uint64) (verdict, error) {
	if t.kind == unix.S_IFREG && slices.Contains(s.blank, t.path) {
		return s.show(n, blankText(t.path), flags)
	}
	z, from := s.guard.zoneOf(t.path)
	if z != masked && z != hidden {
		return proceed, nil
	}
	if z == hidden || from != t.path || t.kind != unix.S_IFREG {
		return 0, unix.EACCES
	}
	s.withheld[t.path] = true
	if s.gitWrite {
		return 0, unix.EACCES
	}
	return s.show(n, maskText, flags)
}

// show ends an open with a file that holds a text.
func (s *supervisor) show(n *notice, text string, flags uint64) (verdict, error) {
	mask, err := unix.MemfdCreate("masked", unix.MFD_CLOEXEC)
	if err != nil {
		return 0, unix.EACCES
	}
	defer unix.Close(mask)
	if _, err := unix.Pwrite(mask, []byte(text), 0); err != nil {
		return 0, unix.EACCES
	}
	return answered, s.listener.handOver(n, mask, flags)
}

func (s *supervisor) judgeRemove(ctx context.Context, n *notice, at pathArgs, folder bool) (verdict, error) {
	t, err := s.locate(n, at, false, false)
	if err != nil {
		return 0, err
	}
	defer t.close()
	switch {
	case s.shm.has(t.path) && !folder:
		s.shm.remove(t.path)
		return made, nil
	case t.missing():
		return 0, unix.ENOENT
	case t.kind == unix.S_IFDIR && !folder:
		return 0, unix.EISDIR
	case t.kind != unix.S_IFDIR && folder:
		return 0, unix.ENOTDIR
	}
	return proceed, s.before(ctx, t, n.change(effect.Remove))
}

func (s *supervisor) judgeMake(ctx context.Context, n *notice, at pathArgs, symlink bool) error {
	t, err := s.locate(n, at, false, false)
	if err != nil {
		return err
	}
	defer t.close()
	if t.kind != 0 {
		return unix.EEXIST
	}
	err = s.beforeMaking(ctx, t, n.change(effect.Write), symlink)
	if err == nil && !symlink {
		s.noteFolder(t.path, true)
	}
	return err
}

// judgeBind is for Unix sockets, which leave a name in a folder.
func (s *supervisor) judgeBind(ctx context.Context, n *notice) error {
	name, err := n.socketPath()
	if name == "" {
		return err
	}
	t, err := s.locateFrom(n, unix.AT_FDCWD, name, false)
	if err != nil {
		return err
	}
	defer t.close()
	if t.kind != 0 {
		return unix.EADDRINUSE
	}
	return s.before(ctx, t, n.change(effect.Write))
}

func (s *supervisor) judgeAttributes(ctx context.Context, n *notice, at pathArgs, follow, emptyOK bool) error {
	t, err := s.locate(n, at, follow, emptyOK)
	if err != nil {
		return err
	}
	defer t.close()
	if t.kind == unix.S_IFLNK && len(t.name) > 0 && t.name[len(t.name)-1] == '/' && !follow {
		return s.judgeAttributes(ctx, n, at, true, emptyOK) // the slash has the kernel follow it
	}
	switch {
	case t.missing():
		return unix.ENOENT
	case t.kind == 0:
		return s.allow(t)
	}
	return s.before(ctx, t, n.change(effect.Attributes))
}

// locateBoth finds the two paths of a link or a rename, and checks that it stays within one
// of the folders that the full level mounts. The caller owes both a close.
func (s *supervisor) locateBoth(n *notice, c call, follow, emptyOK bool) (from, to target, err error) {
	to = nowhere
	if from, err = s.locate(n, c.at, follow, emptyOK); err != nil {
		return from, to, err
	}
	if to, err = s.locate(n, c.second, false, false); err != nil {
		return from, to, err
	}
	if from.missing() {
		return from, to, unix.ENOENT
	}
	if c.op == opRename && s.replacesGitConfig(from, to) {
		return from, to, nil
	}
	if err := cmp.Or(s.allow(to), s.refusePlanting(to.path, from.kind != unix.S_IFREG)); err != nil {
		return from, to, err
	}
	fromZone, fromTop := s.guard.zoneOf(from.path)
	_, toTop := s.guard.zoneOf(to.path)
	switch {
	case fromZone > openZone && c.op == opRename:
		err = unix.EROFS
	case fromTop != toTop:
		err = unix.EXDEV
	}
	return from, to, err
}

func (s *supervisor) judgeLink(ctx context.Context, n *notice, c call, flags uint64) (verdict, error) {
	from, to, err := s.locateBoth(n, c, flags&unix.AT_SYMLINK_FOLLOW != 0, flags&unix.AT_EMPTY_PATH != 0)
	defer from.close()
	defer to.close()
	switch {
	case s.shm.has(from.path) && s.inSharedMemory(to):
		return made, s.shm.link(from.path, to.path)
	case err != nil:
		return 0, err
	case to.kind != 0:
		return 0, unix.EEXIST
	}
	change := n.change(effect.Write)
	if from.kind == unix.S_IFREG {
		if err := s.before(ctx, from, n.change(effect.Attributes)); err != nil {
			return 0, err
		}
		change.SameCall = true
	}
	return proceed, s.before(ctx, to, change)
}

// judgeRename makes a rename in the workspace itself, since every later path in the log depends
// on whether it succeeded. It goes through the command's mounts, so those hold as ever.
func (s *supervisor) judgeRename(ctx context.Context, n *notice, c call, flags uint) (verdict, error) {
	from, to, err := s.locateBoth(n, c, false, false)
	defer from.close()
	defer to.close()
	switch {
	case err != nil:
		return 0, err
	case s.replacesGitConfig(from, to):
		return made, s.changeGitConfig(ctx, n, from.path, to.path)
	case !disk.WithinAny(s.kept, from.path) && !disk.WithinAny(s.kept, to.path):
		return proceed, nil
	case flags&^unix.RENAME_NOREPLACE != 0:
		return 0, unix.EINVAL // as from a file system that cannot exchange names
	case flags != 0 && to.kind != 0:
		return 0, unix.EEXIST
	case from.dir < 0 || to.dir < 0 || !s.listener.waits(n):
		return 0, unix.ENOENT
	case s.guard.pinned[from.path] || s.guard.isTop(from.path) || s.guard.isTop(to.path):
		return 0, unix.EBUSY
	}
	rename := func() error { return unix.Renameat2(from.dir, from.name, to.dir, to.name, flags) }
	if s.keeper == nil {
		err = rename()
	} else {
		s.changed = true
		change := n.change(effect.Remove)
		change.Path = from.path
		err = s.keeper.Rename(ctx, change, to.path, rename)
	}
	if err == nil && from.kind == unix.S_IFDIR {
		s.guard.follow(from.path, to.path)
		s.noteFolder(to.path, s.madeFolder(from.path))
		delete(s.made, from.path)
	}
	return made, err
}
