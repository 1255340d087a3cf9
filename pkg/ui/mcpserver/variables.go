package mcpserver

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"sync"
)

// bareVariable matches $NAME where it begins a word. So a password with a $ in it is left alone.
var bareVariable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(^|[\s=:])\$([A-Z_][A-Z0-9_]+)\b`) })

// withBraces writes $NAME as ${NAME} if it is set, or is all of the value or of a header's credential. In a script
// it stays, for the script's own shell.
func withBraces(value string, variable func(string) string) string {
	return bareVariable().ReplaceAllStringFunc(value, func(found string) string {
		before, name, _ := strings.Cut(found, "$")
		alone := strings.HasSuffix(value, found) && strings.Count(value, " ") <= 1
		if alone || !strings.Contains(value, " ") && variable(name) != "" {
			return before + "${" + name + "}"
		}
		return found
	})
}

// substitute fills in $NAME, ${NAME}, ${env:NAME}, {env:NAME} and ${NAME:-default}. What
// has no value here, such as ${input:NAME}, becomes a reference to the vault.
func substitute(value string, variable func(string) string) string {
	var out strings.Builder
	value = strings.NewReplacer("${env:", "${env:", "{env:", "${env:").Replace(withBraces(value, variable))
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
