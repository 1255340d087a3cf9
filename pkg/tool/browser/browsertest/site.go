// Package browsertest is a small site for tests and benchmarks of the browser.
package browsertest

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
)

// Password logs in.
const Password = "correct-horse-battery"

// Site is the site, on loopback.
type Site struct {
	*httptest.Server
	// Hanging gets a value for each request to /hang, which is never answered.
	Hanging chan struct{}
}

const order = `<title>Order</title><h1>Order</h1><label>Size <select id=size><option>Small<option value=l>Large</select></label>
<input type=file id=file aria-label=Attachment><note-box id=box></note-box><div style="height:1500px"></div><iframe title=Payment src="FRAME/card"></iframe>
<script>
box.attachShadow({mode: "open"}).innerHTML = "<label>Note <input></label>";
let card; onmessage = e => { card = e.data; setTimeout(() => document.body.insertAdjacentHTML("beforeend", "<button onclick=send()>Get receipt</button>"), 150) };
const send = async () => { location = "/receipt?" + new URLSearchParams({card, size: size.value, note: box.shadowRoot.querySelector("input").value, file: await file.files[0].text()}) };
</script>`

// New serves the site until the test ends. pages adds HTML by path.
func New(tb testing.TB, pages map[string]string) *Site {
	s := &Site{Hanging: make(chan struct{}, 100)}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		page := pages[r.URL.Path]
		switch _, anonymous := r.Cookie("login"); r.URL.Path {
		case "/login":
			if r.PostFormValue("user") == "ada" && r.PostFormValue("password") == Password {
				http.SetCookie(w, &http.Cookie{Name: "login", Value: "yes", HttpOnly: true})
			}
			http.Redirect(w, r, "/", http.StatusSeeOther)
		case "/":
			// The frame is on another site, and so in another process.
			if page = strings.Replace(order, "FRAME", strings.Replace(s.URL, "127.0.0.1", "localhost", 1), 1); anonymous != nil {
				page = `<form method=post action=/login><input name=user placeholder=User><input name=password type=password aria-label=Password><button>Log in</button></form>`
			}
		case "/card":
			page = `<input id=card aria-label=Card><button onclick="parent.postMessage(card.value, '*')">Pay</button>`
		case "/receipt":
			w.Header().Set("Content-Disposition", `attachment; filename="receipt.txt"`)
			w.Header().Set("Content-Type", "text/plain")
			page = r.URL.RawQuery
		case "/redirect":
			http.Redirect(w, r, r.FormValue("to"), http.StatusFound)
		case "/hang":
			s.Hanging <- struct{}{}
			<-r.Context().Done()
		}
		_, _ = io.WriteString(w, page)
	}))
	s.Start()
	tb.Cleanup(func() { s.CloseClientConnections(); s.Close() })
	return s
}

// Ref returns the ref of the last element with a name, in Palyra's outlines or Playwright's.
func Ref(outline, name string) string {
	found := regexp.MustCompile(regexp.QuoteMeta(fmt.Sprintf("%q", name))+` \[(?:ref=)?(\w*e\d+)\]`).FindAllStringSubmatch(outline, -1)
	if found == nil {
		return "#no-" + strings.ReplaceAll(name, " ", "-")
	}
	return found[len(found)-1][1]
}
