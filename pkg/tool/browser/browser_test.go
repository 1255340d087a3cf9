package browser

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"unicode/utf8"

	"github.com/go-rod/rod/lib/input"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/tool/browser/browsertest"
)

func TestActionsWaitAndSayWhatChanged(t *testing.T) {
	f := start(t, new(options), map[string]string{"/b": "second", "/a": `<h2>Hi</h2><p>Some <b>bold</b> text</p><p hidden>unseen</p><p id=out></p>
		<button id=late disabled onclick="out.textContent='clicked'; this.remove()" onmouseover="out.textContent='hovered'">Late</button><a href=/b>Next</a>
		<input id=pw type=password value=hunter2 onkeydown="out.textContent=event.ctrlKey+event.key"><u onclick="pw.type='text'">Show</u>
		<i onclick="out.textContent=prompt('Who?')">Ask</i><s onclick="window.open('/b')">Pop</s><table><tr><td>1<td>2</table>
		<iframe srcdoc="<button id=in onclick=this.textContent='inner'>x</button>"></iframe><div style=height:3000px></div>
		<script>onscroll = () => out.textContent = "at " + scrollY; late.onmouseenter = () => setTimeout(() => late.disabled = false, 200)</script>`})
	late := browsertest.Ref(f.want(f.open("/a"), `h2 "Hi"`, `"Some bold text"`, `"1 | 2"`, "disabled", "password, filled", "!unseen", "!hunter2"), "Late")
	f.want(said(service.Hover(f.ctx, &v1.HoverRequest{SessionId: f.id, Target: late})), "!error")
	f.want(f.click(late), `+ "clicked"`, `- button "Late"`, "!Hi")
	f.want(f.click(late), "stale", "observe again")
	f.want(f.click("u"), "!hunter2", "!error")
	f.want(f.click("u, s"), "matches 2")
	f.want(f.click("#in"), `+ button "inner"`)
	f.want(said(service.Press(f.ctx, &v1.PressRequest{SessionId: f.id, Target: "#pw", Key: "ctrl+a"})), "truea")
	f.want(f.click("i"), "prompt: Who?")
	f.want(f.click("u"), "dialog is open")
	f.want(said(service.HandleDialog(f.ctx, &v1.HandleDialogRequest{SessionId: f.id, Accept: true, Text: "Ada"})), `+ "Ada"`)
	f.want(said(service.Click(f.ctx, &v1.ClickRequest{SessionId: f.id, Target: "u", Host: "other.test"})), "no longer at")
	f.want(f.click("s"), "Tab 2", "second")
	f.want(said(service.SwitchTab(f.ctx, &v1.SwitchTabRequest{SessionId: f.id, Tab: 1})), "Hi")
	f.want(said(service.CloseTab(f.ctx, &v1.CloseTabRequest{SessionId: f.id, Tab: 2})), "Tab 1")
	f.want(said(service.ListTabs(f.ctx, &v1.ListTabsRequest{SessionId: f.id})), "/a", "!/b")
	f.want(said(service.Scroll(f.ctx, &v1.ScrollRequest{SessionId: f.id, Y: 500}))+f.wait("at 500"), "at 500", "!error")
	f.want(f.click("a"), "second")
	f.want(said(service.GoBack(f.ctx, &v1.GoBackRequest{SessionId: f.id})), "Late")
	f.want(said(service.Reload(f.ctx, &v1.ReloadRequest{SessionId: f.id})), "Late")
	f.want(f.click(late), "stale")
}

func TestNoRequestReachesAnAddressThatWasNotAllowed(t *testing.T) {
	var reached atomic.Int32
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Add(1) }))
	t.Cleanup(other.Close)
	f := start(t, new(options), map[string]string{"/a": strings.ReplaceAll(`<img src=URL><iframe src=URL></iframe><a href=URL>go</a><script>
		Promise.allSettled([fetch("URL"), new Promise(done => new WebSocket("URL".replace("http", "ws")).onclose = done)]).then(() => document.body.append("tried"))</script>`, "URL", other.URL)})
	f.want(f.open("/a")+f.wait("tried"), "tried", "!error")
	f.want(f.click("a[href^=http]"), "allow-private")
	f.want(f.open("/redirect?to="+other.URL), "error", "allow-private")
	if reached.Load() != 0 {
		t.Errorf("%d requests got through", reached.Load())
	}
}

