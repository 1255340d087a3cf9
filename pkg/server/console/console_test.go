package console

import (
	"compress/gzip"
	"crypto/x509"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/store"
)

func get(assets *Assets, path string, header http.Header) *httptest.ResponseRecorder {
	req, res := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
	req.Header = header
	assets.ServeHTTP(res, req)
	return res
}

func TestThePageAndAllThatItNamesAreServed(t *testing.T) {
	assets := new(Assets)
	page := get(assets, Path, nil)
	policy := page.Header().Get("Content-Security-Policy")
	if !strings.Contains(policy, "frame-ancestors 'none'") || strings.Contains(policy, "unsafe") || page.Header().Get("Set-Cookie") != "" {
		t.Errorf("the headers are %v", page.Header())
	}
	named := regexp.MustCompile(`(?:src|href)="([^"]+)"`).FindAllStringSubmatch(page.Body.String(), -1)
	sent := 0
	for _, match := range named {
		plain, packed := get(assets, Path+match[1], nil), get(assets, Path+match[1], http.Header{"Accept-Encoding": {"gzip"}})
		sent += packed.Body.Len()
		body := io.Reader(packed.Body)
		if packed.Header().Get("Content-Encoding") == "gzip" {
			body, _ = gzip.NewReader(body)
		}
		if unpacked, err := io.ReadAll(body); plain.Code != http.StatusOK || err != nil || string(unpacked) != plain.Body.String() {
			t.Errorf("%s: status %d, %v", match[1], plain.Code, err)
		}
	}
	if len(named) < 5 || sent > 200<<10 {
		t.Errorf("the first load is %d files, of %d bytes", len(named), sent)
	}
	if again := get(assets, Path, http.Header{"If-None-Match": {page.Header().Get("ETag")}}); again.Code != http.StatusNotModified {
		t.Errorf("a page that has not changed gets %d", again.Code)
	}
	for _, path := range []string{"assets", "../assets.go", "assets/none.js"} {
		if res := get(assets, Path+path, nil); res.Code != http.StatusNotFound {
			t.Errorf("%s gets %d", path, res.Code)
		}
	}
}

func TestLinksUseAnAddressThatTheCertificateIsFor(t *testing.T) {
	certificate := &x509.Certificate{DNSNames: []string{"*.example.com", "localhost", "desk.example.com"}}
	for _, c := range []struct{ bound, public, local, remote string }{
		{"0.0.0.0", "", "https://localhost:7420", "https://desk.example.com:7420"},
		{"0.0.0.0", "https://proxy.example.com", "https://proxy.example.com", "https://proxy.example.com"},
		{"127.0.0.1", "", "https://localhost:7420", ""},
	} {
		a := Address{
			URL: "https://127.0.0.1:7420", Bound: &net.TCPAddr{IP: net.ParseIP(c.bound), Port: 7420},
			Certificate: certificate, Public: func() string { return c.public },
		}
		if remote, err := a.remote(); a.local() != c.local || remote != c.remote || (err != nil) != (c.remote == "") {
			t.Errorf("%+v: got %s and %s, %v", c, a.local(), remote, err)
		}
	}
}

func TestOnlyPushServicesArePostedTo(t *testing.T) {
	for endpoint, want := range map[string]bool{
		"https://fcm.googleapis.com/fcm/send/x":            true,
		"https://web.push.apple.com/x":                     true,
		"https://updates.push.services.mozilla.com/x":      true,
		"https://db5p.notify.windows.com/w/?token=x":       true,
		"https://push.example.com/x":                       true,
		"http://fcm.googleapis.com/x":                      false,
		"https://fcm.googleapis.com:8443/x":                false,
		"https://fcm.googleapis.com.example.com/x":         false,
		"https://notpush.apple.com/x":                      false,
		"https://example.com/.push.apple.com":              false,
		"https://push.example.com:444/x":                   false,
		"https://192.168.1.1/x?host=https://x.example.com": false,
	} {
		if u, err := url.Parse(endpoint); err != nil || isPushService(u, []string{"https://push.example.com/"}) != want {
			t.Errorf("%s: want %v, %v", endpoint, want, err)
		}
	}
	long := &v1.PushSubscription{Endpoint: strings.Repeat("x", MaxEndpointBytes+1)}
	if err := new(Push).check(long); !errors.Is(err, fault.ErrLimit) {
		t.Errorf("a long endpoint: %v", err)
	}
}

func TestAFloodOfNoticesNeverHoldsTheDatabase(t *testing.T) {
	db, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "palyra.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	var log strings.Builder
	p, err := NewPush(t.Context(), PushConfig{DB: db, Log: slog.New(slog.NewTextHandler(&log, nil))})
	if err != nil || p.Wanted() {
		t.Fatalf("with no subscription: wanted %v, %v", p.Wanted(), err)
	}
	p.used.Store(true)
	err = db.Write(t.Context(), store.Synced, func(tx *store.Tx) (err error) {
		for range MaxWaitingPushes + 1 {
			err = errors.Join(err, p.Take(tx, &v1.Notice{Kind: v1.NoticeKind_NOTICE_KIND_ANSWER}))
		}
		return err
	})
	if err != nil || len(p.waiting) != MaxWaitingPushes || strings.Count(log.String(), "MaxWaitingPushes") != 1 {
		t.Errorf("%d wait, %v, and the log says %q", len(p.waiting), err, log.String())
	}
}
