package sandbox

import "golang.org/x/sys/unix"

// legacyCalls are the supervised calls that newer architectures have only as their "at" forms.
func legacyCalls() map[uint32]call {
	first, second := pathArgs{path: 1}, pathArgs{path: 2}
	return map[uint32]call{
		unix.SYS_OPEN:      {op: opOpen, at: first, flags: 2},
		unix.SYS_CREAT:     {op: opCreate, at: first},
		unix.SYS_UNLINK:    {op: opUnlink, at: first},
		unix.SYS_RMDIR:     {op: opRmdir, at: first},
		unix.SYS_MKDIR:     {op: opMake, at: first},
		unix.SYS_MKNOD:     {op: opMake, at: first},
		unix.SYS_SYMLINK:   {op: opSymlink, at: second},
		unix.SYS_LINK:      {op: opLink, at: first, second: second},
		unix.SYS_RENAME:    {op: opRename, at: first, second: second},
		unix.SYS_CHMOD:     {op: opAttributes, at: first},
		unix.SYS_CHOWN:     {op: opAttributes, at: first},
		unix.SYS_LCHOWN:    {op: opAttributes, at: first, noFollow: true},
		unix.SYS_UTIME:     {op: opAttributes, at: first},
		unix.SYS_UTIMES:    {op: opAttributes, at: first},
		unix.SYS_FUTIMESAT: {op: opTimes, at: pathArgs{1, 2}},
	}
}
