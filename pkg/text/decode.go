package text

import (
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/palyra/palyra/pkg/textfile"
)

// Decode returns a file's content as UTF-8 with "\n" for CRLF, whether it was
// saved as UTF-8, UTF-16 or Windows-1252. Binary data keeps its NULs.
func Decode(data []byte) string {
	if file, ok := textfile.Decode(data); ok {
		return file.View()
	}
	if decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data); err == nil {
		data = decoded // UTF-16 that was cut short
	}
	return textfile.Normalize(Valid(string(data)))
}

// Prose is Decode for what people wrote, where a lone CR ends a line too.
func Prose(data []byte) string { return strings.ReplaceAll(Decode(data), "\r", "\n") }

// SyntaxHint names what an editor or a copy from a web page may have done to a
// line of TOML or JSON that does not parse. It is empty, or starts with "; ".
func SyntaxHint(line string) string {
	switch line = strings.TrimSuffix(line, "\r"); {
	case strings.ContainsAny(line, "“”„‘’"):
		return "; the line has curly quotes, so type straight ones"
	case strings.ContainsAny(line, "\u00a0\u200b\u3000\ufeff"):
		return "; the line has a no-break or invisible space, so type it again"
	case strings.HasPrefix(line, "```"):
		return "; remove the ``` lines that came with the copy"
	case strings.Contains(line, "\r"):
		return "; save the file with LF or CRLF line ends"
	case strings.Contains(strings.NewReplacer(`\\`, "", `\"`, "", `\n`, "").Replace(line), `\`):
		return `; within double quotes, write each \ of a path as \\`
	}
	return ""
}
