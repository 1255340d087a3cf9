package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/palyra/palyra/pkg/base/network"
	"github.com/palyra/palyra/pkg/model/hub"
	"github.com/palyra/palyra/pkg/model/llama"
	"github.com/palyra/palyra/pkg/store/config"
)

// Env holds those of a caller's variables that package callerenv names. What a caller lacks comes from the
// config, then stored credentials, then the daemon's own environment.
type Env map[string]string

func (e Env) get(name string) string { return strings.TrimSpace(e[name]) }

// names says whether the caller has a key or an address for v.
func (e Env) names(v vendor) bool { return e.get(v.keyVar()) != "" || e.get(v.urlVar()) != "" }

// RouterConfig is what a Router needs from its host.
type RouterConfig struct {
	// Config returns the current configuration.
	Config func() *config.Config
	// Getenv reads the daemon's own environment. Nil means an empty one.
	Getenv func(string) string
	// Credentials may be nil.
	Credentials Credentials
	// Dir holds downloaded models and llama-server's log.
	Dir string
	// OnKey, if set, is told of every key before each use.
	OnKey func(key string)
	// OnRequest, if set, is told how each request to a model ended: "ok",
	// "stopped" or an ErrorKind. A retry is any but a call's first to that model.
	OnRequest func(model, outcome string, retry bool)
	// Log may be nil.
	Log *slog.Logger
}

// Router turns the names of models into Routes. It is safe for concurrent use.
type Router struct {
	cfg       RouterConfig
	client    *http.Client
	llama     *llama.Pool
	downloads hub.Downloader
	habits    habitBook
}

