package model

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

const wireNameLength = 64

// plainName replaces all but the characters that every protocol allows in names and ids.
func plainName(s string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' {
			return r
		}
		return '_'
	}, s)
}

// wireName is a tool's name as providers see it. A name that has to change
// gains a digest, so that two never become one.
func wireName(name string) string {
	plain := plainName(name)
	if plain == name && name != "" && len(name) <= wireNameLength {
		return name
	}
	return plain[:min(len(plain), wireNameLength-7)] + "_" + digest(name, 6)
}

// toolRepairs remembers the last repair, since a run offers the same tools at every turn.
type toolRepairs struct {
	mu            sync.Mutex // guards the rest
	given, mended []ToolSpec
}

func (r *toolRepairs) of(tools []ToolSpec, enforced bool) []ToolSpec {
	r.mu.Lock()
	defer r.mu.Unlock()
	same := func(a, b ToolSpec) bool {
		return a.Name == b.Name && a.Description == b.Description && bytes.Equal(a.Schema, b.Schema)
	}
	if !slices.EqualFunc(tools, r.given, same) {
		r.given = slices.Clone(tools)
		r.mended = repairTools(tools, enforced)
	}
	return r.mended
}

// repairTools makes tools fit to offer, since one bad one fails every request.
func repairTools(tools []ToolSpec, enforced bool) []ToolSpec {
	var out []ToolSpec
	for _, t := range tools {
		t.Name, t.Schema = wireName(t.Name), repairSchema(t.Schema)
		if enforced {
			t.Schema = enforceable(t.Schema)
		}
		if !slices.ContainsFunc(out, func(seen ToolSpec) bool { return seen.Name == t.Name }) {
			out = append(out, t)
		}
	}
	return out
}

// repairSchema makes the root a plain object. The properties of alternatives
// at the root become optional ones; the tool still validates what it is given.
func repairSchema(schema json.RawMessage) json.RawMessage {
	var root map[string]json.RawMessage
	if json.Unmarshal(schema, &root) != nil || root == nil {
		return json.RawMessage(`{"type":"object","properties":{}}`)
	}
	sound := string(root["type"]) == `"object"` && isObject(string(root["properties"]))
	sources := []gjson.Result{gjson.ParseBytes(schema)}
	for _, keyword := range []string{"oneOf", "anyOf", "allOf", "enum", "not"} {
		if value, ok := root[keyword]; ok {
			if sound = false; strings.HasSuffix(keyword, "Of") {
				sources = append(sources, gjson.ParseBytes(value).Array()...)
			}
			delete(root, keyword)
		}
	}
	if sound {
		return schema
	}
	properties := map[string]json.RawMessage{}
	for _, source := range slices.Backward(sources) {
		for name, property := range source.Get("properties").Map() {
			properties[name] = json.RawMessage(property.Raw)
		}
	}
	root["type"], root["properties"] = json.RawMessage(`"object"`), rawJSON(properties)
	return rawJSON(root)
}
