package text

import (
	"strings"

	"github.com/palyra/palyra/pkg/base/textfile"
)

// Decode returns a file's content as UTF-8 with "\n" for CRLF, whether it was
// saved as UTF-8, UTF-16 with a BOM or Windows-1252. Binary data keeps its NULs.
func Decode(data []byte) string {
	file, _ := textfile.Decode(data)
	return file.View()
}

// Doubt returns what to say of data that Decode reads as Windows-1252 for want of
// knowing better, to follow the file's name. For Unicode it is empty.
func Doubt(data []byte) string {
	if file, ok := textfile.Decode(data); ok && file.Assumed() {
		return "is not Unicode, and was read as Windows-1252; if its letters came out wrong, save it as UTF-8"
	}
	return ""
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
