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
	"unicode"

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
	// A key in base64 may begin with a slash too, but not with one of the folders that machines have.
	const tops = "Users Volumes etc home mnt nix opt private root srv tmp usr var workspace workspaces"
	path, isAbsolute := strings.CutPrefix(value, "/")
	top, _, _ := strings.Cut(path, "/")
	isPath := isAbsolute && (slices.Contains(strings.Fields(tops), top) || !redact.LooksGenerated(value))
	return isPath || slices.ContainsFunc([]string{"${", "$(", "`", "./", "../", "~/"}, func(prefix string) bool {
		return strings.HasPrefix(value, prefix)
	})
}

// lastWord returns the last word of a name in snake, kebab or camel case, in lower case.
func lastWord(name string) string { return strings.ToLower(name[lastWordAt(name):]) }

func lastWordAt(name string) int {
	start := strings.LastIndexAny(name, "_-.") + 1
	for i := start + 1; i < len(name); i++ {
		if unicode.IsUpper(rune(name[i])) && unicode.IsLower(rune(name[i-1])) {
			start = i
		}
	}
	return start
}

func namesPassword(name string) bool {
	last := lastWord(name)
	return strings.HasSuffix(last, "password") || slices.Contains([]string{"pass", "passwd", "pwd", "pin"}, last)
}

// namesOnlyATopic reports whether a name has to do with secrets but calls its value none, as AUTH_STRATEGY
// and KEYCLOAK_REALM do. Such a value is one only if it does not read as words.
func namesOnlyATopic(name string) bool {
	const kinds = "pass password passwd passphrase pwd secret token key credential salt"
	if NamesSecret(lastWord(name)) || namesPassword(name) {
		return false
	}
	for ; name != ""; name = strings.TrimRight(name[:lastWordAt(name)], "_-.") {
		word := strings.TrimRight(lastWord(name), "0123456789")
		ends := func(kind string) bool { return strings.HasSuffix(word, kind) || strings.HasSuffix(word, kind+"s") }
		if slices.ContainsFunc(strings.Fields(kinds), ends) {
			return false
		}
	}
	return true
}

// NamesSecret reports whether a name is that of a secret, and not of something about one, as TOKEN_URL is.
func NamesSecret(name string) bool {
	const secrets = "pass pwd secret token key auth credential salt private signature cookie"
	const about = `alg algo algorithm dir domain email enabled endpoint expiration expires expiry file header host id in
		issuer length method mode name path prefix provider region scheme size ttl type uri url user username version`
	lower := strings.ToLower(name)
	has := func(word string) bool { return strings.Contains(lower, word) }
	if has("author") && !has("authoriz") || has("keyword") || has("keyspace") || has("tokenizer") {
		return false
	}
	return slices.ContainsFunc(strings.Fields(secrets), has) && !slices.Contains(strings.Fields(about), lastWord(name))
}
