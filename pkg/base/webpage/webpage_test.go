package webpage

import (
	"bytes"
	"net/url"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzAPageBecomesValidTextAndKeepsItsProse(f *testing.F) {
	f.Add([]byte("<title>T</title><nav><p hidden><a href=' ../b'>x"), "text/html")
	f.Add([]byte("<meta charset=shift_jis><table><td>\x93\xfa"), "")
	f.Fuzz(func(t *testing.T, page []byte, contentType string) {
		from := &url.URL{Scheme: "https", Host: "a.test"}
		if got, _ := Text(page, contentType, from); !utf8.ValidString(got) {
			t.Errorf("%q gave %q", page, got)
		}
		if bytes.Contains(page, []byte("hidden")) { // which a later body tag may put on the body
			return
		}
		if got, err := Text(append([]byte("<p>first</p>"), page...), "text/html; charset=utf-8", from); err == nil && !strings.Contains(got, "first") {
			t.Errorf("%q took away the text before it: %q", page, got)
		}
	})
}
