package workspace

import (
	"database/sql/driver"
	"encoding/binary"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"time"
)

// The values of kind and miss are stored.
type kind uint8

const (
	absent kind = iota
	regular
	folder
	symlink
	special
)

// A miss is why content was not captured.
type miss uint8

const (
	captured miss = iota
	missLarge
	missIgnored
	missReserved
	missSpecial
	missUnreadable
	missNoRoom
)

func (m miss) String() string {
	switch m {
	case captured:
		return ""
	case missLarge:
		return "it is over checkpoints.max_file_size, or ignored and over 1 MiB (MaxIgnoredFileSize)"
	case missIgnored:
		return "it is an ignored folder"
	case missReserved:
		return "it belongs to git or to Palyra"
	case missSpecial:
		return "it is a pipe, socket or device"
	case missUnreadable:
		return "it could not be read"
	}
	return "there was no room for it (checkpoints.quota, checkpoints.min_free_space, MaxEntries)"
}

type digest [32]byte

// A state is what is at a path. The zero state is nothing.
type state struct {
	kind   kind
	missed miss
	mode   fs.FileMode
	// sum names the blob of a file's content or a link's target. For a file that
	// was missed, it is made from metadata, so that a change still shows.
	sum digest
}

const modeBits = fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky

// plain leaves out what is not a fact about the path itself.
func (st state) plain() state {
	st.missed = captured
	return st
}

func (st state) same(other state) bool { return st.plain() == other.plain() }

func (st state) hasBlob() bool {
	return st.missed == captured && (st.kind == regular || st.kind == symlink)
}

// Value implements driver.Valuer.
func (st state) Value() (driver.Value, error) {
	b := binary.BigEndian.AppendUint32([]byte{byte(st.kind), byte(st.missed)}, uint32(st.mode))
	return append(b, st.sum[:]...), nil
}

// Scan implements sql.Scanner.
func (st *state) Scan(src any) error {
	b, _ := src.([]byte)
	if len(b) != 6+len(st.sum) || kind(b[0]) > special {
		return errors.New("a file's stored state is damaged")
	}
	*st = state{kind(b[0]), miss(b[1]), fs.FileMode(binary.BigEndian.Uint32(b[2:])), digest(b[6:])}
	return nil
}

// describe returns all of a state but its content.
func describe(info fs.FileInfo) state {
	switch mode := info.Mode(); {
	case mode.IsRegular():
		return state{kind: regular, mode: mode & modeBits}
	case mode.IsDir():
		return state{kind: folder, mode: mode & modeBits}
	case mode&fs.ModeSymlink != 0:
		return state{kind: symlink}
	}
	return state{kind: special, missed: missSpecial}
}

func missedFile(info fs.FileInfo, why miss) state {
	st := describe(info)
	st.missed = why
	binary.BigEndian.PutUint64(st.sum[:], uint64(info.Size()))
	binary.BigEndian.PutUint64(st.sum[8:], uint64(info.ModTime().UnixNano()))
	binary.BigEndian.PutUint64(st.sum[16:], identify(info).inode)
	return st
}

// identity is the metadata that fs.FileInfo has no method for.
type identity struct {
	inode   uint64
	changed time.Time
	linked  bool // it has more than one name
}

// stamp sums up a file's metadata: the same stamp means the same content. It is
// 0 for a file so fresh that another write might leave its times as they are.
func stamp(info fs.FileInfo, now time.Time) int64 {
	id, tick := identify(info), 50*time.Millisecond
	if id.changed.Nanosecond() == 0 {
		tick = 2 * time.Second
	}
	if now.Sub(id.changed) < tick {
		return 0
	}
	var h uint64
	for _, v := range [...]uint64{uint64(info.Size()), uint64(info.ModTime().UnixNano()), uint64(id.changed.UnixNano()), id.inode, uint64(info.Mode())} {
		h = (h ^ v) * 0x9e3779b97f4a7c15
		h ^= h >> 32
	}
	return int64(h | 1)
}

// A spot is a path within a root.
type spot struct{ root, path string }

func (at spot) abs() string { return filepath.Join(at.root, at.path) }

func isGit(name string) bool { return strings.EqualFold(name, ".git") }

// reserved reports whether a path is one that is never captured or restored.
func (s *Store) reserved(at spot) bool {
	for name := range strings.SplitSeq(at.path, "/") {
		if isGit(name) {
			return true
		}
	}
	for _, dir := range s.excluded() {
		if dir != at.root && contains(at.root, dir) && contains(dir, at.abs()) {
			return true
		}
	}
	return false
}
