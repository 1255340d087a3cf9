package prompt

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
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

func TestRulesAsPeopleSaveThem(t *testing.T) {
	for name, content := range map[string]string{
		"AGENTS.md": "\ufeff\r\ncafé\r\ntabs\r\n\r\n", "agents.md": "caf\xe9\rtabs", "Agents.md": "c\x00a\x00f\x00\xe9\x00\n\x00t\x00a\x00b\x00s\x00",
		"AGENTS.MD": "\xff\xfec\x00a\x00f\x00\xe9\x00\r\x00\n\x00t\x00a\x00b\x00s\x00",
	} {
		dir := t.TempDir()
		save(t, filepath.Join(dir, name), content)
		if got := System(Input{Roots: []string{dir}, ConfigDir: t.TempDir()}); !strings.HasSuffix(got, "AGENTS.md:\ncafé\ntabs") {
			t.Errorf("%s with %q gave %q", name, content, got[len(base):])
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
		"---\n---\nNo header.": "folder: No header.",
	} {
		dir := t.TempDir()
		save(t, dir+"/skills/folder/SKILL.md", content)
		if got := Skills(t.TempDir(), dir); len(got) != 1 || got[0].Name+": "+got[0].Description != want {
			t.Errorf("%q: got %v; want %q", content, got, want)
		}
	}
}

func TestTheModelIsToldWhatIsLeftOut(t *testing.T) {
	dir := t.TempDir()
	for past := range 2 {
		save(t, dir+"/AGENTS.md", strings.Repeat("a", MaxFileBytes-1+past)+"Z")
		got := System(Input{Roots: []string{dir}, ConfigDir: t.TempDir()})
		if strings.HasSuffix(got, "aZ") != (past == 0) || strings.Contains(got, "The rest is in "+dir) != (past == 1) {
			t.Errorf("%d past the limit, the prompt ends %q", past, got[len(got)-100:])
		}
	}
	for i := range MaxSkills + 1 {
		save(t, fmt.Sprintf("%s/skills/s%03d/SKILL.md", dir, i), "does it")
	}
	skills := Skills(dir, dir)
	got := System(Input{Roots: []string{dir}, Skills: skills})
	if len(skills) != MaxSkills+1 || strings.Count(got, "does it") != MaxSkills || !strings.Contains(got, "1 more") || !strings.Contains(got, "prompt.MaxSkills") {
		t.Errorf("of %d skills, the prompt ends %q", len(skills), got[len(got)-200:])
	}
}

func FuzzAHeaderComesBack(f *testing.F) {
	f.Add(`a: "b" # c 'd'`, "---\nname: x")
	f.Fuzz(func(t *testing.T, description, body string) {
		frontMatter("---\n" + description)
		description = strings.Join(strings.Fields(description), " ")
		for _, written := range []string{strconv.Quote(description), "'" + strings.ReplaceAll(description, "'", "''") + "' # why", "|\n  " + description} {
			fields, rest := frontMatter("---\ndescription: " + written + "\nname: n\n---\n" + body)
			if fields["description"] != description || fields["name"] != "n" || rest != strings.TrimSpace(body) {
				t.Errorf("%s gave %q and %q", written, fields, rest)
			}
		}
	})
}
