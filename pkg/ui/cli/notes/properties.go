package notes

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
)

// mostTags is below what the daemon takes, which leaves room for those of --tag.
const mostTags = 24

// hashTag matches Obsidian's #tag and #nested/tag, and codeOrLink what may hold a # that is none.
var (
	hashTag    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^|\s)#(\pL[\pL\pN_/-]*)`) })
	codeOrLink = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("(?s)```.*?```|~~~.*?~~~|`[^`\n]*`|\\[\\[.*?\\]\\]") })
)

// properties returns a Markdown note with its front matter as prose, and its tags.
func properties(note string) (prose string, tags []string) {
	prose = note
	rest, opens := strings.CutPrefix(note, "---\n")
	front, body, closes := strings.Cut(rest+"\n", "\n---\n")
	var fields map[string]yaml.Node
	if opens && closes && yaml.Unmarshal([]byte(front), &fields) == nil && len(fields) > 0 {
		var title, others string
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			values := scalars(new(fields[name]))
			switch joined := strings.Join(values, ", "); strings.ToLower(name) {
			case "tags", "tag":
				tags = append(tags, strings.FieldsFunc(joined, func(r rune) bool { return strings.ContainsRune(", #", r) })...)
			case "title":
				title = "# " + joined + "\n"
			case "aliases", "alias":
				others += sentence("Also called", joined)
			default:
				others += sentence("Its "+name+" is", joined)
			}
		}
		prose = title + body + "\n" + others
	}
	for _, found := range hashTag().FindAllStringSubmatch(codeOrLink().ReplaceAllString(prose, " "), -1) {
		if !slices.Contains(tags, found[1]) && len(tags) < mostTags {
			tags = append(tags, found[1])
		}
	}
	return prose, tags[:min(len(tags), mostTags)]
}

func sentence(start, value string) string {
	if value == "" {
		return ""
	}
	return fmt.Sprintf("%s %s.\n", start, strings.TrimSuffix(value, "."))
}

// scalars returns the words of a value as they were written. It follows no alias, so that none can multiply.
func scalars(n *yaml.Node) (all []string) {
	if n.Kind == yaml.ScalarNode && n.Tag != "!!null" && n.Value != "" {
		return []string{n.Value}
	}
	for _, inner := range n.Content {
		all = append(all, scalars(inner)...)
	}
	return all
}
