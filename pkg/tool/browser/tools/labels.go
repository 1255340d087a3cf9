package tools

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"sync"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/tool/browser"
)

func pattern(source string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })
}

var (
	// controlLine matches an outline's line for something that has a ref: a sign if it is a change, a role, a name and the ref.
	controlLine = pattern(`^\s*([-+] )?([\w-]+) (?:("(?:[^"\\]|\\.)*") )?\[(\w*e\d+)\]`)
	paying      = pattern(`(?i)\b(pay|buy|purchase|donate|subscribe|(place|confirm|complete|submit)( (my|your|the))? (order|payment|booking)|` +
		`(order|book) now|(send|transfer) (money|funds)|(be)?zahlen|kaufen|payer|acheter|pagar|comprar|paga|acquista)\b`)
	cardField = pattern(`(?i)\b(card|cvc|cvv|iban|security code)\b`)
)

// A control is an element as the model was shown it.
type control struct{ role, name string }

// pays reports whether its name says that it takes a payment, or a card for one.
func (c control) pays() bool {
	if c.role == "textbox" || c.role == "spinbutton" {
		return cardField().MatchString(c.name)
	}
	return paying().MatchString(c.name)
}

// labels are the controls of a session's open page, by ref. Questions name them as a person sees them.
type labels struct {
	mu       sync.Mutex // guards controls
	controls map[string]control
}

// learn takes in an outline, a part of one, or its changes.
func (l *labels) learn(page *v1.BrowserPage) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.controls == nil || !page.ChangesOnly && page.Part <= 1 && page.Dialog == "" {
		l.controls = map[string]control{}
	}
	for line := range strings.Lines(page.Outline) {
		found := controlLine().FindStringSubmatch(line)
		switch {
		case found == nil:
		case found[1] == "- ":
			delete(l.controls, found[4])
		case len(l.controls) < browser.MaxOutlineLines:
			name, _ := strconv.Unquote(found[3]) // it may have none
			l.controls[found[4]] = control{role: found[2], name: text.Line(name, 80)}
		}
	}
}

// name returns what to call a target.
func (l *labels) name(target string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	c, known := l.controls[target]
	switch {
	case c.name != "":
		return "‘" + c.name + "’"
	case known:
		return "an unnamed " + c.role
	}
	return cmp.Or(target, "the page")
}

// pays reports whether acting on a target may pay. With a selector or with none, that could reach any control of the page.
func (l *labels) pays(target string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if c := l.controls[target]; c.name != "" {
		return c.pays()
	}
	for _, c := range l.controls {
		if c.pays() && c.role != "link" {
			return true
		}
	}
	return false
}
