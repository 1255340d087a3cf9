package model

import (
	"context"
	"maps"
	"slices"
	"strings"
)

// Listing is one row of `palyra models list`.
type Listing struct {
	// Name is "provider/model".
	Name string
	// Profile is the profile that the row stands for, or "".
	Profile string
	Info    Info
	// Ready says that nothing is known to be missing. No model is called to find out.
	Ready bool
	// Reason says what is missing, when Ready is false.
	Reason string
	// Default marks what a run of this caller uses when it names no model.
	Default bool
}

// List returns the profiles, then the models found on this machine, then
// those of the config, and last the catalog's, the ready ones first.
func (r *Router) List(ctx context.Context, env Env) []Listing {
	s := r.resolver(ctx, env)
	s.offline = true
	chosen, _ := s.defaultName() // with none, no row is the default
	names := slices.Sorted(maps.Keys(s.config.Profiles))
	if s.mayDiscover() {
		names = append(names, s.discover()...)
	}
	names = slices.Concat(names, []string{"local"}, slices.Sorted(maps.Keys(s.config.Models)))
	if chosen != "" {
		names = slices.Insert(names, len(s.config.Profiles), chosen)
	}

	var rows, unready []Listing
	seen := map[[2]string]bool{}
	for i, name := range slices.Concat(names, slices.Sorted(maps.Keys(catalogModels()))) {
		row := s.listing(name)
		row.Default = name == chosen
		key := [2]string{row.Name, row.Profile}
		switch {
		case seen[key]:
		case i >= len(names) && !row.Ready:
			unready = append(unready, row)
		default:
			rows = append(rows, row)
		}
		seen[key] = true
	}
	return append(rows, unready...)
}

func (s *resolver) listing(name string) Listing {
	row := Listing{Name: name}
	if profile, ok := s.config.Profiles[name]; ok {
		row.Name, row.Profile = profile.Model, name
	}
	b, err := s.backend(name)
	if row.Ready = err == nil; row.Ready {
		row.Name, row.Info = b.describe()
		return row
	}
	provider, id, _ := strings.Cut(row.Name, "/")
	if v, ok := findVendor(s.vendors, provider); ok {
		row.Info = modelInfo(s.config, v, id)
	}
	row.Reason = err.Error()
	return row
}
