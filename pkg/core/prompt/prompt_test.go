package prompt

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/safety/effect"
)

func save(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func systemOf(s Shelf) string {
	return NewSystem(Input{Roots: s.Roots, Documents: s.Instructions(), Skills: s.Skills()}).String()
}

// shelfWith makes a repository, whose files are given as name and content. A content of "-> x" makes a link.
func shelfWith(t *testing.T, pairs ...string) Shelf {
	top := disk.Resolve(t.TempDir())
	root := filepath.Join(top, "repo")
	save(t, root+"/.git/config", "GITCONFIG")
	save(t, top+"/private.md", "PRIVATE")
	for i := 0; i < len(pairs); i += 2 {
		path := filepath.Join(root, pairs[i])
		save(t, path, pairs[i+1])
		if target, ok := strings.CutPrefix(pairs[i+1], "-> "); ok {
			if err := errors.Join(os.Remove(path), os.Symlink(strings.ReplaceAll(target, "ROOT", root), path)); err != nil {
				t.Fatal(err)
			}
		}
	}
	return Shelf{Roots: []string{root}, ConfigDir: top + "/config"}
}

// holds checks words that a text must have once. It must lack those that start with "!".
func holds(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		word, unwanted := strings.CutPrefix(word, "!")
		if n := strings.Count(text, word); unwanted && n > 0 || !unwanted && n != 1 {
			t.Errorf("%q occurs %d times in:\n%s", word, n, text)
		}
	}
}

func TestClaudeMdStandsInForAgentsMd(t *testing.T) {
	holds(t, systemOf(shelfWith(t, "CLAUDE.md", "ONE", ".claude/CLAUDE.md", "TWO")), "ONE", "TWO")
	holds(t, systemOf(shelfWith(t, "CLAUDE.md", "ONE", "AGENTS.md", "TWO")), "!ONE", "TWO")
	holds(t, systemOf(shelfWith(t, "AGENTS.md", "-> ROOT/docs/rules.md", "docs/rules.md", "ONE @more.md", "docs/more.md", "TWO")), "ONE", "TWO")
}

func TestImportsStayInsideTheWorkspace(t *testing.T) {
	s := shelfWith(t,
		"AGENTS.md", "See @docs/a.md. Mail ann@b.md, not `@b.md`.\n```\n@b.md\n```\n@../private.md @link.md @.env @env.md @.git/config @denied.md @my\\ notes.md",
		"docs/a.md", "ALPHA @../AGENTS.md @c.md @a.md", "docs/c.md", "GAMMA", "b.md", "BETA", "link.md", "-> ../private.md",
		".env", "KEY=SECRET", "env.md", "-> .env", "denied.md", "DENIED", "my notes.md", "NOTES")
	s.Hidden = func(path string) bool { return strings.HasSuffix(path, "denied.md") }
	holds(t, systemOf(s), "ALPHA", "GAMMA", "NOTES", "Mail ann", "!BETA", "!PRIVATE", "!SECRET", "!GITCONFIG", "!DENIED")
	holds(t, systemOf(shelfWith(t, "AGENTS.md", "-> ../private.md")), "!PRIVATE")

	var files []string
	for i := range MaxImports + 1 {
		files = append(files, fmt.Sprintf("%d.md", i), fmt.Sprintf("TEXT%d. @%d.md", i, i+1))
	}
	got := systemOf(shelfWith(t, append(files, "AGENTS.md", "@0.md")...))
	holds(t, got, fmt.Sprintf("TEXT%d.", MaxImports-1), fmt.Sprintf("!TEXT%d.", MaxImports), "prompt.MaxImports")
}

func TestNestedInstructionsAreThoseOnTheWay(t *testing.T) {
	s := shelfWith(t, "AGENTS.md", "TOP", "web/AGENTS.md", "WEB @../AGENTS.md", "web/ui/CLAUDE.md", "UI", "api/AGENTS.md", "API",
		"web/node_modules/x/AGENTS.md", "THEIRS")
	var got []string
	for _, d := range s.Nested([]string{s.Roots[0] + "/web/ui/a.ts", s.Roots[0] + "/web/node_modules/x/a.js"}, s.Instructions()) {
		got = append(got, strings.Fields(d.Text)[0])
	}
	if !slices.Equal(got, []string{"WEB", "UI"}) {
		t.Errorf("got %q", got)
	}
}

