package model

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/palyra/palyra/pkg/model/hub"
	"github.com/palyra/palyra/pkg/model/llama"
)

const downloadPatience = 2 * time.Minute

func errDownloadsOff(name string) error {
	return fmt.Errorf("%w: %s is not on this machine, and %w: unset it, or name a GGUF file",
		ErrUnknownModel, name, hub.ErrOffline)
}

// Pull downloads the model that a DownloadNeededError named. One that broke off goes on from where it stopped.
// progress may be nil.
func (r *Router) Pull(ctx context.Context, name string, env Env, progress func(done, total int64)) error {
	name = strings.TrimPrefix(name, "local/")
	n, err := parseHubName(name)
	if err != nil {
		return err
	}
	if isFile(n.File(r.cfg.Dir)) {
		return nil
	}
	s := r.resolver(ctx, env)
	if !s.mayDiscover() {
		return errDownloadsOff(name)
	}
	err = r.download(s.ctx, n, progress)
	if err != nil && !errors.Is(err, ErrUnknownModel) {
		return fmt.Errorf("%w; try again to go on", err)
	}
	return err
}

func (r *Router) download(ctx context.Context, n llama.Name, progress func(done, total int64)) error {
	file, err := r.findOnHub(ctx, n)
	if err != nil {
		return err
	}
	if file.SHA256 == "" {
		return fmt.Errorf("%w: the hub gives no checksum for %s: download it yourself, and name the file",
			ErrUnknownModel, file.Path)
	}
	order := hub.Order{Repo: n.Repo, Files: map[string]hub.File{n.File(r.cfg.Dir): file}, Progress: progress}
	return explainRefusal(r.downloads.Fetch(ctx, r.hub(), order))
}

func parseHubName(s string) (llama.Name, error) {
	n, ok := llama.ParseName(s)
	if !ok {
		return n, fmt.Errorf("%w %.200q: give the absolute path of a GGUF file, or a Hugging Face name like %s", ErrUnknownModel, s, defaultLocalModel)
	}
	return n, nil
}

func (r *Router) hub() hub.Client {
	c := hub.Client{
		Transport: r.client.Transport,
		Address:   r.daemonEnv("HF_ENDPOINT"),
		Token:     hub.Token(r.daemonEnv),
		Patience:  downloadPatience,
	}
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
