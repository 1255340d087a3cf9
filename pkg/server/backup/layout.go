package backup

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/core/session"
	"github.com/palyra/palyra/pkg/safety/vault"
	"github.com/palyra/palyra/pkg/store"
)

const (
	configPart = "config"
	statePart  = "state"
	sealedPart = "sealed"
	database   = "palyra.db"

	// WorkFolder is where in the home a restore puts the work of copies that was not applied.
	WorkFolder = "unapplied"
	workPart   = statePart + "/" + WorkFolder

	// A restore unpacks in one folder of the home, and leaves what it replaces in another.
	stagingName = ".restoring"
	asidePrefix = "before-restore-"
)

// stateNames are what a daemon stores. Where one folder is the whole home, all
// else counts as config, so that a backup can be restored in a home of two.
func stateNames() []string {
	const index = database + session.IndexSuffix
	return []string{
		database, database + "-wal", database + "-shm", database + "-journal", database + store.ReserveSuffix,
		index, index + "-wal", index + "-shm", vault.KeyFile, "artifacts", "browser", "checkpoints", "node.json", "tui", WorkFolder,
	}
}

// configNames are what a daemon reads of the user's.
func configNames() []string { return []string{"AGENTS.md", "agents.toml", "config.toml", "skills"} }

// belongsHere reports whether a name at the top of a home is this machine's
// own: a backup leaves it out, and a restore leaves it alone.
func belongsHere(name string) bool {
	own := []string{
		"cache", "logs", "models", "staging", "token", "browserd.token", "browserd.url", "daemon.json", "daemon.lock", "start.lock",
		"lost+found", stagingName, pendingName,
	}
	return slices.Contains(own, name) || strings.HasPrefix(name, asidePrefix)
}

// leftOut reports whether the walk passes over a name of the archive.
func leftOut(name string) bool {
	is := func(pattern string) bool { matched, _ := path.Match(pattern, name); return matched }
	const profile = "state/browser/principals/*/profiles/*/"
	return is("state/"+database+"*") || is("state/"+vault.KeyFile) || is(workPart) || // the daemon supplies these
		is("state/browser/tmp") ||
		is(profile+"*") && !is(profile+"cookies.json") // Chromium's own are caches, and databases that it has open
}

// walk calls visit with each file of a home, and its name in an archive.
func walk(ctx context.Context, h home.Home, visit func(name string, f fs.File) error) error {
	var tops []fs.FileInfo // which no symlink may lead back into
	for _, dir := range []string{h.Config, h.State} {
		if info, err := os.Stat(dir); err == nil {
			tops = append(tops, info)
		}
	}
	for _, dir := range slices.Compact([]string{h.Config, h.State}) {
		entries, err := os.ReadDir(dir)
		for _, entry := range entries {
			part := configPart
			if dir == h.State && (dir != h.Config || slices.Contains(stateNames(), entry.Name())) {
				part = statePart
			}
			if err == nil && !belongsHere(entry.Name()) {
				err = walkBelow(ctx, filepath.Join(dir, entry.Name()), part+"/"+entry.Name(), tops, visit)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// walkBelow follows symlinks, as dotfile managers make them, though not back to
// a folder above. What has gone since it was listed was a temporary file.
func walkBelow(ctx context.Context, file, name string, above []fs.FileInfo, visit func(string, fs.File) error) error {
	if leftOut(name) || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	info, err := os.Stat(file)
	if err != nil {
		return unlessGone(err)
	}
	if info.Mode().IsRegular() {
		f, err := os.Open(file)
		if err != nil {
			return unlessGone(err)
		}
		defer f.Close()
		return visit(name, f)
	}
	if !info.IsDir() || slices.ContainsFunc(above, func(dir fs.FileInfo) bool { return os.SameFile(dir, info) }) {
		return nil
	}
	entries, err := os.ReadDir(file)
	for _, entry := range entries {
		if err == nil {
			err = walkBelow(ctx, filepath.Join(file, entry.Name()), name+"/"+entry.Name(), append(above, info), visit)
		}
	}
	return unlessGone(err)
}

func unlessGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