func load(t *testing.T, s Shelf, input string) string {
	action, err := SkillTool(s.Skills()).Prepare(t.Context(), nil, []byte(input))
	if err != nil {
		return err.Error()
	}
	result, err := action.Run(t.Context(), effect.Permit{}, nil)
	return fmt.Sprint(result.Text, err)
}

func TestSkillsComeWhole(t *testing.T) {
	long := strings.Repeat("é", MaxDescriptionRunes-1) + "Z"
	s := shelfWith(t, "sub/a.txt", "", "shared/guide.md", "GUIDE", ".env", "KEY=SECRET",
		".claude/skills/a/SKILL.md", "---\ndescription: "+long+"\n---\n"+strings.Repeat("a line\n", MaxFileBytes/6)+"END",
		".claude/skills/a/refs/guide.md", "-> ../../../../shared/guide.md", ".claude/skills/a/out.md", "-> ROOT/../private.md",
		".claude/skills/ship/SKILL.md", "---\ndescription: SHIPS\ndisable-model-invocation: true\n---\nSTEPS",
		".claude/skills/huge/SKILL.md", strings.Repeat("a", MaxSkillBytes)+"Z")
	save(t, s.ConfigDir+"/skills/own/SKILL.md", "mine")
	s.Roots[0] += "/sub"
	holds(t, systemOf(s), long, "!SHIPS")
	holds(t, load(t, s, `{"name":"a"}`), "part=2", "!END")
	holds(t, load(t, s, `{"name":"a","part":2}`), "END", "refs/guide.md")
	holds(t, load(t, s, `{"name":"a","file":"refs/guide.md"}`), "GUIDE")
	holds(t, s.Expand("/huge"), "Cut at", "!aZ")
	for _, input := range []string{
		`{"name":"a","file":"out.md"}`, `{"name":"a","file":"../../../.env"}`, `{"name":"own","file":"../../../private.md"}`,
		`{"name":"ship"}`, `{"name":"a","file":"../ship/SKILL.md"}`,
	} {
		holds(t, load(t, s, input), "!PRIVATE", "!SECRET", "!STEPS")
	}
	holds(t, s.Expand("/ship now"), "STEPS")
}

func TestCommandsTakeArguments(t *testing.T) {
	s := shelfWith(t, "a.go", "CODE", ".env", "KEY=SECRET",
		".claude/commands/fix.md", "\ufeff---\r\nallowed-tools: Bash(*)\r\n---\r\nFix $1 as $2, for $5: $ARGUMENTS. !`git log`",
		".claude/commands/zero.md", "$0 then $1 then $ARGUMENTS[0]", ".claude/commands/web/see.md", "Look at @$1",
		".claude/commands/review.md", "OUR REVIEW", ".claude/skills/quiet/SKILL.md", "---\nuser-invocable: false\n---\nQUIET")
	holds(t, s.Expand(`/fix 12 "$2 b"`), `Fix 12 as $2 b, for $5: 12 "$2 b".`, "None has been run", "!allowed-tools")
	holds(t, s.Expand("/zero a b"), "a then b then a")
	holds(t, s.Expand("/web:see a.go")+s.Expand("/see .env")+s.Expand("/see ../private.md"), "CODE", "!SECRET", "!PRIVATE")
	holds(t, s.Expand("/review")+s.Expand("/init"), "OUR REVIEW", "Write an AGENTS.md")
	if got := s.Expand("/quiet") + s.Expand("/etc/hosts is wrong") + s.Expand(" /fix"); got != "" {
		t.Errorf("a prompt was taken for a command: %q", got)
	}
}

func TestASmallWindowGetsTheShortPrompt(t *testing.T) {
	if !IsSmall(SmallWindow) || IsSmall(SmallWindow+1) || IsSmall(0) || 2*len(short) > len(full) {
		t.Errorf("the short prompt has %d bytes, and the full one %d", len(short), len(full))
	}
}

func FuzzArgumentsStayText(f *testing.F) {
	f.Add("$ARGUMENTS $1 '$2", "@a `@b` $99999999999999999999 $ARGUMENTS[1]")
	f.Fuzz(func(t *testing.T, args, body string) {
		importsOf(withArguments(body, args))
		if got := withArguments("<$ARGUMENTS>", args); got != "<"+args+">" {
			t.Errorf("%q became %q", args, got)
		}
	})
}

