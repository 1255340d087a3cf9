package web

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
)

func TestEachKindOfResultIsListedWithItsAddressWhole(t *testing.T) {
	const address = "https://example.com/?a=1&region=eu&copy=2"
	for name, c := range map[string]struct {
		provider provider
		answer   string
	}{
		"a page": {provider{search: searchBrave}, `{"web":{"results":[{"title":"A &amp; B","url":%q,"description":"It&#x27;s here"}]}}`},
		"news":   {provider{search: searchBrave}, `{"news":{"results":[{"title":"A &amp; B","url":%q,"description":"It's here"}]}}`},
		"a box":  {provider{search: searchSearXNG}, `{"results":[],"infoboxes":[{"infobox":"A & B","id":%q,"content":"It's here"}]}`},
	} {
		site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, c.answer, address) }))
		base, _ := url.Parse(site.URL)
		got, err := c.provider.search(t.Context(), &service{base: base, client: site.Client()}, searchInput{Query: "q", Limit: 8})
		if want := "1. A & B\n" + address + "\nIt's here"; got != want || err != nil {
			t.Errorf("%s: got %q and %v, want %q", name, got, err, want)
		}
		site.Close()
	}
}
