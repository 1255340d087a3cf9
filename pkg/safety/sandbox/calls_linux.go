package sandbox

import "golang.org/x/sys/unix"

// An op is what a supervised system call does.
type op int

const (
	opOpen     op = iota // flags are those of open
	opOpenHow            // flags points to a struct open_how
	opCreate             // creat
	opTruncate           // by path: a descriptor had to be opened for writing
	opUnlink             // flags may hold AT_REMOVEDIR
	opRmdir              //
	opMake               // mkdir, mknod
	opSymlink
	opBind
	opLink       // flags may hold AT_SYMLINK_FOLLOW and AT_EMPTY_PATH
	opRename     // flags are those of renameat2
	opAttributes // flags may hold AT_SYMLINK_NOFOLLOW and AT_EMPTY_PATH
	opTimes      // the same, but a null path means the descriptor
)

// An arg is the place of a system call's argument, from 1. Zero means that it has none.
type arg int

// A pathArgs names a file: by a path from a folder's descriptor, or by either alone.
type pathArgs struct{ dir, path arg }

// A call says where a supervised system call has its arguments.
type call struct {
	op         op
	at, second pathArgs
	flags      arg
	noFollow   bool
}

// supervisedCalls are all that can change a file which is not yet open for writing.
func supervisedCalls() map[uint32]call {
	byPath, byDescriptor, from := pathArgs{path: 1}, pathArgs{dir: 1}, pathArgs{1, 2}
	calls := legacyCalls()
	for number, c := range map[uint32]call{
		unix.SYS_OPENAT:       {op: opOpen, at: from, flags: 3},
		unix.SYS_OPENAT2:      {op: opOpenHow, at: from, flags: 3},
		unix.SYS_TRUNCATE:     {op: opTruncate, at: byPath},
		unix.SYS_UNLINKAT:     {op: opUnlink, at: from, flags: 3},
		unix.SYS_MKDIRAT:      {op: opMake, at: from},
		unix.SYS_MKNODAT:      {op: opMake, at: from},
		unix.SYS_SYMLINKAT:    {op: opSymlink, at: pathArgs{2, 3}},
		unix.SYS_BIND:         {op: opBind},
		unix.SYS_LINKAT:       {op: opLink, at: from, second: pathArgs{3, 4}, flags: 5},
		unix.SYS_RENAMEAT:     {op: opRename, at: from, second: pathArgs{3, 4}},
		unix.SYS_RENAMEAT2:    {op: opRename, at: from, second: pathArgs{3, 4}, flags: 5},
		unix.SYS_FCHMOD:       {op: opAttributes, at: byDescriptor},
		unix.SYS_FCHMODAT:     {op: opAttributes, at: from},
		unix.SYS_FCHMODAT2:    {op: opAttributes, at: from, flags: 4},
		unix.SYS_FCHOWN:       {op: opAttributes, at: byDescriptor},
		unix.SYS_FCHOWNAT:     {op: opAttributes, at: from, flags: 5},
		unix.SYS_SETXATTR:     {op: opAttributes, at: byPath},
		unix.SYS_LSETXATTR:    {op: opAttributes, at: byPath, noFollow: true},
		unix.SYS_FSETXATTR:    {op: opAttributes, at: byDescriptor},
		unix.SYS_REMOVEXATTR:  {op: opAttributes, at: byPath},
		unix.SYS_LREMOVEXATTR: {op: opAttributes, at: byPath, noFollow: true},
		unix.SYS_FREMOVEXATTR: {op: opAttributes, at: byDescriptor},
		unix.SYS_UTIMENSAT:    {op: opTimes, at: from, flags: 4},
	} {
		calls[number] = c
	}
	return calls
}

// unsupervisedCalls are newer ways to set attributes. Programs fall back on the older ones.
var unsupervisedCalls = []uint32{unix.SYS_SETXATTRAT, unix.SYS_REMOVEXATTRAT, unix.SYS_FILE_SETATTR}

// changingFlags are those with which open may change a file.
const changingFlags = unix.O_WRONLY | unix.O_RDWR | unix.O_CREAT | unix.O_TRUNC
