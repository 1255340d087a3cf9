package web

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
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
