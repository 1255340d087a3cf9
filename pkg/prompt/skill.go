package prompt

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/palyra/palyra/pkg/text"
	"github.com/palyra/palyra/pkg/tool"
)

// Skill is a folder with a SKILL.md. The prompt has only its name and
// description; the model loads the rest when it wants it.
type Skill struct {
	Name, Description string
	dir               folder
}

// Skills finds the workspace's skills and the user's. The first of a name wins.
func Skills(workspace, configDir string) []Skill {
	var all []Skill
	for _, parent := range []folder{within(workspace, ".agents/skills"), within(workspace, ".claude/skills"), anywhere(filepath.Join(configDir, "skills"))} {
		for _, name := range parent.names() {
			file := readNamed(parent.join(name), "SKILL.md")
			fields, body := frontMatter(file)
			s := Skill{text.Line(cmp.Or(fields["name"], name), 64), text.Line(cmp.Or(fields["description"], body), 200), parent.join(name)}
			if file != "" && !slices.ContainsFunc(all, func(o Skill) bool { return o.Name == s.Name }) {
				all = append(all, s)
			}
		}
	}
	return all
}

type skillInput struct {
	Name string `json:"name"`
	File string `json:"file"`
}

// SkillTool returns the tool that loads one of skills.
func SkillTool(skills []Skill) tool.Tool {
	spec := tool.Spec{
		Name: "skill", Description: "Load a skill's instructions, or a file that they mention.",
		Schema: json.RawMessage(`{"type":"object","properties":{"name":{"type":"string"},"file":{"type":"string"}},"required":["name"]}`),
	}
	return tool.New(spec, func(_ context.Context, _ *tool.Env, in skillInput) (*tool.Action, error) {
		at := slices.IndexFunc(skills, func(s Skill) bool { return strings.EqualFold(s.Name, in.Name) })
		if at < 0 {
			return nil, fmt.Errorf("there is no skill %q; the system prompt lists them", in.Name)
		}
		return &tool.Action{Title: strings.TrimSpace(in.Name + " " + in.File), Kind: tool.Read,
			Run: func(context.Context, tool.Permit, io.Writer) (tool.Result, error) { return skills[at].load(in.File) }}, nil
	})
}

func (s Skill) load(file string) (tool.Result, error) {
	if file == "" {
		_, body := frontMatter(readNamed(s.dir, "SKILL.md"))
		return tool.Result{Text: fmt.Sprintf("%s\n\n[In the skill's folder, %s: %s]", body, s.dir, strings.Join(s.dir.names(), ", "))}, nil
	}
	body := readNamed(within(s.dir.String(), "."), file)
	if body == "" {
		return tool.Result{}, fmt.Errorf("the skill %s has no file %q", s.Name, file)
	}
	return tool.Result{Text: body}, nil
}
