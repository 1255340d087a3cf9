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
	all, err := findServers(plainJSON(text.Prose(data)))
	if err != nil {
		return nil, err
	}
	var entries []Entry
	taken := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		server := &v1.McpServer{Name: ServerName(name)}
		for n := 2; taken[server.Name]; n++ { // names that differ only in what ServerName drops
			server.Name = ServerName(fmt.Sprint(ServerName(name), "-", n))
		}
		taken[server.Name] = true
		entries = append(entries, Entry{server, parseEntry(server, all[name], variable)})
	}
	return entries, nil
}

type servers = map[string]json.RawMessage

func findServers(plain []byte) (servers, error) {
	var file struct {
		MCPServers, Servers servers
		Zed                 servers `json:"context_servers"`
		MCP                 servers
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(plain, &file)); ok { // a key of another type is not one of ours
		line := bytes.Count(plain[:max(0, min(int(syntax.Offset), len(plain))-1)], []byte("\n"))
		return nil, fault.Invalid("line %d is not JSON: %w%s", 1+line, syntax, text.SyntaxHint(strings.Split(string(plain), "\n")[line]))
	}
	var nested servers
	_ = json.Unmarshal(file.MCP["servers"], &nested) // as in VS Code's settings; OpenCode and Crush have them in "mcp" itself
	maps.DeleteFunc(file.MCP, func(_ string, raw json.RawMessage) bool {
		var e struct{ Command, URL json.RawMessage }
		return json.Unmarshal(raw, &e) != nil || e.Command == nil && e.URL == nil
	})
	all := servers{}
	for _, some := range []servers{file.Zed, file.MCP, nested, file.Servers, file.MCPServers} {
		maps.Copy(all, some)
	}
	if len(all) == 0 {
		return nil, fault.Invalid(`it has no servers; they go in an object called "mcpServers"`)
	}
	return all, nil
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

// program is a command: one text, a list of words, or Zed's object.
type program struct {
	Path scalar
	Args []scalar
	Env  map[string]scalar
}

func (p *program) UnmarshalJSON(data []byte) error {
	type object program
	switch data[0] {
	case '{':
		return json.Unmarshal(data, (*object)(p))
	case '[':
		err := json.Unmarshal(data, &p.Args)
		if len(p.Args) > 0 {
			p.Path, p.Args = p.Args[0], p.Args[1:]
		}
		return err
	}
	err := json.Unmarshal(data, &p.Path)
	// A whole command line, unless the spaces may be those of a path or within quotes.
	if words := strings.Fields(string(p.Path)); len(words) > 0 && !strings.ContainsAny(words[0], `/\$`) && !strings.ContainsAny(string(p.Path), `"'`) {
		p.Path, p.Args = scalar(words[0]), each(words[1:], func(word string) scalar { return scalar(word) })
	}
	return err
}

func parseEntry(s *v1.McpServer, raw json.RawMessage, variable func(string) string) error {
	var e struct {
		Command                               program
		Cwd, URL, ServerURL, HTTPURL, EnvFile scalar
		Args                                  []scalar
		Env, Environment, Headers             map[string]scalar
		Disabled                              bool
		Enabled                               *bool
	}
	if json.Unmarshal(raw, &e) != nil {
		return errors.New("it is not an object with a command, args and env, or with a url and headers")
	}
	if e.EnvFile != "" {
		return errors.New("it takes variables from an envFile, which Palyra does not read; move them into its env")
	}
	fill := func(value scalar) string { return substitute(string(value), variable) }
	table := func(all ...map[string]scalar) map[string]string {
		filled := map[string]string{}
		for _, values := range all {
			for name, value := range values {
				filled[name] = fill(value)
			}
		}
		return filled
	}
	s.Disabled = e.Disabled || e.Enabled != nil && !*e.Enabled
	if c := e.Command; c.Path == "" {
		s.Url, s.Headers = strings.TrimSpace(fill(cmp.Or(e.URL, e.ServerURL, e.HTTPURL))), table(e.Headers)
	} else {
		s.Command, s.Args = strings.TrimSpace(fill(c.Path)), each(append(c.Args, e.Args...), fill)
		s.Env, s.Cwd = table(c.Env, e.Environment, e.Env), fill(e.Cwd)
	}
	return nil
}

// substitute fills in ${NAME}, ${env:NAME}, {env:NAME} and ${NAME:-default}. What
// has no value here, such as ${input:NAME}, becomes a reference to the vault.
func substitute(value string, variable func(string) string) string {
	var out strings.Builder
	value = strings.NewReplacer("${env:", "${env:", "{env:", "${env:").Replace(value)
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
