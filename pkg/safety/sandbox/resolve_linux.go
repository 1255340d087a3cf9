package sandbox

import (
	"errors"
	"os"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A target is the file that a system call names, as its command sees it. A workspace is
// at the same path there as outside.
type target struct {
	// path leads through no symlink. It is "" for what has none, such as a pipe.
	path string
	// dir is a handle on its folder, in the command's mounts, and name is its name there.
	dir  int
	name string
	// kind is its S_IFMT bits, or 0 if there is nothing of that name.
	kind uint32
	// indirect means that it was reached through a descriptor, so it may have been deleted.
	indirect bool
}

var nowhere = target{dir: -1, indirect: true}

func (t target) close() {
	if t.dir >= 0 {
		unix.Close(t.dir)
	}
}

// missing reports that the call is sure to find nothing there.
func (t target) missing() bool { return t.kind == 0 && !t.indirect }

// locate finds what a call names. emptyOK lets an empty path mean the descriptor. The caller owes a close.
func (s *supervisor) locate(n *notice, at pathArgs, follow, emptyOK bool) (target, error) {
	name := ""
	if address := n.arg(at.path); at.path != 0 && (address != 0 || !emptyOK) {
		var err error
		if name, err = n.readPath(address, s.buffer); err != nil {
			return nowhere, err
		}
		if name == "" && !emptyOK {
			return nowhere, unix.ENOENT
		}
	}
	dir := int32(unix.AT_FDCWD)
	if at.dir != 0 {
		dir = int32(n.arg(at.dir))
	}
	return s.locateFrom(n, dir, name, follow)
}

func (s *supervisor) locateFrom(n *notice, dir int32, name string, follow bool) (target, error) {
	if name == "/dev/null" || name == "/dev/tty" { // by far the commonest, and harmless
		return target{path: name, dir: -1, kind: unix.S_IFCHR}, nil
	}
	if err := s.openRoot(n); err != nil {
		return nowhere, err
	}
	if strings.HasPrefix(name, "/") {
		return s.resolve(n, name, follow)
	}
	link := "cwd"
	if dir != unix.AT_FDCWD {
		link = "fd/" + strconv.Itoa(int(dir))
	}
	size, err := unix.Readlink(n.proc(link), s.buffer)
	switch {
	case errors.Is(err, unix.ENOENT):
		return nowhere, unix.EBADF
	case err != nil:
		return nowhere, err
	case s.buffer[0] != '/':
		return nowhere, nil
	case name != "":
		return s.resolve(n, string(s.buffer[:size])+"/"+name, follow)
	}
	opened := string(s.buffer[:size])
	t, err := s.open(opened)
	if err != nil {
		t = target{path: opened, dir: -1}
	}
	t.indirect = true
	return t, nil
}

// openRoot gets the command's root folder, which it cannot change.
func (s *supervisor) openRoot(n *notice) (err error) {
	if s.root < 0 {
		s.root, err = unix.Open(n.proc("root"), unix.O_PATH|unix.O_CLOEXEC, 0)
	}
	return err
}

// resolve takes an absolute path. Most lead through no symlink, and cost two system calls.
func (s *supervisor) resolve(n *notice, full string, follow bool) (target, error) {
	t, err := s.open(full)
	if err == nil && (t.kind != unix.S_IFLNK || !follow) {
		return t, nil
	}
	t.close()
	if err != nil && !errors.Is(err, unix.ELOOP) && !errors.Is(err, unix.EAGAIN) {
		return nowhere, err
	}
	real, indirect, err := s.followLinks(n, full, follow)
	if err != nil || real == "" {
		return nowhere, err
	}
	if strings.HasSuffix(full, "/") {
		real += "/"
	}
	t, err = s.open(real)
	if err != nil && indirect {
		t, err = target{path: real, dir: -1}, nil
	}
	t.indirect = indirect
	return t, err
}

// open fails with ELOOP if there is a symlink on the way to the path's last name.
func (s *supervisor) open(full string) (target, error) {
	trimmed := strings.TrimRight(full, "/")
	dir, name := path.Split(trimmed)
	if name == "" || name == "." || name == ".." {
		dir, name = full, "."
	}
	how := &unix.OpenHow{Flags: unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_SYMLINKS}
	fd, err := unix.Openat2(s.root, dir, how)
	if err != nil {
		return nowhere, err
	}
	t := target{path: path.Join(dir, name), dir: fd, name: name}
	var st unix.Stat_t
	if err := unix.Fstatat(fd, name, &st, unix.AT_SYMLINK_NOFOLLOW); err == nil {
		t.kind = st.Mode & unix.S_IFMT
	} else if !errors.Is(err, unix.ENOENT) {
		t.close()
		return nowhere, err
	}
	if trimmed != full && name != "." {
		t.name += "/"
	}
	return t, nil
}

// followLinks returns where a path leads, or "" if to something that has no path.
func (s *supervisor) followLinks(n *notice, rest string, followLast bool) (real string, indirect bool, _ error) {
	const mostLinks = 40 // as in the kernel
	real = "/"
	for links := 0; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		next := path.Join(real, name)
		link := ""
		if name != ".." && next != real && (followLast || strings.Trim(rest, "/") != "") {
			link = s.readLink(n, next)
		}
		if link == "" {
			real = next
			continue
		}
		if links++; links > mostLinks {
			return "", false, unix.ELOOP
		}
		if strings.HasPrefix(next, "/proc/") && strings.Count(next, "/") > 2 {
			if indirect = true; link[0] != '/' {
				return "", true, nil
			}
		}
		if link[0] == '/' {
			real = "/"
		}
		rest = link + "/" + rest
	}
	if _, own := ownProcFile(real); own {
		return "", true, nil
	}
	return real, indirect, nil
}

// readLink returns a symlink's target, or "" if the path is no symlink.
func (s *supervisor) readLink(n *notice, name string) string {
	if file, own := ownProcFile(name); own {
		link, _ := os.Readlink(n.proc(file))
		return link
	}
	size, _ := unix.Readlinkat(s.root, name[1:], s.buffer)
	return string(s.buffer[:max(size, 0)])
}

// ownProcFile returns what a path names below /proc/self, which for the daemon is another process.
func ownProcFile(name string) (file string, own bool) {
	for _, self := range []string{"/proc/self/", "/proc/thread-self/"} {
		if file, own = strings.CutPrefix(name+"/", self); own {
			break
		}
	}
	return strings.TrimSuffix(file, "/"), own
}
