package agent

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/store/tomlfile"
)

type field struct {
	name  string
	set   bool
	value tomlfile.Literal
}

func fieldsOf(a *v1.AgentRecord) []field {
	text := func(name, v string) field { return field{name, v != "", tomlfile.String(v)} }
	list := func(name string, v []string) field { return field{name, len(v) > 0, tomlfile.Strings(v)} }
	number := func(name string, v float64) field {
		return field{name, v != 0, tomlfile.Literal(strconv.FormatFloat(v, 'f', -1, 64))}
	}
	b := a.GetBudget()
	return []field{
		text("name", a.GetName()), text("instructions", a.GetInstructions()), text("model", a.GetModel()),
		list("workspace_roots", a.GetWorkspaceRoots()), list("tools", a.GetTools()),
		{"approval_mode", a.GetApprovalMode() != 0, tomlfile.String(ModeWord(a.GetApprovalMode()))},
		number("budget.run_tokens", float64(b.GetRunTokens())), number("budget.run_usd", b.GetRunUsd()),
		number("budget.day_tokens", float64(b.GetDayTokens())), number("budget.day_usd", b.GetDayUsd()),
	}
}

// write sets the named fields, or with no names those that have a value.
func write(d *tomlfile.Document, key string, a *v1.AgentRecord, names []string) error {
	fields := fieldsOf(a)
	for _, name := range names {
		if !slices.ContainsFunc(fields, func(f field) bool { return f.name == name }) {
			return fault.Invalid("an agent has no field %q to set; use names such as model or budget.run_usd", name)
		}
	}
	for _, f := range fields {
		path := append([]string{"agents", key}, strings.Split(f.name, ".")...)
		switch named := slices.Contains(names, f.name); {
		case f.set && (named || len(names) == 0):
			d.Set(path, f.value)
		case named:
			d.Delete(path)
		}
	}
	return nil
}

// Create adds an agent. With no key given, its name gives one.
func (r *Registry) Create(a *v1.AgentRecord) (*v1.AgentRecord, error) {
	if a.GetKey() == "" && strings.TrimSpace(a.GetName()) == "" {
		return nil, fault.Invalid("give the agent a name")
	}
	id := cmp.Or(ids.Of(a.Id), ids.New())
	key := cmp.Or(a.Key, slug(a.Name), string(id))
	err := r.file.Edit(func(d *tomlfile.Document) error {
		f, err := tomlfile.Decode(d, check)
		if err != nil {
			return err
		}
		for _, name := range []string{key, a.Name} {
			if other := f.find(name); other != nil {
				if _, inFile := f.Agents[other.Key]; inFile {
					return fault.Exists("the agent %q exists already; update it, or choose another name", name)
				}
			}
		}
		d.Set([]string{"agents", key, "id"}, tomlfile.String(string(id)))
		if a.Default {
			d.Set([]string{"default"}, tomlfile.String(key))
		}
		return write(d, key, a, nil)
	})
	if err != nil {
		return nil, err
	}
	return r.Get(key)
}

func slug(name string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !tomlfile.IsBare(string(r)) }), "-")
}

// Update changes an agent's fields, as write does.
func (r *Registry) Update(name string, values *v1.AgentRecord, fields []string) (*v1.AgentRecord, error) {
	return r.edit(name, func(d *tomlfile.Document, a *v1.AgentRecord) error { return write(d, a.Key, values, fields) })
}

// SetDefault makes an agent the default.
func (r *Registry) SetDefault(name string) (*v1.AgentRecord, error) {
	return r.edit(name, func(d *tomlfile.Document, a *v1.AgentRecord) error {
		d.Set([]string{"default"}, tomlfile.String(a.Key))
		return nil
	})
}

func (r *Registry) edit(name string, change func(*tomlfile.Document, *v1.AgentRecord) error) (*v1.AgentRecord, error) {
	a, err := r.Get(name)
	if err == nil {
		_, inFile := r.file.Get().Agents[a.Key]
		err = r.file.Edit(func(d *tomlfile.Document) error {
			if !inFile && helpers[a.Key].Instructions != "" {
				_ = write(d, a.Key, a, nil) // its table starts as it is built in; only a field's name can be wrong
			}
			return change(d, a)
		})
	}
	if err != nil {
		return nil, err
	}
	return r.Get(a.Key)
}

// Delete removes an agent. Its bindings stay, and stop their sessions until a person removes them.
func (r *Registry) Delete(name string) error {
	a, err := r.Get(name)
	if err != nil {
		return err
	}
	return r.file.Edit(func(d *tomlfile.Document) error {
		if a.Default {
			d.Delete([]string{"default"})
		}
		if !d.Delete([]string{"agents", a.Key}) {
			return fault.State("the agent %s is built in, and cannot be deleted", a.Key)
		}
		return nil
	})
}
