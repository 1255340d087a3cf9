package hub

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// ErrOffline is why nothing is downloaded under PALYRA_DISCOVER=off.
var ErrOffline = errors.New("PALYRA_DISCOVER=off forbids a download")

// Offline reports whether a value of PALYRA_DISCOVER turns discovery and downloads off.
func Offline(discover string) bool {
	return slices.Contains([]string{"off", "0", "false", "no"}, strings.ToLower(strings.TrimSpace(discover)))
}

// Order is a set of files to download from one repository.
type Order struct {
	Repo string
	// Files maps the path to save each at to the file.
	Files map[string]File
	// Rest, if set, lets a failure that is younger than this stand for a new attempt.
	Rest time.Duration
	// Progress may be nil. It counts the bytes of all the files, those that were there already too.
	Progress func(done, total int64)
}

// Complete reports whether every file is in its place.
func (o Order) Complete() bool {
	for path := range o.Files {
		if !exists(path) {
			return false
		}
	}
	return true
}

// Downloader runs one download at a time, so that two never write to one file. Its zero value is ready to use.
type Downloader struct {
	once sync.Once
	turn chan struct{} // held during a download; guards the rest

	failure  error
	failedAt time.Time
}

// Fetch downloads the files of an order that are not in their place yet.
func (d *Downloader) Fetch(ctx context.Context, from Client, o Order) error {
	d.once.Do(func() { d.turn = make(chan struct{}, 1) })
	select {
	case d.turn <- struct{}{}:
		defer func() { <-d.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if d.failure != nil && time.Since(d.failedAt) < o.Rest {
		return d.failure
	}

	err := from.fetch(ctx, o)
	if ctx.Err() == nil {
		d.failure = err
		d.failedAt = time.Now()
	}
	return err
}

func (c Client) fetch(ctx context.Context, o Order) error {
	var before, total int64
	for _, f := range o.Files {
		total += f.Size
	}
	progress := func(done int64) {
		if o.Progress != nil {
			o.Progress(before+done, total)
		}
	}
	for path, f := range o.Files {
		if !exists(path) {
			if err := c.download(ctx, o.Repo, f, path, progress); err != nil {
				return fmt.Errorf("download %s of %s: %w", filepath.Base(f.Path), o.Repo, err)
			}
		}
		before += f.Size
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
