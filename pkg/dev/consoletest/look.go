package consoletest

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/go-rod/rod/lib/proto"

	pt "github.com/palyra/palyra/pkg/dev/palyratest"
)

// SetDark sets the system's theme.
func (p *Page) SetDark(dark bool) {
	p.tb.Helper()
	p.Do(proto.EmulationSetEmulatedMedia{Features: []*proto.EmulationMediaFeature{
		{Name: "prefers-color-scheme", Value: themeOf(dark)}, {Name: "prefers-reduced-motion", Value: "reduce"},
	}})
}

func themeOf(dark bool) string {
	if dark {
		return "dark"
	}
	return "light"
}

// Screenshot returns the window as a PNG.
func (p *Page) Screenshot() []byte {
	p.tb.Helper()
	p.Eval("document.fonts.ready.then(() => true)")
	var shot proto.PageCaptureScreenshotResult
	p.Ask(proto.PageCaptureScreenshot{}, &shot)
	return shot.Data
}

// Look fails the test if axe finds something serious, or the screen is wider than the window. It looks at a
// phone in the dark theme and a desk in the light one. With PALYRA_TEST_SHOTS set it looks at
// each in both, and saves screenshots in that folder.
func (p *Page) Look(screen string) {
	p.tb.Helper()
	folder := os.Getenv("PALYRA_TEST_SHOTS")
	themes := []bool{p.Touch}
	if folder != "" {
		themes = append(themes, !p.Touch)
	}
	for _, dark := range themes {
		p.SetDark(dark)
		p.Await("document.documentElement.dataset.theme === " + quoted(themeOf(dark)))
		name := fmt.Sprintf("%s-%s-%s", screen, p.Name, themeOf(dark))
		if folder != "" {
			if err := os.WriteFile(filepath.Join(folder, name+".png"), p.Screenshot(), 0o644); err != nil {
				p.tb.Fatal(err)
			}
		}
		wide := `[...document.querySelectorAll("html, .shell, .scroller, dialog")].some((box) => box.scrollWidth > box.clientWidth + 1)`
		if p.Eval(wide) == "true" {
			p.tb.Errorf("%s is wider than its window", name)
		}
		if found := p.audit(); found != "" {
			p.tb.Errorf("axe finds in %s:\n%s", name, found)
		}
	}
}

// NeedAxe returns the source of axe, or skips a test that cannot Look without it.
func NeedAxe(tb testing.TB) string {
	tb.Helper()
	source, err := os.ReadFile(filepath.Join(pt.Root(), "pkg/server/console/web/node_modules/axe-core/axe.min.js"))
	pt.Need(tb, err == nil, "axe, which `task console` installs")
	return string(source)
}

func (p *Page) audit() string {
	p.tb.Helper()
	if p.Eval(`typeof axe`) == "undefined" {
		p.Eval(NeedAxe(p.tb) + "\n;true")
	}
	return p.Eval(`axe.run({resultTypes: ["violations"], preload: false}).then(({violations}) => violations
		.filter(({impact}) => impact === "serious" || impact === "critical")
		.flatMap(({id, nodes}) => nodes.slice(0, 3).map((node) => id + ": " + node.html.slice(0, 200) + "\n" + node.failureSummary)).join("\n"))`)
}

// Top returns how far down the window the first of some elements with a text is, once it stands still.
func (p *Page) Top(selector, text string) float64 {
	p.tb.Helper()
	top, err := strconv.ParseFloat(p.await(fmt.Sprintf("%q to stand still", text), `(async (it) => {
		const before = it.getBoundingClientRect().top;
		for (let frames = 0; frames < 3; frames++) await new Promise(requestAnimationFrame);
		return it.isConnected && it.getBoundingClientRect().top === before && before.toFixed(1);
	})(`+Holding(selector, text)+`)`), 64)
	if err != nil {
		p.tb.Fatal(err)
	}
	return top
}

// Holding returns JavaScript for the first of some elements that holds a text.
func Holding(selector, text string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%s)].find((it) => it.textContent.includes(%s))`, quoted(selector), quoted(text))
}
