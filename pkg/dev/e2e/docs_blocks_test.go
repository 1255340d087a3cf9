package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	ucli "github.com/urfave/cli/v3"
	"mvdan.cc/sh/v3/syntax"

	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/host"
	"github.com/palyra/palyra/pkg/ui/cli"
)

// block is a fenced example. A line <!-- not run: REASON --> before it excuses it.
type block struct{ language, text, notRun string }

type docPage struct {
	name, prose string
	blocks      []block
}

func pages(t *testing.T) (all []docPage) {
	fence := regexp.MustCompile("(?ms)(?:^<!-- not run: ([^\n]+) -->\n)?^ *```(\\w*)\n(.*?)^ *```$")
	for _, path := range append(must(filepath.Glob(filepath.Join(pt.Root(), "docs", "*.md"))), filepath.Join(pt.Root(), "README.md")) {
		text := string(must(os.ReadFile(path)))
		p := docPage{name: strings.TrimSuffix(filepath.Base(path), ".md"), prose: fence.ReplaceAllString(text, "")}
		for _, found := range fence.FindAllStringSubmatch(text, -1) {
			p.blocks = append(p.blocks, block{found[2], found[3], found[1]})
		}
		all = append(all, p)
	}
	if len(all) < 20 {
		t.Fatalf("only %d pages were found", len(all))
	}
	return all
}

// script returns a block's commands. In a console block those follow "$ ", and the rest is their output.
func (b block) script() (commands string, output []string) {
	if b.language == "sh" {
		return b.text, nil
	}
	for line := range strings.Lines(b.text) {
		if command, ok := strings.CutPrefix(line, "$ "); ok && b.language == "console" {
			commands += command
		} else if b.language == "console" {
			output = append(output, line)
		}
	}
	return commands, output
}

// commandsIn returns the words of each simple command of a script.
func commandsIn(t *testing.T, script string) (all [][]string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		t.Fatalf("%v in:\n%s", err, script)
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			var words []string
			for _, word := range call.Args {
				words = append(words, script[word.Pos().Offset():word.End().Offset()])
			}
			all = append(all, words)
		}
		return true
	})
	return all
}

// unknownWord returns the first of a command line's commands and flags that does not exist.
func unknownWord(cmd *ucli.Command, flags []ucli.Flag, words []string) string {
	flags = slices.Concat(flags, cmd.Flags)
	for i := 0; i < len(words) && words[i] != "--"; i++ {
		name, _, joined := strings.Cut(strings.TrimLeft(words[i], "-"), "=")
		at := slices.IndexFunc(flags, func(f ucli.Flag) bool { return slices.Contains(f.Names(), name) })
		switch {
		case name == "" || name == "help" || name == "…":
		case words[i][0] == '-' && at < 0:
			return words[i]
		case words[i][0] == '-':
			if flags[at].(ucli.DocGenerationFlag).TakesValue() && !joined {
				i++
			}
		case len(cmd.Commands) > 0:
			for name := range strings.SplitSeq(strings.ReplaceAll(words[i], `\`, ""), "|") { // as in `node list|show`
				sub := cmd.Command(name)
				if sub == nil {
					return name
				} else if word := unknownWord(sub, flags, words[i+1:]); word != "" {
					return word
				}
			}
			return ""
		case cmd.StopOnNthArg != nil:
			return ""
		}
	}
	return ""
}

func TestDocsNameOnlyCommandsAndFlagsThatExist(t *testing.T) {
	t.Parallel()
	root, checked, excused := cli.Root(host.Host()), 0, 0
	for _, p := range pages(t) {
		var lines [][]string
		for _, span := range regexp.MustCompile("`(palyra|go run \\.)\\s[^`]+`").FindAllString(p.prose, -1) {
			lines = append(lines, strings.Fields(strings.Trim(span, "`")))
		}
		for _, b := range p.blocks {
			script, _ := b.script()
			lines = append(lines, commandsIn(t, script)...)
			if b.notRun != "" {
				excused++
			}
			if script == "" && regexp.MustCompile(`(?m)^(\$ )?(palyra|curl) `).MatchString(b.text) {
				t.Errorf("%s: mark this block as sh or console, so that it is run:\n%s", p.name, b.text)
			}
		}
		for _, words := range lines {
			if len(words) > 3 && slices.Equal(words[:3], []string{"go", "run", "."}) {
				words = words[2:]
			} else if words[0] != "palyra" {
				continue
			}
			checked++
			if word := unknownWord(root, nil, words[1:]); word != "" {
				t.Errorf("%s: there is no %s, in: %s", p.name, word, strings.Join(words, " "))
			}
		}
	}
	if checked < 100 || excused > 8 {
		t.Errorf("%d command lines were checked, and %d blocks are not run; keep those few", checked, excused)
	}
}