func TestLogsMaskCredentialsAndSelectionsAreRelayed(t *testing.T) {
	f := start(t, new(options), map[string]string{"/a": `<p>words</p><input type=password oninput="console.log('got', value);
		fetch('/x?access_token=t0k3n&q=1', {headers: {Authorization: 'Basic b4s1c'}})"><button onclick="getSelection().selectAllChildren(document.querySelector('p'))">s</button>`})
	f.want(f.open("/a?password=short&page=2"), "page=2", "!short")
	f.fill("input", browsertest.Password, false)
	f.want(said(service.ConsoleLog(f.ctx, &v1.ConsoleLogRequest{SessionId: f.id})), "got ", "!"+browsertest.Password)
	f.want(said(service.NetworkLog(f.ctx, &v1.NetworkLogRequest{SessionId: f.id})), "q=1", "Authorization", "!t0k3n", "!b4s1c")

	f.click("button")
	relay := func(kind v1.RelayKind, text string) string {
		return said(service.RelayAction(f.ctx, &v1.RelayActionRequest{SessionId: f.id, Kind: kind, Url: f.URL, Text: text}))
	}
	f.want(relay(v1.RelayKind_RELAY_KIND_CAPTURE_SELECTION, ""), "!words", "!error")
	f.want(said(service.ListRelayedContexts(f.ctx, new(v1.ListRelayedContextsRequest))), "words")
	f.want(relay(v1.RelayKind_RELAY_KIND_OPEN_TAB, "")+said(service.Observe(f.ctx, &v1.ObserveRequest{SessionId: f.id})), "Tab 2", "Log in")
	f.want(relay(v1.RelayKind_RELAY_KIND_PAGE_SNAPSHOT, strings.Repeat("x", MaxRelayBytes+1)), "browser.MaxRelayBytes")
	for range MaxRelayed {
		relay(v1.RelayKind_RELAY_KIND_PAGE_SNAPSHOT, "newer")
	}
	f.want(said(service.ListRelayedContexts(f.ctx, new(v1.ListRelayedContextsRequest))), "newer", "!words")
}

func TestOnlyAProfileKeepsALogin(t *testing.T) {
	f := start(t, &options{Profile: "work"}, nil)
	f.open("/")
	f.fill("[name=user]", "ada", false)
	f.want(f.fill("[name=password]", browsertest.Password, true), "Order")
	f.want(said(service.CreateSession(f.ctx, &options{Profile: "Work"})), "in use")
	stranger := access.With(f.ctx, access.Caller{Principal: "other", Rights: []v1.Right{v1.Right_RIGHT_RUN}})
	f.want(said(service.Observe(stranger, &v1.ObserveRequest{SessionId: f.id})), "no browser session")
	f.want(said(service.CreateSession(stranger, &options{AllowPrivate: true})), "approve right")
	f.restart(new(options))
	f.want(f.open("/"), "Log in")
	f.restart(&options{Profile: "work"})
	f.want(f.open("/"), "Order")
	f.want(said(service.ResetState(f.ctx, &v1.ResetStateRequest{SessionId: f.id}))+f.open("/"), "Log in")
}

func FuzzParseKey(f *testing.F) {
	for _, seed := range []string{"Control++", "shift+é", "enter", "+", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, chord string) {
		plain, err := parseKey(chord)
		if err != nil {
			return
		}
		if held, err := parseKey("ALT+" + chord); err != nil || plain.Key == "" || held.Key != plain.Key || held.Modifiers != plain.Modifiers|input.ModifierAlt || held.Text != "" {
			t.Errorf("%q gave %+v, and with Alt %+v, %v", chord, plain, held, err)
		}
	})
}

func FuzzAnOutlinesPartsLoseNothing(f *testing.F) {
	f.Add("a\n\n日本語\nb", uint8(0))
	f.Fuzz(func(t *testing.T, outline string, extra uint8) {
		outline, size := string([]rune(outline)), utf8.UTFMax+int(extra)
		parts := split(outline, size)
		if strings.ReplaceAll(strings.Join(parts, ""), "\n", "") != strings.ReplaceAll(outline, "\n", "") ||
			slices.ContainsFunc(parts, func(part string) bool { return len(part) > size || !utf8.ValidString(part) }) {
			t.Errorf("%q in parts of %d gave %q", outline, size, parts)
		}
	})
}

func TestEveryCharacterOfTheKeyboardTypesItself(t *testing.T) {
	keys := []rune("é日")
	for r := ' '; r <= '~'; r++ {
		keys = append(keys, r)
	}
	for _, r := range keys {
		if e, err := parseKey(string(r)); err != nil || e.Text != string(r) || r < 128 && e.Code == "" {
			t.Errorf("%q gave %+v, %v", r, e, err)
		}
	}
}

func TestKeysReachThePageAsFromAKeyboard(t *testing.T) {
	f := start(t, new(options), map[string]string{"/keys": `<textarea id=a></textarea><input id=b><p id=out></p>
		<script>onkeyup = e => out.textContent = [e.key, escape(a.value), document.activeElement.id].join("|")</script>`})
	f.open("/keys")
	for _, c := range [][2]string{
		{"Shift+a", "A|A|a"}, {"+", "+|A+|a"}, {"é", "é|A+%E9|a"}, {"backspace", "Backspace|A+|a"},
		{"Enter", "Enter|A+%0A|a"}, {"Space", " |A+%0A%20|a"}, {"Tab", "Tab|A+%0A%20|b"},
	} {
		f.want(said(service.Press(f.ctx, &v1.PressRequest{SessionId: f.id, Target: "#a", Key: c[0]})), strings.TrimSpace(c[1]))
	}
}
