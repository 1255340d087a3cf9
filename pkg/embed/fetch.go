package embed

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/palyra/palyra/pkg/hub"
)

const (
	defaultRepo = "sentence-transformers/all-MiniLM-L6-v2"
	// fetchPatience is how long a download may be silent.
	fetchPatience = 30 * time.Second
	// fetchRest keeps a machine without a network from waiting in every command.
	fetchRest = 10 * time.Minute
)

// defaultFiles are pinned by checksum, so the hub needs no trust.
func defaultFiles() []hub.File {
	return []hub.File{
		{Path: "config.json", Size: 612, SHA256: "953f9c0d463486b10a6871cc2fd59f223b2c70184f49815e7efbcab5d8908b41"},
		{Path: "vocab.txt", Size: 231508, SHA256: "07eced375cec144d27c900241f3e339478dec958f92fddbc551f295c992038a3"},
		{Path: weightsFile, Size: 90868376, SHA256: "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db"},
	}
}

func (s *Source) defaultDir() string { return filepath.Join(s.Dir, filepath.FromSlash(defaultRepo)) }

func (s *Source) hasDefault() bool {
	for _, f := range defaultFiles() {
		if !exists(filepath.Join(s.defaultDir(), f.Path)) {
			return false
		}
	}
	return true
}

func (s *Source) offline() bool { return strings.EqualFold(s.Getenv("PALYRA_DISCOVER"), "off") }

func errOffline() error {
	return errors.New("the embedding model is not on this machine, and PALYRA_DISCOVER=off forbids a download; unset it, or set memory.model to a folder")
}

// Fetch downloads the default model if the settings call for it, it is missing
// and downloads are allowed. Without retry, a recent failure stands.
func (s *Source) Fetch(ctx context.Context, retry bool, progress func(done, total int64)) error {
	if c := s.Settings(); c.Model != "" || c.BaseURL != "" || s.hasDefault() || s.offline() {
		return nil
	}
	s.mu.Lock()
	was := s.fetch
	if was.running == nil && (retry || was.err == nil || time.Since(was.failedAt) > fetchRest) {
		done := make(chan struct{})
		defer close(done)
		s.fetch = fetchState{running: done}
		s.mu.Unlock()
		err := download(ctx, s.Getenv("HF_ENDPOINT"), s.defaultDir(), defaultFiles(), progress)
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.fetch = (fetchState{}); ctx.Err() == nil {
			s.fetch = fetchState{err: err, failedAt: time.Now()}
		}
		return err
	}
	s.mu.Unlock()
	if was.running == nil {
		return was.err
	}
	select {
	case <-was.running:
		return s.Fetch(ctx, false, progress)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// download fetches those of the default repository's files that dir lacks.
func download(ctx context.Context, address, dir string, files []hub.File, progress func(done, total int64)) error {
	var before, total int64
	for _, f := range files {
		total += f.Size
	}
	c := hub.Client{Address: address, Patience: fetchPatience}
	for _, f := range files {
		if path := filepath.Join(dir, f.Path); !exists(path) {
			if err := c.Download(ctx, defaultRepo, f, path, func(done int64) { progress(before+done, total) }); err != nil {
				return fmt.Errorf("download %s of %s: %w; try again with `palyra memory reindex`, or set memory.model to a folder", f.Path, defaultRepo, err)
			}
		}
		before += f.Size
	}
	return nil
}
