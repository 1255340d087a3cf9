// Package embed turns text into vectors whose nearness is nearness of meaning,
// with a BERT encoder in this process or with an OpenAI-compatible endpoint.
package embed

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"sync"

	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/base/network"
	"github.com/palyra/palyra/pkg/model/hub"
	"github.com/palyra/palyra/pkg/store/config"
)

// Model is an embedding model. It is safe for concurrent use.
type Model interface {
	// ID differs between models whose vectors cannot be compared.
	ID() string
	// Embed returns a vector of length 1 for each text.
	Embed(ctx context.Context, texts []string) ([][]float32, error)
}

// Source finds the model that the settings name, and follows them as they change.
type Source struct {
	Settings func() config.Memory
	// Dir holds downloaded models.
	Dir string
	// Getenv reads the daemon's environment.
	Getenv func(string) string
	// OnKey, if set, is told of a key before it is used.
	OnKey func(name, value string)

	transport network.Transport
	downloads hub.Downloader

	mu     sync.Mutex // guards loaded
	loaded map[string]*encoder
}

// Model returns the model, loading it on first use, or says why there is none.
// It never downloads.
func (s *Source) Model() (Model, error) {
	c := s.Settings()
	folder := home.ExpandTilde(c.Model)
	switch {
	case c.Model == "off":
		return nil, errors.New(`memory.model is "off"`)
	case c.BaseURL != "" && c.Model == "":
		return nil, errors.New("memory.base_url is set, so memory.model must name a model there")
	case c.BaseURL != "":
		return s.endpoint(c)
	case c.Model == "" && !s.defaultOrder().Complete():
		if s.offline() {
			return nil, fmt.Errorf("the embedding model is not on this machine, and %w; "+
				"unset it, or set memory.model to a folder", hub.ErrOffline)
		}
		return nil, errors.New("the embedding model is not downloaded; run `palyra memory reindex`")
	case c.Model == "":
		folder = s.defaultDir()
	case !filepath.IsAbs(folder):
		return nil, fmt.Errorf("memory.model %q is not the absolute path of a folder, and memory.base_url is not set", c.Model)
	}
	return s.load(folder)
}

func (s *Source) load(folder string) (Model, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.loaded[folder]; e != nil {
		return e, nil
	}
	e, err := openEncoder(folder)
	if err != nil {
		return nil, fmt.Errorf("load the embedding model in %s: %w", folder, err)
	}
	if s.loaded == nil {
		s.loaded = map[string]*encoder{}
	}
	s.loaded[folder] = e
	return e, nil
}

func normalize(v []float32) {
	var sum float64
	for _, x := range v {
		sum += float64(x) * float64(x)
	}
	if sum == 0 {
		return
	}
	scale := 1 / math.Sqrt(sum) // which a float32 may not hold
	for i, x := range v {
		v[i] = float32(float64(x) * scale)
	}
}
