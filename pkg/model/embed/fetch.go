package embed

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/palyra/palyra/pkg/model/hub"
)

const (
	defaultRepo = "sentence-transformers/all-MiniLM-L6-v2"
	// fetchPatience is how long a download may be silent.
	fetchPatience = 30 * time.Second
	// fetchRest keeps a machine without a network from waiting in every command.
	fetchRest = 10 * time.Minute
)

// defaultFiles are pinned by checksum, so the hub needs no trust.
var defaultFiles = []hub.File{
	{Path: "config.json", Size: 612, SHA256: "953f9c0d463486b10a6871cc2fd59f223b2c70184f49815e7efbcab5d8908b41"},
	{Path: "vocab.txt", Size: 231508, SHA256: "07eced375cec144d27c900241f3e339478dec958f92fddbc551f295c992038a3"},
	{Path: weightsFile, Size: 90868376, SHA256: "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db"},
}

func (s *Source) defaultDir() string { return filepath.Join(s.Dir, filepath.FromSlash(defaultRepo)) }

func (s *Source) defaultOrder() hub.Order {
	order := hub.Order{Repo: defaultRepo, Files: map[string]hub.File{}}
	for _, f := range defaultFiles {
		order.Files[filepath.Join(s.defaultDir(), f.Path)] = f
	}
	return order
}

func (s *Source) offline() bool { return hub.Offline(s.Getenv("PALYRA_DISCOVER")) }

// Fetch downloads the default model if the settings call for it, it is missing
// and downloads are allowed. Without retry, a recent failure stands.
func (s *Source) Fetch(ctx context.Context, retry bool, progress func(done, total int64)) error {
	order := s.defaultOrder()
	if c := s.Settings(); c.Model != "" || c.BaseURL != "" || order.Complete() || s.offline() {
		return nil
	}
	order.Progress = progress
	if !retry {
		order.Rest = fetchRest
	}
	from := hub.Client{Transport: &s.transport, Address: s.Getenv("HF_ENDPOINT"), Patience: fetchPatience}
	if err := s.downloads.Fetch(ctx, from, order); err != nil {
		return fmt.Errorf("%w; try again with `palyra memory reindex`, or set memory.model to a folder", err)
	}
	return nil
}
