package model

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/palyra/palyra/pkg/model/modeltest"
	"github.com/palyra/palyra/pkg/store/config"
)

// store has a credential, whose key is "key-" and its id, for each id.
type store struct {
	provider string
	ids      []string
	reports  []string
}

func (s *store) Candidates(_ context.Context, provider string, names []string) (found []Credential, _ error) {
	for _, id := range s.ids {
		if provider == s.provider && (len(names) == 0 || slices.Contains(names, id)) {
			found = append(found, Credential{ID: id, BearerToken: "key-" + id})
		}
	}
	return found, nil
}

func (s *store) Report(id string, o Outcome) {
	s.reports = append(s.reports, fmt.Sprint(id, " ", []string{"worked", "limited", "spent", "rejected"}[o.Kind], " ", o.Wait))
}

func TestTheDefaultModel(t *testing.T) {
	for _, c := range []struct {
		caller, daemon Env
		model, stored  string
		want           string
	}{
		{caller: Env{"PALYRA_MODEL": " Groq/x ", "GROQ_API_KEY": "k"}, model: "xai/y", want: "groq/x"},
		{caller: Env{"GROQ_API_KEY": "k", "XAI_API_KEY": "k"}, model: "xai/y", want: "xai/y"},
		{caller: Env{"ANTHROPIC_API_KEY": "k", "OPENAI_API_KEY": "k"}, stored: "xai", want: "anthropic/claude-sonnet-5-5"},
		{caller: Env{"OPENAI_API_KEY": "k", "OPENAI_BASE_URL": "https://api.deepseek.com"}, want: "openai/deepseek-v4-pro"},
		{daemon: Env{"OPENAI_API_KEY": "k"}, stored: "xai", want: "xai/grok-4.7"},
		{daemon: Env{"OPENAI_API_KEY": "k"}, want: "openai/gpt-6-sol"},
		{daemon: Env{"OPENAI_API_KEY": "k", "PALYRA_MODEL": "openai/z"}, want: "openai/z"},
	} {
		r := newRouter(t, &config.Config{Model: c.model}, c.daemon)
		r.cfg.Credentials = &store{provider: c.stored, ids: []string{"a"}}
		equal(t, "model", resolve(t, r, "", c.caller).Name(), c.want)
	}
}

func TestResolveSaysWhatIsMissing(t *testing.T) {
	r := newRouter(t, &config.Config{
		Providers: map[string]config.Provider{"my-box": {}},
		Profiles:  map[string]config.Profile{"work": {Model: "openai/m", Auth: []string{"gone"}}},
	}, Env{"PALYRA_DISCOVER": "OFF"})
	for name, c := range map[string]struct {
		err   error
		words string
	}{
		"":            {ErrNoModel, "palyra demo"},
		"anthropic/x": {ErrNoCredential, "export ANTHROPIC_API_KEY"},
		"work":        {ErrNoCredential, "auth list"},
		"gpt-9":       {ErrUnknownModel, "a profile: work"},
		"my-box/m":    {ErrUnknownModel, "MY_BOX_BASE_URL"},
		"local":       {ErrUnknownModel, "install llama.cpp"},
		"replay/":     {ErrUnknownModel, "no such file"},
	} {
		_, err := r.Resolve(t.Context(), name, nil)
		equal(t, name, errors.Is(err, c.err), true)
		contains(t, fmt.Sprint(err), c.words)
	}
}

func TestAServerThatCannotBeAskedForItsModelsSaysWhy(t *testing.T) {
	untrusted := httptest.NewTLSServer(http.NotFoundHandler())
	defer untrusted.Close()
	_, err := newRouter(t, nil, nil).Resolve(t.Context(), "ollama", Env{"OLLAMA_HOST": untrusted.URL})
	contains(t, fmt.Sprint(err), "SSL_CERT_FILE")
}

