package sensitive

import (
	"encoding/base64"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/palyra/palyra/pkg/base/redact"
	"github.com/palyra/palyra/pkg/base/text"
)

// Value is a secret that a file holds, with the name that it has there.
type Value struct{ Name, Text string }

// HasValues reports whether a file's path says that Values may find something in it.
// An .envrc is a script that people commit and agents may read, but keys get exported there too.
func HasValues(path string) bool {
	return IsCredential(path) || strings.HasPrefix(strings.ToLower(filepath.Base(path)), ".envrc")
}

// Values returns the secrets in a credential file. Settings that stand beside them, such as a port or a
// host, are left out. So are private keys, which redaction knows by their shape.
func Values(path string) []Value {
	data, _ := head(path)
	content := text.Prose(data)
	if strings.Contains(content, "\x00") || IsCredential(path) && !HoldsCredentials(path) {
		return nil
	}
	found := parseValues(filepath.Base(path), content)
	if IsGitFolder(filepath.Base(filepath.Dir(path))) {
		return slices.DeleteFunc(found, func(v Value) bool { return namesGitPlace(v, content) })
	}
	return found
}

// assignment matches a name and what parts it from its value: NAME=, name: or "name":" with its quote.
// That is all that dotenv, shell, INI, TOML, YAML and JSON need to have in common here.
var assignment = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`([A-Za-z_][\w.-]*)["']?[ \t]*(?:=[ \t]*|:["']|:[ \t]+)`)
})

