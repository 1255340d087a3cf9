package prompt

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// frontMatter reads the top-level text fields of a YAML header, each as one line.
//
// The header is not given to yaml whole. Many skills have a description such as
// "Use when: x", for which it would refuse them all, or "fixes issue #12", which
// it would cut short. So each field is read on its own.
func frontMatter(file string) (fields map[string]string, body string) {
	lines := strings.Split(file, "\n")
	if strings.TrimSpace(lines[0]) != "---" {
		return nil, file
	}
	written := map[string]string{}
	name := ""
	for i, line := range lines[1:] {
		key, value, found := strings.Cut(line, ":")
		switch {
		case strings.TrimRight(line, " \t") == "---" || line == "...":
			fields = map[string]string{}
			for name, value := range written {
				fields[name] = strings.Join(strings.Fields(scalar(value)), " ")
			}
			return fields, strings.TrimSpace(strings.Join(lines[i+2:], "\n"))
		case strings.HasPrefix(line, "#"):
		case found && line[0] != ' ' && line[0] != '\t':
			name = strings.ToLower(strings.Trim(key, ` "'`))
			written[name] = value
		default:
			written[name] += "\n " + strings.TrimSpace(line) // an indent of any kind will do
		}
	}
	return nil, file
}

// scalar reads a quoted value or a block as YAML, and takes any other as it is written.
func scalar(written string) string {
	written = strings.TrimSpace(written)
	var field struct{ Value string }
	if strings.IndexAny(written, `"'|>`) == 0 && yaml.Unmarshal([]byte("value: "+written), &field) == nil {
		return field.Value
	}
	plain, _, _ := strings.Cut(strings.Join(strings.Fields(written), " "), " # ")
	return plain
}
