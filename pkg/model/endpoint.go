package model

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strings"
)

// endpoint is an address together with the keys that may go to it. The two
// always come from one source, so nobody's key reaches another's server.
type endpoint struct {
	router   *Router
	vendor   vendor
	base     *url.URL
	protocol protocol
	atOpenAI bool     // it is OpenAI's own
	key      string   // from an environment, or empty
	keyVar   string   // the variable that key came from, if it is not the usual one
	stored   bool     // keys come from the store instead
	auth     []string // the stored credentials to use; empty for all
}

// endpoint looks in the caller's environment, then the store, then the daemon's environment.
func (s *resolver) endpoint(v vendor, auth []string) (endpoint, error) {
	e := endpoint{router: s.Router, vendor: v, auth: auth}
	var address string
	owner := s.env.get // whose environment the address is from
	switch {
	case len(auth) == 0 && s.env.names(v):
		address, e.key = s.env.get(v.urlVar()), s.env.get(v.keyVar())
		e.stored = e.key == "" && sameURL(address, v.BaseURL) && s.hasStored(v)
	case len(auth) > 0 || s.hasStored(v):
		e.stored = true
	default:
		address, e.key = s.daemonEnv(v.urlVar()), s.daemonEnv(v.keyVar())
		if address != "" || s.env.get(v.OtherKey) == "" {
			owner = s.daemonEnv
		}
	}
	if e.key == "" && !e.stored && owner(v.OtherKey) != "" {
		e.key = owner(v.OtherKey)
		e.keyVar = v.OtherKey
	}
	if listens := s.setting("OLLAMA_HOST"); listens != "" && address == "" && s.mayTakeOllamaHost(e) {
		address = ollamaAddress(listens)
	}
	if address != "" && !sameURL(address, v.BaseURL) {
		e.vendor.Headers = nil // they may hold a key for the configured address
	}
	if err := e.setAddress(cmp.Or(address, v.BaseURL)); err != nil {
		return e, err
	}
	host, hosted := hostedAt(e.base)
	if s.config.Providers[v.Name].Quirks == nil && s.config.Providers[v.family()].Quirks == nil {
		if hosted {
			e.vendor.Quirks = host.Quirks
		} else if v.family() == "openai" {
			e.vendor.Quirks = nil
		}
	}
	e.protocol = protocolNamed(v.Protocol)
	e.atOpenAI = host.Name == "openai"
	if v.Protocol == "" && e.atOpenAI {
		e.protocol = responses{}
	}
	if hosted && e.key == "" && !e.stored {
		return e, fmt.Errorf("%w for %s: export %s", ErrNoCredential, v.Name, v.keyVar())
	}
	if len(auth) > 0 {
		_, err := e.credentials(s.ctx)
		return e, err
	}
	return e, nil
}

// mayTakeOllamaHost keeps OLLAMA_HOST from overriding the config, and from drawing another's key to it.
func (s *resolver) mayTakeOllamaHost(e endpoint) bool {
	hasOthersKey := e.stored || e.key != "" && !s.env.names(e.vendor) && s.env.get("OLLAMA_HOST") != ""
	return e.vendor.Name == "ollama" && s.config.Providers["ollama"].BaseURL == "" && !hasOthersKey
}

func (e *endpoint) setAddress(address string) (err error) {
	e.base, err = url.Parse(address)
	if err != nil || e.base.Host == "" || e.base.Scheme != "http" && e.base.Scheme != "https" {
		return fmt.Errorf(`%w: %s has no usable address: set %s or providers.%s.base_url to one like "http://127.0.0.1:8000/v1"`,
			ErrUnknownModel, e.vendor.Name, e.vendor.urlVar(), e.vendor.Name)
	}
	if e.vendor.OnMachine && strings.Trim(e.base.Path, "/") == "" {
		e.base.Path = "/v1"
	}
	return nil
}

// hasStored counts a store that fails as holding something, so that the call reports why.
func (s *resolver) hasStored(v vendor) bool {
	if s.cfg.Credentials == nil {
		return false
	}
	found, err := s.cfg.Credentials.Candidates(s.ctx, v.family(), nil)
	return len(found) > 0 || err != nil
}

// credentials returns at least one, which is empty for a server that needs no key.
func (e endpoint) credentials(ctx context.Context) (found []Credential, err error) {
	switch store := e.router.cfg.Credentials; {
	case !e.stored && strings.HasSuffix(e.keyVar, "_TOKEN"):
		found = []Credential{{BearerToken: e.key}}
	case !e.stored:
		found = []Credential{{APIKey: e.key}}
	case store != nil:
		if found, err = store.Candidates(ctx, e.vendor.family(), e.auth); err != nil {
			return nil, fmt.Errorf("%w for %s: %w", ErrNoCredential, e.vendor.Name, err)
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("%w for %s: no stored one is fit for use; add one, or check the profile's auth list", ErrNoCredential, e.vendor.Name)
	}
	for _, c := range found {
		if c.secret() != "" && e.router.cfg.OnKey != nil {
			e.router.cfg.OnKey(c.secret())
		}
	}
	return append([]Credential(nil), found...), nil
}

func sameURL(a, b string) bool { return strings.TrimRight(a, "/") == strings.TrimRight(b, "/") }
