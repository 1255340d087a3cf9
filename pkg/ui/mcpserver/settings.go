package mcpserver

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
	"time"

	"github.com/pelletier/go-toml/v2"
	"google.golang.org/protobuf/types/known/durationpb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/text"
)

// Entry is one server in another program's settings.
type Entry struct {
	Server *v1.McpServer
	// Err says why the entry cannot be used. Server then has only its name.
	Err error
}

// ParseSettings reads the servers in the JSON or TOML settings of an MCP client, by
// name. variable gives the value of ${NAME}, or "".
func ParseSettings(data []byte, variable func(string) string) ([]Entry, error) {
	if len(data) > MaxImportBytes {
		return nil, fault.Limit("it has more than %d bytes (MaxImportBytes)", MaxImportBytes)
	}
	plain, err := asJSON(text.Prose(data))
	if err != nil {
		return nil, err
	}
	all, err := findServers(plain)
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

// asJSON takes Codex's settings, which are TOML, for what they are.
func asJSON(source string) ([]byte, error) {
	plain := plainJSON(source)
	if bytes.HasPrefix(bytes.TrimSpace(plain), []byte("{")) || !strings.Contains(source, "mcp_servers") {
		return plain, nil
	}
	var file struct {
		Servers map[string]any `toml:"mcp_servers" json:"servers"`
	}
	err := toml.Unmarshal([]byte(source), &file)
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := bad.Position()
		return nil, fault.Invalid("line %d is not TOML: %w", line, err)
	} else if err == nil {
		plain, err = json.Marshal(file)
	}
	if err != nil {
		return nil, fault.Invalid("its servers cannot be read: %w", err)
	}
	return plain, nil
}

// onlyServers drops the values of a table that have neither a command nor a URL.
func onlyServers(all servers) servers {
	maps.DeleteFunc(all, func(_ string, raw json.RawMessage) bool {
		var e struct{ Command, URL, HTTPURL, ServerURL json.RawMessage }
		return json.Unmarshal(raw, &e) != nil || e.Command == nil && e.URL == nil && e.HTTPURL == nil && e.ServerURL == nil
	})
	return all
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
	all := servers{}
	for _, some := range []servers{file.Zed, onlyServers(file.MCP), nested, file.Servers, file.MCPServers} {
		maps.Copy(all, some)
	}
	if len(all) == 0 && json.Unmarshal(plain, &all) == nil { // a plugin's file is the bare table
		onlyServers(all)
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

// codexEntry is the keys that only Codex has.
type codexEntry struct {
	HTTPHeaders     map[string]scalar `json:"http_headers"`
	HeaderVariables map[string]scalar `json:"env_http_headers"`
	TokenVariable   scalar            `json:"bearer_token_env_var"`
	Variables       []scalar          `json:"env_vars"`
	Only            []string          `json:"enabled_tools"`
	Without         []string          `json:"disabled_tools"`
	Seconds         float64           `json:"tool_timeout_sec"`
}

func (e codexEntry) headers() map[string]scalar {
	all := map[string]scalar{}
	maps.Copy(all, e.HTTPHeaders)
	for name, variable := range e.HeaderVariables {
		all[name] = "${" + variable + "}"
	}
	if e.TokenVariable != "" {
		all["Authorization"] = "Bearer ${" + e.TokenVariable + "}"
	}
	return all
}

func (e codexEntry) env() map[string]scalar {
	all := map[string]scalar{}
	for _, name := range e.Variables {
		all[string(name)] = "${" + name + "}"
	}
	return all
}

func parseEntry(s *v1.McpServer, raw json.RawMessage, variable func(string) string) error {
	var e struct {
		Command                               program
		Cwd, URL, ServerURL, HTTPURL, EnvFile scalar
		Args                                  []scalar
		Env, Environment, Headers             map[string]scalar
		Disabled                              bool
		Enabled                               *bool
		Type, Transport                       json.RawMessage
		RequestInit                           struct{ Headers map[string]scalar }
		IncludeTools, ExcludeTools            []string
		DisabledTools                         []string
		codexEntry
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
	s.IncludeTools, s.ExcludeTools = slices.Concat(e.IncludeTools, e.Only), slices.Concat(e.ExcludeTools, e.DisabledTools, e.Without)
	if e.Seconds > 0 {
		s.Timeout = durationpb.New(time.Duration(e.Seconds * float64(time.Second)))
	}
	if c := e.Command; c.Path == "" {
		s.Url, s.Headers = strings.TrimSpace(fill(cmp.Or(e.URL, e.ServerURL, e.HTTPURL))), table(e.headers(), e.RequestInit.Headers, e.Headers)
		if strings.EqualFold(string(e.Type), `"sse"`) || strings.EqualFold(string(e.Transport), `"sse"`) {
			s.Transport = "sse"
		}
	} else {
		s.Command, s.Args = strings.TrimSpace(fill(c.Path)), each(append(c.Args, e.Args...), fill)
		s.Env, s.Cwd = table(e.env(), c.Env, e.Environment, e.Env), fill(e.Cwd)
	}
	return nil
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
