package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/rootfs"
	"github.com/palyra/palyra/pkg/tool"
)

// A place is a path that was found to lie in a folder that the call may use.
// It holds no symlink, and whatever uses it follows none.
type place struct {
	root, rel string
	abs       string
	// name is how the model is told of it.
	name string
	// temp says that it is written in the sandbox's temp folder, where name is right only for commands.
	temp bool
}

func locateForReading(env *tool.Env, path string) (place, error) {
	p, err := locate(env, path, env.Artifacts)
	if !errors.Is(err, errOutside) || env.Outside == nil {
		return p, err
	}
	name := path
	if !inTmp(path) {
		name = absolute(env.Roots[0], path)
	}
	root, abs, ok := env.Outside(name)
	if !ok {
		return place{}, err
	}
	if root == abs {
		root = filepath.Dir(root) // it may be a single file
	}
	rel, _ := rootfs.Rel(root, abs)
	return place{root: root, rel: rel, abs: abs, name: abs}, nil
}

func locateForWriting(env *tool.Env, path string) (place, error) {
	p, err := locate(env, path, "")
	if !errors.Is(err, errOutside) || env.Temp == nil {
		return p, err
	}
	if root, abs, ok := env.Temp(path); ok {
		rel, _ := rootfs.Rel(root, abs)
		return place{root: root, rel: rel, abs: abs, name: path, temp: true}, nil
	}
	if _, _, ok := env.Temp("$TMPDIR/NAME"); ok && !inTmp(path) {
		err = fmt.Errorf("%w, or $TMPDIR/NAME for a scratch file", err)
	}
	return place{}, err
}

var errOutside = errors.New("is outside the workspace")

func inTmp(path string) bool {
	first, _, _ := strings.Cut(path, "/")
	return first == "$TMPDIR" || first == "${TMPDIR}"
}

// locate finds path in the workspace, or in the folder also.
func locate(env *tool.Env, path, also string) (place, error) {
	switch {
	case len(env.Roots) == 0:
		return place{}, errors.New("this session has no workspace, so it has no files")
	case path == "":
		return place{}, errors.New("path is empty: name a file in the workspace")
	case strings.ContainsRune(path, 0):
		return place{}, errors.New("path holds a NUL character")
	case inTmp(path):
		return place{}, fmt.Errorf("%s %w: use shell for it", path, errOutside)
	}
	abs, err := disk.Follow(spelled(absolute(env.Roots[0], path)))
	if err != nil {
		return place{}, fmt.Errorf("%s: %w", path, err)
	}
	roots := env.Roots
	if also != "" {
		if resolved, err := disk.Follow(also); err == nil {
			roots = append(roots[:len(roots):len(roots)], resolved)
		}
	}
	for _, root := range roots {
		if rel, inside := rootfs.Rel(root, abs); inside {
			return place{root: root, rel: rel, abs: abs, name: shown(env, abs)}, nil
		}
	}
	return place{}, fmt.Errorf("%s %w, or a link that leads out of it: use a path in %s", path, errOutside, strings.Join(env.Roots, " or "))
}

// absolute does not clean the path, because ".." after a symlink is the
// parent of the link's target.
func absolute(base, path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		if home, err := os.UserHomeDir(); err == nil {
			return home + path[1:]
		}
	}
	if filepath.IsAbs(path) {
		return path
	}
	return base + string(filepath.Separator) + path
}

func shown(env *tool.Env, abs string) string {
	if rel, inside := rootfs.Rel(env.Roots[0], abs); inside {
		return filepath.ToSlash(rel)
	}
	return abs
}

func hidden(env *tool.Env, abs string) bool { return env.Hidden != nil && env.Hidden(abs) }

func (p place) read(limit int64) ([]byte, fs.FileInfo, error) {
	dir, err := rootfs.OpenDir(p.root, filepath.Dir(p.rel))
	if err != nil {
		return nil, nil, err
	}
	defer dir.Close()
	return rootfs.Read(dir, filepath.Base(p.rel), limit)
}

func (p place) isDir() bool {
	dir, err := rootfs.OpenDir(p.root, p.rel)
	if err == nil {
		dir.Close()
	}
	return err == nil
}

// explain turns a failure to reach p into advice for the model.
func (p place) explain(err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s does not exist: list_files shows what does", p.name)
	case errors.Is(err, rootfs.ErrNotRegular) && p.isDir():
		return fmt.Errorf("%s is a folder: list_files shows what is in it", p.name)
	case errors.Is(err, rootfs.ErrNotRegular):
		return fmt.Errorf("%s is not a regular file, but a pipe, socket, device or new link", p.name)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %w", p.name, err)
}
