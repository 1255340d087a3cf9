package workspace

import (
	"slices"

	"github.com/palyra/palyra/pkg/base/ids"
)

// Version tells one content of a file from another, and gives none of it away. Zero is no file.
type Version uint64

func (st state) version() Version {
	if st.kind != regular {
		return 0
	}
	return Version((st.id^uint64(st.modified))*0x9e3779b97f4a7c15+uint64(st.size)) | 1
}

// VersionOf returns the version of the file at an absolute path.
func VersionOf(path string) Version { return look(path).version() }

// OnlyChangedBy reports whether a file is at a version still, or has been changed since
// by nobody but the session, in its present turn.
func (s *Store) OnlyChangedBy(session ids.ID, path string, since Version) bool {
	now := look(path)
	if now.version() == since {
		return true
	}
	l := s.loadedLedger(session)
	if l == nil {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	n := l.top.find(path, false)
	return n != nil && slices.Contains(n.versions, since) && (n.change != nil || n.left.same(now))
}
