package model

import (
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
)

// lineage splits a model's id into its family and its version: claude-opus-4-7 is "claude-opus" and 4.7, and
// gpt-6.1-sol is "gpt-sol" and 6.1.
func lineage(id string) (family string, version []int) {
	var words []string
	for word := range strings.FieldsFuncSeq(undated(path.Base(id)), func(r rune) bool { return r == '-' || r == '.' }) {
		if n, err := strconv.Atoi(strings.TrimPrefix(word, "v")); err == nil {
			version = append(version, n)
		} else {
			words = append(words, word)
		}
	}
	return strings.Join(words, "-"), version
}

// inherited describes a model that the catalog lacks by its nearest earlier relative, under any provider.
// Vendors keep a family's wire rules from one version to the next, but not its prices.
func inherited(id string) Info {
	family, version := lineage(id)
	var best string
	var bestVersion []int
	for _, name := range slices.Sorted(maps.Keys(catalogModels())) {
		f, v := lineage(name)
		if f != family || slices.Compare(v, version) > 0 {
			continue
		}
		if best == "" || slices.Compare(v, bestVersion) > 0 {
			best = name
			bestVersion = v
		}
	}
	relative := catalogModels()[best]
	relative.Price = nil
	relative.LongPrice = nil
	return relative
}
