package network

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"
)

const (
	connectTimeout = 15 * time.Second
	// maxPools bounds the pools of connections, of which each distinct Settings has one.
	maxPools = 16
	// maxBundleBytes is many times the largest bundle of certificates that a system ships.
	maxBundleBytes = 16 << 20
)

// ErrUntrusted marks a failure that is about certificates, which trying again does not mend.
var ErrUntrusted = errors.New("set SSL_CERT_FILE to a PEM file with the certificate of the authority to trust")

// Transport sends each request by the Settings in its context. Its zero value is ready to use.
type Transport struct {
	// Getenv reads the process's own settings. Nil means os.Getenv.
	Getenv func(string) string

	mu    sync.Mutex // guards pools
	pools map[poolKey]*http.Transport
}

type poolKey struct {
	proxies     proxies
	authorities authorities
	// changed is when the file of certificates last did, so that a mended one is read again.
	changed time.Time
}

// RoundTrip implements http.RoundTripper.
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	getenv := t.Getenv
	if getenv == nil {
		getenv = os.Getenv
	}
	settings := From(req.Context()).over(Read(getenv))
	if req.URL.Scheme != "https" && settings.proxies.http == "" {
		settings = Settings{} // spares a server on this machine the reading of certificates
	}
	pool := t.pool(settings)

	resp, err := pool.RoundTrip(req)
	if err == nil || req.Context().Err() != nil {
		return resp, err
	}
	if _, unknown := errors.AsType[x509.UnknownAuthorityError](err); unknown {
		return nil, fmt.Errorf("%w: %w", errors.Join(err, settings.authorities.problem()), ErrUntrusted)
	}
	if proxy, _ := pool.Proxy(req); proxy != nil {
		return nil, fmt.Errorf("through the proxy %s: %w", describe(proxy), err)
	}
	return nil, err
}

// CloseIdleConnections closes those of every pool.
func (t *Transport) CloseIdleConnections() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.dropPools()
}

func (t *Transport) dropPools() {
	for _, pool := range t.pools {
		pool.CloseIdleConnections()
	}
	t.pools = map[poolKey]*http.Transport{}
}

func (t *Transport) pool(s Settings) *http.Transport {
	key := poolKey{proxies: s.proxies, authorities: s.authorities}
	if info, err := os.Stat(s.authorities.file); err == nil {
		key.changed = info.ModTime()
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	if pool := t.pools[key]; pool != nil {
		return pool
	}
	if t.pools == nil || len(t.pools) >= maxPools {
		t.dropPools()
	}
	t.pools[key] = newPool(s)
	return t.pools[key]
}

func newPool(s Settings) *http.Transport {
	rules := httpproxy.Config{HTTPSProxy: s.proxies.https, HTTPProxy: s.proxies.http, NoProxy: s.proxies.except}
	proxyFor := rules.ProxyFunc() // which never sends loopback through a proxy
	return &http.Transport{
		Proxy:               func(req *http.Request) (*url.URL, error) { return proxyFor(req.URL) },
		DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig:     &tls.Config{RootCAs: s.authorities.roots()},
		TLSHandshakeTimeout: connectTimeout,
		ForceAttemptHTTP2:   true,
		// Pings keep a retry from going down a connection that died in silence.
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		MaxIdleConnsPerHost: 64,
		IdleConnTimeout:     90 * time.Second,
		ReadBufferSize:      32 << 10,
	}
}

// roots returns nil, which means the system's, if there are no others. A file that cannot be read adds
// none: that matters only once a server is not trusted, and then problem says so.
func (a authorities) roots() *x509.CertPool {
	if a == (authorities{}) {
		return nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	_ = trust(roots, a.file)
	for _, folder := range filepath.SplitList(a.folders) {
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			_ = trust(roots, filepath.Join(folder, entry.Name()))
		}
	}
	return roots
}

func (a authorities) problem() error {
	if a.file == "" {
		return nil
	}
	return trust(x509.NewCertPool(), a.file)
}

func trust(roots *x509.CertPool, path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() || info.Size() > maxBundleBytes {
		return fmt.Errorf("%s is not a file of certificates", path)
	}
	data, err := os.ReadFile(path)
	if err == nil && !roots.AppendCertsFromPEM(data) {
		return fmt.Errorf("%s holds no certificate in PEM form", path)
	}
	return err
}
