package embed

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	defaultRepo = "sentence-transformers/all-MiniLM-L6-v2"
	// fetchPatience is how long a download may be silent.
	fetchPatience = 30 * time.Second
	// fetchRest keeps a machine without a network from waiting in every command.
	fetchRest = 10 * time.Minute
)

type hubFile struct {
	name, sha256 string
	size         int64
}

// defaultFiles are pinned by checksum, so the hub needs no trust.
func defaultFiles() []hubFile {
	return []hubFile{
		{"config.json", "953f9c0d463486b10a6871cc2fd59f223b2c70184f49815e7efbcab5d8908b41", 612},
		{"vocab.txt", "07eced375cec144d27c900241f3e339478dec958f92fddbc551f295c992038a3", 231508},
		{weightsFile, "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db", 90868376},
	}
}

func (s *Source) defaultDir() string { return filepath.Join(s.Dir, filepath.FromSlash(defaultRepo)) }

func (s *Source) hasDefault() bool {
	for _, f := range defaultFiles() {
		if !exists(filepath.Join(s.defaultDir(), f.name)) {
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
		err := download(ctx, cmp.Or(s.Getenv("HF_ENDPOINT"), "https://huggingface.co"), s.defaultDir(), defaultFiles(), progress)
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

func download(ctx context.Context, hub, dir string, files []hubFile, progress func(done, total int64)) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	m := &meter{progress: progress, silence: time.AfterFunc(fetchPatience, func() { cancel(fmt.Errorf("nothing arrived for %s", fetchPatience)) })}
	defer m.silence.Stop()
	for _, f := range files {
		m.total += f.size
	}
	for _, f := range files {
		address := strings.TrimRight(hub, "/") + "/" + defaultRepo + "/resolve/main/" + f.name
		if err := f.save(ctx, address, filepath.Join(dir, f.name), m); err != nil {
			return fmt.Errorf("download %s of %s: %w; try again with `palyra memory reindex`, or set memory.model to a folder", f.name, defaultRepo, err)
		}
	}
	return nil
}

// save makes the file appear only once its checksum is right.
func (f hubFile) save(ctx context.Context, address, path string, m *meter) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answers %s", req.URL.Host, resp.Status)
	}
	part, err := os.Create(path + ".part")
	if err != nil {
		return err
	}
	defer os.Remove(part.Name())
	sum := sha256.New()
	_, err = io.Copy(io.MultiWriter(part, sum, m), io.LimitReader(resp.Body, f.size))
	if err := errors.Join(err, part.Sync(), part.Close()); err != nil {
		return err
	}
	if hex.EncodeToString(sum.Sum(nil)) != f.sha256 {
		return errors.New("its checksum is wrong")
	}
	return os.Rename(part.Name(), path)
}

// meter counts bytes as they pass, and reports each hundredth.
type meter struct {
	done, total int64
	progress    func(done, total int64)
	silence     *time.Timer
}

func (m *meter) Write(p []byte) (int, error) {
	before := m.done
	m.done += int64(len(p))
	m.silence.Reset(fetchPatience)
	if before == 0 || before*100/m.total != m.done*100/m.total {
		m.progress(m.done, m.total)
	}
	return len(p), nil
}
