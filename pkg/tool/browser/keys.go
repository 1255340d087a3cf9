package browser

import (
	"strings"
	"unicode/utf8"

	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/proto"

	"github.com/palyra/palyra/pkg/base/fault"
)

var modifiers = map[string]int{
	"alt":     input.ModifierAlt,
	"control": input.ModifierControl,
	"ctrl":    input.ModifierControl,
	"meta":    input.ModifierMeta,
	"cmd":     input.ModifierMeta,
	"shift":   input.ModifierShift,
}

// namedKeys are pressed by their code, such as "ArrowDown". rod has no way to look one up.
var namedKeys = []input.Key{
	input.Backspace, input.Tab, input.Enter, input.Escape, input.Space, input.Insert, input.Delete,
	input.PageUp, input.PageDown, input.Home, input.End,
	input.ArrowLeft, input.ArrowUp, input.ArrowRight, input.ArrowDown,
	input.F1, input.F2, input.F3, input.F4, input.F5, input.F6,
	input.F7, input.F8, input.F9, input.F10, input.F11, input.F12,
}

// parseKey turns a key such as "Enter" or "Control+a" into its key-down event.
func parseKey(chord string) (*proto.InputDispatchKeyEvent, error) {
	name := chord
	held := 0
	for {
		first, rest, _ := strings.Cut(name, "+")
		modifier := modifiers[strings.ToLower(first)]
		if modifier == 0 || rest == "" {
			break
		}
		held |= modifier
		name = rest
	}
	e := keyDown(name, held)
	if e == nil {
		return nil, fault.Invalid("%.40q is not a key; give one character or a name such as Enter, Tab, Escape or "+
			"ArrowDown, after any modifiers, as in Control+a", chord)
	}
	if held&^input.ModifierShift != 0 { // a shortcut types nothing
		e.Text = ""
		e.UnmodifiedText = ""
	}
	return e, nil
}

// keyDown returns nil for a name that is no key.
func keyDown(name string, held int) *proto.InputDispatchKeyEvent {
	const down = proto.InputDispatchKeyEventTypeKeyDown
	for _, key := range namedKeys {
		if strings.EqualFold(key.Info().Code, name) {
			return key.Encode(down, held)
		}
	}
	if utf8.RuneCountInString(name) != 1 {
		return nil
	}
	if held&input.ModifierShift != 0 {
		name = strings.ToUpper(name)
	}
	if ' ' <= name[0] && name[0] <= '~' {
		return input.Key(name[0]).Encode(down, held)
	}
	// rod's tables are of a US keyboard, and it panics at any other character.
	return &proto.InputDispatchKeyEvent{Type: down, Key: name, Text: name, Modifiers: held}
}

func (c *call) press(chord string) error {
	e, err := parseKey(chord)
	if err == nil {
		err = e.Call(c.top())
	}
	if err != nil {
		return err
	}
	e.Type = proto.InputDispatchKeyEventTypeKeyUp
	e.Text = ""
	e.Commands = nil
	return e.Call(c.top())
}
