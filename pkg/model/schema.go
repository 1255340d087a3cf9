package model

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Some servers hold a call's arguments to the tool's schema, and know less of JSON Schema than tools use. To them
// an object without properties can only be {}. So such an object is offered as a string that holds JSON, and is
// turned back into an object when the call comes.

// maxSchemaDepth bounds the work on a schema from outside. What lies deeper is sent as it is.
const maxSchemaDepth = 24

// enforceable rewrites a tool's schema for those servers. It only ever loosens it, and the tool still checks its input.
func enforceable(schema json.RawMessage) json.RawMessage {
	return json.RawMessage(loosen(gjson.ParseBytes(schema), 0, true))
}

// loosen rewrites one schema. quote is false where unquote would not find the value again.
func loosen(schema gjson.Result, depth int, quote bool) string {
	switch {
	case depth > maxSchemaDepth:
		return schema.Raw
	case !schema.IsObject(): // true or false
		return "{}"
	case quote && depth > 0 && isFreeForm(schema):
		description := strings.TrimSpace(schema.Get("description").Str + " A JSON object, written as a string.")
		return `{"type":"string","description":` + string(rawJSON(description)) + "}"
	}
	below := func(quote bool) func(string, gjson.Result) string {
		return func(_ string, inner gjson.Result) string { return loosen(inner, depth+1, quote) }
	}
	return mapJSON(schema, func(keyword string, value gjson.Result) string {
		switch {
		case isRefusedKeyword(keyword, value):
			return ""
		case keyword == "properties":
			return mapJSON(value, below(quote))
		case keyword == "anyOf", keyword == "oneOf":
			return mapJSON(value, below(quote && !offersString(value)))
		case keyword == "allOf", keyword == "$defs", keyword == "definitions":
			return mapJSON(value, below(false))
		case keyword == "items" && value.IsArray():
			return "{}"
		case keyword == "items":
			return loosen(value, depth+1, quote)
		}
		return value.Raw
	})
}

// isRefusedKeyword finds an empty list of choices, and a pattern that a server would match against the whole string.
func isRefusedKeyword(keyword string, value gjson.Result) bool {
	if keyword == "pattern" {
		return !strings.HasPrefix(value.Str, "^") || !strings.HasSuffix(value.Str, "$")
	}
	return slices.Contains([]string{"enum", "anyOf", "oneOf"}, keyword) && len(value.Array()) == 0
}

func isFreeForm(schema gjson.Result) bool {
	others := schema.Get("additionalProperties")
	open := !others.Exists() || others.Type == gjson.True || others.Raw == "{}"
	composed := schema.Get("[anyOf,oneOf,allOf,patternProperties]").Raw != "[]"
	return schema.Get("type").Str == "object" && len(schema.Get("properties").Map()) == 0 && open && !composed
}

func offersString(alternatives gjson.Result) bool {
	return strings.Contains(alternatives.Get("#.type").Raw, "string")
}

// unquote undoes enforceable in the arguments of a call, given the tool's own schema.
func unquote(value, schema gjson.Result, depth int) string {
	if depth > maxSchemaDepth || !schema.IsObject() {
		return value.Raw
	}
	if value.Type == gjson.String && isFreeForm(schema) && isObject(value.Str) {
		return value.Str
	}
	for _, alternatives := range []gjson.Result{schema.Get("anyOf"), schema.Get("oneOf")} {
		for _, alternative := range alternatives.Array() {
			if !offersString(alternatives) {
				value = gjson.Parse(unquote(value, alternative, depth+1))
			}
		}
	}

	changed := false
	properties := schema.Get("properties").Map()
	rewritten := mapJSON(value, func(name string, inner gjson.Result) string {
		innerSchema := properties[name]
		if value.IsArray() {
			innerSchema = schema.Get("items")
		}
		raw := unquote(inner, innerSchema, depth+1)
		changed = changed || raw != inner.Raw
		return raw
	})
	if !changed {
		return value.Raw
	}
	return rewritten
}

// mapJSON rewrites each member of an object or a list, and drops those that become "". It keeps their order,
// since that is the order in which a model writes arguments.
func mapJSON(container gjson.Result, rewrite func(name string, value gjson.Result) string) string {
	if container.Type != gjson.JSON {
		return container.Raw
	}
	var members []string
	container.ForEach(func(key, value gjson.Result) bool {
		switch raw := rewrite(key.Str, value); {
		case raw == "":
		case container.IsArray():
			members = append(members, raw)
		default:
			members = append(members, key.Raw+":"+raw)
		}
		return true
	})
	if container.IsArray() {
		return "[" + strings.Join(members, ",") + "]"
	}
	return "{" + strings.Join(members, ",") + "}"
}
