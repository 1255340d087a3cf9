package model

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	probeTimeout = 2 * time.Second
	// listTimeout allows for Ollama, which reads the file of each model to say what it can do.
	listTimeout  = 5 * time.Second
	listingBytes = 8 << 20
)

// discover names the models of the servers that are running on this machine.
func (s *resolver) discover() []string {
	found := make([][]string, len(s.vendors))
	var probes sync.WaitGroup
	for i, v := range s.vendors {
		if !v.OnMachine || v.Name == "local" {
			continue
		}
		probes.Go(func() {
			if e, err := s.endpoint(v, nil); err == nil {
				ids, _ := e.models(s.ctx) // most of these servers are not running
				for _, id := range ids {
					found[i] = append(found[i], v.Name+"/"+id)
				}
			}
		})
	}
	probes.Wait()
	return slices.Concat(found...)
}

// models asks a server which of its models can chat, the most suitable first.
func (e endpoint) models(ctx context.Context) (ids []string, _ *Error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	credentials, err := e.credentials(ctx)
	if err != nil {
		return nil, permanent(Auth, "%v", err)
	}
	if e.vendor.Server == ollamaServer {
		if ids, ok := e.ollamaModels(ctx, credentials[0]); ok {
			return ids, nil
		}
	}
	listing, failure := e.query(ctx, credentials[0], "models", nil)
	if failure != nil {
		failure.Message = tidy(failure.Message, credentials[0].secret())
		return nil, failure
	}
	for _, id := range listing.Get("data.#.id").Array() {
		if mayChat(id.Str) {
			ids = append(ids, id.Str)
		}
	}
	return ids, nil
}

// mayChat goes by a model's name, for servers that say no more.
func mayChat(id string) bool {
	return id != "" && !containsAny(strings.ToLower(id), "embed", "rerank", "minilm", "bge-", "whisper")
}

// usualModel picks a model for a provider that was named without one. A server
// that only borrows OpenAI's variables is asked what it has.
func (s *resolver) usualModel(e endpoint) (string, error) {
	v := e.vendor
	host, hosted := hostedAt(e.base)
	switch {
	case s.config.Providers[v.Name].DefaultModel != "":
		return v.DefaultModel, nil
	case hosted:
		return host.DefaultModel, nil
	case v.DefaultModel != "" && v.family() != "openai":
		return v.DefaultModel, nil
	}
	ids, failure := e.models(s.ctx)
	if len(ids) > 0 && !slices.Contains(ids, v.DefaultModel) {
		return ids[0], nil
	}
	if v.DefaultModel == "" && failure != nil {
		advice := cmp.Or(failure.advice, "Try again, or name one as "+v.Name+"/MODEL")
		return "", fmt.Errorf("%w: %s could not be asked for its models: %s. %s", ErrUnknownModel, v.Name, failure.Message, advice)
	}
	if v.DefaultModel == "" {
		return "", fmt.Errorf("%w: %s lists no models: start it and load one, or name one as %s/MODEL", ErrUnknownModel, e.base.Host, v.Name)
	}
	return v.DefaultModel, nil
}