func TestAKeyGoesOnlyToItsOwnersAddress(t *testing.T) {
	daemon := Env{"OPENAI_API_KEY": "daemon-key", "OPENAI_BASE_URL": "http://daemon.invalid/v1"}
	for _, c := range []struct {
		caller Env
		stored []string
		want   string
	}{
		{Env{"OPENAI_API_KEY": "mine\n"}, nil, "api.openai.com mine model.responses"},
		{Env{"OPENAI_API_KEY": "mine", "OPENAI_BASE_URL": "http://mine.invalid"}, nil, "mine.invalid mine model.chat"},
		{Env{"OPENAI_BASE_URL": "http://mine.invalid"}, []string{"a"}, "mine.invalid  model.chat"},
		{Env{"PATH": "/bin"}, []string{"a"}, "api.openai.com key-a model.responses"},
		{nil, nil, "daemon.invalid daemon-key model.chat"},
	} {
		r, told := newRouter(t, nil, daemon), ""
		r.cfg.Credentials, r.cfg.OnKey = &store{provider: "openai", ids: c.stored}, func(key string) { told = key }
		e := resolve(t, r, "openai/m", c.caller).backends[0].(*target)
		found, err := e.credentials(t.Context())
		equal(t, "error", err, nil)
		equal(t, "destination", fmt.Sprintf("%s %s %T", e.base.Host, found[0].secret(), e.protocol), c.want)
		equal(t, "key announced", told, found[0].secret())
	}
}

// Pitfall 1.
func TestCredentialsRotateButAMalformedRequestCountsAgainstNone(t *testing.T) {
	f := serveAs(t, "groq", scripted{Status: 429, Header: http.Header{"Retry-After": {"60"}}}, scripted{Status: 402}, scripted{Status: 401},
		scripted{}, scripted{Status: 400})
	keys, r := &store{provider: "groq", ids: []string{"a", "b", "c", "d"}}, f.route.backends[0].(*target).router
	r.cfg.Credentials = keys
	f.route = resolve(t, r, "groq/m", nil)
	f.ask(request())
	equal(t, "key", f.last().Key, "key-d")
	f.fail(request(), Rejected)
	equal(t, "reports", fmt.Sprint(keys.reports), "[a limited 1m0s b spent 0s c rejected 0s d worked 0s]")
}

func TestARunningServerIsFoundAndListed(t *testing.T) {
	running, gone := modeltest.New(t, scripted{Text: "hi"}), modeltest.New(t)
	absent := config.Provider{BaseURL: gone.URL + "/nothing"}
	r := newRouter(t, &config.Config{
		Providers: map[string]config.Provider{"ollama": absent, "lmstudio": {BaseURL: running.URL}, "llamacpp": absent},
		Profiles:  map[string]config.Profile{"big": {Model: "anthropic/claude-opus-5-5"}},
	}, nil)
	_, err := r.Resolve(t.Context(), "", Env{"PALYRA_DISCOVER": "off"})
	equal(t, "with discovery off", fmt.Sprint(errors.Is(err, ErrNoModel), running.Connections()), "true 0")
	f := &fixture{tb: t, route: resolve(t, r, "", nil)}
	equal(t, "cost", *f.ask(request()).Usage.CostUSD, 0)
	rows := r.List(t.Context(), nil)
	equal(t, "profile", fmt.Sprint(rows[0].Profile, rows[0].Ready, rows[0].Default, rows[0].Info.ContextWindow), "bigfalse false 1000000")
	contains(t, rows[0].Reason, "ANTHROPIC_API_KEY")
	equal(t, "found", fmt.Sprint(rows[1].Name, rows[1].Ready, rows[1].Default), "lmstudio/scriptedtrue true")
	equal(t, "rows", len(rows), 3+len(catalogModels()))
}

func TestPrices(t *testing.T) {
	cfg := &config.Config{Models: map[string]config.ModelInfo{"openai/half": {InputPrice: new(1.0)}, "openai/gpt-5.5": {OutputPrice: new(0.0), ContextWindow: 9}}}
	v, _ := findVendor(vendors(cfg), "openai-responses")
	cents := func(id string, u Usage) float64 {
		if cost := modelInfo(cfg, v, id).cost(u); cost != nil {
			return math.Round(*cost * 100)
		}
		return -1
	}
	equal(t, "dated", cents("gpt-6-sol-2026-09-01", Usage{Input: 100_000, Output: 100_000}), 120)
	equal(t, "long", cents("gpt-6-sol", Usage{Input: 500_000}), 200)
	equal(t, "no usage", cents("gpt-6-sol", Usage{}), -1)
	equal(t, "half a price", cents("half", Usage{Input: 1}), -1)
	equal(t, "overridden", cents("gpt-5.5", Usage{Input: 100_000, Output: 100_000}), 50)
	equal(t, "window", modelInfo(cfg, v, "gpt-5.5").ContextWindow, 9)
}
