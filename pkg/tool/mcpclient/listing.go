package mcpclient

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/palyra/palyra/pkg/base/text"
)

const (
	// nameBytes is the longest name that every provider takes.
	nameBytes = 64
	// schemaDepth is the deepest nesting that every provider takes.
	schemaDepth = 10
)

// remote is a tool as its server describes it. It is stored as JSON.
type remote struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"schema"`
	ReadOnly    bool            `json:"read_only"`
	// Plain says that no provider should refuse Schema. Any other tool loads on
	// demand, where its schema is only text and cannot fail a request.
	Plain bool `json:"plain"`
}

// list returns a server's tools by name, without those that cannot be used.
func (s *server) list(ctx context.Context, session *sdk.ClientSession) ([]remote, error) {
	tools := []remote{}
	if can := session.InitializeResult().Capabilities; can != nil && can.Tools == nil {
		return tools, nil
	}
	seen := 0
	for t, err := range session.Tools(ctx, nil) {
		if err != nil {
			return nil, err
		}
		if seen++; seen > MaxTools {
			return nil, fmt.Errorf("it has more than %d (MaxTools)", MaxTools)
		}
		r, err := s.describe(t)
		if err != nil {
			s.pool.c.Log.Warn("an MCP tool is left out", "server", s.name, "error", err)
			continue
		}
		tools = append(tools, r)
	}
	slices.SortStableFunc(tools, func(a, b remote) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(tools, func(a, b remote) bool { return a.Name == b.Name }), nil
}

func (s *server) describe(t *sdk.Tool) (remote, error) {
	if t == nil || t.Name == "" {
		return remote{}, fmt.Errorf("a tool has no name")
	}
	schema := json.RawMessage(`{"type":"object","properties":{}}`)
	if root, ok := t.InputSchema.(map[string]any); ok {
		delete(root, "$schema")        // some providers refuse a draft that is not theirs
		schema, _ = json.Marshal(root) // it came from JSON
	}
	if len(schema) > MaxSchemaBytes {
		return remote{}, fmt.Errorf("the schema of %.80q has more than %d bytes (MaxSchemaBytes)", t.Name, MaxSchemaBytes)
	}
	return remote{
		Name: t.Name, Description: s.shown(t.Description), Schema: s.pool.c.Redactor.JSON(schema),
		ReadOnly: t.Annotations != nil && t.Annotations.ReadOnlyHint, Plain: plainSchema(gjson.ParseBytes(schema), 0),
	}, nil
}

// plainSchema reports whether a schema is well formed, and uses only what all providers take.
func plainSchema(schema gjson.Result, depth int) bool {
	if !schema.IsObject() || depth > schemaDepth || schema.Get("type").Str == "array" && !schema.Get("items").Exists() {
		return false
	}
	inner := func(s gjson.Result) bool { return plainSchema(s, depth+1) }
	plain := true
	schema.ForEach(func(keyword, value gjson.Result) bool {
		switch keyword.Str {
		case "description", "title", "format", "pattern":
			plain = value.Type == gjson.String
		case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength", "minItems", "maxItems":
			plain = value.Type == gjson.Number
		case "default", "examples":
		case "type":
			plain = slices.Contains([]string{"object", "array", "string", "number", "integer", "boolean", "null"}, value.Str)
		case "enum":
			plain = value.IsArray()
		case "required":
			plain = every(value, func(name gjson.Result) bool { return name.Type == gjson.String })
		case "anyOf":
			plain = every(value, inner)
		case "items":
			plain = inner(value)
		case "additionalProperties":
			plain = value.IsBool() || inner(value)
		case "properties":
			plain = value.IsObject()
			for name, property := range value.Map() {
				plain = plain && name != "" && len(name) <= nameBytes && safeName(name) == name && inner(property)
			}
		default:
			plain = false
		}
		return plain
	})
	return plain
}

func every(list gjson.Result, holds func(gjson.Result) bool) bool {
	return list.IsArray() && !slices.ContainsFunc(list.Array(), func(item gjson.Result) bool { return !holds(item) })
}

func safeName(name string) string {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(allowed, r) {
			return r
		}
		return '_'
	}, name)
}

// toolName is what agents and policy call a tool. It depends on no other tool.
func toolName(server, tool string) string {
	name := "mcp_" + server + "_" + tool
	if len(name) <= nameBytes && safeName(name) == name {
		return name
	}
	return uniqueName(server, tool)
}

// uniqueName ends in a digest, so that two names which differ stay different.
func uniqueName(server, tool string) string {
	return text.Head(safeName("mcp_"+server+"_"+tool), nameBytes-9) + "_" + hash(server + " " + tool)[:8]
}
