package model

import (
	"cmp"
	_ "embed"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"

	"github.com/palyra/palyra/pkg/store/config"
)

//go:embed catalog.toml
var catalogTOML []byte

//go:embed models.toml
var modelsTOML []byte

// Price is what a model charges, in US dollars for a million tokens.
type Price struct {
	Input      float64 `toml:"input"`
	Output     float64 `toml:"output"`
	CacheRead  float64 `toml:"cache_read"`
	CacheWrite float64 `toml:"cache_write"`
}

// Info is what is known of a model.
type Info struct {
	// ContextWindow and MaxOutput are in tokens, and zero when unknown.
	ContextWindow int  `toml:"window"`
	MaxOutput     int  `toml:"output"`
	Images        bool `toml:"images"`
	// ToolsInPrompt says that the model's template has no tools, so Palyra describes them itself.
	ToolsInPrompt bool     `toml:"-"`
	Thinks        Thinking `toml:"thinks"`
	// Efforts are the levels of effort that it takes, from least to most. There are none when that is unknown.
	Efforts []string `toml:"efforts"`
	// Budget says that it takes a number of tokens to think for.
	Budget bool `toml:"budget"`
	// Price is nil when unknown.
	Price *Price `toml:"price"`
	// LongPrice, if set, is the price of a call with more than LongAbove tokens of input.
	LongPrice *Price `toml:"long_price"`
	LongAbove int64  `toml:"long_above"`
}

func (i Info) cost(u Usage) *float64 {
	p := i.Price
	if i.LongPrice != nil && u.Input > i.LongAbove {
		p = i.LongPrice
	}
	// A server that reported no usage has not made a paid call free.
	if p == nil || u.Input+u.Output == 0 && *p != (Price{}) {
		return nil
	}
	fresh := max(0, u.Input-u.CacheRead-u.CacheWrite)
	return new((float64(fresh)*p.Input + float64(u.CacheRead)*p.CacheRead +
		float64(u.CacheWrite)*p.CacheWrite + float64(u.Output)*p.Output) / 1e6)
}

// vendor is a provider as the catalog and the config describe it together.
type vendor struct {
	config.Provider
	Name string `toml:"name"`
	// AliasOf names the vendor whose settings, keys and models this one shares.
	AliasOf   string `toml:"alias_of"`
	OnMachine bool   `toml:"on_machine"`
	// Server is the program behind it, if that can be asked about its models.
	Server serverKind `toml:"server"`
	// OtherKey is a second variable for its key, which the vendor's own SDK reads.
	OtherKey string `toml:"other_key"`
}

func (v vendor) family() string { return cmp.Or(v.AliasOf, v.Name) }
func (v vendor) keyVar() string { return v.EnvPrefix + "_API_KEY" }
func (v vendor) urlVar() string { return v.EnvPrefix + "_BASE_URL" }

type catalogData struct {
	Vendors []vendor `toml:"vendors"`
}

var catalog = sync.OnceValue(func() (c catalogData) {
	if err := toml.Unmarshal(catalogTOML, &c); err != nil {
		panic("model: catalog.toml: " + err.Error())
	}
	return c
})

var catalogModels = sync.OnceValue(func() (models map[string]Info) {
	if err := toml.Unmarshal(modelsTOML, &models); err != nil {
		panic("model: models.toml: " + err.Error())
	}
	return models
})

// vendors lists the built-in vendors and then those that only the config has.
func vendors(cfg *config.Config) []vendor {
	all := slices.Clone(catalog().Vendors)
	for _, name := range slices.Sorted(maps.Keys(cfg.Providers)) {
		if _, ok := findVendor(all, name); !ok {
			all = append(all, vendor{Name: name, Provider: config.Provider{Protocol: "chat"}})
		}
	}
	for i := range all {
		v := &all[i]
		if original, ok := findVendor(all[:i], v.AliasOf); ok {
			v.Provider = overlay(original.Provider, v.Provider)
		}
		v.Provider = overlay(v.Provider, cfg.Providers[v.Name])
		v.EnvPrefix = cmp.Or(v.EnvPrefix, strings.ToUpper(plainName(strings.ReplaceAll(v.Name, "-", "_"))))
	}
	return all
}

