package registry

import (
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// goCachePath is where the proxy serves the modules that the user has downloaded already.
const goCachePath = "/go"

// ServeGoCache is a Go module proxy for the user's own module cache, so that a project which builds
// outside the sandbox needs no network inside it. It lists no versions, as they would be stale.
func (s *Settings) ServeGoCache(w http.ResponseWriter, req *http.Request) {
	name, ok := strings.CutPrefix(req.URL.Path, goCachePath+"/")
	if ok && slices.Contains([]string{".info", ".mod", ".zip"}, path.Ext(name)) {
		if file, err := os.OpenInRoot(filepath.Join(s.goCache, "cache", "download"), name); err == nil {
			defer file.Close()
			_, _ = io.Copy(w, file) // go checks what it gets
			return
		}
	}
	if module, _, _ := strings.Cut(name, "/@"); ok && s.isPrivate(module) { // after a 404, go would ask the public proxy
		http.Error(w, "this private module is not in the user's module cache: download it outside the sandbox", http.StatusForbidden)
		return
	}
	http.NotFound(w, req)
}

// isPrivate reports whether a pattern of GOPRIVATE matches a module's path, or the start of it.
func (s *Settings) isPrivate(escaped string) bool {
	elements := strings.Split(strings.ReplaceAll(escaped, "!", ""), "/") // "!a" stands for "A"
	for pattern := range strings.SplitSeq(strings.ToLower(s.goPrivate), ",") {
		pattern = strings.TrimSuffix(pattern, "/")
		start := elements[:min(len(elements), strings.Count(pattern, "/")+1)]
		if matches, _ := path.Match(pattern, strings.Join(start, "/")); matches && pattern != "" {
			return true
		}
	}
	return false
}
