package mcpclient

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
)

func TestAServerGoesByItsOwnNameButNotByAnothers(t *testing.T) {
	for named, want := range map[string]string{
		"SITE/team/mcp": "/team/mcp", "SITE/": "/", "SITE/team/mcp/?project=1": "/team/mcp/?project=1",
		"SITE/tea": "/team/mcp/", "SITE/other": "/team/mcp/", "https://other.example/team/mcp": "/team/mcp/", "": "/team/mcp/",
	} {
		site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == metadataPath {
				fmt.Fprintf(w, `{"resource":%q}`, strings.Replace(named, "SITE", "http://"+r.Host, 1))
			}
		}))
		server, _ := url.Parse(site.URL + "/team/mcp/?project=1&key=secret")
		if got := resourceOf(t.Context(), site.Client(), server, http.Header{}).String(); got != site.URL+want {
			t.Errorf("a server that calls itself %q goes by %s, want %s", named, got, site.URL+want)
		}
		site.Close()
	}
}
