package embed

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/store/config"
)

const maxResponseBytes = 16 << 20

// endpoint is a model behind an OpenAI-compatible API.
type endpoint struct {
	url        *url.URL
	model, key string
}

func (s *Source) endpoint(c config.Memory) (Model, error) {
	base, err := url.Parse(c.BaseURL)
	if err != nil {
		return nil, fmt.Errorf("read memory.base_url: %w", err)
	}
	base.Path = strings.TrimSuffix(strings.TrimRight(base.Path, "/"), "/embeddings")
	e := endpoint{url: base.JoinPath("embeddings"), model: c.Model}
	if c.APIKeyEnv == "" {
		return e, nil
	}
	if e.key = s.Getenv(c.APIKeyEnv); e.key == "" {
		return nil, fmt.Errorf("the daemon's environment has no %s (memory.api_key_env); set it and run `palyra daemon restart`", c.APIKeyEnv)
	}
	if s.OnKey != nil {
		s.OnKey(c.APIKeyEnv, e.key)
	}
	return e, nil
}

func (e endpoint) ID() string { return e.model + "@" + e.url.Host }

func (e endpoint) Embed(ctx context.Context, texts []string) ([][]float32, error) {
	body, err := e.post(ctx, texts)
	if err == nil {
		var vectors [][]float32
		if vectors, err = parseVectors(body, len(texts)); err == nil {
			return vectors, nil
		}
	}
	return nil, fmt.Errorf("ask %s for embeddings: %w", e.url.Host, err)
}

func (e endpoint) post(ctx context.Context, texts []string) ([]byte, error) {
	request := struct {
		Model string   `json:"model"`
		Input []string `json:"input"`
	}{Model: e.model}
	for _, t := range texts {
		request.Input = append(request.Input, text.Head(t, MaxEndpointTextBytes))
	}
	body, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	if e.key != "" {
		req.Header.Set("Authorization", "Bearer "+e.key)
	}
	// A redirect would take the memories and the key to a host that nobody chose.
	client := http.Client{Timeout: EndpointTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp, err := client.Do(req)
	if os.IsTimeout(err) && ctx.Err() == nil {
		return nil, fmt.Errorf("%w; it has %v to answer (embed.EndpointTimeout)", err, EndpointTimeout)
	} else if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err = io.ReadAll(io.LimitReader(resp.Body, maxResponseBytes))
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", resp.Status, text.Line(text.Valid(string(body)), 200))
	}
	return body, err
}

func parseVectors(body []byte, want int) ([][]float32, error) {
	var response struct {
		Data []struct {
			Index     *int
			Embedding []float32
		}
	}
	if err := json.Unmarshal(body, &response); err != nil {
		return nil, err
	}
	if len(response.Data) != want {
		return nil, fmt.Errorf("got %d vectors for %d texts", len(response.Data), want)
	}
	vectors := make([][]float32, want)
	for i, d := range response.Data {
		if d.Index != nil {
			i = *d.Index
		}
		if i < 0 || i >= want || vectors[i] != nil {
			return nil, fmt.Errorf("got a vector with the wrong index %d", i)
		}
		if n := len(d.Embedding); n == 0 || n > MaxDimensions {
			return nil, fmt.Errorf("got a vector of %d numbers, not of 1 to %d (embed.MaxDimensions)", n, MaxDimensions)
		}
		normalize(d.Embedding)
		vectors[i] = d.Embedding
	}
	return vectors, nil
}
