// Package indent fits new lines to a file whose whitespace the model misquoted.
package indent

import "strings"

// Of returns the spaces and tabs that a line starts with.
func Of(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

// Adapt rewrites now in the file's whitespace, given that the file has found
// where the model wrote old. It fails if the two disagree about nesting, as a
// guess there could change what the code means.
func Adapt(now string, old, found []string) (string, bool) {
	indents := map[string]string{}
	kept := map[string][]string{}
	for i, line := range old {
		body := strings.TrimSuffix(line, "\n")
		kept[body] = append(kept[body], strings.TrimSuffix(found[i], "\n"))
		if strings.TrimSpace(line) == "" {
			continue
		}
		if to, seen := indents[Of(line)]; seen && to != Of(found[i]) {
			return "", false
		}
		indents[Of(line)] = Of(found[i])
	}
	lines := strings.Split(now, "\n")
	for i, line := range lines {
		if same := kept[line]; len(same) > 0 && (line != "" || i < len(lines)-1) {
			lines[i], kept[line] = same[0], same[1:]
		} else if strings.TrimSpace(line) != "" {
			indent, ok := reindent(Of(line), indents)
			if !ok {
				return "", false
			}
			lines[i] = indent + strings.TrimLeft(line, " \t")
		}
	}
	return strings.Join(lines, "\n"), true
}

// reindent translates an indent by the known ones. A new depth is reached by
// the one rule that explains them all: a constant shift, or a change of unit.
func reindent(indent string, known map[string]string) (string, bool) {
	if to, ok := known[indent]; ok {
		return to, true
	}
	var from, to string // the deepest known pair
	for f, t := range known {
		if len(f) >= len(from) {
			from, to = f, t
		}
	}
	shifted, scaled := to == "" || strings.Trim(from+indent, to[:1]) == "", from != "" && to != ""
	for f, t := range known {
		shifted = shifted && len(t)-len(f) == len(to)-len(from)
		scaled = scaled && len(t)*len(from) == len(f)*len(to)
	}
	switch width := len(indent) + len(to) - len(from); {
	case shifted && width >= 0:
		return strings.Repeat((to + from + indent)[:1], width), true
	case scaled && len(indent)*len(to)%len(from) == 0:
		return strings.Repeat(to[:1], len(indent)*len(to)/len(from)), true
	}
	return "", false
}
