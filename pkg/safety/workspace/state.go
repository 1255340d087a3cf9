package workspace

import (
	"database/sql/driver"
	"encoding/binary"
	"errors"
	"io/fs"
	"syscall"

	"github.com/palyra/palyra/pkg/base/rootfs"
	"github.com/palyra/palyra/pkg/safety/workspace/blob"
	"github.com/palyra/palyra/pkg/safety/workspace/dirfd"
)

// The values of kind and keeping are stored.
type kind uint8

const (
	absent kind = iota
	regular
	folder
	symlink
	// special is a socket or a device, or something that could not be looked at.
	special
	pipe
)

// keeping says where a state's content is, or why it is nowhere.
type keeping uint8

const (
	// kept content is in the blob that the state names. Most kinds have no content to keep.
	kept keeping = iota
	missLarge
	missIgnored
	missReserved
	missSpecial
	missUnreadable
	missNoRoom
	missGenerated
	missBusy
	// untouched content did not change: the file was only renamed, or its mode was set.
	untouched
	// unneeded content is the session's own, from after an earlier record of the same turn.
	unneeded
	// staged content is a file beside the log, named after the record.
	staged
	// cloned content is a clone that belongs to a baseline, named by the state's sum.
	cloned
)

// why says why content cannot come back, or returns "" if it can.
func (k keeping) why() string {
	switch k {
	case kept, untouched, staged, cloned:
		return ""
	case missLarge:
		return "it was too large to keep (checkpoints.max_file_size)"
	case missIgnored:
		return "it is an ignored folder that was not covered"
	case missReserved:
		return "it belongs to git or to Palyra"
	case missSpecial:
		return "it is a socket or a device"
	case missUnreadable:
		return "it could not be read"
	case missGenerated:
		return "it is generated and was not kept, so build or install it again"
	case missBusy:
		return "a job was writing to the database when the turn began"
	}
	return "there was no room to keep it (checkpoints.quota, checkpoints.min_free_space)"
}

// A state is what is at a path. The zero state is nothing.
type state struct {
	kind    kind
	keeping keeping
	mode    fs.FileMode
	// sum is the digest of a file's content or a link's target. It is zero if unknown.
	sum blob.Sum
	stamp
	// attrs are the extended attributes, if hasAttrs. They are stored apart, encrypted.
	attrs    rootfs.Attrs
	hasAttrs bool
	// staging, for a git index, is a digest of what it stages. It is zero if unknown.
	staging uint64
}

// A stamp is the metadata that tells one version of a file from another. Version
// 0.1.0 stored none, so its states have no id.
type stamp struct {
	size, modified, changed int64
	id                      uint64
	uid, gid                uint32
	// linked means that the file has more than one name.
	linked bool
}

const modeBits = fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky

// describe returns all of a state but its content.
func describe(info dirfd.Info) state {
	st := state{mode: info.Mode & modeBits, stamp: stamp{id: info.ID, uid: info.UID, gid: info.GID}}
	switch info.Mode.Type() {
	case 0:
		st.kind = regular
		st.linked = info.Links > 1
	case fs.ModeSymlink:
		st.kind = symlink
		st.mode = 0
	case fs.ModeDir:
		st.kind = folder
	case fs.ModeNamedPipe:
		st.kind = pipe
	default:
		st.kind = special
		st.keeping = missSpecial
	}
	if st.hasContent() {
		st.keeping = unneeded
		st.size = info.Size
		st.modified = info.Modified
		st.changed = info.Changed
	}
	return st
}

var unreadable = state{kind: special, keeping: missUnreadable}

// stateOf turns the outcome of a stat into a state. Whatever is below a file or a link is absent.
func stateOf(info dirfd.Info, err error) state {
	switch {
	case err == nil:
		return describe(info)
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return state{}
	}
	return unreadable
}

// look returns the state of a path, without its content.
func look(path string) state {
	e, err := dirfd.At(path)
	if err != nil {
		return stateOf(dirfd.Info{}, err)
	}
	defer e.Close()
	return stateOf(e.Stat())
}

func (st state) hasContent() bool { return st.kind == regular || st.kind == symlink }
func (st state) hasBlob() bool    { return st.hasContent() && st.keeping == kept }
func (st state) hashed() bool     { return st.sum != blob.Sum{} && st.keeping != cloned }

