package model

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
	"strings"
	"time"
)

const (
	downloadPatience = 2 * time.Minute
	progressInterval = 100 * time.Millisecond
)

func errDownloadsOff(name string) error {
	return fmt.Errorf("%w: %s is not on this machine, and PALYRA_DISCOVER=off forbids a download: unset it, or name a GGUF file", ErrUnknownModel, name)
}

// Pull downloads the model that a DownloadNeededError named. An interrupted
// download goes on from where it stopped, and the file appears only once its
// checksum is right. progress may be nil; it is called about ten times a second.
func (r *Router) Pull(ctx context.Context, name string, progress func(done, total int64)) error {
	name = strings.TrimPrefix(name, "local/")
	n, err := parseHubName(name)
	if err != nil {
		return err
	}
	select {
	case r.pulls <- struct{}{}:
		defer func() { <-r.pulls }()
	case <-ctx.Done():
		return ctx.Err()
	}
	path := n.file(r.cfg.Dir)
	if isFile(path) {
		return nil
	}
	if !r.resolver(ctx, nil).mayDiscover() {
		return errDownloadsOff(name)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	d := download{hub: r.hub(), name: n, progress: progress}
	d.deadline = time.AfterFunc(downloadPatience, func() { cancel(fmt.Errorf("nothing arrived for %s", downloadPatience)) })
	defer d.deadline.Stop()
	if err = d.run(ctx, path); err != nil && !errors.Is(err, ErrUnknownModel) {
		return fmt.Errorf("download %s: %w; try again to go on", name, err)
	}
	return err
}

type download struct {
	hub      hub
	name     hubName
	file     hubFile
	done     int64
	deadline *time.Timer
	progress func(done, total int64)
	reported time.Time
}

func (d *download) run(ctx context.Context, path string) (err error) {
	if d.file, err = d.hub.find(ctx, d.name); err != nil {
		return err
	}
	if d.file.LFS.SHA256 == "" {
		return fmt.Errorf("%w: the hub gives no checksum for %s: download it yourself, and name the file", ErrUnknownModel, d.file.Path)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	part, err := os.OpenFile(path+".part", os.O_CREATE|os.O_RDWR|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer part.Close()
	sum, err := d.fill(ctx, part)
	if err != nil {
		return err
	}
	if sum != d.file.LFS.SHA256 {
		return errors.Join(errors.New("the file's checksum is wrong, so it was deleted"), os.Remove(part.Name()))
	}
	if err := part.Sync(); err != nil {
		return err
	}
	return os.Rename(part.Name(), path)
}

// fill fetches what part lacks, and returns the checksum of the whole.
func (d *download) fill(ctx context.Context, part *os.File) (string, error) {
	sum := sha256.New()
	if _, err := io.Copy(io.MultiWriter(sum, d), part); err != nil {
		return "", err
	}
	if d.done < d.file.Size {
		resp, err := d.hub.get(ctx, d.name.repo+"/resolve/main/"+d.file.Path, "", d.done)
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
		if _, err := io.CopyN(io.MultiWriter(part, sum, d), resp.Body, d.file.Size-d.done); err != nil {
			return "", err
		}
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}

// Write counts bytes as they pass.
func (d *download) Write(p []byte) (int, error) {
	d.done += int64(len(p))
	d.deadline.Reset(downloadPatience)
	if d.progress != nil && (d.done == d.file.Size || time.Since(d.reported) >= progressInterval) {
		d.reported = time.Now()
		d.progress(d.done, d.file.Size)
	}
	return len(p), nil
}
