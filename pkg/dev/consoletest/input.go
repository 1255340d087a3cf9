package consoletest

import (
	_ "embed"
	"encoding/json"
	"fmt"

	"github.com/go-rod/rod/lib/proto"
)

//go:embed find.js
var find string

// control waits for a control, and returns the value of a function of it once that is truthy.
func (p *Page) control(selector, name, function string) string {
	p.tb.Helper()
	return p.await(fmt.Sprintf("the control %q", name), fmt.Sprintf("(%s)((%s)(%s, %s))", function, find, quoted(selector), quoted(name)))
}

// Click clicks a button, a link or the like, once it is enabled, stands still, and has nothing over it.
func (p *Page) Click(name string) {
	p.tb.Helper()
	at := p.control("button, a, summary, [role=option], [type=checkbox]", name, `async (control) => {
		control.scrollIntoView({block: "nearest"});
		const middle = () => { const box = control.getBoundingClientRect(); return [box.x + box.width / 2, box.y + box.height / 2]; };
		const before = middle();
		await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
		const [x, y] = middle();
		if (!control.contains(document.elementFromPoint(x, y))) return void control.scrollIntoView({block: "center"});
		if (x !== before[0] || y !== before[1]) return undefined;
		window.missed = true;
		// If the page moves under the pointer after all, the click does nothing, and is made again.
		addEventListener("click", (event) => {
			window.missed = !control.contains(event.target);
			if (missed) event.preventDefault(), event.stopPropagation();
		}, {once: true, capture: true, signal: (window.clicking?.abort(), window.clicking = new AbortController()).signal});
		return {x, y};
	}`)
	var point proto.Point
	if err := json.Unmarshal([]byte(at), &point); err != nil {
		p.tb.Fatal(err)
	}
	for _, phase := range []proto.InputDispatchMouseEventType{"mousePressed", "mouseReleased"} {
		p.Do(proto.InputDispatchMouseEvent{Type: phase, X: point.X, Y: point.Y, Button: "left", ClickCount: 1})
	}
	if missed, _ := p.eval("window.clicking?.abort(), window.missed"); missed == "true" {
		p.Click(name)
	}
}

const fields = "input, textarea, select"

// Fill replaces the text of a field.
func (p *Page) Fill(label, text string) {
	p.tb.Helper()
	p.control(fields, label, "(field) => (field.focus(), field.select(), true)")
	p.Type(text)
}

// Type types text wherever the focus is.
func (p *Page) Type(text string) {
	p.tb.Helper()
	p.Do(proto.InputInsertText{Text: text})
}

// Holds waits until a field holds exactly a text.
func (p *Page) Holds(label, text string) {
	p.tb.Helper()
	p.control(fields, label, "(field) => field.value === "+quoted(text))
}

// Choose picks the option of a list whose words begin so.
func (p *Page) Choose(label, option string) {
	p.tb.Helper()
	p.control("select", label, `(list) => {
		list.value = [...list.options].find((option) => option.text.startsWith(`+quoted(option)+`)).value;
		return list.dispatchEvent(new Event("change", {bubbles: true}));
	}`)
}

// Press presses keys, each a character or one of Enter, Tab, Escape, ArrowUp, ArrowDown and ArrowLeft.
func (p *Page) Press(keys ...string) {
	p.tb.Helper()
	codes := map[string]int{"Enter": 13, "Tab": 9, "Escape": 27, "ArrowLeft": 37, "ArrowUp": 38, "ArrowDown": 40}
	for _, key := range keys {
		down := proto.InputDispatchKeyEvent{Type: "keyDown", Key: key, WindowsVirtualKeyCode: codes[key]}
		if key == "Enter" {
			down.Text = "\r"
		} else if codes[key] == 0 {
			down.Text = key
		}
		p.Do(down, proto.InputDispatchKeyEvent{Type: "keyUp", Key: key, WindowsVirtualKeyCode: codes[key]})
	}
}

// Attach chooses a file, as in the browser's picker.
func (p *Page) Attach(path string) {
	p.tb.Helper()
	var input proto.RuntimeEvaluateResult
	p.Ask(proto.RuntimeEvaluate{Expression: `document.querySelector("input[type=file]")`}, &input)
	p.Do(proto.DOMSetFileInputFiles{Files: []string{path}, ObjectID: input.Result.ObjectID})
}
