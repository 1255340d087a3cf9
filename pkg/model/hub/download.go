package hub

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"time"
)

const progressInterval = 100 * time.Millisecond

// download saves a file at path, where it appears only once its checksum is
// right. One that was interrupted goes on from where it stopped, so two must not
// write to one path at once. progress is called about ten times a second.
func (c Client) download(ctx context.Context, repo string, f File, path string, progress func(done int64)) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	part, err := os.OpenFile(path+".part", os.O_CREATE|os.O_RDWR|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer part.Close()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	d := transfer{hub: c, repo: repo, file: f, progress: progress}
	d.silence = time.AfterFunc(c.Patience, func() { cancel(c.errSilent()) })
	defer d.silence.Stop()
	sum, err := d.fill(ctx, part)
	if err != nil {
		return err
	}
	if sum != f.SHA256 {
		return errors.Join(errors.New("the file's checksum is wrong, so it was deleted"), os.Remove(part.Name()))
	}
	if err := part.Sync(); err != nil {
		return err
	}
	return os.Rename(part.Name(), path)
}

type transfer struct {
	hub      Client
	repo     string
	file     File
	done     int64
	silence  *time.Timer
	progress func(done int64)
	reported time.Time
}

// fill fetches what part lacks, and returns the checksum of the whole.
func (d *transfer) fill(ctx context.Context, part *os.File) (string, error) {
	sum := sha256.New()
	if _, err := io.Copy(io.MultiWriter(sum, d), part); err != nil {
		return "", err
	}
	if d.done < d.file.Size {
		resp, err := d.hub.get(ctx, d.repo+"/resolve/main/"+d.file.Path, "", d.done)
		if err != nil {
			return "", err
		}
		defer resp.Body.Close()
		if resp.StatusCode != http.StatusPartialContent { // the server starts over
			sum.Reset()
			d.done = 0
			if err := part.Truncate(0); err != nil {
				return "", err
			}
		}
		_, err = io.CopyN(io.MultiWriter(part, sum, d), resp.Body, d.file.Size-d.done)
		switch {
		case errors.Is(err, io.EOF) && resp.ContentLength >= 0: // a whole answer, but not the file, so none of it is kept
		case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
			return "", fmt.Errorf("it broke off after %d of %d bytes", d.done, d.file.Size)
		case err != nil:
			return "", err
		}
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}

// Write counts bytes as they pass.
func (d *transfer) Write(p []byte) (int, error) {
	d.done += int64(len(p))
	d.silence.Reset(d.hub.Patience)
	if d.done == d.file.Size || time.Since(d.reported) >= progressInterval {
		d.reported = time.Now()
		d.progress(d.done)
	}
	return len(p), nil
}
