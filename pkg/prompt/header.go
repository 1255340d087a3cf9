package prompt

import (
	"strconv"
	"strings"
)

// frontMatter reads the top-level text fields of a YAML header, each as one line.
// It takes what YAML would refuse but skills often have, such as a colon in plain text.
func frontMatter(file string) (fields map[string]string, body string) {
	lines := strings.Split(file, "\n")
	if strings.TrimSpace(lines[0]) != "---" {
		return nil, file
	}
	raw, name := map[string]string{}, ""
	for i, line := range lines[1:] {
		switch key, value, found := strings.Cut(line, ":"); {
		case strings.TrimRight(line, " \t") == "---" || line == "...":
			fields = map[string]string{}
			for name, value := range raw {
				fields[name] = scalar(value)
			}
			return fields, strings.TrimSpace(strings.Join(lines[i+2:], "\n"))
		case strings.HasPrefix(line, "#"):
		case found && line[0] != ' ' && line[0] != '\t':
			name = strings.ToLower(strings.Trim(key, ` "'`))
			raw[name] = value
		default:
			raw[name] += "\n" + line
		}
	}
	return nil, file
}

// scalar reads a YAML value that is a block, quoted or plain.
func scalar(raw string) string {
	first, rest, _ := strings.Cut(strings.TrimSpace(raw), "\n")
	if marker, _, _ := strings.Cut(first, " #"); marker != "" && strings.ContainsAny(marker[:1], ">|") && strings.Trim(marker[1:], "+-123456789 ") == "" {
		return strings.Join(strings.Fields(rest), " ")
	}
	value := strings.Join(strings.Fields(raw), " ")
	for end := len(value); end > 1; end = strings.LastIndex(value[:end], " #") { // a comment may follow the quotes
		switch quoted := value[:end]; {
		case quoted[0] == '"' && quoted[end-1] == '"':
			if plain, err := strconv.Unquote(quoted); err == nil {
				return plain
			}
		case quoted[0] == '\'' && quoted[end-1] == '\'':
			return strings.ReplaceAll(quoted[1:end-1], "''", "'")
		}
	}
	value, _, _ = strings.Cut(value, " # ") // "issue #12" is more likely text
	return value
}
