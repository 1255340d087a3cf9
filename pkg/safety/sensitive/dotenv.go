package sensitive

import (
	"path/filepath"
	"regexp"
	"strings"
	"sync"
)

// IsDotenv reports whether a path has the name of a file of an app's variables, outside a folder of credentials.
func IsDotenv(path string) bool {
	path = strings.ToLower(filepath.ToSlash(path))
	name := filepath.Base(path)
	return (name == ".env" || strings.HasPrefix(name, ".env.")) && !inCredentialFolder(path) && !isKeyName(name, filepath.Ext(name))
}

// plainSetting matches a line that sets a port, a switch, a stage, a log level or this machine's address.
var plainSetting = sync.OnceValue(func() *regexp.Regexp {
	const values = `true|false|0|1|dev|development|test|staging|production|debug|info|warn|error|` +
		`(https?://)?(localhost|127\.0\.0\.1|0\.0\.0\.0)(:\d{1,5})?(/|/api)?`
	return regexp.MustCompile(`^(?:export )?(?:(\w*PORT) *= *["']?\d{1,5}|(\w+) *= *["']?(?i:` + values + `))["']?$`)
})

// onlyPlainSettings reports whether a dotenv file has settings, and nothing else that could be a secret.
// A comment could be.
func onlyPlainSettings(content string) bool {
	for line := range strings.Lines(content) {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		found := plainSetting().FindStringSubmatch(line)
		if found == nil || NamesSecret(found[1]+found[2]) || namesPassword(found[2]) {
			return false
		}
	}
	return strings.TrimSpace(content) != ""
}
