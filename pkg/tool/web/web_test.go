package web

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/safety/egress"
)

func TestFetch(t *testing.T) {
	var site *httptest.Server
	site = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		switch r.URL.Path {
		case "/a/page":
			fmt.Fprint(w, `<title>T</title><nav>menu</nav><script>x()</script><h1>Hi</h1><p hidden>no</p><a href="b">link</a>`)
		case "/sjis":
			fmt.Fprint(w, "<meta charset=shift_jis>\x93\xfa\x96\x7b")
		case "/late":
			fmt.Fprint(w, strings.Repeat(" ", 2000)+"café")
		case "/loop":
			http.Redirect(w, r, "/loop", http.StatusFound)
		case "/away":
			http.Redirect(w, r, strings.Replace(site.URL, "127.0.0.1", "localhost", 1)+"/sjis", http.StatusFound)
		case "/big":
			w.Header().Set("Content-Type", "text/plain")
			fmt.Fprint(w, strings.Repeat("x", MaxBytes+1))
		case "/zip":
			w.Header().Set("Content-Type", "application/zip")
			fmt.Fprint(w, "PK\x03\x04\x00")
		}
	}))
	defer site.Close()
	get := func(path string, private bool) string {
		action, err := Tool(egress.Guard{}).Prepare(t.Context(), nil, fmt.Appendf(nil, `{"url":%q,"allow_private":%v}`, site.URL+path, private))
		if err != nil || action.Effects.Hosts[0].Private != private {
			t.Fatal(action, err)
		}
		result, err := action.Run(t.Context(), effect.Permit{}, io.Discard)
		if err == nil && !result.Untrusted {
			t.Errorf("%s is not marked as untrusted", path)
		}
		return fmt.Sprint(result.Text, err)
	}
	for path, want := range map[string]string{
		"/a/page": "Title: T\n\n# Hi\n\n[link](" + site.URL + "/a/b)", "/sjis": "日本", "/late": "café",
		"/loop": "web.MaxRedirects", "/away": "another host", "/big": "web.MaxBytes", "/zip": "not text",
	} {
		if got := get(path, true); !strings.Contains(got, want) {
			t.Errorf("%s gave %.300q; want %q", path, got, want)
		}
	}
	if got := get("/sjis", false); !strings.Contains(got, "allow_private") {
		t.Errorf("loopback gave %q", got)
	}
}
