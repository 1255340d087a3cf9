package mcpclient

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/tool"
)

// prompt is a server's prompt, which people call as /SERVER:NAME.
type prompt struct {
	Name        string     `json:"name"`
	Description string     `json:"description"`
	Arguments   []argument `json:"arguments"`
}

type argument struct {
	Name     string `json:"name"`
	Required bool   `json:"required"`
}

func (s *server) describePrompt(p *sdk.Prompt) prompt {
	found := prompt{Name: p.Name, Description: text.Line(s.shown(cmp.Or(p.Description, p.Title, p.Name)), 200)}
	for _, a := range p.Arguments {
		if a != nil {
			found.Arguments = append(found.Arguments, argument{a.Name, a.Required})
		}
	}
	return found
}

func (s *server) command(p prompt) string {
	return s.name + ":" + strings.Join(strings.Fields(text.Line(p.Name, 100)), "-")
}

func (p prompt) hint() string {
	var names []string
	for _, a := range p.Arguments {
		names = append(names, a.Name)
	}
	return text.Line(strings.Join(names, " "), 200)
}

// Commands returns the prompts of the servers in config.toml, as they were when each last ran.
func (p *Pool) Commands(ctx context.Context) (all []*v1.PromptCommand) {
	for _, s := range p.usable(ctx, "") {
		for _, found := range s.extrasNow().Prompts {
			all = append(all, &v1.PromptCommand{Name: s.command(found), Description: found.Description, Hint: found.hint()})
		}
	}
	return all
}

// Expand returns what the model is told with a prompt that calls a server's, and "" for any other.
func (p *Pool) Expand(ctx context.Context, env *tool.Env, typed string) (string, error) {
	line, isCommand := strings.CutPrefix(typed, "/")
	if !isCommand || strings.TrimSpace(line) == "" {
		return "", nil
	}
	name := strings.Fields(line)[0]
	for _, s := range p.usable(ctx, env.Session) {
		if !strings.HasPrefix(strings.ToLower(name), strings.ToLower(s.name)+":") {
			continue
		}
		meet(ctx, []*server{s})
		for _, found := range s.extrasNow().Prompts {
			if strings.EqualFold(s.command(found), name) {
				return s.expand(ctx, found, strings.TrimSpace(strings.TrimPrefix(line, name)))
			}
		}
		return "", fault.Invalid("the MCP server %s has no prompt /%s; `palyra mcp check %[1]s` lists its prompts", s.name, text.Line(name, 100))
	}
	return "", nil
}

func (s *server) expand(ctx context.Context, p prompt, typed string) (string, error) {
	values := p.bind(typed)
	for _, a := range p.Arguments {
		if a.Required && values[a.Name] == "" {
			return "", fault.Invalid("/%s needs its argument %s; it takes %s, in that order or as NAME=VALUE", s.command(p), text.Line(a.Name, 100), p.hint())
		}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, StartTimeout, fault.State("the MCP server %s did not answer within %s (StartTimeout)", s.name, StartTimeout))
	defer cancel()
	got, err := s.call(ctx, func(ctx context.Context, session *sdk.ClientSession) (tool.Result, error) {
		res, err := session.GetPrompt(ctx, &sdk.GetPromptParams{Name: p.Name, Arguments: values})
		if err != nil {
			return tool.Result{}, err
		}
		var shown showing
		for _, m := range res.Messages {
			if m != nil && m.Role != "user" {
				shown.parts = append(shown.parts, "[As the assistant's words:]")
			}
			if m != nil {
				shown.add(m.Content)
			}
		}
		return shown.result(), nil
	})
	if err != nil {
		return "", err
	} else if got.Failed {
		return "", fault.State("%s", s.shown(got.Text))
	}
	if len(got.Images) > 0 {
		got.Text += "\n[Its images are left out.]"
	}
	return fmt.Sprintf("The user's prompt calls /%s, for which the MCP server %s gives:\n\n%s", s.command(p), s.name, text.Clip(got.Text, MaxPromptBytes)), nil
}

// bind takes NAME=VALUE for what it says, and gives other words to the arguments that are left, in order.
// The last of those takes the rest, with its lines and quotes.
func (p prompt) bind(typed string) map[string]string {
	values := map[string]string{}
	var loose []string
	for _, word := range wordPattern().FindAllString(typed, -1) {
		name, value, named := strings.Cut(strings.TrimSpace(word), "=")
		if named && slices.ContainsFunc(p.Arguments, func(a argument) bool { return a.Name == name }) {
			values[name] = unquoted(value)
		} else {
			loose = append(loose, word)
		}
	}
	left := slices.DeleteFunc(slices.Clone(p.Arguments), func(a argument) bool { _, given := values[a.Name]; return given })
	for i, a := range left[:min(len(left), len(loose))] {
		if values[a.Name] = unquoted(loose[i]); i == len(left)-1 && i < len(loose)-1 {
			values[a.Name] = strings.TrimSpace(strings.Join(loose[i:], ""))
		}
	}
	return values
}

// wordPattern matches a word, or words in double quotes, with the space before it. A phone's keyboard curls the quotes.
var wordPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\s*(?:(?:[^\s="]+=)?["“„][^"“”]*["“”](?:\s|$)|\S+)`)
})

func unquoted(word string) string {
	letters := []rune(strings.TrimSpace(word))
	if last := len(letters) - 1; last > 0 && strings.ContainsRune(`"“„`, letters[0]) && strings.ContainsRune(`"“”`, letters[last]) {
		letters = letters[1:last]
	}
	return string(letters)
}