// NewRouter does no I/O.
func NewRouter(cfg RouterConfig) *Router {
	if cfg.Config == nil {
		cfg.Config = func() *config.Config { return nil }
	}
	if cfg.Getenv == nil {
		cfg.Getenv = func(string) string { return "" }
	}
	if cfg.Log == nil {
		cfg.Log = slog.New(slog.DiscardHandler)
	}
	pool := &llama.Pool{Dir: cfg.Dir, Getenv: cfg.Getenv, Log: cfg.Log}
	client := &http.Client{
		Transport: &network.Transport{Getenv: cfg.Getenv},
		// A redirect would carry the key and the conversation to another address.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return &Router{cfg: cfg, client: client, llama: pool}
}

// Close ends any llama-server that the router started.
func (r *Router) Close() {
	r.llama.Close()
	r.client.CloseIdleConnections()
}

// Resolve finds the model that name stands for: a profile, "provider/model",
// a provider alone for its usual model, or "" for the default. It starts and
// downloads nothing. Its errors wrap ErrNoModel, ErrNoCredential or
// ErrUnknownModel, or are a *DownloadNeededError.
func (r *Router) Resolve(ctx context.Context, name string, env Env) (*Route, error) {
	return r.resolver(ctx, env).resolve(strings.TrimSpace(name))
}

// resolver answers one caller's question from one version of the config.
type resolver struct {
	*Router
	ctx     context.Context
	env     Env
	config  *config.Config
	vendors []vendor
	// offline keeps the resolver from asking Hugging Face for a model's size.
	offline bool
}

func (r *Router) resolver(ctx context.Context, env Env) *resolver {
	cfg := cmp.Or(r.cfg.Config(), &config.Config{})
	if env != nil {
		ctx = network.With(ctx, network.Read(env.get))
	}
	return &resolver{Router: r, ctx: ctx, env: env, config: cfg, vendors: vendors(cfg)}
}

func (r *Router) daemonEnv(name string) string { return strings.TrimSpace(r.cfg.Getenv(name)) }

// setting reads a variable that is not a secret from the caller, or else the daemon.
func (s *resolver) setting(name string) string { return cmp.Or(s.env.get(name), s.daemonEnv(name)) }

func (s *resolver) mayDiscover() bool { return !hub.Offline(s.setting("PALYRA_DISCOVER")) }

func (s *resolver) resolve(name string) (_ *Route, err error) {
	if name == "" {
		if name, err = s.defaultName(); err != nil {
			return nil, err
		}
	}
	route := &Route{network: network.From(s.ctx)}
	if _, ok := s.config.Profiles[name]; ok {
		route.profile = name
	}
	var firstErr error
	for _, choice := range append([]string{name}, s.config.Profiles[name].Fallbacks...) {
		b, err := s.backend(choice)
		if _, ask := errors.AsType[*DownloadNeededError](err); ask && choice == name {
			return nil, err
		}
		if s.offline = true; err != nil {
			firstErr = cmp.Or(firstErr, err)
			if choice == name {
				route.unready = err
			}
			route.skipped = append(route.skipped, fmt.Sprintf("%s is left out: %v", choice, err))
			continue
		}
		route.backends = append(route.backends, b)
	}
	if len(route.backends) == 0 {
		return nil, firstErr
	}
	return route, nil
}

func (s *resolver) defaultName() (string, error) {
	if name := cmp.Or(s.env.get("PALYRA_MODEL"), s.config.Model); name != "" {
		return name, nil
	}
	fromDaemon := func(v vendor) bool { return s.daemonEnv(v.keyVar()) != "" || s.daemonEnv(v.urlVar()) != "" }
	hasKey := func(v vendor) bool { return s.env.get(v.keyVar()) != "" }
	name := cmp.Or(s.firstVendor(hasKey), s.firstVendor(s.env.names))
	if name == "" {
		name = cmp.Or(s.firstVendor(s.hasStored), s.daemonEnv("PALYRA_MODEL"), s.firstVendor(fromDaemon))
	}
	if name != "" {
		return name, nil
	}
	if s.mayDiscover() {
		if found := s.discover(); len(found) > 0 {
			return found[0], nil
		}
	}
	if _, err := llama.Find(s.setting("PATH")); err == nil && (s.mayDiscover() || s.config.Local.Model != "") {
		return "local", nil
	}
	// Other programs read these variables too, so they never take a user away from a model on this machine.
	if name := s.firstVendor(func(v vendor) bool { return s.setting(v.OtherKey) != "" }); name != "" {
		return name, nil
	}
	return "", ErrNoModel
}

func (s *resolver) firstVendor(has func(vendor) bool) string {
	for _, v := range s.vendors {
		if v.AliasOf == "" && v.Name != "local" && has(v) {
			return v.Name + "/" // the slash keeps it from being taken for a profile
		}
	}
	return ""
}

func (s *resolver) backend(name string) (backend, error) {
	profile, ok := s.config.Profiles[name]
	if ok {
		name = profile.Model
	}
	provider, id, _ := strings.Cut(name, "/")
	if provider = strings.ToLower(provider); provider == "replay" {
		return openReplay(id, s.config.Models[name])
	}
	v, ok := findVendor(s.vendors, provider)
	if !ok {
		return nil, s.unknown(name)
	}
	if v.Name == "local" {
		return s.local(v, id, profile)
	}
	e, err := s.endpoint(v, profile.Auth)
	if err == nil && id == "" {
		id, err = s.usualModel(e)
	}
	if err != nil {
		return nil, err
	}
	t := newTarget(e, id, modelInfo(s.config, v, id), profile)
	t.configured = s.config.Models[t.name]
	t.usualWindow, _ = strconv.Atoi(s.setting("OLLAMA_CONTEXT_LENGTH"))
	return t, nil
}

func (s *resolver) unknown(name string) error {
	providers := []string{"replay"}
	for _, v := range s.vendors {
		providers = append(providers, v.Name)
	}
	slices.Sort(providers)
	choices := "provider/model, where the provider is one of " + strings.Join(providers, ", ")
	if len(s.config.Profiles) > 0 {
		choices += "; or a profile: " + strings.Join(slices.Sorted(maps.Keys(s.config.Profiles)), ", ")
	}
	return fmt.Errorf("%w %.200q: write %s", ErrUnknownModel, name, choices)
}
