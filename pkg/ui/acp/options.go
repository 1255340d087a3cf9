package acp

import (
	"cmp"
	"context"
	"slices"

	sdk "github.com/coder/acp-go-sdk"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/ui/chat"
)

// The ids of the config options, which are also the chat commands that set them.
const (
	modeOption  = "mode"
	modelOption = "model"
)

// options is a session's settings. modes repeats one for editors that predate config options.
type options struct {
	config []sdk.SessionConfigOption
	modes  *sdk.SessionModeState
}

func (s *session) options(ctx context.Context) (options, error) {
	c := s.plainChat()
	mode, _, _ := chat.Parse("/" + modeOption)
	choices, err := mode.Choices(&c, ctx)
	if err != nil {
		return options{}, err
	}
	o := options{modes: &sdk.SessionModeState{}}
	var values sdk.SessionConfigSelectOptionsUngrouped
	for _, choice := range choices {
		values = append(values, sdk.SessionConfigSelectOption{Value: sdk.SessionConfigValueId(choice.Args), Name: choice.Name, Description: &choice.Detail})
		o.modes.AvailableModes = append(o.modes.AvailableModes, sdk.SessionMode{Id: sdk.SessionModeId(choice.Args), Name: choice.Name, Description: &choice.Detail})
		if choice.Current {
			o.modes.CurrentModeId = sdk.SessionModeId(choice.Args)
		}
	}
	o.config = append(o.config, selector(modeOption, "Approvals", string(o.modes.CurrentModeId), values))
	current, values, err := s.models(ctx, &c)
	if len(values) > 0 {
		o.config = append(o.config, selector(modelOption, "Model", current, values))
	}
	return o, err
}

// models returns the session's model, and it with the others that are ready.
func (s *session) models(ctx context.Context, c *chat.Chat) (current string, values sdk.SessionConfigSelectOptionsUngrouped, _ error) {
	now, err := c.Setting(ctx)
	if err != nil {
		return "", nil, err
	}
	all, err := s.client.Gateway().ListModels(ctx, &v1.ListModelsRequest{Caller: s.client.Caller, PageSize: chat.MaxListed})
	current = now.Model
	var names []string
	for _, m := range all.GetModels() {
		if m.Default {
			current = cmp.Or(current, m.Name)
		}
		if m.Ready {
			names = append(names, m.Name)
		}
	}
	if current == "" {
		return "", nil, err
	}
	if !slices.Contains(names, current) {
		names = slices.Insert(names, 0, current)
	}
	for _, name := range names {
		values = append(values, sdk.SessionConfigSelectOption{Value: sdk.SessionConfigValueId(name), Name: name})
	}
	return current, values, err
}

func selector(id, name, current string, values sdk.SessionConfigSelectOptionsUngrouped) sdk.SessionConfigOption {
	option := sdk.NewSessionConfigOptionSelect(sdk.SessionConfigValueId(current), sdk.SessionConfigSelectOptions{Ungrouped: &values})
	option.Select.Id, option.Select.Name, option.Select.Category = sdk.SessionConfigId(id), name, new(sdk.SessionConfigOptionCategory(id))
	return option
}

// set changes an option of the session, and returns them all.
func (a *agent) set(ctx context.Context, id sdk.SessionId, option, value string) (*session, options, error) {
	s, err := a.session(id)
	if err != nil {
		return nil, options{}, err
	}
	if option != modeOption && option != modelOption || value == "" {
		return nil, options{}, refusal(fault.Invalid("the options are mode and model, and each needs a value"))
	}
	c := s.plainChat()
	cmd, _, _ := chat.Parse("/" + option)
	if _, err := c.Do(ctx, cmd, value); err != nil {
		return nil, options{}, refusal(err)
	}
	now, err := s.options(ctx)
	return s, now, refusal(err)
}

// SetSessionConfigOption sets the mode or the model.
func (a *agent) SetSessionConfigOption(ctx context.Context, req sdk.SetSessionConfigOptionRequest) (sdk.SetSessionConfigOptionResponse, error) {
	v := req.ValueId
	if v == nil {
		return sdk.SetSessionConfigOptionResponse{}, refusal(fault.Invalid("no option is a switch; give mode or model one of its values"))
	}
	s, now, err := a.set(ctx, v.SessionId, string(v.ConfigId), string(v.Value))
	if err == nil && v.ConfigId == modeOption {
		s.send(now.modeUpdate())
	}
	return sdk.SetSessionConfigOptionResponse{ConfigOptions: now.config}, err
}

// SetSessionMode sets the mode.
func (a *agent) SetSessionMode(ctx context.Context, req sdk.SetSessionModeRequest) (sdk.SetSessionModeResponse, error) {
	s, now, err := a.set(ctx, req.SessionId, modeOption, string(req.ModeId))
	if err == nil {
		s.send(now.configUpdate())
	}
	return sdk.SetSessionModeResponse{}, err
}

// sendOptions tells the editor of options that changed without its doing.
func (s *session) sendOptions(ctx context.Context) {
	if now, err := s.options(ctx); err == nil {
		s.send(now.configUpdate(), now.modeUpdate())
	}
}

func (o options) modeUpdate() sdk.SessionUpdate {
	return sdk.SessionUpdate{CurrentModeUpdate: &sdk.SessionCurrentModeUpdate{CurrentModeId: o.modes.CurrentModeId}}
}

func (o options) configUpdate() sdk.SessionUpdate {
	return sdk.SessionUpdate{ConfigOptionUpdate: &sdk.SessionConfigOptionUpdate{ConfigOptions: o.config}}
}

// sendCommands lists the chat commands that work in an editor, the repository's own among them.
func (s *session) sendCommands() {
	ctx, cancel := context.WithTimeout(s.open, patience)
	defer cancel()
	place := s.plainChat()
	own, _ := place.Own(ctx) // they work without being listed
	var all []sdk.AvailableCommand
	for _, c := range append(chat.Portable(), own...) {
		command := sdk.AvailableCommand{Name: c.Name, Description: c.Description}
		if c.Hint != "" {
			command.Input = &sdk.AvailableCommandInput{Unstructured: &sdk.UnstructuredCommandInput{Hint: c.Hint}}
		}
		all = append(all, command)
	}
	s.send(sdk.SessionUpdate{AvailableCommandsUpdate: &sdk.SessionAvailableCommandsUpdate{AvailableCommands: all}})
}
