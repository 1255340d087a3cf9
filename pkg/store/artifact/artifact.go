// Package artifact keeps the files that belong to a session and are too big for
// its journal: attachments, images, long output and downloads.
package artifact

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
)

const maxNameRunes = 48

// Store is a folder with a subfolder for each session that has artifacts.
type Store struct {
	Root string
	// Mask, if set, masks text as it is read, since a secret may have become known after it was stored.
	Mask func(string) string
	// Quota, if set, bounds what it holds.
	Quota *Quota
}

// Dir returns a session's folder, which may not exist.
func (s Store) Dir(session ids.ID) string { return filepath.Join(s.Root, string(session)) }

// Put saves data durably, under a name made of its hash and hint.
func (s Store) Put(session ids.ID, hint string, data []byte) (name string, err error) {
	if err := os.MkdirAll(s.Dir(session), 0o700); err != nil {
		return "", err
	}
	sum := sha256.Sum256(data)
	name = fmt.Sprintf("%x-%s", sum[:6], plainName(hint))
	path := filepath.Join(s.Dir(session), name)
	if err := s.take(path, int64(len(data))); err != nil {
		return "", err
	}
	return name, disk.Write(path, data, 0o600)
}

func plainName(hint string) string {
	name := []rune(strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '.' || r == '-' {
			return r
		}
		return '_'
	}, filepath.Base(hint)))
	return string(name[max(0, len(name)-maxNameRunes):])
}

// Create starts an artifact that is written as a stream.
func (s Store) Create(session ids.ID, name string) (*Stream, error) {
	if err := os.MkdirAll(s.Dir(session), 0o700); err != nil {
		return nil, err
	}
	path := filepath.Join(s.Dir(session), name)
	if err := s.take(path, leaseBytes); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(path, os.O_CREATE|os.O_TRUNC|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	return &Stream{store: s, file: f, leased: leaseBytes}, nil
}

// Open opens an artifact by a name that a caller gave.
func (s Store) Open(session ids.ID, name string) (*os.File, error) {
	f, err := os.OpenInRoot(s.Dir(session), name)
	if err != nil {
		return nil, fault.NotFound("the session has no artifact %q", name)
	}
	return f, nil
}

// Read returns an artifact whole.
func (s Store) Read(session ids.ID, name string) ([]byte, error) {
	data, err := os.ReadFile(filepath.Join(s.Dir(session), filepath.Base(name)))
	if err == nil && s.Mask != nil && utf8.Valid(data) {
		data = []byte(s.Mask(string(data)))
	}
	return data, err
}

// List describes a session's artifacts, by name.
func (s Store) List(session ids.ID) ([]fs.FileInfo, error) {
	entries, err := os.ReadDir(s.Dir(session))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var all []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && !strings.HasPrefix(info.Name(), ".") { // not one that is being written
			all = append(all, info)
		}
	}
	return all, err
}

// Share gives session to the artifacts of session from. Deleting either one
// leaves the other's whole.
func (s Store) Share(from, to ids.ID) error {
	all, err := s.List(from)
	if err != nil || len(all) == 0 {
		return err
	}
	if err := os.MkdirAll(s.Dir(to), 0o700); err != nil {
		return err
	}
	for _, info := range all {
		if os.Link(filepath.Join(s.Dir(from), info.Name()), filepath.Join(s.Dir(to), info.Name())) == nil {
			continue
		}
		data, err := s.Read(from, info.Name())
		if err == nil {
			err = disk.Write(filepath.Join(s.Dir(to), info.Name()), data, 0o600)
		}
		if err != nil {
			return err
		}
	}
	return disk.SyncDir(s.Dir(to))
}

// Delete removes a session's artifacts.
func (s Store) Delete(session ids.ID) error { return os.RemoveAll(s.Dir(session)) }