func parseValues(file, content string) []Value {
	var found values
	for _, password := range redact.URLPasswords(content) {
		found.add("url-password", password)
		if plain, err := url.PathUnescape(password); err == nil {
			found.add("url-password", plain)
		}
	}
	fields := strings.Fields(content)
	switch file = strings.ToLower(file); {
	case file == ".netrc":
		for i := 1; i < len(fields); i++ {
			if fields[i-1] == "password" {
				found.add("password", strings.Trim(fields[i], `"`))
			}
		}
	case file == ".pgpass":
		for line := range strings.Lines(content) {
			if columns := strings.SplitN(strings.TrimSpace(line), ":", 5); len(columns) == 5 {
				found.add("password", strings.NewReplacer(`\:`, ":", `\\`, `\`).Replace(columns[4]))
			}
		}
	case strings.HasPrefix(content, "-----BEGIN "):
	case len(fields) == 1 && !strings.ContainsAny(strings.TrimRight(fields[0], "="), "=:"):
		found.add(file, fields[0]) // the file is the key, as Rails's master.key is
	default:
		found.assignments(content)
	}
	return found
}

type values []Value

func (v *values) add(name, secret string) {
	known := slices.ContainsFunc(*v, func(other Value) bool { return other.Text == secret })
	if secret != "" && len(*v) < MaxValues && !known {
		*v = append(*v, Value{name, secret})
	}
}

func (v *values) assignments(content string) {
	for len(*v) < MaxValues {
		at := assignment().FindStringSubmatchIndex(content)
		if at == nil {
			return
		}
		name, separator := content[at[2]:at[3]], content[at[3]:at[1]]
		line := content[strings.LastIndexByte(content[:at[2]], '\n')+1:]
		remark := strings.HasPrefix(strings.TrimSpace(line), "#") && !strings.Contains(separator, "=")
		var spellings []string
		spellings, content = cutValue(content[at[1]:], separator)
		for _, value := range spellings {
			// As in "# The API key: ask the platform team".
			if isProse := remark && strings.Contains(value, " ") && redact.ReadsAsWords(value); !isProse {
				v.setting(name, value)
			}
		}
	}
}

// cutValue reads the value at the start of rest, as it is written and as programs would read it.
// The separator before it may have taken its opening quote.
func cutValue(rest, separator string) (spellings []string, after string) {
	quote := strings.TrimRight(separator, " \t")
	quote = quote[len(quote)-1:]
	if quote != `"` && quote != "'" && rest != "" {
		quote = rest[:1]
		if quote == `"` || quote == "'" {
			rest = rest[1:]
		}
	}
	if quote != `"` && quote != "'" {
		line, after, _ := strings.Cut(rest, "\n")
		value, _, _ := strings.Cut(line, " #")
		return []string{strings.TrimSpace(value)}, after
	}
	end := 0
	for ; end < len(rest) && rest[end] != quote[0]; end++ {
		if rest[end] == '\\' && quote == `"` {
			end++
		}
	}
	if end >= len(rest) { // the quote is never closed
		line, after, _ := strings.Cut(rest, "\n")
		return []string{strings.TrimSpace(line)}, after
	}
	spellings = []string{rest[:end]}
	if plain, err := strconv.Unquote(`"` + rest[:end] + `"`); err == nil && quote == `"` {
		spellings = []string{plain, rest[:end]}
	}
	return spellings, rest[end+1:]
}

// setting adds what is secret in one setting.
func (v *values) setting(name, value string) {
	switch {
	case isReference(value) || strings.Contains(value, "-----BEGIN "):
	case strings.Contains(value, "://"):
		// The rest of a URL is an address, but a webhook has its key in the path, and others in the query.
		_, address, _ := strings.Cut(value, "://")
		host, path, _ := strings.Cut(address, "/")
		for _, piece := range strings.FieldsFunc(path, func(r rune) bool { return strings.ContainsRune("/?&;", r) }) {
			key, text, isPair := strings.Cut(piece, "=")
			if isPair {
				v.setting(key, text)
			} else if host != "" && len(piece) >= 16 && redact.LooksGenerated(piece) {
				v.add(name, piece)
			}
		}
	case namesOnlyATopic(name) && redact.ReadsAsWords(value):
	case NamesSecret(name) && strings.Trim(value, "0123456789.") != "" || namesPassword(name):
		v.add(name, value)
		if plain, err := base64.StdEncoding.DecodeString(value); err == nil && strings.HasSuffix(name, "auth") {
			_, password, _ := strings.Cut(string(plain), ":") // npm's and Docker's user:password
			v.add(name, password)
		}
	case strings.Contains(value, "=") && strings.ContainsAny(value, "; "): // a connection string
		for _, pair := range strings.FieldsFunc(value, func(r rune) bool { return r == ';' || r == ' ' }) {
			if key, text, isPair := strings.Cut(pair, "="); isPair {
				v.setting(key, text)
			}
		}
	case redact.LooksGenerated(value) && !strings.Contains(value, " ") && lastWord(name) != "id":
		v.add(name, value)
	}
}

// isReference reports whether a value only says where the real one is: in a variable, a command or a file.
func isReference(value string) bool {
	variable, isVariable := strings.CutPrefix(value, "$")
	if isVariable && strings.Trim(variable, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789") == "" {
		return true
	}
	return isPath(value) || slices.ContainsFunc([]string{"${", "$(", "`"}, func(prefix string) bool {
		return strings.HasPrefix(value, prefix)
	})
}

// isPath reports whether a value names a file or a folder.
func isPath(value string) bool {
	// A key in base64 may begin with a slash too, but not with one of the folders that machines have.
	const tops = "Users Volumes etc home mnt nix opt private root srv tmp usr var workspace workspaces"
	const keyFiles = ".crt .jks .json .p12 .p8 .pem .pfx .pub"
	first, rest, inFolder := strings.Cut(value, "/")
	switch ext := filepath.Ext(value); {
	case inFolder && first == "":
		top, _, _ := strings.Cut(rest, "/")
		return slices.Contains(strings.Fields(tops), top) || !redact.LooksGenerated(value)
	case inFolder && slices.Contains([]string{".", "..", "~"}, first):
		return true
	case strings.ContainsAny(value, " :="): // a URL or a connection string may end with a file's name
		return false
	default:
		return slices.Contains(strings.Fields(keyFiles), ext) || inFolder && ext == ".key"
	}
}