// digest returns the sum, unless that is a clone's name.
func (st state) digest() blob.Sum {
	if !st.hashed() {
		return blob.Sum{}
	}
	return st.sum
}

// withAttrs adds the extended attributes of what is at path.
func (st state) withAttrs(path string) state {
	if st.kind == regular || st.kind == folder {
		st.attrs = rootfs.ReadAttrs(path)
		st.hasAttrs = true
	}
	return st
}

// withContent returns st with the content that other has.
func (st state) withContent(other state) state {
	st.keeping = other.keeping
	st.sum = other.sum
	st.size = other.size
	return st
}

// same reports whether two states are known to be the same version.
func (st state) same(other state) bool {
	return st.kind == other.kind && st.mode == other.mode && st.sameContent(other)
}

func (st state) sameContent(other state) bool {
	switch {
	case !st.hasContent():
		return true
	case st.hashed() && other.hashed():
		return st.sum == other.sum
	}
	return st.sameStamp(other.stamp)
}

// sameStamp leaves out the time of change where a file has other names, since making or removing one sets it.
func (s stamp) sameStamp(other stamp) bool {
	return s.id != 0 && s.id == other.id && s.size == other.size && s.modified == other.modified &&
		(s.changed == other.changed || s.linked || other.linked)
}

// sameAttributes compares what both states know of the owner and the extended attributes.
func (st state) sameAttributes(other state) bool {
	sameOwner := st.id == 0 || other.id == 0 || st.uid == other.uid && st.gid == other.gid
	return sameOwner && (!st.hasAttrs || !other.hasAttrs || st.attrs.Equal(other.attrs))
}

func (st state) fileMode() fs.FileMode {
	return st.mode | [...]fs.FileMode{folder: fs.ModeDir, symlink: fs.ModeSymlink, special: fs.ModeIrregular, pipe: fs.ModeNamedPipe}[st.kind]
}

// A stored state is its kind, its keeping, its mode and its sum, and then its stamp and any staging.
const (
	sumOffset    = 6
	stampOffset  = sumOffset + len(blob.Sum{})
	stampedBytes = stampOffset + 4*8 + 2*4 + 1
	stagingBytes = stampedBytes + 8
)

func (st state) encode() []byte {
	order := binary.BigEndian
	b := append(make([]byte, 0, stampedBytes), byte(st.kind), byte(st.keeping))
	b = append(order.AppendUint32(b, uint32(st.mode)), st.sum[:]...)
	if st.id == 0 {
		return b
	}
	for _, n := range []uint64{st.id, uint64(st.size), uint64(st.modified), uint64(st.changed)} {
		b = order.AppendUint64(b, n)
	}
	b = order.AppendUint32(order.AppendUint32(b, st.uid), st.gid)
	var linked byte
	if st.linked {
		linked = 1
	}
	b = append(b, linked)
	if st.staging != 0 {
		b = order.AppendUint64(b, st.staging)
	}
	return b
}

// Value implements driver.Valuer.
func (st state) Value() (driver.Value, error) { return st.encode(), nil }

// Scan implements sql.Scanner.
func (st *state) Scan(src any) error {
	b, _ := src.([]byte)
	if len(b) != stampOffset && len(b) != stampedBytes && len(b) != stagingBytes || kind(b[0]) > pipe || keeping(b[1]) > cloned {
		return errors.New("a file's stored state is damaged")
	}
	order := binary.BigEndian
	*st = state{kind: kind(b[0]), keeping: keeping(b[1]), mode: fs.FileMode(order.Uint32(b[2:])), sum: blob.Sum(b[sumOffset:])}
	if len(b) == stampOffset {
		if st.keeping != kept && st.keeping < missGenerated { // in place of the sum, 0.1.0 stored the size first
			st.size = int64(order.Uint64(st.sum[:]))
			st.sum = blob.Sum{}
		}
		return nil
	}
	if len(b) == stagingBytes {
		st.staging = order.Uint64(b[stampedBytes:])
	}
	b = b[stampOffset:]
	st.stamp = stamp{
		id: order.Uint64(b), size: int64(order.Uint64(b[8:])), modified: int64(order.Uint64(b[16:])), changed: int64(order.Uint64(b[24:])),
		uid: order.Uint32(b[32:]), gid: order.Uint32(b[36:]), linked: b[40] == 1,
	}
	return nil
}
