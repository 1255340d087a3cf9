package web

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/palyra/palyra/pkg/egress"
)

func TestAPageThatNeverEndsIsGivenUp(t *testing.T) {
	for _, sent := range []string{"", "HTTP/1.1 200 OK\r\n\r\nthe start"} {
		synctest.Test(t, func(t *testing.T) {
			guard := egress.Guard{
				Private: func(string) bool { return true },
				Connect: func(context.Context, netip.AddrPort) (net.Conn, error) {
					near, far := net.Pipe()
					go func() {
						_, _ = http.ReadRequest(bufio.NewReader(far))
						_, _ = io.WriteString(far, sent)
					}()
					return near, nil
				},
				Resolve: func(context.Context, string) ([]netip.Addr, error) { return []netip.Addr{netip.IPv6Loopback()}, nil },
			}
			began := time.Now()
			if _, err := fetch(t.Context(), guard, &url.URL{Scheme: "http", Host: "a.test"}); !strings.Contains(fmt.Sprint(err), "web.Timeout") || time.Since(began) != Timeout {
				t.Errorf("after %q and %v: got %v", sent, time.Since(began), err)
			}
		})
	}
}

func TestAPageExactlyAtTheLimitsIsWhole(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if left, _ := strconv.Atoi(r.URL.Path[1:]); left > 0 {
			http.Redirect(w, r, strconv.Itoa(left-1), http.StatusFound)
			return
		}
		_, _ = io.WriteString(w, strings.Repeat("x", MaxBytes-1)+"!")
	}))
	defer site.Close()
	for past := range 2 {
		u, _ := url.Parse(fmt.Sprint(site.URL, "/", MaxRedirects+past))
		got, err := fetch(t.Context(), egress.Guard{Private: func(string) bool { return true }}, u)
		if strings.HasSuffix(got.Text, "!") != (past == 0) || strings.Contains(got.Text, "MaxBytes") || strings.Contains(fmt.Sprint(err), "web.MaxRedirects") != (past == 1) {
			t.Errorf("%d past the limit: got %.100q, %v", past, got.Text, err)
		}
	}
}
