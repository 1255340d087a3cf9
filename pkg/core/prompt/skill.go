package prompt

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/tool"
)

// SkillToolName is the name of the tool that loads a skill.
const SkillToolName = "skill"

// Skill is a folder with a SKILL.md. The prompt has only its name and
// description; the model loads the rest when it wants it.
type Skill struct {
	Name, Description string

	in     collection
	dir    string
	header map[string]string
}

// Skills finds the repository's skills and the user's. The first of a name wins.
func (s Shelf) Skills() []Skill {
	var all []Skill
	for _, in := range s.collections("skills") {
		for _, name := range in.names(in.dir) {
			dir := filepath.Join(in.dir, name)
			file, _ := in.readNamed(dir, "SKILL.md", MaxFileBytes)
			header, body := frontMatter(file)
			skill := Skill{Name: text.Line(cmp.Or(header["name"], name), 64), Description: describe(header, body), in: in, dir: dir, header: header}
			if file != "" && !slices.ContainsFunc(all, func(o Skill) bool { return o.Name == skill.Name }) {
				all = append(all, skill)
			}
		}
	}
	return all
}

// describe returns the description in a header or, with none, the start of the text.
func describe(header map[string]string, body string) string {
	return cmp.Or(text.Line(header["description"], MaxDescriptionRunes), text.Line(body, 200))
}

// ForModel returns the skills that the model may choose by itself. The others are only commands.
func ForModel(skills []Skill) []Skill {
	return slices.DeleteFunc(slices.Clone(skills), func(s Skill) bool { return s.userOnly() })
}

// UserFolders returns the folders of the user's own skills, whose scripts commands may run.
func UserFolders(skills []Skill) (folders []string) {
	for _, s := range skills {
		if s.in.bounds == nil {
			folders = append(folders, s.dir)
		}
	}
	return folders
}

func (s Skill) userOnly() bool { return isTrue(s.header["disable-model-invocation"]) }

func isTrue(value string) bool {
	return slices.Contains([]string{"true", "yes", "on"}, strings.ToLower(value))
}

type skillInput struct {
	Name string `json:"name"`
	File string `json:"file"`
	Part int    `json:"part"`
}

// SkillTool returns the tool that loads one of skills.
func SkillTool(skills []Skill) tool.Tool {
	spec := tool.Spec{
		Name: SkillToolName, Description: "Load a skill's instructions, or a file that they mention.",
		Schema: json.RawMessage(`{"type":"object","properties":{"name":{"type":"string"},"file":{"type":"string"},` +
			`"part":{"type":"integer"}},"required":["name"]}`),
	}
	return tool.New(spec, func(_ context.Context, _ *tool.Env, in skillInput) (*tool.Action, error) {
		at := slices.IndexFunc(skills, func(s Skill) bool { return strings.EqualFold(s.Name, in.Name) })
		if at < 0 {
			return nil, fmt.Errorf("there is no skill %q; the system prompt lists them", in.Name)
		}
		run := func(context.Context, effect.Permit, io.Writer) (tool.Result, error) {
			whole, err := skills[at].load(in.File)
			if err != nil {
				return tool.Result{}, err
			}
			return part(whole, max(in.Part, 1))
		}
		return &tool.Action{Title: strings.TrimSpace(in.Name + " " + in.File), Kind: tool.Read, Run: run}, nil
	})
}

var errUserOnly = errors.New("only the user can start that skill, by typing its name after a slash")

// load returns the skill's instructions, or a file that they name.
func (s Skill) load(file string) (string, error) {
	path := filepath.Join(s.dir, file)
	if filepath.IsAbs(file) {
		path = filepath.Clean(file)
	}
	if file == "" && s.userOnly() {
		return "", errUserOnly
	}
	if file == "" {
		return s.body() + s.inventory(), nil
	}
	// The author's links may lead out of the folder of skills, but the model's own ".." may not.
	if disk.Within(s.in.dir, path) {
		body := s.in.read(path, MaxSkillBytes)
		if header, _ := frontMatter(body); (Skill{header: header}).userOnly() {
			return "", errUserOnly
		}
		if body != "" {
			return body, nil
		}
	}
	return "", fmt.Errorf("the skill %s has no file %q; for one of the workspace, use read_file.%s", s.Name, file, s.inventory())
}

func (s Skill) body() string {
	file, _ := s.in.readNamed(s.dir, "SKILL.md", MaxSkillBytes)
	_, body := frontMatter(file)
	return strings.NewReplacer("${CLAUDE_SKILL_DIR}", s.dir, "{baseDir}", s.dir).Replace(body)
}

func (s Skill) inventory() string {
	const most = 100
	return fmt.Sprintf("\n\n[In the folder of the skill %s, %s: %s]", s.Name, s.dir, strings.Join(s.in.tree(s.dir, most), ", "))
}

// part returns the nth part of a text that may be too long for one result.
func part(whole string, n int) (tool.Result, error) {
	for i := 1; whole != ""; i++ {
		page := text.Head(whole, MaxFileBytes)
		if end := strings.LastIndexByte(page, '\n'); end > 0 && len(page) < len(whole) {
			page = page[:end+1]
		}
		whole = whole[len(page):]
		switch {
		case i < n:
		case whole == "":
			return tool.Result{Text: page}, nil
		default:
			return tool.Result{Text: fmt.Sprintf("%s[There is more. Go on with part=%d.]", page, n+1)}, nil
		}
	}
	return tool.Result{}, fmt.Errorf("there is no part %d", n)
}
