// Package consoletest drives the web console in a real Chromium, as a person
// would: by the names of things, with real clicks and keys.
package consoletest

import (
	"context"
	"encoding/json"
	"os"
	"sync"
	"testing"

	"github.com/go-rod/rod/lib/proto"

	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/tool/browser/chromium"
)

// shared is the one Chromium of a test binary. Each daemon has a port of its own, so its pages share no storage with others.
var shared struct {
	once    sync.Once
	browser *chromium.Browser
	dir     string
	err     error

	targets sync.Map // of proto.TargetAttachedToTarget, by target
	pages   sync.Map // of *Page, by session
}

// Need starts the browser, or skips a test that cannot have one. Opening a page does so too.
func Need(tb testing.TB) {
	tb.Helper()
	if testing.Short() {
		tb.Skip("takes seconds in a browser")
	}
	executable, err := chromium.Find("")
	pt.Need(tb, err == nil, "Chromium")
	shared.once.Do(func() {
		if shared.dir, shared.err = os.MkdirTemp("", "palyra-chromium-"); shared.err == nil {
			shared.browser, shared.err = chromium.Launch(executable, shared.dir, "", onEvent)
		}
	})
	if shared.err != nil {
		tb.Fatal(shared.err)
	}
}

// Main is TestMain for a package that uses this one.
func Main(m *testing.M) {
	pt.Main(m, func() {
		if shared.browser != nil {
			shared.browser.Close()
		}
		_ = os.RemoveAll(shared.dir)
	})
}

func onEvent(b *chromium.Browser, e chromium.Event) {
	var attached proto.TargetAttachedToTarget
	if e.Method == attached.ProtoEvent() && json.Unmarshal(e.Params, &attached) == nil {
		shared.targets.Store(attached.TargetInfo.TargetID, attached)
		go b.Post(attached.SessionID, proto.RuntimeRunIfWaitingForDebugger{})
	} else if page, known := shared.pages.Load(e.Session); known {
		page.(*Page).note(e)
	}
}

// attach waits for a target, and returns it as a page.
func attach(tb testing.TB, wanted func(*proto.TargetTargetInfo) bool) *Page {
	tb.Helper()
	p := &Page{tb: tb}
	pt.Eventually(tb, "the browser's target", func() bool {
		for _, each := range shared.targets.Range {
			if attached := each.(proto.TargetAttachedToTarget); wanted(attached.TargetInfo) {
				p.session = attached.SessionID
			}
		}
		return p.session != ""
	})
	return p
}

// call makes a call of the DevTools protocol, to the browser itself if session is empty.
func call(session proto.TargetSessionID, request proto.Request, result any) error {
	ctx, cancel := context.WithTimeout(context.Background(), pt.Patience)
	defer cancel()
	data, err := shared.browser.On(ctx, session).Call(ctx, "", request.ProtoReq(), request)
	if err != nil || result == nil {
		return err
	}
	return json.Unmarshal(data, result)
}
