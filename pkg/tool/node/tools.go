package node

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/tidwall/gjson"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/redact"
	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/tool"
)

// Tools returns a source that, while nodes are on, gives each of local the
// optional argument "node". It must come before the source of local itself.
func (h *Hub) Tools(local []tool.Tool) tool.Source {
	return tool.Source{Ready: func(context.Context, *tool.Env) []tool.Tool {
		if h.Settings().Listen == "" {
			return nil
		}
		all := make([]tool.Tool, len(local))
		for i, t := range local {
			all[i] = h.wrap(t)
		}
		return all
	}}
}

func (h *Hub) wrap(local tool.Tool) tool.Tool {
	const properties = `"properties":{`
	spec := local.Spec
	spec.Schema = bytes.Replace(spec.Schema, []byte(properties), []byte(properties+`"node":{"type":"string","description":"Run on the remote node with this name or label"},`), 1)
	return tool.Tool{Spec: spec, Prepare: func(ctx context.Context, env *tool.Env, input json.RawMessage) (*tool.Action, error) {
		var arguments map[string]json.RawMessage
		var name string
		if json.Unmarshal(input, &arguments) != nil || arguments["node"] == nil {
			return local.Prepare(ctx, env, input)
		}
		if json.Unmarshal(arguments["node"], &name) != nil {
			return nil, errors.New(`the argument "node" must be a string`)
		}
		delete(arguments, "node")
		input, err := json.Marshal(arguments)
		if err != nil {
			return nil, err
		}
		if name == "" {
			return local.Prepare(ctx, env, input)
		}
		return h.prepare(ctx, env, local, name, input)
	}}
}

func (h *Hub) prepare(ctx context.Context, env *tool.Env, local tool.Tool, name string, input json.RawMessage) (*tool.Action, error) {
	if redact.HasPlaceholder(string(input)) {
		return nil, errors.New("the call holds a placeholder for a secret, which a node would write over the real value; change only the text around it")
	}
	m, record, err := h.choose(ctx, env.Principal, name, local.Name)
	if err != nil {
		return nil, err
	}
	call := func() *v1.NodeCall {
		return &v1.NodeCall{Tool: local.Name, Input: string(input), SessionId: env.Session.Proto()}
	}
	var action *tool.Action
	if local.Name == "shell" {
		if given := gjson.ParseBytes(input); given.Get("job").Int() != 0 || given.Get("tty").Bool() || given.Get("workdir").Str != "" {
			return nil, errors.New("a command on a node takes no tty, job or workdir: pipe its input to it, and use cd")
		}
		// A command's effects are its own words, so no node is trusted to say which secrets it needs.
		if action, err = local.Prepare(ctx, env, input); err != nil {
			return nil, err
		}
		action.Effects.Command.Dir, action.Warm = "", nil
	} else {
		ask := call()
		ask.PrepareOnly = true
		preview := h.exchange(ctx, m, ask, io.Discard)
		if preview.Failed {
			return nil, errors.New(preview.Text)
		}
		e := preview.Effects
		action = &tool.Action{
			Title: e.GetTitle(), Kind: tool.Kind(e.GetKind()), Diffs: result(preview).Diffs,
			Effects: effect.Effects{Reads: e.GetReads(), Writes: e.GetWrites(), Internal: e.GetOther()},
		}
	}
	action.Title, action.Effects.Node = record.Name+": "+action.Title, record.Name
	action.Run = func(ctx context.Context, permit effect.Permit, out io.Writer) (tool.Result, error) {
		run := call()
		run.Secrets = permit.Secrets
		return result(h.exchange(ctx, m, run, out)), nil
	}
	return action, nil
}

func result(r *v1.NodeResult) tool.Result {
	result := tool.Result{Text: r.Text, Failed: r.Failed}
	if r.ExitCode != nil {
		result.ExitCode = new(int(*r.ExitCode))
	}
	for _, d := range r.Diffs {
		result.Diffs = append(result.Diffs, tool.Diff{Path: d.Path, Unified: d.Unified, Added: int(d.Added), Removed: int(d.Removed), Created: d.Created})
	}
	for _, image := range r.Images {
		result.Images = append(result.Images, tool.Image{MediaType: image.MediaType, Data: image.Data})
	}
	return result
}
