package prompt

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/palyra/palyra/pkg/base/text"
)

// Command is a prompt that a person calls by name, as /name. It is only text for the model: a header's
// allowed-tools, model and hooks are not acted on, and no shell command in it is run but by the model.
type Command struct {
	// Name has no slash. That of a file in a subfolder is like "frontend:component".
	Name, Description string
	// Hint names its arguments.
	Hint string

	by author
	// dir is where its imports are looked for, after the workspace.
	dir  string
	body func() string
}

// Commands finds the skills and the files of commands, and adds the built-in ones. The first of a name wins.
func (s Shelf) Commands() []Command {
	var all []Command
	add := func(c Command) {
		taken := slices.ContainsFunc(all, func(o Command) bool { return strings.EqualFold(o.Name, c.Name) })
		if !taken && c.Description != "" {
			c.Name = strings.Join(strings.Fields(c.Name), "-")
			all = append(all, c)
		}
	}
	for _, skill := range s.Skills() {
		if invocable := skill.header["user-invocable"]; invocable == "" || isTrue(invocable) {
			add(Command{
				Name: skill.Name, Description: skill.Description, Hint: skill.header["argument-hint"],
				by: skill.in.author, dir: skill.dir, body: func() string { return skill.body() + skill.inventory() },
			})
		}
	}
	for _, in := range s.collections("commands") {
		for _, file := range in.tree(in.dir, 1000) {
			if strings.EqualFold(filepath.Ext(file), ".md") {
				add(in.command(file))
			}
		}
	}
	for _, c := range builtIn() {
		add(c)
	}
	return all
}

func (in collection) command(file string) Command {
	path := filepath.Join(in.dir, file)
	header, start := frontMatter(in.read(path, MaxFileBytes))
	return Command{
		Name:        text.Valid(strings.ReplaceAll(strings.TrimSuffix(file, filepath.Ext(file)), "/", ":")),
		Description: describe(header, start),
		Hint:        header["argument-hint"],
		by:          in.author,
		dir:         filepath.Dir(path),
		body: func() string {
			_, body := frontMatter(in.read(path, MaxSkillBytes))
			return body
		},
	}
}

// Expand returns what the model is told with a prompt that calls a command, or "" for any other prompt.
func (s Shelf) Expand(prompt string) string {
	line, ok := strings.CutPrefix(prompt, "/")
	if !ok {
		return ""
	}
	name, args := line, ""
	if at := strings.IndexFunc(line, unicode.IsSpace); at >= 0 {
		name, args = line[:at], strings.TrimSpace(line[at:])
	}
	c, ok := find(s.Commands(), name)
	if !ok {
		return ""
	}
	written := c.body()
	body := withArguments(written, args)
	var b strings.Builder
	fmt.Fprintf(&b, "The user's prompt calls the command /%s, which says:\n\n%s", c.Name, body)
	if strings.Contains(body, "!`") {
		b.WriteString("\n\nEach !`command` above stands for that command's output. None has been run: run them with shell.")
	}
	var imports reading
	imports.addImports(c.by, written, s.Roots[0], c.dir)
	imports.addImports(s.project(s.Roots[0]), body, s.Roots[0]) // as for @$1, which reaches only the workspace
	for _, d := range imports.documents {
		b.WriteString("\n\n" + d.String())
	}
	return b.String()
}

// find also takes the name of a file in a subfolder without the folder's.
func find(all []Command, name string) (Command, bool) {
	at := slices.IndexFunc(all, func(c Command) bool { return strings.EqualFold(c.Name, name) })
	if at < 0 {
		at = slices.IndexFunc(all, func(c Command) bool { return strings.HasSuffix(c.Name, ":"+name) })
	}
	if at < 0 {
		return Command{}, false
	}
	return all[at], true
}

var (
	placeholderPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$ARGUMENTS(\[\d+\])?|\$\d+`) })
	wordPattern        = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"([^"]*)"|'([^']*)'|(\S+)`) })
)

// withArguments fills in $ARGUMENTS, $ARGUMENTS[0] and $1. Authors count $1 from zero or from one, and a
// $0 tells which. A number with no argument stays as it is, since it may be a price or a line of awk.
func withArguments(body, args string) string {
	var words []string
	for _, match := range wordPattern().FindAllStringSubmatch(args, -1) {
		words = append(words, match[1]+match[2]+match[3])
	}
	first := 1
	if slices.Contains(placeholderPattern().FindAllString(body, -1), "$0") {
		first = 0
	}
	return placeholderPattern().ReplaceAllStringFunc(body, func(placeholder string) string {
		if placeholder == "$ARGUMENTS" {
			return args
		}
		n, err := strconv.Atoi(strings.Trim(placeholder, "$ARGUMENTS[]"))
		if !strings.HasSuffix(placeholder, "]") {
			n -= first
		}
		if err != nil || n < 0 || n >= len(words) {
			return placeholder
		}
		return words[n]
	})
}
