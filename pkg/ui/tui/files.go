package tui

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/text"
)

const (
	draftSuffix   = ".draft.json"
	historySuffix = ".history.json"
	// saveDelay gathers keystrokes into one write. A crash loses no more typing than this.
	saveDelay = 150 * time.Millisecond
)

// Files are the TUI's own: its settings, and a draft and a history for each session.
type Files struct {
	// Dir is their folder.
	Dir string
	// Account tells apart daemons and tokens that see different sessions. It is empty for the home's own.
	Account string
}

func digest(s string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(s))) }

func (f Files) sessions() string {
	if f.Account == "" {
		return filepath.Join(f.Dir, "sessions")
	}
	return filepath.Join(f.Dir, "sessions-"+digest(f.Account))
}

func (f Files) path(owner, suffix string) string { return filepath.Join(f.sessions(), owner+suffix) }

// Forget removes the draft and the history of a session that was deleted.
func (f Files) Forget(session string) {
	_ = os.Remove(f.path(session, draftSuffix))
	_ = os.Remove(f.path(session, historySuffix))
}

// owners returns whose files there are with a suffix, the latest written first.
func (f Files) owners(suffix string) (names []string) {
	entries, _ := os.ReadDir(f.sessions())
	written := map[string]time.Time{}
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), suffix); ok {
			if info, err := entry.Info(); err == nil {
				names, written[name] = append(names, name), info.ModTime()
			}
		}
	}
	slices.SortFunc(names, func(a, b string) int { return written[b].Compare(written[a]) })
	return names
}

// readJSON leaves into as it is if there is no file.
func readJSON[T any](path string, into *T) error {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		err = json.Unmarshal([]byte(text.Decode(data)), into)
	}
	if err != nil {
		return fmt.Errorf("%s is not used: %w; mend or delete it", path, err)
	}
	return nil
}

func writeJSON[T any](path string, value T) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err == nil {
		err = disk.Write(path, append(data, '\n'), 0o600)
	}
	return err
}

// saver writes files a moment later, so that typing never waits for the disk.
type saver struct {
	failed func(error)

	writing sync.Mutex // keeps flushes in order
	mu      sync.Mutex // guards pending
	pending map[string]func() error
}

// later schedules a write, in place of any that waits under the same key.
func (s *saver) later(key string, write func() error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pending == nil {
		s.pending = map[string]func() error{}
		time.AfterFunc(saveDelay, s.flush)
	}
	s.pending[key] = write
}

func (s *saver) flush() {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.mu.Lock()
	writes := s.pending
	s.pending = nil
	s.mu.Unlock()
	for _, write := range writes {
		if err := write(); err != nil {
			go s.failed(fmt.Errorf("what you type is not being saved: %w", err))
		}
	}
}
