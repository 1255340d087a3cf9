// Package home knows where Palyra keeps its files, and how a daemon and its
// clients find each other there.
package home

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/palyra/palyra/pkg/base/disk"
)

// Home is the pair of folders of one installation. Under PALYRA_HOME they are
// the same folder.
type Home struct {
	// Config holds the files that people edit.
	Config string
	// State holds everything else.
	State string
}

// At returns the home that is the one folder dir.
func At(dir string) Home { return Home{Config: dir, State: dir} }

// Find returns PALYRA_HOME, or else the platform's config and state folders.
func Find() (Home, error) {
	if dir := os.Getenv("PALYRA_HOME"); dir != "" {
		dir, err := filepath.Abs(ExpandTilde(dir))
		return At(dir), err
	}
	config, err := os.UserConfigDir()
	if err != nil {
		return Home{}, fmt.Errorf("find a folder for Palyra's files: %w; set PALYRA_HOME", err)
	}
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		return At(filepath.Join(config, "palyra")), nil
	}
	state := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(state) {
		state = ExpandTilde("~/.local/state")
	}
	return Home{Config: filepath.Join(config, "palyra"), State: filepath.Join(state, "palyra")}, nil
}

// ExpandTilde replaces a leading ~ by the user's home folder.
func ExpandTilde(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		if dir, err := os.UserHomeDir(); err == nil {
			return filepath.Join(dir, path[1:])
		}
	}
	return path
}

// Create makes the folders, closed to other users.
func (h Home) Create() error {
	for _, dir := range []string{h.Config, h.State} {
		if err := private(dir); err != nil {
			return fmt.Errorf("prepare Palyra's home: %w; make it writable, or set PALYRA_HOME to another folder", err)
		}
	}
	return nil
}

func private(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	info, err := os.Stat(dir)
	if err != nil || info.Mode().Perm()&0o077 == 0 || info.Mode()&fs.ModeSticky != 0 {
		return err // a sticky folder, such as /tmp, is shared on purpose
	}
	return os.Chmod(dir, info.Mode().Perm()&0o700)
}

// Path returns a path under the state folder.
func (h Home) Path(names ...string) string { return filepath.Join(h.State, filepath.Join(names...)) }

// ConfigFile returns the path of config.toml.
func (h Home) ConfigFile() string { return filepath.Join(h.Config, "config.toml") }

// AgentsFile returns the path of agents.toml.
func (h Home) AgentsFile() string { return filepath.Join(h.Config, "agents.toml") }

// Database returns the path of the SQLite database.
func (h Home) Database() string { return h.Path("palyra.db") }

// LogFile returns the path of the daemon's log.
func (h Home) LogFile() string { return h.Path("logs", "daemon.log") }

// Token returns the owner's token.
func (h Home) Token() (string, error) {
	data, err := os.ReadFile(h.Path("token"))
	return strings.TrimSpace(string(data)), err
}

// EnsureToken returns the owner's token, making one if there is none. Only the
// holder of the lock calls it.
func (h Home) EnsureToken() (string, error) {
	token, err := h.Token()
	if token != "" || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return token, err
	}
	token = "palyra_" + rand.Text()
	return token, disk.Write(h.Path("token"), []byte(token+"\n"), 0o600)
}

// Outside returns a folder of this home's in the user's cache folder. What
// agents may write goes there, since nothing in the home itself is open to them.
func (h Home) Outside(name string) string {
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = filepath.Join(os.TempDir(), fmt.Sprintf("cache-%d", os.Getuid()))
	}
	sum := sha256.Sum256([]byte(h.State))
	return filepath.Join(cache, "palyra", fmt.Sprintf("%x", sum[:4]), name)
}

// Lasting is Outside for what may be the only copy of someone's work, and so belongs in no cache.
func (h Home) Lasting(name string) string {
	data := os.Getenv("XDG_DATA_HOME")
	if !filepath.IsAbs(data) {
		data = ExpandTilde("~/.local/share")
	}
	if !filepath.IsAbs(data) {
		return h.Outside(name)
	}
	sum := sha256.Sum256([]byte(h.State))
	return filepath.Join(data, "palyra", fmt.Sprintf("%x", sum[:4]), name)
}
