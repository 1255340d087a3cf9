package egress

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/palyra/palyra/pkg/base/fault"
)

func TestTheProxyCarriesOnlyWhatTheGuardAllows(t *testing.T) {
	hello := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello") })
	for _, site := range []*httptest.Server{httptest.NewServer(hello), httptest.NewTLSServer(hello)} {
		t.Cleanup(site.Close)
		for _, allowed := range []bool{false, true} {
			proxy, err := Guard{Private: func(string) bool { return allowed }}.Proxy()
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(proxy.Close)
			transport := site.Client().Transport.(*http.Transport).Clone()
			transport.Proxy = func(*http.Request) (*url.URL, error) { return url.Parse(proxy.URL) }
			var body []byte
			if res, err := (&http.Client{Transport: transport}).Get(site.URL); err == nil {
				body, _ = io.ReadAll(res.Body)
				_ = res.Body.Close()
			}
			if why := proxy.Failure(site.Listener.Addr().String()); (string(body) == "hello") != allowed || errors.Is(why, fault.ErrDenied) == allowed {
				t.Errorf("%s, allowed %v: got %q and %v", site.URL, allowed, body, why)
			}
		}
	}
}
