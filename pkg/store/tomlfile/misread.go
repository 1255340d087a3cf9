package tomlfile

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// canonical returns a key with the names of settings in lower case, since the
// decoder takes those in any case. The user's own names, such as those of
// variables, differ by their case.
func (d *Document) canonical(key []string) []string {
	key, shape := slices.Clone(key), d.shape
	for i, part := range key {
		switch shape.Kind() {
		case reflect.Map, reflect.Slice:
			shape = shape.Elem()
		case reflect.Struct:
			key[i] = strings.ToLower(part)
			for field := range shape.Fields() {
				if field.Tag.Get("toml") == key[i] {
					shape = field.Type
				}
			}
		}
	}
	return key
}

// misreads finds what is valid TOML, but would not be read as its writer meant it.
func (d *Document) misreads() (found []Problem) {
	var root map[string]any
	_ = toml.Unmarshal(d.text, &root) // it has decoded once already
	seen := map[string]bool{}
	var walk func(key []string, value any)
	walk = func(key []string, value any) {
		if table, ok := value.(map[string]any); ok {
			for _, name := range slices.Sorted(maps.Keys(table)) {
				walk(append(slices.Clip(key), name), table[name])
			}
			return
		}
		name := joinKey(d.canonical(key))
		if seen[name] {
			found = append(found, Problem{key, "it is set again in other capitals, and one would be lost; spell them alike"})
			return
		}
		seen[name] = true
		switch v := value.(type) {
		case []any:
			for i, item := range v {
				walk(append(slices.Clip(key), strconv.Itoa(i)), item)
			}
		case string:
			if len(v) > 2 && v[1] == ':' && 'A' <= v[0] && v[0] <= 'Z' && v[2] < ' ' && !strings.Contains(v, " ") {
				found = append(found, Problem{key, `a \ in this path was read as a tab or a line break; put the path in 'single quotes'`})
			}
		}
	}
	walk(nil, root)
	return found
}