func TestRulesAsPeopleSaveThem(t *testing.T) {
	for name, content := range map[string]string{
		"AGENTS.md": "\ufeff\r\ncafé\r\ntabs\r\n\r\n", "agents.md": "caf\xe9\rtabs", "Agents.md": "\xfe\xff\x00c\x00a\x00f\x00\xe9\x00\n\x00t\x00a\x00b\x00s",
		"AGENTS.MD": "\xff\xfec\x00a\x00f\x00\xe9\x00\r\x00\n\x00t\x00a\x00b\x00s\x00",
	} {
		dir := disk.Resolve(t.TempDir())
		save(t, filepath.Join(dir, name), content)
		if got := systemOf(Shelf{Roots: []string{dir}}); !strings.HasSuffix(got, "AGENTS.md:\ncafé\ntabs") {
			t.Errorf("%s with %q gave %q", name, content, got[len(full):])
		}
	}
}

func TestSkillHeadersAsPeopleWriteThem(t *testing.T) {
	for content, want := range map[string]string{
		"\ufeff\r\n--- \r\nName: a \r\nDescription: Use when: x\r\n--- \r\nbody":          "a: Use when: x",
		"---\rname: \"a\" # why\rdescription: >-\r  one # two\r  three\r---":              "a: one # two three",
		"---\nname: a\n# note\ndescription: \"Say \\\"hi\\\"\"\nmeta:\n  name: z\n...\nb": `a: Say "hi"`,
		"---\nname: 'it''s'\ndescription: -5 for issue #12, the users' # why\n---\n":      "it's: -5 for issue #12, the users'",
		"---\ndescription:\n  on the\n  next lines\n---\n":                                "folder: on the next lines",
		"---\nhint: [a] [b\ndescription: \"Deploy\" means: ship\n---\n":                   `folder: "Deploy" means: ship`,
		"---\ndescription: \"caf\\u00e9 \\_tea\n  too\"\n---\n":                           "folder: café tea too",
		"---\ndescription: |\n\tafter a tab\n\tand another\n---\n":                        "folder: after a tab and another",
		"---\n---\nNo header.": "folder: No header.",
	} {
		dir := disk.Resolve(t.TempDir())
		save(t, dir+"/skills/folder/SKILL.md", content)
		if got := (Shelf{Roots: []string{t.TempDir()}, ConfigDir: dir}).Skills(); len(got) != 1 || got[0].Name+": "+got[0].Description != want {
			t.Errorf("%q: got %v; want %q", content, got, want)
		}
	}
}

func TestTheModelIsToldWhatIsLeftOut(t *testing.T) {
	dir := disk.Resolve(t.TempDir())
	for past := range 2 {
		save(t, dir+"/AGENTS.md", strings.Repeat("a", MaxFileBytes-1+past)+"Z")
		got := systemOf(Shelf{Roots: []string{dir}})
		if strings.HasSuffix(got, "aZ") != (past == 0) || strings.Contains(got, "The rest is in "+dir) != (past == 1) {
			t.Errorf("%d past the limit, the prompt ends %q", past, got[len(got)-100:])
		}
	}
	for i := range MaxSkills + 1 {
		save(t, fmt.Sprintf("%s/skills/s%03d/SKILL.md", dir, i), "does it")
	}
	skills := Shelf{Roots: []string{dir}, ConfigDir: dir}.Skills()
	got := NewSystem(Input{Roots: []string{dir}, Skills: skills}).String()
	if len(skills) != MaxSkills+1 || strings.Count(got, "does it") != MaxSkills || !strings.Contains(got, "1 more") || !strings.Contains(got, "prompt.MaxSkills") {
		t.Errorf("of %d skills, the prompt ends %q", len(skills), got[len(got)-200:])
	}
}

func FuzzAHeaderComesBack(f *testing.F) {
	f.Add(`a: "b" # c 'd'`, "---\nname: x")
	f.Fuzz(func(t *testing.T, description, body string) {
		frontMatter("---\n" + description)
		description = strings.Join(strings.Fields(description), " ")
		if !utf8.ValidString(description) || strings.ContainsFunc(description, func(r rune) bool { return !unicode.IsPrint(r) }) {
			return // YAML has no such text
		}
		for _, written := range []string{strconv.Quote(description), "'" + strings.ReplaceAll(description, "'", "''") + "' # why", "|\n  " + description} {
			fields, rest := frontMatter("---\ndescription: " + written + "\nname: n\n---\n" + body)
			if fields["description"] != description || fields["name"] != "n" || rest != strings.TrimSpace(body) {
				t.Errorf("%s gave %q and %q", written, fields, rest)
			}
		}
	})
}
