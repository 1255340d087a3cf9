package workspace

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/palyra/palyra/pkg/safety/sensitive"
)

// Even git status writes the index anew, to note the files' times. That is nobody's work, so
// two versions of an index count as one if they stage the same.

const maxIndexBytes = 64 << 20

// withStaging adds what the file at path stages, if it is a git index.
func (st state) withStaging(path string) state {
	if st.kind != regular || st.size > maxIndexBytes || filepath.Base(path) != "index" ||
		!slices.ContainsFunc(strings.Split(path, "/"), sensitive.IsGitFolder) {
		return st
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return st
	}
	defer file.Close()
	content := make([]byte, st.size)
	if _, err := io.ReadFull(file, content); err == nil && look(path).sameStamp(st.stamp) {
		st.staging = stagingOf(content)
	}
	return st
}

func (st state) sameStaging(other state) bool { return st.staging != 0 && st.staging == other.staging }

// stagingOf returns a digest of an index's entries, less their times, or 0 if it cannot be read.
// The format is in gitformat-index(5).
func stagingOf(index []byte) uint64 {
	const sha1Bytes = 20
	if digest := stagingWith(index, sha1Bytes); digest != 0 {
		return digest
	}
	return stagingWith(index, sha256.Size)
}

func stagingWith(index []byte, idBytes int) uint64 {
	const headerBytes, modeAt, idAt, extendedFlag = 12, 24, 40, 0x40
	order := binary.BigEndian
	if len(index) < headerBytes+idBytes || string(index[:4]) != "DIRC" {
		return 0
	}
	version := order.Uint32(index[4:])
	rest := index[headerBytes : len(index)-idBytes]
	sum := sha256.New()
	for range order.Uint32(index[8:]) {
		nameAt := idAt + idBytes + 2
		if len(rest) > nameAt && rest[nameAt-2]&extendedFlag != 0 {
			nameAt += 2
		}
		if len(rest) <= nameAt {
			return 0
		}
		if version >= 4 { // how much of the name before it is dropped
			_, n := binary.Uvarint(rest[nameAt:])
			nameAt += max(n, 0)
		}
		length := bytes.IndexByte(rest[nameAt:], 0)
		end := nameAt + length + 1
		if version < 4 {
			end = (end + 7) &^ 7
		}
		if length < 0 || end > len(rest) {
			return 0
		}
		sum.Write(rest[modeAt : modeAt+4])
		sum.Write(rest[idAt:end])
		rest = rest[end:]
	}
	for len(rest) > 0 {
		if len(rest) < 8 || string(rest[:4]) == "link" { // a split index has its entries elsewhere
			return 0
		}
		length := int64(order.Uint32(rest[4:]))
		if length > int64(len(rest)-8) {
			return 0
		}
		rest = rest[8+length:]
	}
	return order.Uint64(sum.Sum(nil)) | 1
}
