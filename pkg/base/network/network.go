// Package network reaches other machines the way a user's shell would: through its proxy, and trusting its
// certificate authorities. A daemon outlives the shell that started it, so these settings travel with each
// request, in its context.
package network

import (
	"cmp"
	"context"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
)

// Variables are the names of the environment variables that Settings come from.
var Variables = []string{
	"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy", "NO_PROXY", "no_proxy",
	"SSL_CERT_FILE", "SSL_CERT_DIR",
}

// Portable returns a variable's value in a form that means the same in another process, whatever its folder.
func Portable(name, value string) string {
	if !strings.HasPrefix(name, "SSL_CERT_") {
		return value
	}
	paths := filepath.SplitList(value)
	for i, path := range paths {
		if absolute, err := filepath.Abs(path); err == nil {
			paths[i] = absolute
		}
	}
	return strings.Join(paths, string(filepath.ListSeparator))
}

// Public reports whether a variable is one of Variables, and holds no proxy's password.
func Public(name, value string) bool {
	isProxy := strings.HasSuffix(strings.ToUpper(name), "_PROXY")
	hasPassword := isProxy && strings.Contains(value, "@")
	return slices.Contains(Variables, name) && !hasPassword
}

// Settings say how to reach other machines. The zero value goes directly, and trusts what the system trusts.
type Settings struct {
	proxies     proxies
	authorities authorities
}

type proxies struct{ https, http, except string }

// authorities are trusted in addition to the system's.
type authorities struct{ file, folders string }

// Read returns the settings in an environment.
func Read(getenv func(string) string) Settings {
	either := func(name string) string { return cmp.Or(getenv(name), getenv(strings.ToLower(name))) }
	return Settings{
		proxies: proxies{
			https:  cmp.Or(either("HTTPS_PROXY"), either("ALL_PROXY")),
			http:   cmp.Or(either("HTTP_PROXY"), either("ALL_PROXY")),
			except: either("NO_PROXY"),
		},
		authorities: authorities{file: getenv("SSL_CERT_FILE"), folders: getenv("SSL_CERT_DIR")},
	}
}

// over fills in what s leaves unsaid from base.
func (s Settings) over(base Settings) Settings {
	if s.proxies.https == "" && s.proxies.http == "" {
		s.proxies = proxies{base.proxies.https, base.proxies.http, cmp.Or(s.proxies.except, base.proxies.except)}
	}
	s.authorities = cmp.Or(s.authorities, base.authorities)
	return s
}

type contextKey struct{}

// With returns a context whose requests use s, and the process's own settings for what s leaves unsaid.
func With(ctx context.Context, s Settings) context.Context {
	return context.WithValue(ctx, contextKey{}, s)
}

// From returns what With put in a context.
func From(ctx context.Context) Settings {
	s, _ := ctx.Value(contextKey{}).(Settings)
	return s
}

// describe names a proxy without its password.
func describe(proxy *url.URL) string { return proxy.Scheme + "://" + proxy.Host }
