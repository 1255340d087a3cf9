package mcpclient

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/palyra/palyra/pkg/safety/vault"
	"github.com/palyra/palyra/pkg/store/config"
)

const referenceStart = "${vault:"

// rewrite returns a copy of entry with each value that may hold a secret passed
// through change, with its name: a variable's, a header's or a flag's.
func rewrite(entry config.MCPServer, change func(name, value string) string) config.MCPServer {
	entry.Env, entry.Headers = maps.Clone(entry.Env), maps.Clone(entry.Headers)
	for _, values := range []map[string]string{entry.Env, entry.Headers} {
		for _, name := range slices.Sorted(maps.Keys(values)) {
			values[name] = change(name, values[name])
		}
	}
	flag := ""
	entry.Args = slices.Clone(entry.Args)
	for i, arg := range entry.Args {
		if strings.HasPrefix(arg, "-") {
			entry.Args[i], flag = change("", arg), arg
		} else {
			entry.Args[i], flag = change(flag, arg), ""
		}
		if strings.Contains(flag, "=") || flag == "-e" || flag == "--env" {
			flag = ""
		}
	}
	entry.URL = change("", entry.URL)
	return entry
}

// expand replaces each reference in value.
func expand(value string, secret func(name string) string) string {
	var out strings.Builder
	for {
		before, rest, _ := strings.Cut(value, referenceStart)
		name, after, closed := strings.Cut(rest, "}")
		if !closed {
			return out.String() + value
		}
		out.WriteString(before + secret(name))
		value = after
	}
}

// references returns the names of the secrets that an entry uses.
func references(entry config.MCPServer) (names []string) {
	rewrite(entry, func(_, value string) string {
		return expand(value, func(name string) string { names = append(names, name); return "" })
	})
	slices.Sort(names)
	return slices.Compact(names)
}

// reveal returns entry with its secrets in place.
func (p *Pool) reveal(ctx context.Context, entry config.MCPServer) (config.MCPServer, error) {
	values := map[string]string{}
	for _, name := range references(entry) {
		value, err := p.c.Vault.Read(ctx, vault.GlobalScope, name)
		if err != nil {
			return entry, err
		}
		if values[name] = value; value == "" {
			return entry, fmt.Errorf("it needs the secret %s; add it with `palyra vault put %[1]s`", name)
		}
	}
	return rewrite(entry, func(_, value string) string {
		return expand(value, func(name string) string { return values[name] })
	}), nil
}

// secretPrefix starts the names of the secrets that are stored for a server.
func secretPrefix(server string) string { return "MCP_" + variable(server) + "_" }

func variable(name string) string {
	return strings.Trim(strings.ToUpper(strings.ReplaceAll(safeName(name), "-", "_")), "_")
}

// concealer takes the literal secrets out of one entry.
type concealer struct {
	server string
	// shaped reports text in which a secret is recognized whatever its name.
	shaped func(string) bool
	// taken reports a name in the vault that is not this server's to replace.
	taken   func(string) bool
	secrets map[string]string
}

// conceal returns entry with references in place of secrets, and their values by name.
func (p *Pool) conceal(server string, entry config.MCPServer, taken func(string) bool) (config.MCPServer, map[string]string) {
	c := concealer{server, func(s string) bool { return p.c.Redactor.String(s) != s }, taken, map[string]string{}}
	return rewrite(entry, c.value), c.secrets
}

func (c concealer) value(name, value string) string {
	key, rest, paired := strings.Cut(value, "=")
	if header, after, ok := strings.Cut(value, ":"); ok && safeName(header) == header && !strings.HasPrefix(after, "//") {
		key, rest, paired = header, strings.TrimLeft(after, " "), true
	}
	scheme, credential, _ := strings.Cut(value, " ")
	switch {
	case value == "":
		return value
	case strings.Contains(value, "://") && safeName(value[:strings.Index(value, "://")]) == value[:strings.Index(value, "://")] && !secretName(name):
		return c.address(value)
	case strings.Contains(value, referenceStart):
		return value
	case credential != "" && slices.Contains([]string{"bearer", "basic", "token"}, strings.ToLower(scheme)):
		return scheme + " " + c.hide(name, credential)
	case secretName(name) && !setting(value):
		return c.hide(name, value)
	case paired && safeName(key) == key && rest != "": // --token=VALUE, NAME=VALUE or Header: VALUE
		return strings.TrimSuffix(value, rest) + c.value(key, rest)
	case c.shaped(value):
		return c.hide(name, value)
	}
	return value
}

// address conceals the password and the secret parameters of a URL.
func (c concealer) address(address string) string {
	scheme, rest, _ := strings.Cut(address, "://")
	rest, query, hasQuery := strings.Cut(rest, "?")
	if at := strings.LastIndex(strings.SplitN(rest, "/", 2)[0], "@"); at >= 0 && !strings.Contains(rest[:at], referenceStart) {
		if user, password, _ := strings.Cut(rest[:at], ":"); password != "" {
			rest = user + ":" + c.hide("password", password) + rest[at:]
		}
	}
	parts := strings.Split(rest, "/")
	for i, part := range parts {
		if !strings.Contains(part, referenceStart) && c.shaped(part) {
			parts[i] = c.hide("url", part)
		}
	}
	address = scheme + "://" + strings.Join(parts, "/")
	if !hasQuery {
		return address
	}
	parameters := strings.Split(query, "&")
	for i, parameter := range parameters {
		parameters[i] = c.value("", parameter)
	}
	return address + "?" + strings.Join(parameters, "&")
}

func (c concealer) hide(name, value string) string {
	base := secretPrefix(c.server) + "SECRET"
	if name = variable(name); name != "" {
		base = secretPrefix(c.server) + name[:min(len(name), nameBytes)]
	}
	name = base
	for n := 2; c.secrets[name] != "" || c.taken(name); n++ {
		name = base + "_" + strconv.Itoa(n)
	}
	c.secrets[name] = value
	return referenceStart + name + "}"
}

// secretName reports whether a variable, header or flag is named like a secret.
func secretName(name string) bool {
	name = variable(name)
	last := name[strings.LastIndex(name, "_")+1:]
	endings := []string{"KEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "CREDENTIALS", "AUTHORIZATION", "COOKIE", "WEBHOOK"}
	return slices.Contains([]string{"PAT", "PASS", "PWD", "AUTH"}, last) || strings.Contains(name, "SECRET") ||
		slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(last, ending) })
}

// setting reports a value that is no secret whatever its name: a switch, or the path of a file of secrets.
func setting(value string) bool {
	_, err := strconv.ParseBool(value)
	return err == nil || filepath.IsAbs(value) && filepath.Ext(value) != ""
}
