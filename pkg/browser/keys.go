package browser

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-rod/rod/lib/proto"

	"github.com/palyra/palyra/pkg/fault"
)

// The bits of the modifier keys, as the protocol has them.
const (
	alt = 1 << iota
	control
	meta
	shift
)

// parseKey turns a key such as "Enter" or "Control+a" into its key-down event.
func parseKey(chord string) (proto.InputDispatchKeyEvent, error) {
	e, name := proto.InputDispatchKeyEvent{Type: proto.InputDispatchKeyEventTypeKeyDown}, chord
	modifiers := map[string]int{"alt": alt, "control": control, "ctrl": control, "meta": meta, "cmd": meta, "shift": shift}
	for {
		first, rest, _ := strings.Cut(name, "+")
		if modifiers[strings.ToLower(first)] == 0 || rest == "" {
			break
		}
		e.Modifiers, name = e.Modifiers|modifiers[strings.ToLower(first)], rest
	}
	codes := map[string]int{
		"Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27, "Space": 32, "PageUp": 33, "PageDown": 34, "End": 35, "Home": 36,
		"ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40, "Insert": 45, "Delete": 46,
	}
	for n := 1; n <= 12; n++ {
		codes["F"+strconv.Itoa(n)] = 111 + n
	}
	for known, code := range codes {
		if strings.EqualFold(known, name) {
			e.Key, e.Code, e.WindowsVirtualKeyCode = known, known, code
		}
	}
	switch r, _ := utf8.DecodeRuneInString(name); {
	case e.Key == "Enter":
		e.Text = "\r"
	case e.Key == "Space":
		e.Key, e.Text = " ", " "
	case e.Key != "":
	case utf8.RuneCountInString(name) != 1:
		return e, fault.Invalid("%.40q is not a key; give one character or a name such as Enter, Tab, Escape or ArrowDown, after any modifiers, as in Control+a", chord)
	default:
		if e.Modifiers&shift != 0 {
			name = strings.ToUpper(name)
		}
		e.Key, e.Text = name, name
		if upper := unicode.ToUpper(r); upper >= 'A' && upper <= 'Z' {
			e.Code, e.WindowsVirtualKeyCode = "Key"+string(upper), int(upper)
		} else if r >= '0' && r <= '9' {
			e.Code, e.WindowsVirtualKeyCode = "Digit"+name, int(r)
		}
	}
	if e.Modifiers&^shift != 0 {
		e.Text = ""
	}
	return e, nil
}

func (c *call) press(chord string) error {
	e, err := parseKey(chord)
	if err == nil {
		err = e.Call(c.top())
	}
	if err != nil {
		return err
	}
	e.Type, e.Text = proto.InputDispatchKeyEventTypeKeyUp, ""
	return e.Call(c.top())
}
