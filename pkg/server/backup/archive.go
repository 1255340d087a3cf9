// Package backup copies a home to one archive while its daemon works, and puts
// such an archive back while none does.
//
// An archive is a gzipped tar of regular files: manifest.json, then the home's
// files under config/ and state/, then SHA256SUMS, in sha256sum's format, for
// all before it. The checksums show damage, not forgery. Files that would open
// something are under sealed/, encrypted by a key that the manifest holds wrapped.
package backup

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"
)

const (
	// format changes only when an earlier Palyra would restore an archive wrongly.
	format       = 2
	manifestName = "manifest.json"
	sumsName     = "SHA256SUMS"
)

// manifest comes first, so that a newer format is refused before it is misread.
type manifest struct {
	Format     int       `json:"format"`
	Version    string    `json:"version"`
	CreateTime time.Time `json:"createTime"`
	// KeySource is the name of a palyra.v1.KeySource.
	KeySource string `json:"keySource"`
	// Lock is nil in format 1, which has no sealed files.
	Lock *lock `json:"lock,omitempty"`
}

// sums is SHA256SUMS for the files that have been copied so far.
type sums struct {
	bytes.Buffer
	files int
}

// copy copies a file's size bytes, and adds its line.
func (s *sums) copy(ctx context.Context, name string, to io.Writer, from io.Reader, size int64) error {
	const chunk = 4 << 20
	hash := sha256.New()
	for ; size > 0; size -= chunk {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if _, err := io.CopyN(io.MultiWriter(to, hash), from, min(size, chunk)); err != nil {
			return err
		}
	}
	if strings.ContainsAny(name, "\\\n\r") {
		name = strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`).Replace(name)
		s.WriteByte('\\')
	}
	fmt.Fprintf(s, "%x  %s\n", hash.Sum(nil), name)
	s.files++
	return nil
}

// packer writes an archive.
type packer struct {
	buffer *bufio.Writer
	zip    *gzip.Writer
	tar    *tar.Writer
	sums   sums
}

func newPacker(to io.Writer) *packer {
	buffer := bufio.NewWriterSize(to, 256<<10)
	zip, _ := gzip.NewWriterLevel(buffer, gzip.BestSpeed) // the level is valid
	return &packer{buffer: buffer, zip: zip, tar: tar.NewWriter(zip)}
}

func (p *packer) addBytes(ctx context.Context, name string, data []byte) error {
	return p.add(ctx, &tar.Header{Name: name, Size: int64(len(data)), Mode: 0o600, ModTime: time.Now()}, bytes.NewReader(data))
}

// addFile adds as much of an open file as there is now. One that grows, such as
// a running command's output, is cut there.
func (p *packer) addFile(ctx context.Context, name string, f fs.File) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	err = p.add(ctx, &tar.Header{Name: name, Size: info.Size(), Mode: int64(private(info.Mode())), ModTime: info.ModTime()}, f)
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%s got shorter while it was copied; try again", name)
	}
	return err
}

// private keeps of a mode only whether the owner may run the file, as with a hook.
func private(mode fs.FileMode) fs.FileMode { return 0o600 | mode&0o100 }

func (p *packer) add(ctx context.Context, header *tar.Header, content io.Reader) error {
	header.ModTime = header.ModTime.Truncate(time.Second) // tar would round it into the future
	if err := p.tar.WriteHeader(header); err != nil {
		return err
	}
	return p.sums.copy(ctx, header.Name, p.tar, content, header.Size)
}

// close ends the archive, and returns how many of the home's files it holds.
func (p *packer) close(ctx context.Context) (files int, err error) {
	files = p.sums.files - 1 // the manifest
	err = p.addBytes(ctx, sumsName, bytes.Clone(p.sums.Bytes()))
	for _, step := range []func() error{p.tar.Close, p.zip.Close, p.buffer.Flush} {
		if err == nil {
			err = step()
		}
	}
	return files, err
}
