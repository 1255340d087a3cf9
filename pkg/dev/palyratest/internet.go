package palyratest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"

	"github.com/palyra/palyra/pkg/safety/egress"
	"github.com/palyra/palyra/pkg/safety/proxy"
)

// Internet stands in for every host, on loopback: it is the proxy in a home's environment.
type Internet struct {
	mu    sync.Mutex // guards the rest
	files map[string][]byte
	sites map[string]http.Handler
	seen  []string
}

// Internet starts one. Call it before the home's daemon starts.
func (h *Home) Internet() *Internet {
	n := &Internet{files: map[string][]byte{}, sites: map[string]http.Handler{}}
	authority := new(proxy.Authority)
	secure := httptest.NewUnstartedServer(n)
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.TLS = &tls.Config{GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		return authority.Certificate(hello.ServerName)
	}}
	secure.StartTLS()
	plain := httptest.NewServer(n)
	ctx, cancel := context.WithCancel(context.Background())
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect {
			n.ServeHTTP(w, r)
			return
		}
		to := secure
		if strings.HasSuffix(r.Host, ":80") {
			to = plain
		}
		far, err := net.Dial("tcp", to.Listener.Addr().String())
		if err != nil {
			return
		}
		if near, err := egress.Established(w); err == nil {
			egress.Join(ctx, near, far)
		}
	}))
	for _, stop := range []func(){secure.Close, plain.Close, front.Close, cancel} {
		h.tb.Cleanup(stop)
	}
	roots := h.Write(filepath.Join(filepath.Dir(h.Workspace), "internet.pem"), string(authority.PEM()))
	h.Env = append(h.Env, "HTTPS_PROXY="+front.URL, "HTTP_PROXY="+front.URL, "SSL_CERT_FILE="+roots, "NODE_EXTRA_CA_CERTS="+roots)
	return n
}

func (n *Internet) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	n.mu.Lock()
	n.seen = append(n.seen, strings.TrimSpace(r.Method+" "+r.Host+r.URL.Path+" "+r.Header.Get("Authorization")))
	content, found := n.files[r.Host+r.URL.Path]
	site := n.sites[r.Host]
	n.mu.Unlock()
	switch {
	case found:
		_, _ = w.Write(content)
	case site != nil:
		site.ServeHTTP(w, r)
	default:
		http.NotFound(w, r)
	}
}

// Put serves content at an address like example.com/page.
func (n *Internet) Put(address, content string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.files[address] = []byte(content)
}

// Site serves the rest of a host.
func (n *Internet) Site(host string, site http.Handler) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.sites[host] = site
}

// Seen returns a line for each request so far: its method, its address and its Authorization.
func (n *Internet) Seen() string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return strings.Join(n.seen, "\n")
}

// Npm publishes version 1.0.0 of a package that exports its name. install is its install script, or empty.
func (n *Internet) Npm(host, name, install string) {
	scripts := "{}"
	if install != "" {
		scripts = fmt.Sprintf(`{"postinstall":%q}`, install)
	}
	manifest := fmt.Sprintf(`"name":%q,"version":"1.0.0","scripts":%s`, name, scripts)
	tarball := host + "/" + name + "/-/1.0.0.tgz"
	n.Put(tarball, Tarball("package/package.json", "{"+manifest+"}", "package/index.js", fmt.Sprintf("module.exports = %q", name)))
	n.Put(host+"/"+name, fmt.Sprintf(`{"name":%q,"dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":{%s,"dist":{"tarball":"https://%s"}}}}`,
		name, manifest, tarball))
}

// Tarball returns a gzipped archive of files, given as pairs of a name and a content.
func Tarball(pairs ...string) string {
	var out bytes.Buffer // it cannot fail
	zipped := gzip.NewWriter(&out)
	archive := tar.NewWriter(zipped)
	for i := 0; i < len(pairs); i += 2 {
		_ = archive.WriteHeader(&tar.Header{Name: pairs[i], Mode: 0o644, Size: int64(len(pairs[i+1]))})
		_, _ = io.WriteString(archive, pairs[i+1])
	}
	_ = archive.Close()
	_ = zipped.Close()
	return out.String()
}
