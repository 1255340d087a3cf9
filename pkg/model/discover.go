package model

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

const (
	probeTimeout = 2 * time.Second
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
				for _, id := range e.models(s.ctx) {
					found[i] = append(found[i], v.Name+"/"+id)
				}
			}
		})
	}
	probes.Wait()
	return slices.Concat(found...)
}

// models asks a server which of its models can chat. Any failure means none.
func (e endpoint) models(ctx context.Context) (ids []string) {
	for _, id := range gjson.Get(e.get(ctx, "models"), "data.#.id").Array() {
		if id.Str != "" && !containsAny(strings.ToLower(id.Str), "embed", "rerank", "minilm", "bge-", "whisper") {
			ids = append(ids, id.Str)
		}
	}
	return ids
}

// get fetches a small JSON object, or returns "".
func (e endpoint) get(ctx context.Context, path string) string {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	credentials, err := e.credentials(ctx)
	if err != nil {
		return ""
	}
	req, err := e.newRequest(ctx, http.MethodGet, path, credentials[0], nil)
	if err != nil {
		return ""
	}
	resp, err := e.router.client().Do(req)
	if err != nil {
		return ""
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, listingBytes))
	if err != nil || resp.StatusCode != http.StatusOK || !isObject(string(body)) {
		return ""
	}
	return string(body)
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
	if ids := e.models(s.ctx); len(ids) > 0 && !slices.Contains(ids, v.DefaultModel) {
		return ids[0], nil
	}
	if v.DefaultModel == "" {
		return "", fmt.Errorf("%w: %s lists no models: start it and load one, or name one as %s/MODEL", ErrUnknownModel, e.base.Host, v.Name)
	}
	return v.DefaultModel, nil
}
