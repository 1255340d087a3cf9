// Package hub lists and downloads the files of models on Hugging Face, or on a mirror of it.
package hub

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	maxListingBytes = 8 << 20
	maxListingPages = 50
)

// Client talks to one hub.
type Client struct {
	// Transport may be nil. Redirects to the CDN are followed, without the token.
	Transport http.RoundTripper
	// Address is HF_ENDPOINT. Empty means Hugging Face.
	Address string
	// Token may be empty.
	Token string
	// Patience is how long the hub may be silent. It must be set.
	Patience time.Duration
}

// File is a file of a repository.
type File struct {
	Path string
	Size int64
	// SHA256 is in hex. The hub lists one only for large files.
	SHA256 string
}

// RefusedError is the answer for a name that is wrong, or that needs a token.
type RefusedError struct{ host, status, path string }

func (e *RefusedError) Error() string {
	return fmt.Sprintf("%s answers %s for %s", e.host, e.status, e.path)
}

// Files lists a repository, which is named OWNER/REPO.
func (c Client) Files(ctx context.Context, repo string) ([]File, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, c.Patience, c.errSilent())
	defer cancel()
	var files []File
	query := "?recursive=true"
	for range maxListingPages {
		page, next, err := c.page(ctx, repo, query)
		if err != nil {
			return nil, err
		}
		files = append(files, page...)
		if next == "" {
			return files, nil
		}
		query = next
	}
	return nil, fmt.Errorf("%s lists more than %d pages of files", repo, maxListingPages)
}

// page returns one page of a listing, and the query for the next one or "".
func (c Client) page(ctx context.Context, repo, query string) (files []File, next string, err error) {
	resp, err := c.get(ctx, "api/models/"+repo+"/tree/main", query, 0)
	if err != nil {
		return nil, "", err
	}
	defer resp.Body.Close()
	var listed []struct {
		Path string `json:"path"`
		Size int64  `json:"size"`
		LFS  struct {
			SHA256 string `json:"oid"`
		} `json:"lfs"`
	}
	if err := json.NewDecoder(io.LimitReader(resp.Body, maxListingBytes)).Decode(&listed); err != nil {
		return nil, "", fmt.Errorf("list %s: %w", repo, err)
	}
	for _, f := range listed {
		files = append(files, File{Path: f.Path, Size: f.Size, SHA256: f.LFS.SHA256})
	}
	return files, nextQuery(resp.Header.Get("Link")), nil
}

// nextQuery takes only the query from the link to the next page, so that the token stays with this hub.
func nextQuery(links string) string {
	for link := range strings.SplitSeq(links, "<") {
		address, relation, _ := strings.Cut(link, ">")
		_, query, found := strings.Cut(address, "?")
		if found && strings.Contains(relation, `rel="next"`) {
			return "?" + query
		}
	}
	return ""
}

func (c Client) errSilent() error { return fmt.Errorf("nothing arrived for %s", c.Patience) }

func (c Client) get(ctx context.Context, path, query string, offset int64) (*http.Response, error) {
	address, err := url.JoinPath(cmp.Or(c.Address, "https://huggingface.co"), path)
	if err != nil {
		return nil, fmt.Errorf("read HF_ENDPOINT: %w", err)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address+query, nil)
	if err != nil {
		return nil, err
	}
	if c.Token != "" {
		req.Header.Set("Authorization", "Bearer "+c.Token)
	}
	if offset > 0 {
		req.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	resp, err := (&http.Client{Transport: c.Transport}).Do(req)
	if err != nil || resp.StatusCode == http.StatusOK || resp.StatusCode == http.StatusPartialContent {
		return resp, err
	}
	resp.Body.Close()
	switch resp.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound:
		return nil, &RefusedError{req.URL.Host, resp.Status, path}
	}
	return nil, fmt.Errorf("%s answers %s", req.URL.Host, resp.Status)
}
