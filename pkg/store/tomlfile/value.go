package tomlfile

import (
	"encoding/json"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/palyra/palyra/pkg/base/fault"
)

// Value is whatever a key holds, to be shown.
type Value struct{ decoded any }

// Get returns a key's value, or with no key the whole document.
func (d *Document) Get(key []string) (Value, error) {
	root, err := Decode(d, func(*map[string]any) []Problem { return nil })
	if err != nil {
		return Value{}, err
	}
	v := Value{*root}
	for _, part := range key {
		table, _ := v.decoded.(map[string]any)
		v.decoded = table[part]
		for name, value := range table {
			if v.decoded == nil && strings.EqualFold(name, part) {
				v.decoded = value
			}
		}
		if v.decoded == nil {
			return v, fault.NotFound("%s is not set", joinKey(key))
		}
	}
	return v, nil
}

// MarshalJSON writes v as JSON.
func (v Value) MarshalJSON() ([]byte, error) { return json.Marshal(v.decoded) }

// String returns text as it is, and anything else as TOML.
func (v Value) String() string {
	if text, ok := v.decoded.(string); ok {
		return text
	}
	if table, ok := v.decoded.(map[string]any); ok {
		data, _ := toml.Marshal(table)
		return strings.TrimSpace(string(data))
	}
	data, _ := json.Marshal(v.decoded) // numbers, booleans and lists read the same
	return string(data)
}
