package syntax

import (
	"path/filepath"
	"regexp"
	"strings"
	"sync"
)

// Each of these parses the file in $PALYRA_FILE without running any of it, and prints a SyntaxError if it has one.
const (
	python = `python3 -I -S -c '
import ast, sys
try: ast.parse(open(sys.argv[1], "rb").read())
except SyntaxError as e: print("line %s: SyntaxError: %s" % (e.lineno, e.msg))' "$PALYRA_FILE"`
	javaScript = `node --check "$PALYRA_FILE"`
	// Node has had a parser of TypeScript since 22.13. An older one prints nothing.
	typeScript = `node --no-warnings -e '
try { require("module").stripTypeScriptTypes?.(require("fs").readFileSync(process.argv[1], "utf8")) }
catch (e) { if (e.code === "ERR_INVALID_TYPESCRIPT_SYNTAX") console.log(e.stack) }' "$PALYRA_FILE"`
)

// Command returns a shell command that checks the file in $PALYRA_FILE with its language's own program, or "".
func Command(name string) string {
	switch strings.ToLower(filepath.Ext(name)) {
	case ".py", ".pyi":
		return python
	case ".js", ".mjs", ".cjs":
		return javaScript
	case ".ts", ".mts", ".cts":
		return typeScript
	}
	return ""
}

var (
	// dialects are the complaints about what a bundler would take: JSX, decorators, and modules in any file.
	dialects = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`Unexpected token '(<|export)'|Cannot use (import statement|'import.meta')|(?m)^\s*@\w`)
	})
	lineNumber = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^\S*:(\d+)$`) })
)

// Found returns the syntax error in what a Command printed, or "". A program that is not installed finds none.
func Found(output string) string {
	before, rest, found := strings.Cut(output, "SyntaxError")
	if !found || dialects().MatchString(output) {
		return ""
	}
	_, message, _ := strings.Cut(rest, ": ")
	message, _, _ = strings.Cut(message, "\n")
	if at := lineNumber().FindStringSubmatch(before); at != nil {
		return "line " + at[1] + ": " + message
	}
	if strings.HasPrefix(before, "line ") {
		return before + message
	}
	return message
}
