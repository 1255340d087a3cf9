package model

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/palyra/palyra/pkg/hub"
	"github.com/palyra/palyra/pkg/model/llama"
)

const downloadPatience = 2 * time.Minute

func errDownloadsOff(name string) error {
	return fmt.Errorf("%w: %s is not on this machine, and PALYRA_DISCOVER=off forbids a download: unset it, or name a GGUF file", ErrUnknownModel, name)
}

// Pull downloads the model that a DownloadNeededError named, as hub.Client.Download does. progress may be nil.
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
	if isFile(n.File(r.cfg.Dir)) {
		return nil
	}
	if !r.resolver(ctx, nil).mayDiscover() {
		return errDownloadsOff(name)
	}
	if err = r.download(ctx, n, progress); err != nil && !errors.Is(err, ErrUnknownModel) {
		return fmt.Errorf("download %s: %w; try again to go on", name, err)
	}
	return err
}

func (r *Router) download(ctx context.Context, n llama.Name, progress func(done, total int64)) error {
	file, err := r.findOnHub(ctx, n)
	if err != nil {
		return err
	}
	if file.SHA256 == "" {
		return fmt.Errorf("%w: the hub gives no checksum for %s: download it yourself, and name the file", ErrUnknownModel, file.Path)
	}
	return explainRefusal(r.hub().Download(ctx, n.Repo, file, n.File(r.cfg.Dir), func(done int64) {
		if progress != nil {
			progress(done, file.Size)
		}
	}))
}

func parseHubName(s string) (llama.Name, error) {
	n, ok := llama.ParseName(s)
	if !ok {
		return n, fmt.Errorf("%w %.200q: give the absolute path of a GGUF file, or a Hugging Face name like %s", ErrUnknownModel, s, defaultLocalModel)
	}
	return n, nil
}

func (r *Router) hub() hub.Client {
	c := hub.Client{Transport: r.client().Transport, Address: r.daemonEnv("HF_ENDPOINT"), Token: r.daemonEnv("HF_TOKEN"), Patience: downloadPatience}
	if c.Token != "" && r.cfg.OnKey != nil {
		r.cfg.OnKey(c.Token)
	}
	return c
}

func (r *Router) findOnHub(ctx context.Context, n llama.Name) (hub.File, error) {
	files, err := r.hub().Files(ctx, n.Repo)
	if err != nil {
		return hub.File{}, explainRefusal(err)
	}
	file, err := n.Pick(files)
	if err != nil {
		return file, fmt.Errorf("%w: %w", ErrUnknownModel, err)
	}
	return file, nil
}

func explainRefusal(err error) error {
	if _, refused := errors.AsType[*hub.RefusedError](err); refused {
		return fmt.Errorf("%w: %w: check the name, or set HF_TOKEN if the model is gated", ErrUnknownModel, err)
	}
	return err
}
