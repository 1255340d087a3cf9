package consoletest

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-rod/rod/lib/proto"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/tool/browser/chromium"
)

// Size is a kind of screen.
type Size struct {
	Name          string
	Width, Height int
	Touch         bool
	// Scale is the pixels of a screenshot for each of the page's. Zero is one.
	Scale float64
}

// The sizes that the console is made for.
var (
	Phone = Size{Name: "phone", Width: 390, Height: 800, Touch: true}
	Desk  = Size{Name: "desk", Width: 1360, Height: 860}
)

// Page is a window. It closes with its test, which fails if a script of the page has thrown an error.
type Page struct {
	Size
	tb      testing.TB
	session proto.TargetSessionID

	mu       sync.Mutex
	thrown   []string
	requests []string
}

// Open signs a new window in to a home's console.
func Open(tb testing.TB, h *pt.Home, size Size) *Page {
	tb.Helper()
	p := Blank(tb, size)
	p.SignIn(h)
	return p
}

// SignIn opens a fresh link, and waits for Home.
func (p *Page) SignIn(h *pt.Home) {
	p.tb.Helper()
	p.Visit(pt.Get[v1.CreateConsoleLinkResponse](h, "console").Url)
	p.Await(`document.title.endsWith("Home · Palyra")`)
}

// Blank returns a new window.
func Blank(tb testing.TB, size Size) *Page {
	tb.Helper()
	Need(tb)
	return window(tb, size, "")
}

// Stranger returns a window of what might be another browser: it shares no storage and no cache.
func Stranger(tb testing.TB, size Size) *Page {
	tb.Helper()
	Need(tb)
	var made proto.TargetCreateBrowserContextResult
	if err := call("", proto.TargetCreateBrowserContext{}, &made); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = call("", proto.TargetDisposeBrowserContext(made), nil) })
	return window(tb, size, made.BrowserContextID)
}

func window(tb testing.TB, size Size, in proto.BrowserBrowserContextID) *Page {
	tb.Helper()
	var made proto.TargetCreateTargetResult
	if err := call("", proto.TargetCreateTarget{URL: "about:blank", NewWindow: true, BrowserContextID: in}, &made); err != nil {
		tb.Fatal(err)
	}
	p := attach(tb, func(target *proto.TargetTargetInfo) bool { return target.TargetID == made.TargetID })
	p.Size = size
	shared.pages.Store(p.session, p)
	tb.Cleanup(func() {
		_ = call("", proto.TargetCloseTarget(made), nil)
		shared.pages.Delete(p.session)
		p.mu.Lock()
		defer p.mu.Unlock()
		if len(p.thrown) > 0 {
			tb.Errorf("the page's scripts threw:\n%s", strings.Join(p.thrown, "\n"))
		}
	})
	p.Do(proto.RuntimeEnable{}, proto.PageEnable{}, proto.NetworkEnable{}, proto.EmulationSetFocusEmulationEnabled{Enabled: true},
		proto.EmulationSetDeviceMetricsOverride{Width: size.Width, Height: size.Height, DeviceScaleFactor: max(1, size.Scale), Mobile: size.Touch},
		proto.EmulationSetTouchEmulationEnabled{Enabled: size.Touch})
	p.SetDark(false)
	return p
}

func (p *Page) note(e chromium.Event) {
	var params struct {
		Request          struct{ URL string }
		ExceptionDetails struct{ Exception struct{ Description string } }
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case e.Method == "Network.requestWillBeSent" && json.Unmarshal(e.Params, &params) == nil:
		p.requests = append(p.requests, params.Request.URL)
	case e.Method == "Runtime.exceptionThrown" && json.Unmarshal(e.Params, &params) == nil:
		p.thrown = append(p.thrown, params.ExceptionDetails.Exception.Description)
	}
}

// Requests returns every URL that the page has tried to load, those that its policy refused too.
func (p *Page) Requests() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}

// Do sends requests of the DevTools protocol to the page.
func (p *Page) Do(requests ...proto.Request) {
	p.tb.Helper()
	for _, request := range requests {
		p.Ask(request, nil)
	}
}

// Ask sends one, and decodes its result.
func (p *Page) Ask(request proto.Request, result any) {
	p.tb.Helper()
	if err := call(p.session, request, result); err != nil {
		p.tb.Fatalf("%s: %v", request.ProtoReq(), err)
	}
}

// Visit loads a URL, in a new document even if only the fragment differs.
func (p *Page) Visit(url string) {
	p.tb.Helper()
	p.Do(proto.PageNavigate{URL: "about:blank"}, proto.PageNavigate{URL: url})
	p.Await(`location.href !== "about:blank" && document.readyState === "complete"`)
}

// Reload loads the page again.
func (p *Page) Reload() {
	p.tb.Helper()
	p.Visit(p.Eval("location.href"))
}

// Go changes the console's route, as a link does.
func (p *Page) Go(route string) {
	p.tb.Helper()
	p.Eval("location.hash = " + quoted(route))
}

// Worker returns the console's service worker, in which Eval works.
func (p *Page) Worker() *Page {
	p.tb.Helper()
	script := p.Eval("navigator.serviceWorker.ready.then((it) => it.active.scriptURL)")
	return attach(p.tb, func(target *proto.TargetTargetInfo) bool { return target.URL == script })
}

// Eval runs JavaScript, waits for it if it is a promise, and returns its value: a string as it is, and else as JSON.
func (p *Page) Eval(script string) string {
	p.tb.Helper()
	value, err := p.eval(script)
	if err != nil {
		p.tb.Fatalf("%.300s: %v", script, err)
	}
	return value
}

func (p *Page) eval(script string) (string, error) {
	var res struct {
		Result           struct{ Value json.RawMessage }
		ExceptionDetails *struct{ Exception struct{ Description string } }
	}
	if err := call(p.session, proto.RuntimeEvaluate{Expression: script, AwaitPromise: true, ReturnByValue: true}, &res); err != nil {
		return "", err
	}
	if res.ExceptionDetails != nil {
		return "", errors.New(res.ExceptionDetails.Exception.Description)
	}
	text := string(res.Result.Value)
	_ = json.Unmarshal(res.Result.Value, &text)
	return text, nil
}

// Await waits until an expression is truthy, and returns its value.
func (p *Page) Await(script string) string {
	p.tb.Helper()
	return p.await(script, script)
}

func (p *Page) await(what, script string) string {
	p.tb.Helper()
	for began := time.Now(); ; time.Sleep(10*time.Millisecond + time.Since(began)/20) {
		value, err := p.eval(script)
		if err == nil && !slices.Contains([]string{"", "false", "null", "0"}, value) {
			return value
		}
		if time.Since(began) > pt.Patience {
			p.tb.Fatalf("gave up waiting for %s (%v); the page says:\n%.4000s", what, err, p.Text())
		}
	}
}

// Text returns what the page shows.
func (p *Page) Text() string {
	text, _ := p.eval("document.body.innerText")
	return text
}

// See waits until the page shows each of some texts.
func (p *Page) See(texts ...string) {
	p.tb.Helper()
	for _, text := range texts {
		p.await(fmt.Sprintf("%q", text), "document.body.innerText.includes("+quoted(text)+")")
	}
}

// Gone waits until it no longer shows one.
func (p *Page) Gone(text string) {
	p.tb.Helper()
	p.await(fmt.Sprintf("%q to go", text), "!document.body.innerText.includes("+quoted(text)+")")
}

func quoted(text string) string {
	data, _ := json.Marshal(text)
	return string(data)
}
