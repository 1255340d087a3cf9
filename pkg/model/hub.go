package model

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
)

const usualQuantization = "Q4_K_M"

// hubName is a Hugging Face name: OWNER/REPO, OWNER/REPO:QUANTIZATION or OWNER/REPO/FILE.gguf.
type hubName struct {
	repo, quantization, path string
}

func parseHubName(s string) (hubName, error) {
	rest, quantization, _ := strings.Cut(s, ":")
	segments := strings.Split(rest, "/")
	hasFile := strings.HasSuffix(strings.ToLower(rest), ".gguf")
	valid := len(segments) == 2 && !hasFile || len(segments) > 2 && hasFile && quantization == ""
	for _, segment := range append(segments, cmp.Or(quantization, usualQuantization)) {
		dotless := strings.ReplaceAll(segment, ".", "_")
		valid = valid && segment != "" && segment[0] != '.' && plainName(dotless) == dotless
	}
	if !valid {
		return hubName{}, fmt.Errorf("%w %.200q: give the absolute path of a GGUF file, or a Hugging Face name like %s", ErrUnknownModel, s, defaultLocalModel)
	}
	return hubName{segments[0] + "/" + segments[1], strings.ToUpper(quantization), strings.Join(segments[2:], "/")}, nil
}

// file is where the download is kept. It follows from the name alone, so that
// finding it needs no network.
func (n hubName) file(dir string) string {
	return filepath.Join(dir, filepath.FromSlash(n.repo), filepath.FromSlash(cmp.Or(n.path, cmp.Or(n.quantization, usualQuantization)+".gguf")))
}

// hub is Hugging Face, or a mirror of it.
type hub struct {
	client         *http.Client
	address, token string
}

type hubFile struct {
	Path string `json:"path"`
	Size int64  `json:"size"`
	LFS  struct {
		SHA256 string `json:"oid"`
	} `json:"lfs"`
}

func (r *Router) hub() hub {
	h := hub{
		client:  &http.Client{Transport: r.client().Transport}, // follows redirects to the CDN, without the token
		address: cmp.Or(r.daemonEnv("HF_ENDPOINT"), "https://huggingface.co"),
		token:   r.daemonEnv("HF_TOKEN"),
	}
	if h.token != "" && r.cfg.OnKey != nil {
		r.cfg.OnKey(h.token)
	}
	return h
}

func (h hub) get(ctx context.Context, path, query string, offset int64) (*http.Response, error) {
	address, err := url.JoinPath(h.address, path)
	if err != nil {
		return nil, fmt.Errorf("read HF_ENDPOINT: %w", err)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address+query, nil)
	if err != nil {
		return nil, err
	}
	if h.token != "" {
		req.Header.Set("Authorization", "Bearer "+h.token)
	}
	if offset > 0 {
		req.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	resp, err := h.client.Do(req)
	if err != nil || resp.StatusCode == http.StatusOK || resp.StatusCode == http.StatusPartialContent {
		return resp, err
	}
	resp.Body.Close()
	switch resp.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound:
		return nil, fmt.Errorf("%w: %s answers %s for %s: check the name, or set HF_TOKEN if the model is gated", ErrUnknownModel, req.URL.Host, resp.Status, path)
	}
	return nil, fmt.Errorf("%s answers %s", req.URL.Host, resp.Status)
}

// find picks the repository's file that the name stands for.
func (h hub) find(ctx context.Context, n hubName) (hubFile, error) {
	resp, err := h.get(ctx, "api/models/"+n.repo+"/tree/main", "?recursive=true", 0)
	if err != nil {
		return hubFile{}, err
	}
	defer resp.Body.Close()
	var files, models []hubFile
	if err := json.NewDecoder(io.LimitReader(resp.Body, listingBytes)).Decode(&files); err != nil {
		return hubFile{}, fmt.Errorf("list %s: %w", n.repo, err)
	}
	var names []string
	for _, f := range files {
		stem, isModel := strings.CutSuffix(strings.ToUpper(f.Path), ".GGUF")
		if !isModel || containsAny(stem, "MMPROJ", "-OF-0") { // a projector, or one piece of a split model
			continue
		}
		wanted := cmp.Or(n.quantization, usualQuantization)
		if f.Path == n.path || n.path == "" && strings.HasSuffix("-"+strings.NewReplacer(".", "-", "/", "-").Replace(stem), "-"+wanted) {
			return f, nil
		}
		models, names = append(models, f), append(names, f.Path)
	}
	if len(models) == 1 && n.path == "" && n.quantization == "" {
		return models[0], nil
	}
	return hubFile{}, fmt.Errorf("%w: %s has no such GGUF file: write %s/FILE, with one of %q", ErrUnknownModel, n.repo, n.repo, names[:min(len(names), 12)])
}
