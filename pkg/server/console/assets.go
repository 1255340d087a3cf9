// Package console is the daemon's side of the web console: it serves the page,
// signs devices in, and sends them notifications. The page itself is a client of
// the public API. Its source is in web, and `task console` builds that into dist.
package console

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"strconv"
	"strings"
	"sync"
)

// Path is where the page is served.
const Path = "/console/"

//go:embed dist
var dist embed.FS

// policy lets the page load only what is under its own origin, and only the
// sanitizer and the service worker's registration turn text into code or markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; font-src 'self'; connect-src 'self'; " +
	"manifest-src 'self'; worker-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
	"require-trusted-types-for 'script'; trusted-types dompurify worker"

// Assets serves the page's files to anyone, since they hold nothing of the user's.
// Its zero value is ready, and it reads nothing until it is asked.
type Assets struct {
	packed sync.Map // of *asset, by name
}

type asset struct {
	plain, gzipped []byte
	tag            string
}

func (a *Assets) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h := w.Header()
	h.Set("Content-Security-Policy", policy)
	h.Set("X-Frame-Options", "DENY")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "no-referrer")
	h.Set("Cross-Origin-Opener-Policy", "same-origin")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")

	name := cmp.Or(strings.TrimPrefix(r.URL.Path, Path), "index.html")
	file, err := a.load(name)
	if err != nil {
		http.Error(w, "The console has no such file. Its page is at "+Path, http.StatusNotFound)
		return
	}
	h.Set("Content-Type", mediaType(name))
	h.Set("ETag", file.tag)
	h.Set("Vary", "Accept-Encoding")
	h.Set("Cache-Control", "no-cache")
	if strings.HasPrefix(name, "assets/") { // these are named for their content
		h.Set("Cache-Control", "max-age=31536000, immutable")
	}
	if r.Header.Get("If-None-Match") == file.tag {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	body := file.plain
	if len(file.gzipped) < len(body) && strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		h.Set("Content-Encoding", "gzip")
		body = file.gzipped
	}
	h.Set("Content-Length", strconv.Itoa(len(body)))
	_, _ = w.Write(body)
}

func (a *Assets) load(name string) (*asset, error) {
	if known, ok := a.packed.Load(name); ok {
		return known.(*asset), nil
	}
	plain, err := fs.ReadFile(dist, "dist/"+name)
	if err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	z, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression) // the level is valid, and a buffer takes everything
	_, _ = z.Write(plain)
	_ = z.Close()
	file := &asset{plain: plain, gzipped: packed.Bytes(), tag: fmt.Sprintf(`W/"%.8x"`, sha256.Sum256(plain))}
	a.packed.Store(name, file)
	return file, nil
}

// mediaType does not ask the system, whose tables lack some of these and get others wrong.
func mediaType(name string) string {
	return cmp.Or(map[string]string{
		".html":        "text/html; charset=utf-8",
		".js":          "text/javascript; charset=utf-8",
		".css":         "text/css; charset=utf-8",
		".webmanifest": "application/manifest+json",
		".svg":         "image/svg+xml",
		".png":         "image/png",
		".woff2":       "font/woff2",
	}[path.Ext(name)], "text/plain; charset=utf-8")
}