func findVendor(all []vendor, name string) (vendor, bool) {
	for _, v := range all {
		if v.Name == name {
			return v, true
		}
	}
	return vendor{}, false
}

// hostedAt finds the vendor that a base URL belongs to, whichever provider's
// name it was given under.
func hostedAt(base *url.URL) (vendor, bool) {
	host := "." + strings.ToLower(base.Hostname())
	for _, v := range catalog().Vendors {
		own, _, _ := strings.Cut(strings.TrimPrefix(v.BaseURL, "https://"), "/")
		if !v.OnMachine && own != "" && strings.HasSuffix(host, "."+own) { // as in eu.api.openai.com
			return v, true
		}
	}
	return vendor{}, false
}

func overlay(base, over config.Provider) config.Provider {
	base.Protocol = cmp.Or(over.Protocol, base.Protocol)
	base.BaseURL = cmp.Or(over.BaseURL, base.BaseURL)
	base.EnvPrefix = cmp.Or(over.EnvPrefix, base.EnvPrefix)
	base.DefaultModel = cmp.Or(over.DefaultModel, base.DefaultModel)
	base.Retries = cmp.Or(over.Retries, base.Retries)
	base.RetryDelay = cmp.Or(over.RetryDelay, base.RetryDelay)
	base.HeaderTimeout = cmp.Or(over.HeaderTimeout, base.HeaderTimeout)
	base.FirstOutputTimeout = cmp.Or(over.FirstOutputTimeout, base.FirstOutputTimeout)
	base.ProgressTimeout = cmp.Or(over.ProgressTimeout, base.ProgressTimeout)
	if over.Headers != nil {
		base.Headers = over.Headers
	}
	if over.Quirks != nil {
		base.Quirks = over.Quirks
	}
	return base
}

// modelInfo is the catalog's entry, or else a relative's, under the config's overrides. A model that is
// not in the catalog is taken to see images: a refusal then says otherwise.
func modelInfo(cfg *config.Config, v vendor, id string) Info {
	info := Info{Images: true, Price: &Price{}}
	if !v.OnMachine {
		info = hostedInfo(v, id)
	}
	if v.AliasOf != "" {
		info = info.with(cfg.Models[v.AliasOf+"/"+id])
	}
	return info.with(cfg.Models[v.Name+"/"+id])
}

func hostedInfo(v vendor, id string) Info {
	for _, name := range []string{id, undated(id)} {
		if info, ok := catalogModels()[v.family()+"/"+name]; ok {
			return info
		}
	}
	info := inherited(id)
	info.Images = true
	return info
}

// undated drops a snapshot's date, -20251001 or -2025-10-01, from a model id.
func undated(id string) string {
	if i := strings.LastIndex(id, "-202"); i > 0 && len(id)-i >= len("-20251001") && strings.Trim(id[i:], "-0123456789") == "" {
		return id[:i]
	}
	return id
}

func (i Info) with(over config.ModelInfo) Info {
	i.ContextWindow = cmp.Or(over.ContextWindow, i.ContextWindow)
	i.MaxOutput = cmp.Or(over.MaxOutputTokens, i.MaxOutput)
	i.Images = *cmp.Or(over.Images, &i.Images)
	i.ToolsInPrompt = *cmp.Or(over.ToolsInPrompt, &i.ToolsInPrompt)
	if cmp.Or(over.InputPrice, over.OutputPrice, over.CacheReadPrice, over.CacheWritePrice) == nil {
		return i
	}
	old := i.Price
	if over.InputPrice != nil && over.OutputPrice != nil {
		old = &Price{CacheRead: *over.InputPrice, CacheWrite: *over.InputPrice}
	}
	if old != nil {
		i.LongPrice, i.Price = nil, &Price{
			Input:      *cmp.Or(over.InputPrice, &old.Input),
			Output:     *cmp.Or(over.OutputPrice, &old.Output),
			CacheRead:  *cmp.Or(over.CacheReadPrice, &old.CacheRead),
			CacheWrite: *cmp.Or(over.CacheWritePrice, &old.CacheWrite),
		}
	}
	return i
}
