package output

import (
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
)

// LeftAlone reports whether a rollback does nothing about a path that it lists.
func LeftAlone(c *v1.FileChange) bool {
	return c.Kind == v1.ChangeKind_CHANGE_KIND_CONFLICT || c.Kind == v1.ChangeKind_CHANGE_KIND_NOT_CAPTURED
}

// Changed names what a change is about. show puts a path as the caller wants it. A line break in a name
// becomes a sign, so that the rest cannot pass for another change.
func Changed(c *v1.FileChange, show func(path string) string) string {
	path := show(strings.ReplaceAll(c.Path, "\n", "␊"))
	switch {
	case c.FromPath != "":
		return show(strings.ReplaceAll(c.FromPath, "\n", "␊")) + " to " + path
	case c.Count > 0:
		return fmt.Sprintf("%d paths in %s", c.Count, path)
	}
	return path
}

// previewBytes is about two screens of diffs.
const previewBytes = 4 << 10

// Brief returns changes as a preview shows them. If their diffs are too long to take in at a glance, each
// gives way to a count of its lines, and whole is false.
func Brief(changes []*v1.FileChange) (shown []*v1.FileChange, whole bool) {
	size := 0
	for _, c := range changes {
		size += len(c.Diff.GetUnified())
	}
	if size <= previewBytes {
		return changes, true
	}
	for _, c := range changes {
		if diff := c.Diff; diff != nil {
			c = proto.CloneOf(c)
			c.Diff = nil
			c.Note = strings.TrimSuffix(fmt.Sprintf("+%d -%d; %s", diff.Added, diff.Removed, c.Note), "; ")
		}
		shown = append(shown, c)
	}
	return shown, false
}
