package mcp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/fault"
	"github.com/palyra/palyra/pkg/text"
)

// Entry is one server in another program's settings.
type Entry struct {
	Server *v1.McpServer
	// Err says why the entry cannot be used. Server then has only its name.
	Err error
}

// ParseSettings reads the servers in the JSON settings of an MCP client, by
// name. variable gives the value of ${NAME}, or "".
func ParseSettings(data []byte, variable func(string) string) ([]Entry, error) {
	if len(data) > MaxImportBytes {
		return nil, fault.Limit("it has more than %d bytes (MaxImportBytes)", MaxImportBytes)
	}
	type servers = map[string]json.RawMessage
	var file struct {
		MCPServers, Servers servers
		Zed                 servers `json:"context_servers"`
		MCP                 struct{ Servers servers }
	}
	plain := plainJSON(text.Decode(data))
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(plain, &file)); ok { // a key of another type is not one of ours
		return nil, fault.Invalid("line %d is not JSON: %w", 1+strings.Count(string(plain[:min(int(syntax.Offset), len(plain))]), "\n"), syntax)
	}
	all := servers{}
	for _, some := range []servers{file.Zed, file.MCP.Servers, file.Servers, file.MCPServers} {
		maps.Copy(all, some)
	}
	if len(all) == 0 {
		return nil, fault.Invalid(`it has no servers; they go in an object called "mcpServers"`)
	}
	var entries []Entry
	for _, name := range slices.Sorted(maps.Keys(all)) {
		server := &v1.McpServer{Name: ServerName(name)}
		entries = append(entries, Entry{server, parseEntry(server, all[name], variable)})
	}
	return entries, nil
}

// scalar is text that may have been written as a number or a boolean.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	if strings.ContainsAny(string(data[:1]), `"{[n`) {
		return json.Unmarshal(data, (*string)(s))
	}
	*s = scalar(data)
	return nil
}

func parseEntry(s *v1.McpServer, raw json.RawMessage, variable func(string) string) error {
	var e struct {
		Command, Cwd, URL, ServerURL, HTTPURL scalar
		Args                                  []scalar
		Env, Headers                          map[string]scalar
		Disabled                              bool
		Enabled                               *bool
	}
	if json.Unmarshal(raw, &e) != nil {
		return errors.New("it is not an object with a command, args and env, or with a url and headers")
	}
	fill := func(value scalar) string { return substitute(string(value), variable) }
	table := func(values map[string]scalar) map[string]string {
		filled := map[string]string{}
		for name, value := range values {
			filled[name] = fill(value)
		}
		return filled
	}
	s.Disabled = e.Disabled || e.Enabled != nil && !*e.Enabled
	if e.Command == "" {
		s.Url, s.Headers = fill(cmp.Or(e.URL, e.ServerURL, e.HTTPURL)), table(e.Headers)
	} else {
		s.Command, s.Args, s.Env, s.Cwd = fill(e.Command), each(e.Args, fill), table(e.Env), fill(e.Cwd)
	}
	return nil
}

// substitute fills in ${NAME}, ${env:NAME} and ${NAME:-default}. What has no
// value here, such as ${input:NAME}, becomes a reference to the vault.
func substitute(value string, variable func(string) string) string {
	var out strings.Builder
	for {
		before, rest, _ := strings.Cut(value, "${")
		inside, after, closed := strings.Cut(rest, "}")
		if !closed {
			return out.String() + value
		}
		name, fallback, optional := strings.Cut(strings.TrimPrefix(inside, "env:"), ":-")
		filled := cmp.Or(variable(name), fallback)
		switch {
		case strings.HasPrefix(inside, "vault:"):
			filled = "${" + inside + "}"
		case filled == "" && !optional:
			filled = fmt.Sprintf("${vault:%s}", strings.ToUpper(strings.ReplaceAll(ServerName(strings.TrimPrefix(name, "input:")), "-", "_")))
		}
		out.WriteString(before + filled)
		value = after
	}
}

// plainJSON blanks comments and trailing commas, and leaves every line where it is.
func plainJSON(source string) []byte {
	out, comma := []byte(source), -1
	for i := 0; i < len(out); i++ {
		switch rest := source[i:]; {
		case strings.HasPrefix(rest, "//"):
			i = blank(out, i, "\n")
		case strings.HasPrefix(rest, "/*"):
			i = blank(out, i, "*/")
		case out[i] == '"':
			for i, comma = i+1, -1; i < len(out) && out[i] != '"'; i++ {
				if out[i] == '\\' {
					i++
				}
			}
		case out[i] == ',':
			comma = i
		case (out[i] == '}' || out[i] == ']') && comma >= 0:
			out[comma], comma = ' ', -1
		case out[i] > ' ':
			comma = -1
		}
	}
	return out
}

// blank clears a comment that opens at from, and returns where its last byte was.
func blank(data []byte, from int, closing string) int {
	const opening = len("//")
	end := len(data)
	if at := bytes.Index(data[from+opening:], []byte(closing)); at >= 0 {
		end = from + opening + at + len(closing)
	}
	for i := from; i < end; i++ {
		if data[i] != '\n' {
			data[i] = ' '
		}
	}
	return end - 1
}

// ServerName makes another program's name for a server fit Palyra's rule.
func ServerName(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool {
		return r != '_' && r != '-' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	})
	return cmp.Or(text.Tail(strings.Join(words, "-"), 32), "server")
}

// IsPalyra reports whether a server is Palyra's own bridge, through which an agent would prompt itself.
func IsPalyra(s *v1.McpServer) bool {
	program := strings.ToLower(filepath.Base(strings.ReplaceAll(s.Command, `\`, "/")))
	return strings.TrimSuffix(program, ".exe") == "palyra" || strings.EqualFold(s.Name, "palyra")
}
