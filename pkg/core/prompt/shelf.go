package prompt

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/rootfs"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/safety/sensitive"
)

// Shelf is where the files that were written for agents lie.
type Shelf struct {
	// Roots are the workspace's folders, with symlinks resolved.
	Roots []string
	// ConfigDir holds the user's own AGENTS.md, skills and commands.
	ConfigDir string
	// Hidden reports the files that the model may not read unasked. It may be nil.
	Hidden func(path string) bool
}

// projectFolders returns the first root, after the folders above it that are in its repository, outermost first.
func (s Shelf) projectFolders() []string {
	top := RepositoryOf(s.Roots[0])
	folders := []string{s.Roots[0]}
	for dir := s.Roots[0]; top != "" && dir != top; {
		dir = filepath.Dir(dir)
		folders = append(folders, dir)
	}
	slices.Reverse(folders)
	return folders
}

// RepositoryOf returns the top of the git repository that a folder is in, or "".
func RepositoryOf(dir string) string {
	for ; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
}

// An author is whoever wrote a file. That bounds where its links and imports may lead:
// otherwise a cloned repository could link its AGENTS.md to a private key.
type author struct {
	// bounds is nil for the user, whose files may lead anywhere.
	bounds []string
	hidden func(path string) bool
}

func (Shelf) user() author { return author{} }

// project returns the author of the files in a folder that lies in the workspace, or above it.
func (s Shelf) project(dir string) author {
	return author{bounds: append([]string{dir}, s.Roots...), hidden: s.Hidden}
}

// resolve returns where a path leads, if that exists and is within the author's bounds.
func (a author) resolve(path string) (string, bool) {
	real, err := filepath.EvalSymlinks(path)
	switch {
	case err != nil || sensitive.HoldsCredentials(real) && !isDir(real):
		return "", false
	case a.bounds == nil:
		return real, true
	case !disk.WithinAny(a.bounds, real) || slices.Contains(strings.Split(real, string(filepath.Separator)), ".git"):
		return "", false
	}
	return real, a.hidden == nil || !a.hidden(real)
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// read returns about the first limit bytes of a text file, or "" if there is none that the author may reach.
func (a author) read(path string, limit int) string {
	real, ok := a.resolve(path)
	if !ok {
		return ""
	}
	// No link is followed from here on, so one that has just been made leads nowhere.
	root := filepath.Dir(real)
	if at := slices.IndexFunc(a.bounds, func(dir string) bool { return disk.Within(dir, root) }); at >= 0 {
		root = a.bounds[at]
	}
	rel, _ := rootfs.Rel(root, filepath.Dir(real))
	dir, err := rootfs.OpenDir(root, rel)
	if err != nil {
		return ""
	}
	defer dir.Close()
	file, _, err := rootfs.Open(dir, filepath.Base(real))
	if err != nil {
		return ""
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, 4*int64(limit))) // UTF-16 takes more bytes for the same text
	body := strings.TrimSpace(text.Prose(data))
	if len(body) > limit {
		return fmt.Sprintf("%s\n[Cut at %d bytes. The rest is in %s]", text.Head(body, limit), limit, path)
	}
	return body
}

// readNamed is read for a file in dir, under the usual spellings of its name. It also returns its path.
func (a author) readNamed(dir, name string, limit int) (body, path string) {
	lower := strings.ToLower(name)
	for _, spelling := range []string{name, lower, name[:1] + lower[1:], strings.ToUpper(name)} {
		path = filepath.Join(dir, spelling)
		if body = a.read(path, limit); body != "" {
			return body, path
		}
	}
	return "", ""
}

// names lists a folder.
func (a author) names(path string) []string {
	const most = 1000
	real, ok := a.resolve(path)
	if !ok || !isDir(real) {
		return nil
	}
	dir, err := os.Open(real)
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(most)
	slices.Sort(names)
	return names
}

// tree lists up to most files below a folder, by their paths from it, the shallowest first.
func (a author) tree(root string, most int) (files []string) {
	// The count of folders is bounded too, since links can lead in a circle.
	for folders := []string{"."}; len(folders) > 0 && most > 0; most-- {
		dir := folders[0]
		folders = folders[1:]
		for _, name := range a.names(filepath.Join(root, dir)) {
			rel := filepath.Join(dir, name)
			switch {
			case strings.HasPrefix(name, ".") || name == "node_modules" || name == "__pycache__":
			case isDir(filepath.Join(root, rel)):
				folders = append(folders, rel)
			case most > 0:
				files = append(files, filepath.ToSlash(rel))
				most--
			}
		}
	}
	return files
}

// A collection is a folder of skills or of commands.
type collection struct {
	author
	dir string
}

// collections returns the folders with a name such as "skills": the nearest to the workspace first, the user's last.
func (s Shelf) collections(name string) (all []collection) {
	folders := s.projectFolders()
	slices.Reverse(folders)
	for _, dir := range append(folders, s.Roots[1:]...) {
		for _, parent := range []string{".agents", ".claude"} {
			all = append(all, collection{s.project(dir), filepath.Join(dir, parent, name)})
		}
	}
	if s.ConfigDir == "" {
		return all
	}
	return append(all, collection{s.user(), filepath.Join(s.ConfigDir, name)})
}
