package sandbox

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/safety/sensitive"
)

// refusePlanting keeps a command from creating, at the top of a workspace, a file that other
// programs would run. Deeper ones, as in a package that is unpacked, and a new repository, are only
// reported. After untrusted content it also refuses instructions for any folder that the command
// did not make. Files of both kinds that exist are frozen.
//
// standsIn means that what arrives may be or lead to a folder with contents of its own.
func (s *supervisor) refusePlanting(path string, standsIn bool) error {
	planted := func(root string) bool {
		rel, inside := strings.CutPrefix(path, root+"/")
		return inside && (runsAtTop(rel, standsIn) || s.tainted && s.instructsOldFolder(root, rel, standsIn))
	}
	if s.mayPlant || !slices.ContainsFunc(s.roots, planted) {
		return nil
	}
	s.note(fmt.Sprintf("Creating %s was refused, because other programs would act on it. Write it with write_file, which asks the user.", path))
	return unix.EROFS
}

func runsAtTop(rel string, standsIn bool) bool {
	first, rest, _ := strings.Cut(rel, "/")
	second, _, _ := strings.Cut(rest, "/")
	switch {
	case first == ".git" || first == ".hg":
		return false
	case standsIn && rest == "" && sensitive.HoldsRunsLater(first):
		return true
	}
	// The second name counts only together with the first, as in .claude/settings.json.
	return sensitive.RunsLater(first) || sensitive.RunsLater(first+"/"+second) && !sensitive.RunsLater(second)
}

// instructsOldFolder reports whether a new name would be, or could bring, instructions for a folder
// that was there before the command. Those in .claude and its like are for the folder above.
func (s *supervisor) instructsOldFolder(root, rel string, standsIn bool) bool {
	if !sensitive.Instructs(rel) && (!standsIn || !sensitive.HoldsInstructions(rel)) {
		return false
	}
	folder := root
	for name := range strings.SplitSeq(rel, "/") {
		switch {
		case name == ".git" || name == ".hg" || sensitive.HoldsPackages(name):
			return false
		case sensitive.Instructs(name) || sensitive.HoldsInstructions(name):
			return !s.madeFolder(folder)
		}
		folder += "/" + name
	}
	return false
}

// madeFolder reports whether the command itself made a folder.
func (s *supervisor) madeFolder(path string) bool {
	for ; len(path) > 1; path = filepath.Dir(path) {
		if made, known := s.made[path]; known {
			return made
		}
	}
	return false
}

// noteFolder records whether the folder that is now at a path is of the command's own making.
func (s *supervisor) noteFolder(path string, made bool) {
	if !s.tainted {
		return
	}
	delete(s.made, path)
	if s.madeFolder(path) != made && len(s.made) < MaxScanFolders && disk.WithinAny(s.roots, path) {
		s.made[path] = made
	}
}

// note tells the user and the model of a refusal that a command would not meet elsewhere.
func (s *supervisor) note(text string) {
	const most = 3
	if len(s.notes) < most && !slices.Contains(s.notes, text) {
		s.notes = append(s.notes, text)
	}
}
