package backup

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/palyra/palyra/pkg/base/fault"
)

const maxManifestBytes = 64 << 10

// unpacker reads an archive into empty folders, and trusts nothing in it.
type unpacker struct {
	// into is the folder for each part.
	into map[string]string
	tar  *tar.Reader
	sums sums
}

// unpack returns the manifest and the number of files once all is verified.
func unpack(ctx context.Context, from io.Reader, into map[string]string) (m manifest, files int, err error) {
	zip, err := gzip.NewReader(from)
	if err != nil {
		return m, 0, errNoBackup()
	}
	u := &unpacker{into: into, tar: tar.NewReader(zip)}
	if m, err = u.manifest(ctx); err != nil {
		return m, 0, err
	}
	if err = u.files(ctx); err == nil {
		_, err = io.CopyN(io.Discard, zip, 1<<20) // gzip's own checksum comes last
		if err == io.EOF {                        //nolint:errorlint // as io.CopyN returns it
			return m, u.sums.files - 1, nil
		}
	}
	switch _, ofDisk := errors.AsType[*fs.PathError](err); {
	case ofDisk, ctx.Err() != nil:
		return m, 0, err
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return m, 0, errors.New("it is cut short; copy it again, or use another backup")
	}
	return m, 0, fmt.Errorf("it is damaged: %w; copy it again, or use another backup", cmp.Or(err, errPastEnd))
}

var errPastEnd = errors.New("it goes on past its checksums")

func errNoBackup() error {
	return fault.Invalid("it is not a backup of Palyra's, or its start is damaged; give a file that `palyra backup create` wrote")
}

func (u *unpacker) manifest(ctx context.Context) (m manifest, _ error) {
	header, err := u.tar.Next()
	if err != nil || header.Name != manifestName || header.Size > maxManifestBytes {
		return m, errNoBackup()
	}
	var data bytes.Buffer
	if err = u.sums.copy(ctx, manifestName, &data, u.tar, header.Size); err == nil {
		err = json.Unmarshal(data.Bytes(), &m)
	}
	if m.Format > format {
		return m, fault.State("Palyra %.40s wrote it in format %d, and this build knows %d; upgrade Palyra", m.Version, m.Format, format)
	} else if err != nil || m.Format < 1 {
		return m, cmp.Or(ctx.Err(), errNoBackup())
	}
	return m, nil
}

func (u *unpacker) files(ctx context.Context) error {
	for {
		header, err := u.tar.Next()
		if err != nil {
			return err
		}
		if header.Name == sumsName {
			return u.verify()
		}
		if err := u.file(ctx, header); err != nil {
			return err
		}
	}
}

func (u *unpacker) file(ctx context.Context, header *tar.Header) error {
	part, name, _ := strings.Cut(header.Name, "/")
	top, _, _ := strings.Cut(name, "/")
	if u.into[part] == "" || !filepath.IsLocal(name) || filepath.ToSlash(filepath.Clean(name)) != name || name == "." || belongsHere(top) {
		return fmt.Errorf("%.200q is no path that a backup holds", header.Name)
	} else if header.Typeflag != tar.TypeReg { // so no link can lead a later file elsewhere
		return fmt.Errorf("%.200q is not a plain file", header.Name)
	}
	path := filepath.Join(u.into[part], name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, private(header.FileInfo().Mode()))
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("it holds %.200q twice", header.Name)
	} else if err != nil {
		return err
	}
	return cmp.Or(u.sums.copy(ctx, header.Name, f, u.tar, header.Size), f.Close(), os.Chtimes(path, header.ModTime, header.ModTime))
}

// verify compares the archive's checksums with those of what was read.
func (u *unpacker) verify() error {
	listed, err := io.ReadAll(io.LimitReader(u.tar, int64(u.sums.Len())+1))
	if err != nil {
		return err
	}
	for line := range bytes.Lines(u.sums.Bytes()) {
		var found bool
		if listed, found = bytes.CutPrefix(listed, line); !found {
			_, name, _ := strings.Cut(strings.TrimSuffix(string(line), "\n"), "  ")
			return fmt.Errorf("%.200q does not match its checksum", name)
		}
	}
	if len(listed) > 0 {
		return errors.New("a file that it lists is missing")
	}
	if _, err := u.tar.Next(); !errors.Is(err, io.EOF) {
		return cmp.Or(err, errPastEnd)
	}
	return nil
}
